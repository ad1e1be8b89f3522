package db

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// contact is whether the server is answering. A network that drops packets gives no
// error, so the polls stand in for one: when a poll goes unanswered every query is
// abandoned, and new ones fail at once until a poll is answered.
type contact struct {
	mu     sync.RWMutex
	up     context.Context
	cancel context.CancelFunc
}

func (c *contact) restore() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.up == nil || c.up.Err() != nil {
		c.up, c.cancel = context.WithCancel(context.Background())
	}
}

func (c *contact) current() (up context.Context, cut context.CancelFunc) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.up, c.cancel
}

// heard takes the outcome of a poll.
func (d *DB) heard(err error, took time.Duration) {
	if err == nil {
		d.contact.restore()
		return
	}
	if took >= silenceLimit {
		_, cut := d.contact.current()
		cut()
	}
	retrying{d.readers}.dropIdle()
	d.writer.stale.Store(true)
	// What comes back may be a standby or a backup, with other signals.
	d.watch.changed(&d.watch.floor)
}

// retrying is the readers' pool. A query that meets a connection which the server has
// closed, as it does in a restart or a failover, is made again on a new one.
type retrying struct{ *sql.DB }

func (pool retrying) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := pool.DB.QueryContext(ctx, query, args...)
	if err == nil || ctx.Err() != nil || !connectionLost(err) {
		return rows, err
	}
	pool.dropIdle()
	return pool.DB.QueryContext(ctx, query, args...)
}

// dropIdle is for when one connection has died, since the others probably have too.
func (pool retrying) dropIdle() {
	pool.SetMaxIdleConns(0)
	pool.SetMaxIdleConns(postgresReaders)
}

func connectionLost(err error) bool {
	if _, neverMade := errors.AsType[*pgconn.ConnectError](err); neverMade {
		return false
	}
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reply.SeverityUnlocalized == "FATAL"
	}
	_, broken := errors.AsType[net.Error](err)
	return broken || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// remote runs queries on PostgreSQL, each within a limit. The driver keeps them prepared.
type remote struct {
	on       querier
	ctx      context.Context
	limit    time.Duration
	watchdog *time.Timer
}

// remote returns a querier that also gives up when contact is lost.
func (d *DB) remote(on querier, limit time.Duration) (r *remote, done func()) {
	up, _ := d.contact.current()
	ctx, cancel := context.WithCancelCause(context.Background())
	giveUp := func() { cancel(errSilent) }
	if up.Err() != nil {
		giveUp()
	}
	unhook := context.AfterFunc(up, giveUp)
	r = &remote{on: on, ctx: ctx, limit: limit, watchdog: time.AfterFunc(limit, giveUp)}
	r.watchdog.Stop()
	return r, func() {
		unhook()
		cancel(nil)
	}
}

func (r *remote) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	r.watchdog.Reset(r.limit)
	result, err := r.on.ExecContext(r.ctx, query, args...)
	return result, r.finished(err)
}

func (r *remote) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	r.watchdog.Reset(r.limit)
	rows, err := r.on.QueryContext(r.ctx, query, args...)
	return rows, r.finished(err)
}

func (r *remote) finished(err error) error {
	r.watchdog.Stop()
	if err != nil && r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return err
}
