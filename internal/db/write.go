package db

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"holdfast/internal/fair"
)

// roomNeeded is more than any one guess writes.
const roomNeeded = 256 << 10

type write struct {
	fn       func(*WriteTx) error
	keyed    bool
	ranAlone bool // so its function must not be run again
	ticket   *fair.Ticket
	sender   string
	queued   time.Time
	err      error
	after    []func()
	later    []func(context.Context)
	done     chan struct{}
}

// Write runs fn alone and returns once its work is durable. If fn returns an
// error its work is undone, unless it called CommitDespiteError. Every other write waits for
// fn, so it must not hash a password, use the network or call Write.
func (d *DB) Write(ctx context.Context, fn func(tx *WriteTx) error) error {
	return d.submit(ctx, &write{fn: fn})
}

// WriteKeyed is Write for a function that keeps two rules, and so can run beside others on PostgreSQL.
//
//   - It locks the key of whatever it reads in order to decide, and of whatever it changes that
//     others decide by. The functions that load accounts, flows, links and counters do that themselves.
//   - It can be run again, as it is if it waits too long for a lock. So whatever it sets outside
//     itself, it sets afresh each time or in AfterCommit.
func (d *DB) WriteKeyed(ctx context.Context, fn func(tx *WriteTx) error) error {
	return d.submit(ctx, &write{fn: fn, keyed: true})
}

func (d *DB) submit(ctx context.Context, w *write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.ticket = fair.TicketOf(ctx)
	if err := w.ticket.Use(fair.Stores); err != nil {
		return err
	}
	w.sender = w.ticket.Sender()
	w.queued = time.Now()
	w.done = make(chan struct{})
	d.queue.push(w)
	select {
	case <-w.done:
		for _, fn := range w.later {
			fn(context.WithoutCancel(ctx))
		}
		return w.err
	case <-d.closed:
		return unavailable(sql.ErrConnDone)
	}
}

// run calls a write's function, and reports whether its work is to be kept.
func (w *write) run(tx *WriteTx) (keep bool) {
	tx.ticket = w.ticket
	tx.now, tx.trustedNow = tx.db.times()
	defer func() {
		if cause := recover(); cause != nil {
			tx.Fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		if tx.err != nil {
			w.err = tx.err
			tx.despiteError = false
		}
		keep = w.err == nil || tx.despiteError
		if keep {
			w.after, w.later = tx.after, tx.later
		}
	}()
	w.err = w.fn(tx)
	if tx.rehearsed {
		tx.forceSync()
	}
	return keep
}

// finish lets a write's caller go on. failure, unless nil, is why nothing was committed.
func (d *DB) finish(w *write, failure error) {
	if failure != nil {
		w.err = failure
		w.after, w.later = nil, nil
	}
	if errors.Is(w.err, ErrUnavailable) {
		d.failed.Store(true)
	}
	for _, fn := range w.after {
		fn()
	}
	d.queue.done(w)
	close(w.done)
}

// proveRoom commits a large write, and takes it away again. On a nearly full disk a
// right code might fit where a wrong one and its hold do not, which would be a verdict
// on a guess that was never counted. So after a failure nothing runs until this passes.
func (d *DB) proveRoom(commit func(query string, args ...any) error) error {
	if !d.failed.Load() {
		return nil
	}
	filler := make([]byte, roomNeeded)
	rand.Read(filler) // or it would be compressed
	err := commit(`INSERT INTO meta (name, value) VALUES ('room', $1)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, filler)
	if err == nil {
		err = commit("DELETE FROM meta WHERE name = 'room'")
	}
	d.failed.Store(err != nil)
	return err
}
