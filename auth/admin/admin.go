// Package admin is what administrators do, in the console, by command or through the API.
//
// Every operation takes an Actor, and checks its permission before any other work.
// Every change needs a reason, which goes in the event log with the actor's name.
package admin

import (
	"context"
	"strings"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// Service carries out the operations.
type Service struct {
	accounts *account.Store
}

// New wires a Service.
func New(accounts *account.Store) *Service { return &Service{accounts: accounts} }

const (
	longestReason = 500
	longestID     = 100
)

// administer is write, done once however often a key repeats its request.
func (s *Service) administer(
	ctx context.Context, by Actor, needed Permission, reason string, fn func(*db.WriteTx, account.Origin) error,
) error {
	_, err := apikey.Once(ctx, by.caller, func(remember apikey.Remember[struct{}]) (done struct{}, err error) {
		return done, s.write(ctx, by, needed, reason, func(tx *db.WriteTx, from account.Origin) error {
			if err := fn(tx, from); err != nil {
				return err
			}
			remember(tx, "", done)
			return nil
		})
	})
	return err
}

// write runs fn in a write, if the actor has the permission and has said why.
// Whatever fn records through its Origin carries who did it and why.
func (s *Service) write(
	ctx context.Context, by Actor, needed Permission, reason string, fn func(*db.WriteTx, account.Origin) error,
) error {
	if err := by.need(needed); err != nil {
		return err
	}
	reason = strings.Join(strings.Fields(reason), " ")
	if reason == "" || !account.IsLine(reason, longestReason) {
		return ErrNoReason
	}
	return s.accounts.DB.Write(ctx, func(tx *db.WriteTx) error {
		if err := s.recheckSession(tx, by); err != nil {
			return err
		}
		return fn(tx, by.origin(reason))
	})
}

// recheckSession refuses an actor whose key or session has lost its standing since the request began,
// or is bound by a cooling-off.
func (s *Service) recheckSession(tx db.ReadTx, by Actor) error {
	if by.isKey() {
		return by.caller.Recheck(tx)
	}
	if by.session == nil {
		return nil // its permissions came from elsewhere
	}
	session, a, found := s.accounts.LoadSession(tx, by.session.ID)
	if !found {
		return account.ErrNoSession
	}
	if err := checkOpensConsole(session); err != nil {
		return err
	}
	if a.Cooling(tx.Now()) && !session.OlderFactor {
		return account.ErrCoolingOff
	}
	return nil
}

// manage is administer, for one account.
func (s *Service) manage(
	ctx context.Context, by Actor, needed Permission, id, reason string,
	fn func(*db.WriteTx, account.Origin, *account.Account) error,
) error {
	if err := by.need(needed); err != nil {
		return err
	}
	if !account.IsLine(id, longestID) {
		return ErrNoAccount
	}
	return s.administer(ctx, by, needed, reason, func(tx *db.WriteTx, from account.Origin) error {
		a, found := account.Load(tx, id)
		if !found {
			return ErrNoAccount
		}
		if err := by.checkActsOn(a); err != nil {
			return err
		}
		return fn(tx, from, a)
	})
}

// checkPromotes asks for a fresh sign-in before anyone is let into the console: undoing the
// takeover of one account would not undo that.
func (s *Service) checkPromotes(tx db.ReadTx, by Actor) error {
	if err := by.need(Administrators); err != nil {
		return err
	}
	if by.May(Override) {
		return nil
	}
	if by.session == nil {
		return ErrForbidden
	}
	_, err := s.accounts.Guard(tx, by.session.ID, account.MakeAdmin)
	return err
}

// administered is the news of what an administrator did. It is urgent, so that nobody can
// use up a limit first and then act unseen.
func administered(what string) account.News {
	return account.News{Kind: "administered", Vars: map[string]string{"change": what}, Urgent: true}
}
