package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresReaders = 16
	oldestPostgres  = 14 // the first with idle_session_timeout

	// silenceLimit is how long the server may ignore a new connection or a poll.
	silenceLimit = 5 * time.Second
	// writeLimit bounds one statement of a write. It outlasts idleLimit, so that a
	// write which waits behind a frozen instance still succeeds.
	writeLimit = 12 * time.Second
	// readLimit bounds the wait for a query's first row.
	readLimit = 30 * time.Second
	// idleLimit is when the server takes the lock from an instance that has gone quiet.
	idleLimit = "'5s'"

	// lockKey gives installations in different schemas different write locks.
	lockKey = "1752132708, hashtext(current_schema())"

	// beginPostgres is one round trip. It overrides any default of the server's that
	// would take a snapshot before the lock, or reply before a commit is durable.
	beginPostgres = `BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = ` + idleLimit + `;
		SET LOCAL statement_timeout = '10s';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
		SELECT pg_advisory_xact_lock(` + lockKey + `)`
)

var errSilent = errors.New("PostgreSQL is not answering")

// lockTimedOut reports whether the server was there, but ended a statement that waited too long.
func lockTimedOut(err error) bool {
	const queryCanceled = "57014"
	reply, ok := errors.AsType[*pgconn.PgError](err)
	return ok && reply.Code == queryCanceled
}

func (d *DB) openPostgres(ctx context.Context, address string) error {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// The driver's error quotes the address, and cannot always find the password in it.
		return errors.New("database_url cannot be used: write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, and check its options and the files that they name")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = silenceLimit
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "holdfast"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	d.readers = sized(stdlib.OpenDB(*config), postgresReaders)
	d.writer.pool = sized(stdlib.OpenDB(*config), 1)
	// Polls have a connection of their own, or busy readers would look like an outage.
	d.poller = sized(stdlib.OpenDB(*config), 1)
	d.line.restore()
	return checkPostgres(ctx, d.poller)
}

func checkPostgres(ctx context.Context, pool *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	var version int
	var encoding string
	var hasSchema bool
	err := pool.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int / 10000,
		current_setting('server_encoding'), current_schema() IS NOT NULL`).Scan(&version, &encoding, &hasSchema)
	switch {
	case err != nil:
		return fmt.Errorf("database_url: %w", unavailable(err))
	case version < oldestPostgres:
		return fmt.Errorf("database_url names PostgreSQL %d: use version %d or later", version, oldestPostgres)
	case encoding != "UTF8":
		return fmt.Errorf("database_url names a database in %s, which cannot hold every name: create it with ENCODING 'UTF8'", encoding)
	case !hasSchema:
		return errors.New("database_url has a search_path with no schema that its user can use: create the schema")
	}
	return nil
}

// line is whether the server is answering. A network that drops packets gives no
// error, so the polls stand in for one: when a poll goes unanswered every query is
// abandoned, and new ones fail at once until a poll is answered.
type line struct {
	mu     sync.RWMutex
	up     context.Context
	cancel context.CancelFunc
}

func (l *line) restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up == nil || l.up.Err() != nil {
		l.up, l.cancel = context.WithCancel(context.Background())
	}
}

func (l *line) current() (up context.Context, cut context.CancelFunc) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.up, l.cancel
}

// heard takes the outcome of a poll.
func (d *DB) heard(err error, took time.Duration) {
	if err == nil {
		d.line.restore()
		return
	}
	if took >= silenceLimit {
		_, cut := d.line.current()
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

// remote returns a querier that also gives up when the line is cut.
func (d *DB) remote(on querier, limit time.Duration) (r *remote, done func()) {
	up, _ := d.line.current()
	ctx, cancel := context.WithCancelCause(context.Background())
	giveUp := func() { cancel(errSilent) }
	if up.Err() != nil {
		giveUp()
	}
	unhook := context.AfterFunc(up, giveUp)
	r = &remote{on: on, ctx: ctx, limit: limit, watchdog: time.AfterFunc(limit, giveUp)}
	r.watchdog.Stop()
	return r, func() { unhook(); cancel(nil) }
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

// migrationLock holds the write lock while tables change. Like a write, it loses
// the lock if it goes quiet.
type migrationLock struct{}

func (migrationLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "SET idle_session_timeout = "+idleLimit+"; SET idle_in_transaction_session_timeout = "+idleLimit+
		"; SELECT pg_advisory_lock("+lockKey+")")
	return err
}

func (migrationLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	_, err := conn.ExecContext(ctx, "SELECT pg_advisory_unlock("+lockKey+"); RESET idle_session_timeout; RESET idle_in_transaction_session_timeout")
	return err
}
