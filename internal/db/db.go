// Package db runs the same SQL on SQLite and PostgreSQL. Writes happen one at a
// time, across every process, so a rule can read, decide and write without
// thinking about races; writes that wait together share one synced commit.
//
// Queries use $1 placeholders. A time.Time travels as Unix milliseconds and a
// bool as 0 or 1.
package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	_ "modernc.org/sqlite"             // registers "sqlite"
)

// ErrUnavailable wraps every failure of the database itself.
var ErrUnavailable = errors.New("the database is unavailable")

// Options say which database to open.
type Options struct {
	Path    string // a SQLite file, used when URL is empty
	URL     string // a PostgreSQL address
	Scratch bool   // the file is thrown away afterwards, so commits need no sync
	Clock   func() time.Time
}

// DB is an open, migrated database.
type DB struct {
	clock    func() time.Time
	postgres bool
	readers  *sql.DB
	reads    sync.Map // query → *sql.Stmt
	writer   writer
	watch    watch
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Open opens the database and brings its tables up to date.
func Open(ctx context.Context, o Options) (*DB, error) {
	d := &DB{clock: o.Clock, postgres: o.URL != ""}
	driver, source, readers := "pgx", o.URL, 16
	if !d.postgres {
		var err error
		if source, err = sqliteSource(o); err != nil {
			return nil, err
		}
		driver, readers = "sqlite", min(2*runtime.GOMAXPROCS(0), 16)
	}
	var err error
	if d.readers, err = openPool(driver, source, readers); err != nil {
		return nil, err
	}
	if d.writer.pool, err = openPool(driver, source, 1); err != nil {
		return nil, errors.Join(err, d.readers.Close())
	}
	if err = d.migrate(ctx); err == nil {
		err = d.poll(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, d.readers.Close(), d.writer.pool.Close())
	}
	d.writer.queue = make(chan *write, maxBatch*4)
	d.writer.closed = make(chan struct{})
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.running.Go(func() { d.runWriter(ctx) })
	d.running.Go(func() { d.runWatch(ctx) })
	return d, nil
}

func openPool(driver, source string, size int) (*sql.DB, error) {
	pool, err := sql.Open(driver, source)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool, nil
}

func sqliteSource(o Options) (string, error) {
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
	}, "_txlock": {"immediate"}}
	path := url.URL{Path: filepath.ToSlash(o.Path)}
	return "file:" + path.EscapedPath() + "?" + pragmas.Encode(), nil
}

// Close finishes the write in hand and closes the database.
func (d *DB) Close() error {
	d.stop()
	d.running.Wait()
	return errors.Join(d.writer.pool.Close(), d.readers.Close())
}

// Now reads the program's one clock, at the precision that the database keeps.
func (d *DB) Now() time.Time { return time.UnixMilli(d.clock().UnixMilli()).UTC() }

// Read runs queries that write nothing. Each sees the latest commit.
func (d *DB) Read(ctx context.Context, fn func(tx *Tx) error) error {
	ctx, cancel := d.queryContext(ctx)
	defer cancel()
	tx := &Tx{Now: d.Now(), db: d, ctx: ctx, prepare: d.prepareRead}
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

// queryContext drops cancellation for SQLite, where watching for it costs a
// goroutine a query and no network can hang.
func (d *DB) queryContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.postgres {
		return context.WithCancel(ctx)
	}
	return context.Background(), func() {}
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }
