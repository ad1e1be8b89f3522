package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"
)

// writer is the one connection that writes, and the queue in front of it.
type writer struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt // for SQLite
	stale      atomic.Bool          // conn may have died unnoticed
	failed     bool                 // the last batch met a failure of the database
	queue      writeQueue
	closed     chan struct{}
}

func (w *writer) connect(ctx context.Context) (err error) {
	if w.conn == nil {
		w.conn, err = w.pool.Conn(ctx)
		w.statements = map[string]*sql.Stmt{}
	}
	return err
}

func (w *writer) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := w.connect(ctx); err != nil {
		return nil, err
	}
	return w.conn.ExecContext(ctx, query, args...)
}

func (w *writer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := w.connect(ctx); err != nil {
		return nil, err
	}
	return w.conn.QueryContext(ctx, query, args...)
}

func (w *writer) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := w.statements[query]; ok {
		return stmt, nil
	}
	if err := w.connect(ctx); err != nil {
		return nil, err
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
	// Reporting a bad connection is the only way to keep it from going back to the pool.
	err := w.conn.Raw(func(any) error { return driver.ErrBadConn })
	if !errors.Is(err, driver.ErrBadConn) {
		_ = w.conn.Close()
	}
	w.conn, w.statements = nil, nil
}
