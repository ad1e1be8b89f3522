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
	"net/url"
	"os"
	"path/filepath"
	"runtime"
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
	line     line     // for PostgreSQL
	writer   writer
	watch    watch
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Open opens the database and brings its tables up to date.
func Open(ctx context.Context, o Options) (*DB, error) {
	d := &DB{clock: o.Clock, postgres: o.URL != ""}
	d.steps = steps{total: o.Steps, lowest: map[int64]time.Duration{}}
	var err error
	if d.postgres {
		err = d.openPostgres(ctx, o.URL)
	} else {
		err = d.openSQLite(o)
	}
	if err == nil && o.MustExist {
		err = d.wantTables(ctx)
	}
	if err == nil {
		err = d.migrate(ctx)
	}
	if err == nil {
		err = d.poll(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, d.closePools())
	}
	d.writer.queue = make(chan *write, maxBatch*16)
	d.writer.closed = make(chan struct{})
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.running.Go(func() { d.runWriter(ctx) })
	d.running.Go(func() { d.runWatch(ctx) })
	return d, nil
}

func sized(pool *sql.DB, size int) *sql.DB {
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

func (d *DB) openSQLite(o Options) error {
	source, err := sqliteSource(o)
	if err != nil {
		return err
	}
	readers, err := sql.Open("sqlite", source)
	if err != nil {
		return err
	}
	d.readers = sized(readers, min(2*runtime.GOMAXPROCS(0), 16))
	// Only the writer's cache outlives a commit, so only it is worth enlarging. The size is in KiB.
	writers, err := sql.Open("sqlite", source+"&_pragma=cache_size(-6000)")
	if err == nil {
		d.writer.pool = sized(writers, 1)
	}
	return err
}

func sqliteSource(o Options) (string, error) {
	if _, err := os.Stat(o.Path); o.MustExist && errors.Is(err, os.ErrNotExist) {
		return "", ErrEmpty
	}
	// SQLite would make the file world-readable, and its journals copy the mode.
	// An existing file is left unopened: closing it would drop this process's locks.
	file, err := os.OpenFile(o.Path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	synchronous := "FULL"
	if o.Scratch {
		synchronous = "OFF"
	}
	pragmas := url.Values{"_pragma": {
		"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(" + synchronous + ")",
		"temp_store(MEMORY)", "journal_size_limit(67108864)",
		"secure_delete(1)", // or what was deleted would stay readable in the file
	}, "_txlock": {"immediate"}}
	path := url.URL{Path: filepath.ToSlash(o.Path)}
	return "file:" + path.EscapedPath() + "?" + pragmas.Encode(), nil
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

func (d *DB) prepareRead(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := d.reads.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := d.readers.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := d.reads.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

// prepared runs queries on SQLite, whose driver keeps no statements of its own.
type prepared func(ctx context.Context, query string) (*sql.Stmt, error)

func (prepare prepared) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

func (prepare prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }
