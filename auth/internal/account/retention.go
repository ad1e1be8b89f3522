package account

import (
	"context"
	"errors"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/limits"
)

// Retention says how much history is kept.
type Retention struct {
	KeepFor    time.Duration `toml:"keep_for" default:"90d" doc:"How long events, ended holds, settled disputes and delivery records are kept."`
	MostEvents int           `toml:"most_events" default:"5000000" doc:"Events for wrong codes, holds and vouched browsers are deleted early once they are not among this many newest events. A tenth as many ended holds and delivery records are kept."`
}

// Check refuses settings that would erase an attack while it is being answered.
func (r Retention) Check() error {
	switch {
	case r.KeepFor < 24*time.Hour:
		return errors.New(`retention.keep_for must be at least a day, such as "90d"`)
	case r.MostEvents < 1000:
		return errors.New("retention.most_events must be at least 1000")
	}
	return nil
}

const (
	historyEvery = 10 * time.Second
	historyBatch = 500
)

// keepHistory sweeps away old history until ctx ends. It works in small writes, so
// that others pass between them, and goes on at once while there is more to do.
func (s *Store) keepHistory(ctx context.Context) {
	var thinned int64 // the last event that thinning has looked at
	for ctx.Err() == nil && s.Retention.KeepFor > 0 {
		var more bool
		err := s.DB.WriteKeyed(context.WithoutCancel(ctx), func(tx *db.WriteTx) error {
			swept := s.sweepHistory(tx)
			upTo := events.Thin(tx, thinned, int64(s.Retention.MostEvents), historyBatch)
			more = max(swept, upTo-thinned) > historyBatch/2
			tx.AfterCommit(func() { thinned = upTo })
			return nil
		})
		if err != nil {
			s.Log.Error("cannot sweep old history", "error", err)
		} else if more {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(historyEvery):
		}
	}
}

// sweepHistory deletes one batch from each table, and returns the size of the largest.
func (s *Store) sweepHistory(tx *db.WriteTx) int64 {
	cutoff := tx.TrustedNow().Add(-s.Retention.KeepFor)
	mostKept := int64(s.Retention.MostEvents) / 10
	oldEvents := events.Sweep(tx, cutoff, historyBatch)
	oldHolds := limits.SweepHolds(tx, cutoff, mostKept, historyBatch)
	oldMessages := outbox.Sweep(tx, cutoff, mostKept, historyBatch)
	oldDisputes := tx.Count(`DELETE FROM disputes
		WHERE id IN (SELECT id FROM disputes WHERE settled > 0 AND settled < $1 LIMIT $2)`, cutoff, historyBatch)
	oldNames := tx.Count(`DELETE FROM deleted_accounts
		WHERE id IN (SELECT id FROM deleted_accounts WHERE at < $1 LIMIT $2)`, cutoff, historyBatch)
	return max(oldEvents, oldHolds, oldMessages, oldDisputes, oldNames)
}
