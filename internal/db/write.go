package db

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"

	"holdfast/internal/fair"
)

const (
	maxBatch = 64
	// roomNeeded is more than any one guess writes.
	roomNeeded = 256 << 10
)

type write struct {
	fn     func(*WriteTx) error
	ticket *fair.Ticket
	err    error
	after  []func()
	later  []func(context.Context)
	done   chan struct{}
}

// Write runs fn alone and returns once its work is durable. If fn returns an
// error its work is undone, unless it called CommitDespiteError. Every other write waits for
// fn, so it must not hash a password, use the network or call Write.
func (d *DB) Write(ctx context.Context, fn func(tx *WriteTx) error) error {
	w := &write{fn: fn, ticket: fair.TicketOf(ctx), done: make(chan struct{})}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := w.ticket.Use(fair.Stores); err != nil {
		return err
	}
	d.writer.queue.push(w)
	select {
	case <-w.done:
		for _, fn := range w.later {
			fn(context.WithoutCancel(ctx))
		}
		return w.err
	case <-d.writer.closed:
		return unavailable(sql.ErrConnDone)
	}
}

func (d *DB) runWriter(ctx context.Context) {
	defer close(d.writer.closed)
	defer d.writer.disconnect()
	batch := make([]*write, 0, maxBatch)
	for {
		first := d.writer.queue.wait(ctx)
		if first == nil {
			return
		}
		batch = append(batch[:0], first)
		var err error
		batch, err = d.commit(batch)
		if err != nil {
			d.writer.disconnect()
		}
		for _, w := range batch {
			if err != nil {
				w.err = err
				w.after, w.later = nil, nil
			}
			if errors.Is(w.err, ErrUnavailable) {
				d.writer.failed = true
			}
			for _, fn := range w.after {
				fn()
			}
			close(w.done)
		}
		clear(batch)
	}
}

// commit runs the batch, and whatever joins the queue meanwhile, in one transaction.
func (d *DB) commit(batch []*write) ([]*write, error) {
	frame := &WriteTx{db: d} // runs the statements around the writes
	frame.ctx = context.Background()
	frame.on = prepared(d.writer.prepare)
	if d.postgres {
		on, done := d.remote(&d.writer, writeLimit)
		defer done()
		frame.on = on
	}
	if d.writer.failed {
		d.proveRoom(frame)
	}
	d.begin(frame)
	if frame.err != nil {
		// Those in the queue would each wait as long for the same answer.
		for range d.writer.queue.length() {
			batch = append(batch, d.writer.queue.pop())
		}
	}
	for i := 0; i < len(batch) && frame.err == nil; i++ {
		if i > 0 {
			d.script(frame, "RELEASE one", "SAVEPOINT one")
		}
		d.run(frame, batch[i])
		if i == len(batch)-1 && d.writer.queue.length() == 0 {
			runtime.Gosched() // requests that are ready to run may join, and share the sync
		}
		if len(batch) < maxBatch && d.writer.queue.length() > 0 {
			batch = append(batch, d.writer.queue.pop())
		}
	}
	frame.Exec("COMMIT")
	return batch, frame.err
}

// proveRoom commits a large write, and takes it away again. On a nearly full disk a
// right code might fit where a wrong one and its hold do not, which would be a verdict
// on a guess that was never counted. So after a failure nothing runs until this passes.
func (d *DB) proveRoom(frame *WriteTx) {
	filler := make([]byte, roomNeeded)
	rand.Read(filler) // or it would be compressed
	d.begin(frame)
	frame.Exec(`INSERT INTO meta (name, value) VALUES ('room', $1)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, filler)
	frame.Exec("COMMIT")
	d.begin(frame)
	frame.Exec("DELETE FROM meta WHERE name = 'room'")
	frame.Exec("COMMIT")
	d.writer.failed = frame.err != nil
}

// begin takes the write lock, and sets the first write's savepoint.
func (d *DB) begin(frame *WriteTx) {
	if frame.err != nil {
		return
	}
	if !d.postgres {
		d.script(frame, "BEGIN IMMEDIATE", "SAVEPOINT one")
		return
	}
	wasStale := d.writer.stale.Swap(false)
	if wasStale {
		d.writer.disconnect()
	}
	reused := d.writer.conn != nil
	d.script(frame, beginPostgres, "SAVEPOINT one")
	if frame.err != nil && reused && !lockTimedOut(frame.err) {
		// The server may have closed the connection while it was idle. Nothing has run yet.
		d.writer.disconnect()
		frame.err = nil
		d.script(frame, beginPostgres, "SAVEPOINT one")
	}
}

// script runs two statements, in one round trip where there is a network.
func (d *DB) script(frame *WriteTx, first, second string) {
	if d.postgres {
		frame.Exec(first + "; " + second)
		return
	}
	frame.Exec(first)
	frame.Exec(second)
}

// run undoes a failed write as far as its savepoint, which spares its neighbours.
func (d *DB) run(frame *WriteTx, w *write) {
	if frame.err != nil {
		return
	}
	tx := &WriteTx{db: d, ticket: w.ticket, reading: reading{ctx: frame.ctx, on: frame.on}}
	tx.now, tx.trustedNow = d.times()
	defer func() {
		if cause := recover(); cause != nil {
			tx.Fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		if tx.err != nil {
			w.err = tx.err
			tx.despiteError = false
		}
		if w.err == nil || tx.despiteError {
			w.after, w.later = tx.after, tx.later
		} else {
			frame.Exec("ROLLBACK TO one")
		}
	}()
	w.err = w.fn(tx)
}
