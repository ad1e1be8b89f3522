package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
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
		return errors.New("database_url cannot be used: write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
			"and check its options and the files that they name")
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
	d.contact.restore()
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
		return fmt.Errorf("database_url names a database in %s, which cannot hold every name: "+
			"create it with ENCODING 'UTF8'", encoding)
	case !hasSchema:
		return errors.New("database_url has a search_path with no schema that its user can use: create the schema")
	}
	return nil
}

// migrationLock holds the write lock while tables change. Like a write, it loses
// the lock if it goes quiet.
type migrationLock struct{}

func (migrationLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	const lock = "SET idle_session_timeout = " + idleLimit +
		"; SET idle_in_transaction_session_timeout = " + idleLimit +
		"; SELECT pg_advisory_lock(" + lockKey + ")"
	_, err := conn.ExecContext(ctx, lock)
	return err
}

func (migrationLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	const unlock = "SELECT pg_advisory_unlock(" + lockKey + ")" +
		"; RESET idle_session_timeout; RESET idle_in_transaction_session_timeout"
	_, err := conn.ExecContext(ctx, unlock)
	return err
}
