package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime/debug"
)

const maxBatch = 64

// writer is the one connection that writes, and the queue in front of it.
type writer struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	queue      chan *write
	closed     chan struct{}
}

type write struct {
	fn    func(*Tx) error
	err   error
	after []func()
	later []func(context.Context)
	done  chan struct{}
}

// Write runs fn alone and returns once its work is durable. If fn returns an
// error its work is undone, unless it called Keep. Every other write waits for
// fn, so it must not hash a password, use the network or call Write.
func (d *DB) Write(ctx context.Context, fn func(tx *Tx) error) error {
	w := &write{fn: fn, done: make(chan struct{})}
	select {
	case d.writer.queue <- w:
	case <-ctx.Done():
		return ctx.Err()
	case <-d.writer.closed:
	}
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
		select {
		case <-ctx.Done():
			return
		case first := <-d.writer.queue:
			batch = append(batch[:0], first)
		}
		var err error
		if batch, err = d.commit(batch); err != nil {
			d.writer.disconnect()
		}
		for _, w := range batch {
			if err != nil {
				w.err, w.after, w.later = err, nil, nil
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
	ctx, cancel := d.queryContext(context.Background())
	defer cancel()
	frame := &Tx{db: d, ctx: ctx, prepare: d.writer.prepare}
	if d.postgres {
		frame.Exec("BEGIN")
		frame.Exec("SELECT pg_advisory_xact_lock(hashtext(current_schema()))")
	} else {
		frame.Exec("BEGIN IMMEDIATE")
	}
	for i := 0; i < len(batch) && frame.err == nil; i++ {
		d.run(frame, batch[i])
		if len(batch) < maxBatch && len(d.writer.queue) > 0 {
			batch = append(batch, <-d.writer.queue)
		}
	}
	frame.Exec("COMMIT")
	return batch, frame.err
}

// run gives one write a savepoint, so that its failure spares its neighbours.
func (d *DB) run(frame *Tx, w *write) {
	if frame.Exec("SAVEPOINT one"); frame.err != nil {
		return
	}
	tx := &Tx{Now: d.Now(), db: d, ctx: frame.ctx, prepare: frame.prepare}
	defer func() {
		if cause := recover(); cause != nil {
			tx.Fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		if tx.err != nil {
			w.err, tx.keep = tx.err, false
		}
		if w.err == nil || tx.keep {
			w.after, w.later = tx.after, tx.later
		} else {
			frame.Exec("ROLLBACK TO one")
		}
		frame.Exec("RELEASE one")
	}()
	w.err = w.fn(tx)
}

func (w *writer) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := w.statements[query]; ok {
		return stmt, nil
	}
	if w.conn == nil {
		conn, err := w.pool.Conn(ctx)
		if err != nil {
			return nil, err
		}
		w.conn, w.statements = conn, map[string]*sql.Stmt{}
	}
	stmt, err := w.conn.PrepareContext(ctx, query)
	if err == nil {
		w.statements[query] = stmt
	}
	return stmt, err
}

// disconnect discards the connection, and any open transaction with it.
func (w *writer) disconnect() {
	if w.conn == nil {
		return
	}
	for _, stmt := range w.statements {
		_ = stmt.Close()
	}
	if err := w.conn.Raw(func(any) error { return driver.ErrBadConn }); !errors.Is(err, driver.ErrBadConn) {
		_ = w.conn.Close()
	}
	w.conn, w.statements = nil, nil
}
