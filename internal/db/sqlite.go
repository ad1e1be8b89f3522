package db

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	_ "modernc.org/sqlite" // registers "sqlite"
)

func (d *DB) openSQLite(o Options) error {
	source, err := sqliteSource(o)
	if err != nil {
		return err
	}
	readers, err := sql.Open("sqlite", source)
	if err != nil {
		return err
	}
	d.pool = sized(readers, min(2*runtime.GOMAXPROCS(0), 16))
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

func (d *DB) prepareRead(query string) (*sql.Stmt, error) {
	if stmt, ok := d.reads.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := d.pool.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	if first, raced := d.reads.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

// prepared runs queries on SQLite, whose driver keeps no statements of its own.
type prepared func(query string) (*sql.Stmt, error)

// exec returns how many rows a statement touched.
func (prepare prepared) exec(query string, args []any) (int64, error) {
	stmt, err := prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (prepare prepared) query(query string, args []any) (*sql.Rows, error) {
	stmt, err := prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(context.Background(), args...)
}
