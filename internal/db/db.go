// Package db runs the same SQL on SQLite and PostgreSQL. A write acts as if it ran alone,
// across every process, so a rule can read, decide and write without thinking about races.
//
// SQLite has one writer, and writes that wait together share one synced commit. PostgreSQL
// runs a Write alone too, but lets any number of WriteKeyed run at once: each locks the keys
// of what it reads, and waits only for writes about the same things.
//
// Queries use $1 placeholders. A time.Time travels as Unix milliseconds and a
// bool as 0 or 1. Text compares and sorts by its bytes on both engines.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/problem"

	_ "modernc.org/sqlite" // registers "sqlite"
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = problem.New(http.StatusServiceUnavailable, "unavailable", "the database is unavailable")

// Options say which database to open.
type Options struct {
	Path    string // a SQLite file, used when URL is empty
	URL     string // a PostgreSQL address
	Scratch bool   // the file is thrown away afterwards, so commits need no sync
	Clock   func() time.Time
	// Steps is how far Clock has been set forward in all, apart from time passing. It may be nil.
	Steps func() time.Duration
	// Connections is the most that are opened to PostgreSQL. It is FewestConnections at least.
	Connections int
	// MustExist makes Open return ErrEmpty in place of starting a new database.
	MustExist bool
}

// DB is an open, migrated database.
type DB struct {
	clock    func() time.Time
	steps    steps
	postgres bool
	pool     *sql.DB  // for reads, and on PostgreSQL for writes too
	reads    sync.Map // query → *sql.Stmt, for SQLite
	writer   writer   // for SQLite
	poller   *sql.DB  // for PostgreSQL
	contact  contact  // for PostgreSQL
	queue    writeQueue
	failed   atomic.Bool   // a write has met a failure of the database; see proveRoom
	closed   chan struct{} // once no more writes will run
	watch    watch
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Open opens the database and brings its tables up to date.
func Open(ctx context.Context, o Options) (*DB, error) {
	d := &DB{clock: o.Clock, postgres: o.URL != ""}
	d.steps.total = o.Steps
	d.steps.lowest = map[int64]time.Duration{}
	if err := d.connectAndMigrate(ctx, o); err != nil {
		return nil, errors.Join(err, d.closePools())
	}
	d.queue.wake = make(chan struct{}, 1)
	d.closed = make(chan struct{})
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.running.Go(func() {
		defer close(d.closed)
		if d.postgres {
			d.runPostgresWriters(ctx)
		} else {
			d.runSQLiteWriter(ctx)
		}
	})
	d.running.Go(func() { d.runWatch(ctx) })
	return d, nil
}

func (d *DB) connectAndMigrate(ctx context.Context, o Options) error {
	var err error
	if d.postgres {
		err = d.openPostgres(ctx, o)
	} else {
		err = d.openSQLite(o)
	}
	if err != nil {
		return err
	}
	if o.MustExist {
		if err := d.wantTables(ctx); err != nil {
			return err
		}
	}
	if err := d.migrate(ctx); err != nil {
		return err
	}
	return d.poll() // caches answer only once the database has been heard
}

func sized(pool *sql.DB, size int) *sql.DB {
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// Close finishes the writes in hand and closes the database.
func (d *DB) Close() error {
	d.stop()
	d.running.Wait()
	return d.closePools()
}

func (d *DB) closePools() (err error) {
	for _, pool := range []*sql.DB{d.writer.pool, d.pool, d.poller} {
		if pool != nil {
			err = errors.Join(err, pool.Close())
		}
	}
	return err
}

// Now reads the program's one clock, at the precision that the database keeps.
func (d *DB) Now() time.Time { return time.UnixMilli(d.clock().UnixMilli()).UTC() }

// Read runs queries that write nothing. Each sees the latest commit.
func (d *DB) Read(_ context.Context, fn func(tx ReadTx) error) error {
	// A visitor who hangs up cancels nothing: that would cost SQLite a goroutine for
	// each query, and PostgreSQL a connection for each visitor.
	if d.postgres {
		return d.read(&reading{remote: &pipeline{send: d.sendRead}}, fn)
	}
	return d.read(&reading{local: d.prepareRead}, fn)
}

func (d *DB) read(tx *reading, fn func(tx ReadTx) error) error {
	tx.now = d.Now()
	err := fn(tx)
	if tx.err != nil {
		return tx.err
	}
	return err
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }
