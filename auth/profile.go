package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// SetName sets the name that apps show for a signed-in person.
func (s *Service) SetName(ctx context.Context, session *Session, typed string) error {
	name, err := account.ParseName(typed)
	if err != nil {
		return err
	}
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		s.accounts.Rename(tx, a, name)
		return nil
	})
}

// SetLanguage sets the language of a signed-in person's pages and messages. The
// caller has checked that there is a catalogue for it.
func (s *Service) SetLanguage(ctx context.Context, b *Browser, session *Session, language string) error {
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		return s.accounts.SetLanguage(tx, b.Origin, a, language)
	})
}

// AskDeletion schedules the deletion of a signed-in person's account.
func (s *Service) AskDeletion(ctx context.Context, b *Browser, session *Session) error {
	return s.accounts.Act(ctx, session, DeleteAccount, func(tx *db.WriteTx, a *account.Account) error {
		if s.accounts.IsLastAdmin(tx, a) {
			return account.ErrLastAdmin
		}
		s.accounts.Change(tx, b.Origin, a, account.DeletionAsked, func() {
			a.DeleteAt = tx.Now().Add(s.policy.DeletionWait)
		})
		return nil
	})
}

// CancelDeletion keeps the account after all.
func (s *Service) CancelDeletion(ctx context.Context, b *Browser, session *Session) error {
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		s.accounts.CancelDeletion(tx, b.Origin, a, "")
		return nil
	})
}
