package admin

import (
	"context"
	"errors"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// UpdateUser is EditUser and CorrectContacts in one write. What is already so is no error.
func (s *Service) UpdateUser(
	ctx context.Context, by Actor, id string, e Edit, typed Contacts, reason string,
) (u User, err error) {
	err = s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		err := s.edit(tx, by, from, a, e)
		if err != nil && !errors.Is(err, ErrNoChange) {
			return err
		}
		if typed != (Contacts{}) {
			_, err = s.correctContacts(tx, by, from, a, typed)
		}
		if err != nil && !errors.Is(err, ErrNoChange) {
			return err
		}
		u = s.user(tx, a)
		return nil
	})
	return u, err
}
