package auth

import (
	"context"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// longestList bounds each list on an account's pages.
const longestList = 100

// Overview is an account with what is happening to it.
type Overview struct {
	*Account
	Changes  []Change // those of a running cooling-off
	Recovery Recovery // zero unless one is pending
	// ProofKinds is how many kinds of proof would count towards lifting a freeze begun now.
	ProofKinds int
	Sessions   []SessionEntry
	Devices    []Device
	Events     []events.Event
}

func (s *Service) overview(tx db.ReadTx, a *Account, mostEvents int) Overview {
	o := Overview{Account: a}
	if a.Cooling(tx.Now()) {
		o.Changes = changesFrom(tx, a.ID, a.coolingFrom)
	}
	kinds := map[Kind]bool{}
	for _, c := range a.credentials {
		if c.olderThan(a.freezeVersion(tx.Now())) && s.canProve(c) {
			kinds[c.Kind] = true
		}
	}
	o.ProofKinds = len(kinds)
	o.Recovery, _ = recoveryOf(tx, a.ID)
	if mostEvents > 0 {
		o.Sessions, o.Devices, o.Events = s.sessionsOf(tx, a.ID), devicesOf(tx, a.ID), events.OfAccount(tx, a.ID, mostEvents)
	}
	return o
}

// Overview describes a signed-in person's account, with or without its sessions,
// browsers and recent activity.
func (s *Service) Overview(ctx context.Context, session *Session, withActivity bool) (Overview, error) {
	if withActivity {
		return s.ownOverview(ctx, session, longestList)
	}
	return s.ownOverview(ctx, session, 0)
}

func (s *Service) ownOverview(ctx context.Context, session *Session, mostEvents int) (o Overview, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		a, found := s.account(tx, session.AccountID)
		if !found {
			return ErrNoSession
		}
		o = s.overview(tx, a, mostEvents)
		return nil
	})
	return o, err
}

// SetName sets the name that apps show for a signed-in person.
func (s *Service) SetName(ctx context.Context, session *Session, name string) error {
	if name = strings.TrimSpace(name); !isText(name, 100) {
		return ErrName
	}
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		a.Name = name
		a.save(tx)
		return nil
	})
}

// Export is what is stored about a person, without secrets.
type Export struct {
	ID          string               `json:"id"`
	Username    string               `json:"username"`
	Name        string               `json:"name,omitempty"`
	Language    string               `json:"language,omitempty"`
	Groups      []string             `json:"groups"`
	Admin       bool                 `json:"administrator"`
	Created     time.Time            `json:"created"`
	Credentials []ExportedCredential `json:"contacts_and_factors"`
	Sessions    []SessionEntry       `json:"sessions"`
	Devices     []Device             `json:"known_browsers"`
	Apps        []AppEntry           `json:"apps"`
	Events      []events.Event       `json:"activity"`
}

// ExportedCredential is a contact or factor in an Export.
type ExportedCredential struct {
	Kind  Kind      `json:"kind"`
	Value string    `json:"value,omitempty"`
	Label string    `json:"label,omitempty"`
	State State     `json:"state,omitempty"`
	Added time.Time `json:"added"`
}

const mostExportedEvents = 10_000

// Export gathers a signed-in person's data.
func (s *Service) Export(ctx context.Context, session *Session) (Export, error) {
	o, err := s.ownOverview(ctx, session, mostExportedEvents)
	if err != nil {
		return Export{}, err
	}
	e := Export{ID: o.ID, Username: o.Username, Name: o.Name, Language: o.Language, Groups: o.Groups, Admin: o.Admin,
		Created: o.Created, Sessions: o.Sessions, Devices: o.Devices, Events: o.Events}
	if e.Apps, err = s.AppsOf(ctx, session); err != nil {
		return Export{}, err
	}
	for _, c := range o.where(Credential.live) {
		e.Credentials = append(e.Credentials, ExportedCredential{Kind: c.Kind, Value: c.Value, Label: c.Label, State: c.State, Added: c.Created})
	}
	for i := range e.Events {
		// Counters' keys and administrators' notes are the operator's, not the person's.
		if e.Events[i].Key = ""; e.Events[i].Actor != "" {
			e.Events[i].Actor, e.Events[i].Detail = "administrator", ""
		}
	}
	return e, nil
}
