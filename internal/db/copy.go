package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// ErrUsed says that the target of a copy already holds an installation.
var ErrUsed = errors.New("the PostgreSQL database is already in use")

// Copied is a table and how many rows it has.
type Copied struct {
	Table string
	Rows  int64
}

// CopyTo copies every table of a SQLite database into an unused PostgreSQL one, in a
// single transaction. Neither takes another write meanwhile.
func (d *DB) CopyTo(ctx context.Context, target *DB) (copied []Copied, err error) {
	if d.postgres || !target.postgres {
		return nil, errors.New("a copy goes from SQLite to PostgreSQL")
	}
	held, err := d.pool.BeginTx(ctx, nil) // immediate, so it has the write lock
	if err != nil {
		return nil, unavailable(err)
	}
	defer held.Rollback()
	conn, err := target.pool.Conn(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	up, _ := target.contact.current()
	unhook := context.AfterFunc(up, cancel)
	defer unhook()

	err = conn.Raw(func(driver any) error {
		// A big table takes longer than any write may.
		begin := pgx.TxOptions{BeginQuery: beginPostgres + `; SET LOCAL statement_timeout = 0;
			SET LOCAL idle_in_transaction_session_timeout = '10min'; SET LOCAL synchronous_commit = on;
			SELECT pg_advisory_xact_lock(` + writeLock + ")"}
		prepare := func(query string) (*sql.Stmt, error) { return held.PrepareContext(ctx, query) }
		return pgx.BeginTxFunc(ctx, driver.(*stdlib.Conn).Conn(), begin, func(to pgx.Tx) (err error) {
			copied, err = copyTables(ctx, &reading{local: prepare}, to)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return copied, nil
}

func copyTables(ctx context.Context, from *reading, to pgx.Tx) (copied []Copied, err error) {
	// In the order of their making, so that a table follows any that it refers to.
	tables := Column[string](from, `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> $1 ORDER BY rowid`, goose.DefaultTablename)
	for _, table := range tables {
		var used bool
		if err := to.QueryRow(ctx, "SELECT EXISTS (SELECT 1 FROM "+quoted(table)+")").Scan(&used); err != nil {
			return nil, fmt.Errorf("table %s: %w", table, err)
		}
		if used {
			return nil, ErrUsed
		}
	}
	for _, table := range tables {
		rows, err := copyTable(ctx, from, to, table)
		if err == nil {
			err = copySequence(ctx, from, to, table)
		}
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", table, err)
		}
		copied = append(copied, Copied{table, rows})
	}
	return copied, from.Err()
}

func copyTable(ctx context.Context, from *reading, to pgx.Tx, table string) (count int64, err error) {
	rows, err := from.local.query("SELECT * FROM "+quoted(table), nil) //nolint:rowserrcheck // after the last row
	if err != nil {
		return 0, unavailable(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	_, err = to.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(into...)
		for i, value := range values {
			if blob, ok := value.([]byte); ok && blob == nil {
				values[i] = []byte{} // empty, which is not NULL
			}
		}
		return values, err
	}))
	if err != nil {
		return 0, err
	}
	count, err = countCopied(ctx, from, to, table)
	if err != nil {
		return 0, err
	}
	// Without statistics, the first queries would be planned for an empty table.
	_, err = to.Exec(ctx, "ANALYZE "+quoted(table))
	return count, err
}

// countCopied counts a table's rows on both sides, and fails if they differ.
func countCopied(ctx context.Context, from *reading, to pgx.Tx, table string) (int64, error) {
	var count, arrived int64
	counting := "SELECT COUNT(*) FROM " + quoted(table)
	from.Row(counting).Scan(&count)
	err := to.QueryRow(ctx, counting).Scan(&arrived)
	if err := errors.Join(from.Err(), err); err != nil {
		return 0, err
	}
	if arrived != count {
		return 0, fmt.Errorf("%d of %d rows arrived", arrived, count)
	}
	return count, nil
}

// copySequence makes new ids follow the last one given, even if its row is gone.
func copySequence(ctx context.Context, from *reading, to pgx.Tx, table string) error {
	var last int64
	var column string
	if !from.Row("SELECT seq FROM sqlite_sequence WHERE name = $1", table).Scan(&last) {
		return from.Err()
	}
	if !from.Row("SELECT name FROM pragma_table_info($1) WHERE pk = 1", table).Scan(&column) {
		return from.Err()
	}
	// Unlike setval, this is undone with the transaction.
	restart := fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s RESTART WITH %d", quoted(table), quoted(column), last+1)
	_, err := to.Exec(ctx, restart)
	return err
}

func quoted(name string) string { return pgx.Identifier{name}.Sanitize() }
