package admin

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// Hold is a hold with its account's name, if it has an account.
type Hold struct {
	limits.Hold
	Username string `json:"account,omitempty"`
	OnStaff  bool   `json:"-"` // so that only an administrator can release it
}

func namedHolds(tx db.ReadTx, page db.Page[limits.Hold]) db.Page[Hold] {
	nameOf := usernames(tx)
	staff := staffIDs(tx)
	return db.Convert(page, func(h limits.Hold) Hold {
		return Hold{Hold: h, Username: nameOf(h.AccountID), OnStaff: slices.Contains(staff, h.AccountID)}
	})
}

// HoldSearch is a search of the holds, as it was typed.
type HoldSearch struct {
	For          string // an account, a phone number, an address or an IPv6 network
	Reason, Lane string
	Period       string // in which they began, as for Status; empty for any time
	Past         bool   // those that have ended, instead of the live ones
}

// Holds returns a page of holds.
func (s *Service) Holds(ctx context.Context, by Actor, q HoldSearch, c db.Cursor) (page db.Page[Hold], err error) {
	if err := by.need(Read); err != nil {
		return page, err
	}
	find := limits.LiveHolds
	if q.Past {
		find = limits.PastHolds
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.holdFilter(tx, q)
		if err != nil {
			return err
		}
		page = namedHolds(tx, find(tx, f, c))
		return nil
	})
	return page, err
}

// HoldCount is how many holds a search finds.
type HoldCount struct {
	Holds int
	Whole bool // false if the record is too long to count to its end
}

// CountHolds counts what Holds would list.
func (s *Service) CountHolds(ctx context.Context, by Actor, q HoldSearch) (count HoldCount, err error) {
	if err := by.need(Read); err != nil {
		return count, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.holdFilter(tx, q)
		switch {
		case err != nil:
			return err
		case q.Past:
			count.Holds, count.Whole = limits.CountPastHolds(tx, f)
		default:
			count = HoldCount{Holds: limits.CountLiveHolds(tx, f), Whole: true}
		}
		return nil
	})
	return count, err
}

func (s *Service) holdFilter(tx db.ReadTx, q HoldSearch) (f limits.HoldFilter, err error) {
	f.Reason, err = oneOf("reason", q.Reason, limits.Reasons)
	if err != nil {
		return f, err
	}
	f.Lane, err = oneOf("lane", q.Lane, limits.Lanes)
	if err != nil {
		return f, err
	}
	hours, known := periods[q.Period]
	if !known {
		return f, errPeriod
	}
	if q.Period != "" {
		f.From = periodStart(tx.Now(), hours)
	}
	if source, isSource := parseSource(q.For); isSource {
		f.Source = source
		return f, nil
	}
	f.AccountID, err = s.searchedAccount(tx, q.For)
	if f.AccountID != "" {
		f.Used = usedAddresses(tx, f.AccountID)
	}
	if phone, notPhone := s.accounts.Limits.ParsePhone(q.For); notPhone == nil { // it need have no account
		f.Number = s.accounts.Limits.NumberID(phone)
		return f, nil
	}
	return f, err
}

// usedAddresses are where an account's browsers last signed in, and then where its latest events
// came from. A hold on an address names no account, so this is how it is found from a person.
func usedAddresses(tx db.ReadTx, accountID string) (all []netip.Addr) {
	var written []string
	for _, device := range account.DevicesOf(tx, accountID) {
		written = append(written, device.Address)
	}
	for _, e := range events.OfAccount(tx, accountID, account.LongestList) {
		written = append(written, e.Address)
	}
	for _, text := range written {
		if address, err := netip.ParseAddr(text); err == nil {
			all = append(all, address)
		}
	}
	return all
}

// HoldStory is a hold with the logged events that led to it, newest first.
type HoldStory struct {
	Hold
	Events []Event `json:"events"`
}

// Hold returns one hold, or limits.ErrNoHold.
func (s *Service) Hold(ctx context.Context, by Actor, id int64) (story HoldStory, err error) {
	if err := by.need(Read); err != nil {
		return story, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		h, found := limits.HoldByID(tx, id)
		if !found {
			return limits.ErrNoHold
		}
		story.Hold = namedHolds(tx, db.Page[limits.Hold]{Items: []limits.Hold{h}}).Items[0]
		story.Events = findEvents(tx, causesOf(h), db.Cursor{Most: account.LongestList}).Items
		return nil
	})
	return story, err
}

// causesOf picks out the events that led to a hold.
func causesOf(h limits.Hold) events.Filter {
	f := events.Filter{AccountID: h.AccountID, Key: h.Key, From: h.Since, Until: h.Started.Add(time.Millisecond)}
	_, err := netip.ParseAddr(h.Source)
	onOneAddress := err == nil && h.Reason == limits.SourceFailures
	if onOneAddress { // its wrong codes carry their own counters' keys
		f.Key = ""
		f.Address = h.Source
	}
	return f
}

// ReleaseHold ends a hold early.
func (s *Service) ReleaseHold(ctx context.Context, by Actor, id int64, reason string) error {
	return s.administer(ctx, by, Support, reason, func(tx *db.WriteTx, from account.Origin) error {
		h, found := limits.HoldByID(tx, id)
		if !found {
			return limits.ErrNoHold
		}
		a, _ := account.Load(tx, h.AccountID) // empty for a hold that is on no account
		if err := by.checkActsOn(a); err != nil {
			return err
		}
		if by.isKey() && h.Live(tx.Now()) {
			if err := s.accounts.Limits.ChargeKeyRelease(tx, h); err != nil {
				return err
			}
		}
		return s.accounts.Limits.Release(tx, id, by.name, from.Reason())
	})
}
