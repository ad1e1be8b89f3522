package auth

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
func (s *Service) Run(ctx context.Context) {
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
		if err := s.upkeep(context.WithoutCancel(ctx), round); err != nil {
			s.Log.Error("upkeep failed", "error", err)
		}
	}
}

func (s *Service) upkeep(ctx context.Context, round int) error {
	return errors.Join(s.writeActivity(ctx), s.db.Write(ctx, func(tx *db.WriteTx) error {
		s.advanceRecoveries(tx)
		s.carryOutDeletions(tx)
		s.forgetOldChanges(tx)
		s.watchDelivery(tx)
		s.outbox.Reschedule(tx)
		tx.SweepSignals()
		for _, table := range []string{"flows", "handoffs", "links", "counters"} {
			tx.Sweep(table, uint8(round))
		}
		if round%slowSweeps == 0 {
			tx.Sweep("sessions", uint8(round/slowSweeps))
			tx.Sweep("grants", uint8(round/slowSweeps))
			tx.Sweep("devices", uint8(round/slowSweeps))
		}
		return nil
	}))
}
