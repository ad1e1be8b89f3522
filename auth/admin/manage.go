package admin

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// DisableUser signs an account out and keeps it out.
func (s *Service) DisableUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		confirmsKey := a.DisabledByKey && !by.isKey() // after which no key can enable it
		if a.Disabled && !confirmsKey {
			return ErrNoChange
		}
		return s.disable(tx, by, from, a)
	})
}

func (s *Service) disable(tx *db.WriteTx, by Actor, from account.Origin, a *account.Account) error {
	if s.accounts.IsLastAdmin(tx, a) {
		return account.ErrLastAdmin
	}
	a.Disabled = true
	a.DisabledByKey = by.isKey()
	a.Save(tx)
	account.SignOutEverywhere(tx, a.ID)
	// Each may be an intruder's, and the owner could no longer cancel it.
	s.accounts.CallOffLifting(tx, from, a)
	s.accounts.StopRecovery(tx, from, a)
	s.accounts.CancelDeletion(tx, from, a, "")
	from.Record(tx, events.AccountDisabled, a.ID, "")
	return nil
}

// EnableUser lets a disabled account sign in again.
func (s *Service) EnableUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if !a.Disabled {
			return ErrNoChange
		}
		if by.isKey() && !a.DisabledByKey { // it may be keeping an intruder out
			return ErrKeptOut
		}
		enable(tx, from, a)
		return nil
	})
}

func enable(tx *db.WriteTx, from account.Origin, a *account.Account) {
	a.Disabled = false
	a.DisabledByKey = false
	a.Save(tx)
	from.Record(tx, events.AccountEnabled, a.ID, "")
}

// SignOutUser ends an account's sessions, app passwords and half-finished sign-ins.
func (s *Service) SignOutUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, Support, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		account.SignOutEverywhere(tx, a.ID)
		from.Record(tx, events.SignedOut, a.ID, "")
		return nil
	})
}

// FreezeUser freezes an account as its owner could, undoing a running cooling-off's changes.
func (s *Service) FreezeUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, Support, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if a.Frozen() {
			return ErrAlreadyFrozen
		}
		if s.accounts.NeedsSetUp(a) { // it could never be invited again
			return ErrNotSetUp
		}
		if !by.May(Override) && s.accounts.IsLastAdmin(tx, a) {
			return account.ErrLastAdmin
		}
		plan, _ := s.accounts.PlanUndo(tx, a, a.Insider(tx.Now()), 0)
		s.accounts.Freeze(tx, from, a, plan)
		return nil
	})
}

// DeleteUser deletes an account at once. Its contacts are told, since apps may trust
// whoever is given its username next. A key can only schedule a deletion.
func (s *Service) DeleteUser(ctx context.Context, by Actor, id, reason string) error {
	if by.isKey() {
		return ErrForbidden
	}
	return s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if s.accounts.IsLastAdmin(tx, a) {
			return account.ErrLastAdmin
		}
		s.accounts.Delete(tx, from, a, administered("deleted"))
		return nil
	})
}
