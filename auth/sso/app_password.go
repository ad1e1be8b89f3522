package sso

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// AppPassword is an app password as a list shows it.
type AppPassword = account.AppPassword

// AppPasswordPrefix tells an app password from the app's own credentials.
const AppPasswordPrefix = account.AppPasswordPrefix

const (
	mostAppPasswords = 50
	longestLabel     = 100
)

// AppPasswords lists a person's app passwords, the newest first.
func (s *Service) AppPasswords(ctx context.Context, session *account.Session) (all []AppPassword, err error) {
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		all = s.accounts.AppPasswordsOf(tx, session.AccountID)
		return nil
	})
	return all, err
}

// MakeAppPassword returns a new password for one app. It is no change, so it starts no cooling-off.
func (s *Service) MakeAppPassword(
	ctx context.Context, from account.Origin, session *account.Session, app *apps.App, label string,
) (password string, err error) {
	label = strings.TrimSpace(label)
	if label == "" || !account.IsLine(label, longestLabel) {
		return "", account.ErrName
	}
	err = s.accounts.Act(ctx, session, account.MakeAppPassword, func(tx *db.WriteTx, a *account.Account) error {
		others := s.accounts.AppPasswordsOf(tx, a.ID)
		isNamesake := func(p AppPassword) bool { return p.Host == app.Host && p.Label == label }
		switch {
		case !app.AppPasswords || !app.Admits(a.Groups) || !app.Accepts(session.Methods):
			return ErrNotAdmitted
		case slices.ContainsFunc(others, isNamesake): // which is also what reloading the page asks for
			return ErrLabelTaken
		case len(others) >= mostAppPasswords:
			return ErrTooMany
		}
		password = s.accounts.AddAppPassword(tx, session, app.Host, label)
		from.Record(tx, events.AppPasswordMade, a.ID, app.Name)
		s.tellOfAppPassword(tx, from, a, app)
		return nil
	})
	return password, err
}

// tellOfAppPassword sends each contact a link that freezes the account.
func (s *Service) tellOfAppPassword(tx *db.WriteTx, from account.Origin, a *account.Account, app *apps.App) {
	life := s.accounts.Policy.UndoLife
	s.accounts.TellEveryContact(tx, from, a, account.News{
		Kind: "app_password",
		Vars: map[string]string{"app": app.Name, "undo_life": life.String()},
		LinkFor: func(to account.Credential) string {
			if to.State == account.Unproven {
				return "" // it may be a stranger's by now
			}
			freeze := account.Link{AccountID: a.ID, Purpose: account.UndoLink, UndoTo: a.FreezeVersion(tx.Now())}
			return s.accounts.NewLink(tx, freeze.SentTo(to), life)
		},
	})
}

// RevokeAppPassword ends one of a signed-in person's app passwords.
func (s *Service) RevokeAppPassword(
	ctx context.Context, from account.Origin, session *account.Session, id string,
) error {
	return s.accounts.Act(ctx, session, account.Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		host := account.EndAppPassword(tx, a.ID, id)
		if host != "" {
			from.Record(tx, events.AppPasswordEnded, a.ID, host)
		}
		return nil
	})
}

// AppPasswordSession returns who an app password stands for at a host, or ErrNoSession.
func (s *Service) AppPasswordSession(ctx context.Context, host, password string) (*account.Session, error) {
	return s.accounts.AppPasswordSession(ctx, host, password)
}

// MissAppPassword counts a refused app password against its source, if it was invented. One that
// has ended is not counted: a script that goes on sending it must not hold up its owner's address.
func (s *Service) MissAppPassword(ctx context.Context, source netip.Addr, password string) error {
	if s.accounts.MadeAppPassword(password) {
		return nil
	}
	return s.accounts.Limits.Miss(ctx, source)
}
