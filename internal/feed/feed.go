// Package feed posts the event log to a webhook, in order and at least once. It
// follows the log with a stored cursor, so requests pay nothing for it. Instances
// take turns by a lease on that cursor.
package feed

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/internal/send"
)

const (
	pollEvery   = 500 * time.Millisecond
	batch       = 200
	turn        = 20 * time.Second // for a whole batch
	lease       = 2 * turn
	firstRetry  = 5 * time.Second
	latestRetry = 5 * time.Minute
)

// Feed is one webhook's view of the log.
type Feed struct {
	DB    *db.DB
	Keys  *secret.Keys
	Hook  *send.Webhook
	Kinds []events.Kind // all of them if empty
	Log   *slog.Logger
}

// Prepare makes a new feed begin with the next event.
func (f *Feed) Prepare(ctx context.Context) error {
	return f.DB.Write(ctx, func(tx *db.WriteTx) error {
		if !tx.Exists("SELECT 1 FROM feed") {
			tx.Exec("INSERT INTO feed (id, posted, due, failures) SELECT 1, COALESCE(MAX(id), 0), 0, 0 FROM events")
		}
		return nil
	})
}

// Run posts events until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	for ctx.Err() == nil {
		more, err := f.post(ctx)
		if err != nil && ctx.Err() == nil {
			f.Log.Warn("event webhook failed", "reason", err.Error())
		}
		if !more {
			select {
			case <-ctx.Done():
			case <-time.After(pollEvery):
			}
		}
	}
}

// cursor is how far the feed has got.
type cursor struct {
	posted   int64 // the last event that the webhook took
	failures int64 // in a row
}

// post posts one batch of events, and reports whether another may be waiting.
func (f *Feed) post(ctx context.Context) (more bool, err error) {
	at, found, leasedUntil, err := f.take(ctx)
	if err != nil || len(found) == 0 {
		return false, err
	}

	posting, cancel := context.WithTimeout(ctx, turn)
	defer cancel()
	var refused error
	for _, e := range found {
		refused = f.postOne(posting, e)
		if refused != nil {
			break
		}
		at = cursor{posted: e.ID}
	}
	var due time.Time
	if refused != nil && ctx.Err() == nil {
		wait := min(firstRetry<<min(at.failures, 10), latestRetry)
		due = f.DB.Now().Add(wait)
		at.failures++
	}
	err = f.DB.WriteKeyed(context.WithoutCancel(ctx), func(tx *db.WriteTx) error {
		tx.Lock("feed")
		// This changes nothing if the lease has passed to another instance.
		tx.Exec("UPDATE feed SET posted = $1, due = $2, failures = $3 WHERE due = $4",
			at.posted, due, at.failures, leasedUntil)
		return nil
	})
	if err != nil {
		return false, err
	}
	return refused == nil && len(found) == batch, refused
}

// take leases the cursor, if there are events to post. It reads first, so that an idle feed costs no write.
func (f *Feed) take(ctx context.Context) (at cursor, found []events.Event, until time.Time, err error) {
	err = f.DB.Read(ctx, func(tx db.ReadTx) error {
		_, found = dueEvents(tx, math.MaxInt64, 1)
		return nil
	})
	if err != nil || len(found) == 0 {
		return cursor{}, nil, time.Time{}, err
	}
	settled, err := events.Settled(ctx, f.DB)
	if err != nil {
		return cursor{}, nil, time.Time{}, err
	}
	err = f.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		tx.Lock("feed")
		at, found = dueEvents(tx, settled, batch)
		until = tx.Now().Add(lease)
		if len(found) > 0 {
			tx.Exec("UPDATE feed SET due = $1", until)
		}
		return nil
	})
	return at, found, until, err
}

// dueEvents returns the next batch, unless the cursor is leased or waiting for a retry.
func dueEvents(tx db.ReadTx, settled int64, most int) (at cursor, found []events.Event) {
	due := tx.Row("SELECT posted, failures FROM feed WHERE due <= $1", tx.Now()).Scan(&at.posted, &at.failures)
	if !due {
		return at, nil
	}
	return at, events.After(tx, at.posted, settled, most)
}

func (f *Feed) postOne(ctx context.Context, e events.Event) error {
	if len(f.Kinds) > 0 && !slices.Contains(f.Kinds, e.Kind) {
		return nil
	}
	var username string
	err := f.DB.Read(ctx, func(tx db.ReadTx) error {
		tx.Row(`SELECT username FROM accounts WHERE id = $1
			UNION ALL SELECT username FROM deleted_accounts WHERE id = $1`, e.AccountID).Scan(&username)
		return nil
	})
	if err != nil {
		return err
	}
	body, err := json.Marshal(map[string]any{"type": e.Kind, "timestamp": e.At, "account": username, "data": e})
	if err != nil {
		return err
	}
	// Not the event's number alone, which a restored database gives out again.
	event, _ := json.Marshal(e)
	return f.Hook.Post(ctx, "evt_"+f.Keys.Hash("event", string(event)), body)
}
