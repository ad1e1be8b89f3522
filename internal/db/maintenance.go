package db

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// ErrEmpty says that a database which had to exist already holds no installation.
var ErrEmpty = errors.New("there is no Holdfast installation")

// wantTables returns ErrEmpty unless the database has been migrated before.
func (d *DB) wantTables(ctx context.Context) error {
	query := "SELECT COUNT(*) FROM sqlite_master WHERE name = 'meta'"
	if d.postgres {
		query = "SELECT COUNT(to_regclass('meta'))"
	}
	var found int
	if err := d.pool.QueryRowContext(ctx, query).Scan(&found); err != nil {
		return unavailable(err)
	}
	if found == 0 {
		return ErrEmpty
	}
	return nil
}

// Answering reports whether the database has answered in the last few seconds. It costs no query.
func (d *DB) Answering() bool { return d.watch.answering() }

func (w *watch) answering() bool { return int64(time.Since(started)) <= w.trusted.Load() }

// Verify reads the whole of a SQLite database, looking for damage. PostgreSQL looks after its own.
func (d *DB) Verify(ctx context.Context) error {
	if d.postgres {
		return d.pool.PingContext(ctx)
	}
	var verdict string
	if err := d.pool.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&verdict); err != nil {
		verdict = err.Error()
	}
	if verdict != "ok" {
		return fmt.Errorf("the database is damaged (%q)", verdict)
	}
	return nil
}

// Snapshot writes one moment of a SQLite database into an empty file. Writes carry on meanwhile.
func (d *DB) Snapshot(ctx context.Context, empty *os.File) error {
	if _, err := d.pool.ExecContext(ctx, "VACUUM INTO $1", empty.Name()); err != nil {
		return err
	}
	return empty.Sync()
}

// Scrub rewrites the database's files, so that they keep no replaced value of the meta table.
func (d *DB) Scrub(ctx context.Context) error {
	if d.postgres {
		_, err := d.pool.ExecContext(ctx, "VACUUM FULL meta")
		return err
	}
	if _, err := d.pool.ExecContext(ctx, "VACUUM"); err != nil {
		return err
	}
	// Another process's checkpoint makes this one give up at once.
	for range 10 {
		var busy bool
		err := d.pool.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int))
		if err != nil || !busy {
			return err
		}
		time.Sleep(pollEvery)
	}
	return errors.New("another program is keeping the database's log in use")
}
