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
	// FewestConnections is enough for four writers, a reader and the watch for changes.
	FewestConnections = 6

	oldestPostgres = 14 // the first with idle_session_timeout

	// silenceLimit is how long the server may ignore a new connection or a poll.
	silenceLimit = 5 * time.Second
	// writeLimit bounds one round trip of a write.
	writeLimit = 12 * time.Second
	// readLimit bounds one round trip of a read.
	readLimit = 30 * time.Second
	// idleLimit is when the server takes the locks from an instance that has gone quiet.
	idleLimit = "'5s'"
)

var errSilent = errors.New("PostgreSQL is not answering")

// metLock reports whether the server ended a statement because of another transaction's lock.
func metLock(err error) bool {
	const lockNotAvailable, deadlockDetected = "55P03", "40P01"
	reply, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (reply.Code == lockNotAvailable || reply.Code == deadlockDetected)
}

func (d *DB) openPostgres(ctx context.Context, o Options) error {
	config, err := pgx.ParseConfig(o.URL)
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
	// A dead connection is tried again on a new one, so none needs a round trip to test it first.
	noPing := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })
	d.pool = sized(stdlib.OpenDB(*config, noPing), max(o.Connections, FewestConnections)-1)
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
		"; SELECT pg_advisory_lock(" + writeLock + ")"
	_, err := conn.ExecContext(ctx, lock)
	return err
}

func (migrationLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	const unlock = "SELECT pg_advisory_unlock(" + writeLock + ")" +
		"; RESET idle_session_timeout; RESET idle_in_transaction_session_timeout"
	_, err := conn.ExecContext(ctx, unlock)
	return err
}
