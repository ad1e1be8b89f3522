package auth

import (
	"context"
	"net/netip"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// Hold is a hold with its account's name, if it has an account.
type Hold struct {
	limits.Hold
	Username string `json:"account,omitempty"`
}

func namedHolds(tx db.ReadTx, page db.Page[limits.Hold]) db.Page[Hold] {
	name := usernames(tx)
	return db.Convert(page, func(h limits.Hold) Hold { return Hold{h, name(h.AccountID)} })
}

// HoldSearch is a search of the holds, as it was typed.
type HoldSearch struct {
	For          string // an account, an address or an IPv6 network
	Reason, Lane string
	Past         bool // those that have ended, instead of the live ones
}

// Holds returns a page of holds.
func (s *Service) Holds(ctx context.Context, q HoldSearch, c db.Cursor) (page db.Page[Hold], err error) {
	var f limits.HoldFilter
	if f.Reason, err = oneOf("reason", q.Reason, limits.Reasons); err != nil {
		return page, err
	}
	if f.Lane, err = oneOf("lane", q.Lane, limits.Lanes); err != nil {
		return page, err
	}
	find := limits.LiveHolds
	if q.Past {
		find = limits.PastHolds
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		if source, isSource := parseSource(q.For); isSource {
			f.Source = source
		} else if f.AccountID, err = s.searchedAccount(tx, q.For); err != nil {
			return err
		}
		page = namedHolds(tx, find(tx, f, c))
		return nil
	})
	return page, err
}

// HoldStory is a hold with the logged events that led to it, newest first.
type HoldStory struct {
	Hold
	Events []Event `json:"events"`
}

// Hold returns one hold, or limits.ErrNoHold.
func (s *Service) Hold(ctx context.Context, id int64) (story HoldStory, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		h, found := limits.HoldByID(tx, id)
		if !found {
			return limits.ErrNoHold
		}
		f := events.Filter{AccountID: h.AccountID, Key: h.Key, From: h.Since, Until: h.Started.Add(time.Millisecond)}
		if _, err := netip.ParseAddr(h.Source); err == nil && h.Reason == limits.SourceFailures {
			f.Key, f.Address = "", h.Source // its wrong codes carry their own counters' keys
		}
		story = HoldStory{Hold{h, usernames(tx)(h.AccountID)}, findEvents(tx, f, db.Cursor{Most: longestList}).Items}
		return nil
	})
	return story, err
}

// ReleaseHold ends a hold early.
func (s *Service) ReleaseHold(ctx context.Context, by Actor, id int64, reason string) error {
	return s.administer(ctx, by, reason, func(tx *db.WriteTx, reason string) error { return s.limits.Release(tx, id, by.name, reason) })
}
