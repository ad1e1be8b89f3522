package auth

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
)

// Event is an event with its account's name, if it has an account.
type Event struct {
	events.Event
	Username string `json:"account,omitempty"`
}

func findEvents(tx db.ReadTx, f events.Filter, c db.Cursor) db.Page[Event] {
	name := usernames(tx)
	return db.Convert(events.Find(tx, f, c), func(e events.Event) Event { return Event{e, name(e.AccountID)} })
}

// EventSearch is a search of the event log, as it was typed.
type EventSearch struct {
	Account, Kind, Address string
	From, To               string // a day in UTC, which is included, or an RFC 3339 time
	Administered           bool   // only what administrators and commands did
}

// parseMoment reads a time or, moved on by intoDay, a day.
func parseMoment(typed string, intoDay time.Duration) (time.Time, error) {
	if typed = strings.TrimSpace(typed); typed == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, typed); err == nil {
		return day.Add(intoDay), nil
	}
	if at, err := time.Parse(time.RFC3339, typed); err == nil {
		return at, nil
	}
	return time.Time{}, SearchError("write a day like 2030-03-04, or a time like 2030-03-04T09:00:00Z")
}

func (s *Service) eventFilter(tx db.ReadTx, q EventSearch) (f events.Filter, err error) {
	f.Administered = q.Administered
	if f.Kind = events.Kind(strings.ToLower(strings.TrimSpace(q.Kind))); f.Kind != "" && !isText(string(f.Kind), 100) {
		return f, SearchError("that is not a kind of event")
	}
	switch source, isSource := parseSource(q.Address); {
	case source.IsSingleIP():
		f.Address = source.Addr().String()
	case isSource:
		f.Address = source.Masked().String()
	case strings.TrimSpace(q.Address) != "":
		return f, SearchError("write a whole address, such as 192.0.2.7")
	}
	if f.From, err = parseMoment(q.From, 0); err != nil {
		return f, err
	}
	if f.Until, err = parseMoment(q.To, 24*time.Hour); err != nil {
		return f, err
	}
	if !f.Until.IsZero() && !f.From.Before(f.Until) {
		return f, SearchError("the period ends before it begins")
	}
	f.AccountID, err = s.searchedAccount(tx, q.Account)
	return f, err
}

// Events returns a page of the event log, newest first.
func (s *Service) Events(ctx context.Context, q EventSearch, c db.Cursor) (page db.Page[Event], err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.eventFilter(tx, q)
		if err == nil {
			page = findEvents(tx, f, c)
		}
		return err
	})
	return page, err
}

// EventKinds lists the kinds of event that the log has.
func (s *Service) EventKinds(ctx context.Context) (kinds []events.Kind, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		kinds = events.Kinds(tx)
		return nil
	})
	slices.Sort(kinds)
	return kinds, err
}

// ExportEvents writes every event that a search finds as CSV that is safe to open
// in a spreadsheet. It holds one page at a time, and writes nothing for a bad search.
func (s *Service) ExportEvents(ctx context.Context, q EventSearch, w io.Writer) error {
	out := csv.NewWriter(w)
	rows := [][]string{{"id", "time", "kind", "account", "actor", "address", "browser", "key", "detail"}}
	for c := (db.Cursor{Most: 1000}); ; rows = rows[:0] {
		page, err := s.Events(ctx, q, c)
		if err != nil {
			return err
		}
		for _, e := range page.Items {
			row := []string{strconv.FormatInt(e.ID, 10), e.At.Format(time.RFC3339), string(e.Kind), e.Username, e.Actor, e.Address, e.Browser, e.Key, e.Detail}
			for i, text := range row {
				row[i] = userfile.Cell(text)
			}
			rows = append(rows, row)
		}
		if err := errors.Join(out.WriteAll(rows), ctx.Err()); err != nil || page.Next == 0 {
			return err
		}
		c.Before = page.Next
	}
}
