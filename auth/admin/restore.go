package admin

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

const restoreReason = "a backup was restored"

// FinishRestore ends every way in and every wait that a backup has brought back. It returns the
// usernames whose deletion it called off. No server may be running, and it is safe to repeat.
func (s *Service) FinishRestore(ctx context.Context, by Actor) (kept []string, err error) {
	if err := by.need(Server, Administrators); err != nil {
		return nil, err
	}
	for more := true; more; {
		err := s.administer(ctx, by, Server, restoreReason, func(tx *db.WriteTx, _ account.Origin) error {
			more = account.EndRestored(tx)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	kept, err = s.callOffDeletions(ctx, by)
	if err != nil {
		return nil, err
	}
	err = s.administer(ctx, by, Server, restoreReason, func(tx *db.WriteTx, from account.Origin) error {
		from.Record(tx, events.Restored, "", "")
		return nil
	})
	return kept, err
}

// callOffDeletions keeps accounts whose owners may have changed their minds. Each owner is told.
func (s *Service) callOffDeletions(ctx context.Context, by Actor) (usernames []string, err error) {
	for {
		var batch []string
		err := s.administer(ctx, by, Server, restoreReason, func(tx *db.WriteTx, from account.Origin) error {
			var names []string
			for _, id := range account.Leaving(tx) {
				a, _ := account.Load(tx, id)
				s.accounts.CancelDeletion(tx, from, a, "")
				names = append(names, a.Username)
			}
			batch = names
			return nil
		})
		if err != nil || len(batch) == 0 {
			return usernames, err
		}
		usernames = append(usernames, batch...)
	}
}
