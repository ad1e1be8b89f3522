// Package db runs the same SQL on SQLite and PostgreSQL. Writes happen one at a
// time, across every process, so a rule can read, decide and write without
// thinking about races; writes that wait together share one synced commit.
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
	// MustExist makes Open return ErrEmpty in place of starting a new database.
	MustExist bool
}

// DB is an open, migrated database.
type DB struct {
	clock    func() time.Time
	steps    steps
	postgres bool
	readers  *sql.DB
	reads    sync.Map // query → *sql.Stmt, for SQLite
	poller   *sql.DB  // for PostgreSQL
	contact  contact  // for PostgreSQL
	writer   writer
	watch    watch
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Open opens the database and brings its tables up to date.
func Open(ctx context.Context, o Options) (*DB, error) {
	d := &DB{clock: o.Clock, postgres: o.URL != ""}
	d.steps = steps{total: o.Steps, lowest: map[int64]time.Duration{}}
	if err := d.connectAndMigrate(ctx, o); err != nil {
		return nil, errors.Join(err, d.closePools())
	}
	d.writer.queue.wake = make(chan struct{}, 1)
	d.writer.closed = make(chan struct{})
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.running.Go(func() { d.runWriter(ctx) })
	d.running.Go(func() { d.runWatch(ctx) })
	return d, nil
}

func (d *DB) connectAndMigrate(ctx context.Context, o Options) error {
	var err error
	if d.postgres {
		err = d.openPostgres(ctx, o.URL)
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
	return d.poll(ctx) // caches answer only once the database has been heard
}

func sized(pool *sql.DB, size int) *sql.DB {
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// Close finishes the write in hand and closes the database.
func (d *DB) Close() error {
	d.stop()
	d.running.Wait()
	return d.closePools()
}

func (d *DB) closePools() (err error) {
	for _, pool := range []*sql.DB{d.writer.pool, d.readers, d.poller} {
		if pool != nil {
			err = errors.Join(err, pool.Close())
		}
	}
	return err
}

// Now reads the program's one clock, at the precision that the database keeps.
func (d *DB) Now() time.Time { return time.UnixMilli(d.clock().UnixMilli()).UTC() }

// Read runs queries that write nothing. Each sees the latest commit.
func (d *DB) Read(ctx context.Context, fn func(tx ReadTx) error) error {
	// A visitor who hangs up cancels nothing: that would cost SQLite a goroutine for
	// each query, and PostgreSQL a connection for each visitor.
	if !d.postgres {
		return d.read(context.Background(), prepared(d.prepareRead), fn)
	}
	on, done := d.remote(retrying{d.readers}, readLimit)
	defer done()
	return d.read(ctx, on, fn)
}

func (d *DB) read(ctx context.Context, on querier, fn func(tx ReadTx) error) error {
	tx := &reading{now: d.Now(), ctx: ctx, on: on}
	err := fn(tx)
	if tx.err != nil {
		return tx.err
	}
	return err
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }
