package admin

import (
	"context"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// ScheduleDeletion has an account deleted after the usual wait, and says when. Its contacts are
// told, and its owner can call it off. Asking again changes nothing.
func (s *Service) ScheduleDeletion(ctx context.Context, by Actor, id, reason string) (at time.Time, err error) {
	err = s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		at = a.DeleteAt
		if !at.IsZero() {
			return nil
		}
		if s.accounts.IsLastAdmin(tx, a) {
			return account.ErrLastAdmin
		}
		if err := s.chargeFarewell(tx, by, a); err != nil {
			return err
		}
		at = tx.Now().Add(s.accounts.Policy.DeletionWait)
		a.DeleteAt = at
		a.Save(tx)
		from.Record(tx, events.DeletionScheduled, a.ID, "")
		news := administered("deletion_scheduled")
		news.Vars["deletion_wait"] = s.accounts.Policy.DeletionWait.String()
		if a.Disabled || a.Frozen() || s.accounts.NeedsSetUp(a) {
			news.Vars["cause"] = "cannot_sign_in"
		}
		s.accounts.TellEveryContact(tx, from, a, news)
		return nil
	})
	return at, err
}

// chargeFarewell has a key pay now for the text that will tell of the deletion itself.
func (s *Service) chargeFarewell(tx *db.WriteTx, by Actor, a *account.Account) error {
	phone, hasPhone := a.One(account.Phone)
	if !by.isKey() || !hasPhone || !s.accounts.Reachable(phone) {
		return nil
	}
	return by.caller.ChargeText(tx)
}

// CancelUserDeletion keeps an account whose deletion is waiting.
func (s *Service) CancelUserDeletion(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if a.DeleteAt.IsZero() {
			return ErrNoDeletion
		}
		s.accounts.CancelDeletion(tx, from, a, "")
		return nil
	})
}
