package account

import (
	"context"
	"errors"
	"sync"
	"time"

	"holdfast/internal/db"
)

const (
	upkeepEvery = time.Second
	// sweepBatch bounds one round's work, since other writes wait for it.
	sweepBatch = 100
	// slowSweeps is how many rounds pass between sweeps of the big, slow-changing tables.
	slowSweeps = 16
)

// Run does what time brings about, until ctx ends: reminders, deletions, and
// sweeping away what has expired. Any number of instances may run it.
func (s *Store) Run(ctx context.Context) {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	var history sync.WaitGroup
	defer history.Wait()
	history.Go(func() { s.keepHistory(ctx) })
	for round := 0; ctx.Err() == nil; round++ {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		if err := s.Upkeep(context.WithoutCancel(ctx), round); err != nil {
			s.Log.Error("upkeep failed", "error", err)
		}
	}
}

// Upkeep is one round of Run, which a caller that moves the clock itself can use in its place.
func (s *Store) Upkeep(ctx context.Context, round int) error {
	activityErr := errors.Join(
		s.writeActivity(ctx, &s.activity, MarkSessionUsed),
		s.writeActivity(ctx, &s.appPasswordUse, markAppPasswordUsed),
		s.APIKeys.WriteUses(ctx),
	)
	err := s.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		s.carryOutDeletions(tx) // first, since it would miss the events that the others record
		s.advanceRecoveries(tx)
		s.finishLiftings(tx)
		s.forgetOldChanges(tx)
		expireApprovals(tx)
		forgetFormerLanguages(tx)
		s.watchBudget(tx)
		s.watchDelivery(tx)
		s.Outbox.Reschedule(tx)
		sweepExpired(tx, round)
		if round%slowSweeps == 0 {
			s.sweepLogouts(tx)
		}
		return nil
	})
	if errors.Is(err, db.ErrUnavailable) {
		s.failedUpkeeps.Add(1)
	} else {
		s.failedUpkeeps.Store(0)
	}
	return errors.Join(activityErr, err)
}

// Storing reports whether the database takes writes, which a full disk or a standby does not. Upkeep
// tries one every second. A single failure may be a restart, and takes no instance out of service.
func (s *Store) Storing() bool { return s.failedUpkeeps.Load() < 2 }

func sweepExpired(tx *db.WriteTx, round int) {
	tx.SweepSignals()
	for _, table := range []string{"flows", "handoffs", "links", "counters", "verifications"} {
		tx.Sweep(table, uint8(round))
	}
	if round%slowSweeps == 0 {
		for _, table := range []string{
			"api_results", "approvals", "sessions", "grants", "entries", "devices", "verified_devices",
		} {
			tx.Sweep(table, uint8(round/slowSweeps))
		}
	}
}
