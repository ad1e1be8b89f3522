package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"runtime"
)

// maxBatch is how many writes can share a commit.
const maxBatch = 64

func (d *DB) runSQLiteWriter(ctx context.Context) {
	defer d.writer.disconnect()
	batch := make([]*write, 0, maxBatch)
	for {
		first := d.queue.wait(ctx)
		if first == nil {
			return
		}
		batch = append(batch[:0], first)
		var err error
		batch, err = d.commitBatch(batch)
		if err != nil {
			d.writer.disconnect()
		}
		for _, w := range batch {
			d.finish(w, err)
		}
		clear(batch)
	}
}

func (d *DB) sqliteTx() *WriteTx { return &WriteTx{db: d, reading: reading{local: d.writer.prepare}} }

// commitBatch runs the batch, and whatever joins the queue meanwhile, in one transaction.
func (d *DB) commitBatch(batch []*write) ([]*write, error) {
	frame := d.sqliteTx() // runs the statements around the writes
	frame.Fail(d.proveRoom(d.commitOnSQLite))
	frame.Exec("BEGIN IMMEDIATE")
	if frame.err != nil {
		// Those in the queue would each wait as long for the same answer.
		for range d.queue.length() {
			batch = append(batch, d.queue.pop())
		}
	}
	for i := 0; i < len(batch) && frame.err == nil; i++ {
		d.runInBatch(frame, batch[i])
		if i == len(batch)-1 && d.queue.length() == 0 {
			runtime.Gosched() // requests that are ready to run may join, and share the sync
		}
		if len(batch) < maxBatch && d.queue.length() > 0 {
			batch = append(batch, d.queue.pop())
		}
	}
	frame.Exec("COMMIT")
	return batch, frame.err
}

// runInBatch undoes a failed write as far as its savepoint, which spares its neighbours.
func (d *DB) runInBatch(frame *WriteTx, w *write) {
	frame.Exec("SAVEPOINT one")
	if frame.err != nil {
		return
	}
	keep := w.run(d.sqliteTx())
	if !keep {
		frame.Exec("ROLLBACK TO one")
	}
	frame.Exec("RELEASE one")
}

func (d *DB) commitOnSQLite(query string, args ...any) error {
	tx := d.sqliteTx()
	tx.Exec(query, args...)
	return tx.err
}

// writer is the one connection that writes to SQLite.
type writer struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (w *writer) prepare(query string) (stmt *sql.Stmt, err error) {
	if stmt, ok := w.statements[query]; ok {
		return stmt, nil
	}
	if w.conn == nil {
		w.conn, err = w.pool.Conn(context.Background())
		if err != nil {
			return nil, err
		}
		w.statements = map[string]*sql.Stmt{}
	}
	stmt, err = w.conn.PrepareContext(context.Background(), query)
	if err == nil {
		w.statements[query] = stmt
	}
	return stmt, err
}

func (w *writer) disconnect() {
	if w.conn == nil {
		return
	}
	for _, stmt := range w.statements {
		_ = stmt.Close()
	}
	discard(w.conn)
	w.conn, w.statements = nil, nil
}

// discard closes a connection, and ends any open transaction with it.
func discard(conn *sql.Conn) {
	// Reporting a bad connection is the only way to keep it from going back to the pool.
	err := conn.Raw(func(any) error { return driver.ErrBadConn })
	if !errors.Is(err, driver.ErrBadConn) {
		_ = conn.Close()
	}
}
