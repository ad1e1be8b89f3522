package auth

import (
	"context"
	"iter"
	"math"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// Overview is an account with what is happening to it.
type Overview struct {
	*account.Account
	Changes   []Change         // those of a running cooling-off
	Recovery  account.Recovery // zero unless one is pending
	Reachable []Credential     // the contacts that messages reach
	// LapsedEmail is a new address that was asked for lately, and can no longer be confirmed.
	LapsedEmail account.LapsedEmail
	// PendingEmail is a new address whose link has not been used yet, or "".
	PendingEmail string
	Confirmation Delivery // of that link
	// OtherFactors would each end this browser's own cooling-off, if it has one.
	OtherFactors []limits.Factor
}

// Activity is where and how an account has been used.
type Activity struct {
	Sessions []SessionEntry
	Devices  []account.Device
	Events   []events.Event
}

// readOwn calls read with a signed-in person's account.
func (s *Service) readOwn(ctx context.Context, session *Session, read func(db.ReadTx, *account.Account)) error {
	return s.db.Read(ctx, func(tx db.ReadTx) error {
		a, found := account.Load(tx, session.AccountID)
		if !found {
			return ErrNoSession
		}
		read(tx, a)
		return nil
	})
}

// Overview describes a signed-in person's account.
func (s *Service) Overview(ctx context.Context, session *Session) (o Overview, err error) {
	err = s.readOwn(ctx, session, func(tx db.ReadTx, a *account.Account) {
		o = Overview{Account: a, Changes: a.CoolingChanges(tx)}
		o.Recovery, _ = account.RecoveryOf(tx, a.ID)
		if session.BrowserCooling(tx.Now()) {
			o.OtherFactors = s.factorsBesidesText(a)
		}
		o.Reachable = s.accounts.Contacts(a, Credential.Live)
		o.LapsedEmail = s.accounts.LapsedEmailOf(tx, a)
		if !a.Cooling(tx.Now()) { // which refuses the link, and outlasts it
			o.PendingEmail = s.accounts.PendingEmail(tx, a.ID)
		}
		if o.PendingEmail != "" {
			address, _ := s.limits.Parse(o.PendingEmail)
			o.Confirmation = s.confirmationOf(tx, a.ID, address)
		}
	})
	return o, err
}

// Activity lists a signed-in person's sessions, browsers and recent events.
func (s *Service) Activity(ctx context.Context, session *Session) (activity Activity, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		activity = Activity{
			Sessions: s.accounts.SessionsOf(tx, session.AccountID),
			Devices:  account.DevicesOf(tx, session.AccountID),
			Events:   events.ForOwner(tx, session.AccountID, account.LongestList),
		}
		return nil
	})
	return activity, err
}

// Export is what is stored about a person, without secrets.
type Export struct {
	ID           string                  `json:"id"`
	Username     string                  `json:"username"`
	Name         string                  `json:"name,omitempty"`
	Language     string                  `json:"language,omitempty"`
	Groups       []string                `json:"groups"`
	Admin        bool                    `json:"administrator"`
	Support      bool                    `json:"support_staff"`
	Created      time.Time               `json:"created"`
	Credentials  []ExportedCredential    `json:"contacts_and_factors"`
	Sessions     []SessionEntry          `json:"sessions"`
	Devices      []account.Device        `json:"known_browsers"`
	Apps         []account.AppEntry      `json:"apps"`
	AppPasswords []account.AppPassword   `json:"app_passwords"`
	Approvals    []account.ApprovalEntry `json:"approvals"`
	// Events are read a page at a time as they are wanted, newest first, since they can run to megabytes.
	Events iter.Seq2[events.Event, error] `json:"-"`
}

// ExportedCredential is a contact or factor in an Export.
type ExportedCredential struct {
	Kind  Kind      `json:"kind"`
	Value string    `json:"value,omitempty"`
	Label string    `json:"label,omitempty"`
	State State     `json:"state,omitempty"`
	Added time.Time `json:"added"`
}

const (
	mostExportedEvents = 10_000
	eventsPerRead      = 50
)

// Export gathers a signed-in person's data.
func (s *Service) Export(ctx context.Context, session *Session) (e Export, err error) {
	err = s.readOwn(ctx, session, func(tx db.ReadTx, a *account.Account) {
		e = Export{
			ID:       a.ID,
			Username: a.Username,
			Name:     a.Name,
			Language: a.Language,
			Groups:   a.Groups,
			Admin:    a.Admin,
			Support:  a.Support,
			Created:  a.Created,
			Sessions: s.accounts.SessionsOf(tx, a.ID),
			Devices:  account.DevicesOf(tx, a.ID),
			Apps:     s.accounts.AppsOf(tx, a.ID),
			Events:   s.exportedEvents(ctx, a.ID),
		}
		e.AppPasswords = s.accounts.AppPasswordsOf(tx, a.ID)
		e.Approvals = s.accounts.ApprovalsOf(tx, a.ID)
		for _, c := range a.Where(Credential.Live) {
			e.Credentials = append(e.Credentials, ExportedCredential{
				Kind: c.Kind, Value: c.Shown(), Label: c.Label, State: c.Standing(), Added: c.Created,
			})
		}
	})
	return e, err
}

// exportedEvents holds no transaction between pages, so a slow download keeps nobody from the database.
func (s *Service) exportedEvents(ctx context.Context, accountID string) iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		before := int64(math.MaxInt64)
		for range mostExportedEvents / eventsPerRead {
			page, err := s.eventsBefore(ctx, accountID, before)
			if err != nil {
				yield(events.Event{}, err)
				return
			}
			for _, e := range page {
				wanted := yield(withoutOperatorsNotes(e), nil)
				if !wanted {
					return
				}
				before = e.ID
			}
			if len(page) < eventsPerRead {
				return
			}
		}
	}
}

// eventsBefore waits its turn, so that any number of exports take one connection and about one core.
func (s *Service) eventsBefore(ctx context.Context, accountID string, id int64) (page []events.Event, err error) {
	err = s.exporting.Acquire(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer s.exporting.Release(1)
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		page = events.OfAccountBefore(tx, accountID, id, eventsPerRead)
		return nil
	})
	return page, err
}

// withoutOperatorsNotes drops the counter's key, and who administered and why. Those are
// the operator's, not the person's.
func withoutOperatorsNotes(e events.Event) events.Event {
	e.Key = ""
	if e.Actor != "" {
		e.Actor = "administrator"
		e.Detail = ""
	}
	return e
}
