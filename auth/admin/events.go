package admin

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
)

const (
	longestKind = 100
	// eventsPerBatch is how many events an export holds in memory.
	eventsPerBatch = 1000
)

// Event is an event with its account's name, if it has an account.
type Event struct {
	events.Event
	Username string `json:"account,omitempty"`
	Deleted  bool   `json:"account_deleted,omitempty"`
}

func findEvents(tx db.ReadTx, f events.Filter, c db.Cursor) db.Page[Event] {
	nameOf := usernames(tx)
	return db.Convert(events.Find(tx, f, c), func(e events.Event) Event {
		named := Event{Event: e, Username: nameOf(e.AccountID)}
		if named.Username == "" && e.AccountID != "" {
			named.Deleted = true
			tx.Row("SELECT username FROM deleted_accounts WHERE id = $1", e.AccountID).Scan(&named.Username)
		}
		return named
	})
}

// EventSearch is a search of the event log, as it was typed.
type EventSearch struct {
	Account, Kind, Address string
	By                     string // an administrator's username, or "command"
	From, To               string // a day in UTC, which is included, or an RFC 3339 time
	Administered           bool   // only what administrators and commands did
}

// Events returns a page of the event log, newest first.
func (s *Service) Events(ctx context.Context, by Actor, q EventSearch, c db.Cursor) (page db.Page[Event], err error) {
	if err := by.need(Read); err != nil {
		return page, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.eventFilter(tx, q)
		if err != nil {
			return err
		}
		page = findEvents(tx, f, c)
		return nil
	})
	return page, err
}

func (s *Service) eventFilter(tx db.ReadTx, q EventSearch) (events.Filter, error) {
	kind := strings.ToLower(strings.TrimSpace(q.Kind))
	if !account.IsLine(kind, longestKind) {
		return events.Filter{}, badSearch("that is not a kind of event")
	}
	address, err := parseAddress(q.Address)
	if err != nil {
		return events.Filter{}, err
	}
	from, until, err := parsePeriod(q.From, q.To)
	if err != nil {
		return events.Filter{}, err
	}
	accountID, err := s.loggedAccount(tx, q.Account)
	if err != nil {
		return events.Filter{}, err
	}
	if !account.IsLine(q.By, longestSearch) {
		return events.Filter{}, badSearch(`write an administrator's username, or "command"`)
	}
	return events.Filter{
		AccountID:    accountID,
		Kind:         events.Kind(kind),
		Address:      address,
		Actor:        s.loggedActor(tx, q.By),
		From:         from,
		Until:        until,
		Administered: q.Administered,
	}, nil
}

// loggedAccount is searchedAccount, but also knows the usernames and ids of deleted accounts.
func (s *Service) loggedAccount(tx db.ReadTx, typed string) (string, error) {
	id, err := s.searchedAccount(tx, typed)
	if err == nil {
		return id, nil
	}
	const query = "SELECT id FROM deleted_accounts WHERE username = $1 OR id = $1 ORDER BY at DESC LIMIT 1"
	if found := tx.Row(query, s.accounts.Limits.Prefix(typed)).Scan(&id); !found {
		return "", err
	}
	return id, nil
}

// loggedActor spells an actor as the log does. They may have no account, or none any more.
func (s *Service) loggedActor(tx db.ReadTx, typed string) string {
	identifier, err := s.accounts.Limits.Parse(typed)
	if err != nil {
		return strings.TrimSpace(typed)
	}
	return cmp.Or(usernameOf(tx, account.OwnerOf(tx, identifier)), string(identifier))
}

// parseAddress spells an address or a network as the log does.
func parseAddress(typed string) (string, error) {
	source, isSource := parseSource(typed)
	switch {
	case source.IsSingleIP():
		return source.Addr().String(), nil
	case isSource:
		return source.Masked().String(), nil
	case isBlank(typed):
		return "", nil
	}
	return "", badSearch("write a whole address, such as 192.0.2.7")
}

func parsePeriod(typedFrom, typedTo string) (from, until time.Time, err error) {
	from, err = parseMoment(typedFrom, 0)
	if err != nil {
		return from, until, err
	}
	until, err = parseMoment(typedTo, 24*time.Hour)
	if err != nil {
		return from, until, err
	}
	if !until.IsZero() && !from.Before(until) {
		return from, until, badSearch("the period ends before it begins")
	}
	return from, until, nil
}

// parseMoment reads a time or, moved on by intoDay, a day.
func parseMoment(typed string, intoDay time.Duration) (time.Time, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, typed); err == nil {
		return day.Add(intoDay), nil
	}
	if at, err := time.Parse(time.RFC3339, typed); err == nil {
		return at, nil
	}
	return time.Time{}, badSearch("write a day like 2030-03-04, or a time like 2030-03-04T09:00:00Z")
}

// EventKinds lists the kinds of event that the log has.
func (s *Service) EventKinds(ctx context.Context, by Actor) (kinds []events.Kind, err error) {
	if err := by.need(Read); err != nil {
		return nil, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		kinds = events.Kinds(tx)
		return nil
	})
	slices.Sort(kinds)
	return kinds, err
}

// ExportEvents writes every event that a search finds as CSV that is safe to open
// in a spreadsheet. It writes nothing for a bad search.
func (s *Service) ExportEvents(ctx context.Context, by Actor, q EventSearch, w io.Writer) error {
	if err := by.need(Read); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	rows := [][]string{{"id", "time", "kind", "account", "actor", "address", "browser", "key", "detail"}}
	c := db.Cursor{Most: eventsPerBatch}
	for {
		page, err := s.Events(ctx, by, q, c)
		if err != nil {
			return err
		}
		for _, e := range page.Items {
			rows = append(rows, e.cells())
		}
		writeErr := out.WriteAll(rows)
		if err := errors.Join(writeErr, ctx.Err()); err != nil {
			return err
		}
		if page.Next == 0 {
			return nil
		}
		rows = rows[:0]
		c.Before = page.Next
	}
}

func (e Event) cells() []string {
	row := []string{
		strconv.FormatInt(e.ID, 10), e.At.Format(time.RFC3339), string(e.Kind),
		e.Username, e.Actor, e.Address, e.Browser, e.Key, e.Detail,
	}
	for i, text := range row {
		row[i] = userfile.Cell(text)
	}
	return row
}
