package auth

import (
	"context"
	"strings"

	"holdfast/internal/db"
)

// Actor is who is administering: someone in the console, or a command.
type Actor struct {
	name    string
	session *Session
}

// String names the actor in the event log.
func (a Actor) String() string { return a.name }

// Administrator is the person behind a session, in the console.
func Administrator(session *Session) Actor { return Actor{name: session.Username, session: session} }

// Command is whoever can run commands on the server. Cooling-off does not bind them.
func Command(systemUser string) Actor { return Actor{name: "command (" + systemUser + ")"} }

// MayView says whether a session may see the console.
func (s *Session) MayView() error {
	switch {
	case !s.Admin:
		return ErrNotAdmin
	case !s.Strong():
		return ErrWeakSignIn
	}
	return nil
}

// administer runs fn in a write, if the actor may act and has said why.
func (s *Service) administer(ctx context.Context, by Actor, reason string, fn func(tx *db.WriteTx, reason string) error) error {
	if reason = strings.Join(strings.Fields(reason), " "); reason == "" || !isText(reason, 500) {
		return ErrNoReason
	}
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		if by.session != nil {
			session, a, found := s.session(tx, by.session.ID)
			if !found {
				return ErrNoSession
			}
			if err := session.MayView(); err != nil {
				return err
			}
			if a.Cooling(tx.Now()) && !session.olderFactor {
				return ErrCoolingOff
			}
		}
		return fn(tx, reason)
	})
}

// manage is administer, for one account. Whatever fn records through its Client
// carries who did it and why.
func (s *Service) manage(ctx context.Context, by Actor, id, reason string, fn func(*db.WriteTx, *Client, *Account) error) error {
	if !isText(id, 100) {
		return ErrNoAccount
	}
	return s.administer(ctx, by, reason, func(tx *db.WriteTx, reason string) error {
		a, found := s.account(tx, id)
		if !found {
			return ErrNoAccount
		}
		return fn(tx, &Client{actor: by.name, reason: reason}, a)
	})
}

// tellOfAdministrator tells contacts what an administrator did. No limit drops it, so
// nobody can use one up first and then act unseen.
func (s *Service) tellOfAdministrator(tx *db.WriteTx, c *Client, a *Account, contacts []Credential, what string) {
	s.tell(tx, c, a, contacts, notice{kind: "administered", vars: map[string]string{"change": what}}, true, nil)
}

// Conflict says why an account's present state refuses an administrator's action.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// The conflicts.
const (
	ErrNoChange      Conflict = "that would change nothing"
	ErrIsDisabled    Conflict = "the account is disabled: enable it first"
	ErrIsFrozen      Conflict = "the account is frozen: lift the freeze first"
	ErrAlreadyFrozen Conflict = "the account is already frozen"
	ErrNotFrozen     Conflict = "the account is not frozen"
	ErrIsSetUp       Conflict = "the account is already set up: make a reset link, or start a recovery"
	ErrNeedsInvite   Conflict = "the account is not set up yet: invite it again"
	ErrNoFactor      Conflict = "a reset needs a working factor, and the account has none: start a recovery"
	ErrNoPasswords   Conflict = "this server signs people in without passwords"
	ErrNoRecovery    Conflict = "no recovery is under way"
	ErrByCommand     Conflict = "for an administrator's account, that is done only by command on the server"
	ErrSettled       Conflict = "that dispute is already settled"
	ErrNoHolding     Conflict = "the account has no such contact or factor"
)

// mayPromote asks the console for a fresh sign-in before it makes an administrator:
// undoing the takeover of one account would not undo that.
func (s *Service) mayPromote(tx db.ReadTx, by Actor) error {
	if by.session == nil {
		return nil
	}
	_, err := s.guard(tx, by.session.ID, Action{change: true})
	return err
}
