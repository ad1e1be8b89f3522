package auth

import (
	"context"

	"holdfast/internal/db"
	"holdfast/limits"
)

// Hold is a hold with its account's name, if it has an account.
type Hold struct {
	limits.Hold
	Username string `json:"account,omitempty"`
}

func named(tx *db.Tx, holds []limits.Hold) []Hold {
	all := make([]Hold, len(holds))
	for i, h := range holds {
		all[i].Hold = h
		tx.Row("SELECT username FROM accounts WHERE id = $1", h.AccountID).Scan(&all[i].Username)
	}
	return all
}

// Holds returns the newest live and past holds.
func (s *Service) Holds(ctx context.Context, most int) (live, past []Hold, err error) {
	err = s.db.Read(ctx, func(tx *db.Tx) error {
		live, past = named(tx, limits.LiveHolds(tx, most)), named(tx, limits.PastHolds(tx, most))
		return nil
	})
	return live, past, err
}

// ReleaseHold ends a hold early.
func (s *Service) ReleaseHold(ctx context.Context, by Actor, id int64, reason string) error {
	return s.administer(ctx, by, reason, func(tx *db.Tx, reason string) error { return s.limits.Release(tx, id, by.name, reason) })
}
