package db

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

// Tx runs queries for one Read or Write. Like bufio.Writer it remembers its
// first failure: later queries do nothing and find nothing, and Read or Write
// returns that failure whatever the function concluded.
//
// Statements are kept prepared, so query text must come from a fixed set.
type Tx struct {
	Now time.Time // read once, so that one decision sees one time
	// Sure is the time for what cannot be taken back, and is set only in a write. It
	// is Now, less any forward step of the clock in the last day, which may be a mistake.
	Sure time.Time

	db    *DB
	ctx   context.Context
	on    querier
	err   error
	keep  bool
	bulk  *pgx.Batch
	after []func()
	later []func(context.Context)
}

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Err is the first failure, if any.
func (tx *Tx) Err() error { return tx.err }

// Fail records err, unless it is nil, as the reason to abandon the work.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *Tx) ok(err error) bool {
	if err != nil {
		tx.Fail(unavailable(err))
	}
	return tx.err == nil
}

// Keep commits the write even though its function goes on to return an error.
// A wrong guess is reported as an error and must still be counted.
func (tx *Tx) Keep() { tx.keep = true }

// AfterCommit runs fn, which must be quick, once the write is durable.
func (tx *Tx) AfterCommit(fn func()) { tx.after = append(tx.after, fn) }

// Afterwards runs fn in the caller of Write once the write is durable. Unlike
// AfterCommit it holds up no other write, so fn may use the network.
func (tx *Tx) Afterwards(fn func(context.Context)) { tx.later = append(tx.later, fn) }

// Exec runs a statement and returns how many rows it touched.
func (tx *Tx) Exec(query string, args ...any) int64 {
	if tx.err != nil {
		return 0
	}
	if tx.bulk != nil {
		tx.addToBulk(query, portable(args))
		return 0
	}
	result, err := tx.on.ExecContext(tx.ctx, query, portable(args)...)
	if !tx.ok(err) {
		return 0
	}
	n, err := result.RowsAffected()
	tx.ok(err)
	return n
}

// Row is one row of a result.
type Row struct {
	tx   *Tx
	rows *sql.Rows
	only bool
}

// Row runs a query for its first row. The caller must Scan it.
func (tx *Tx) Row(query string, args ...any) Row {
	rows := tx.query(query, args)
	if rows != nil && !rows.Next() {
		tx.ok(rows.Err())
		rows = nil
	}
	return Row{tx: tx, rows: rows, only: true}
}

// Rows runs a query. The loop's body must run no other.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		rows := tx.query(query, args) //nolint:rowserrcheck // checked after the loop
		if rows == nil {
			return
		}
		defer func() { tx.ok(rows.Close()) }()
		for rows.Next() && yield(Row{tx: tx, rows: rows}) && tx.err == nil {
		}
		tx.ok(rows.Err())
	}
}

// Scan copies the row's columns, and reports whether there was a row.
func (r Row) Scan(into ...any) bool {
	if r.rows == nil {
		return false
	}
	for i, target := range into {
		if t, ok := target.(*time.Time); ok {
			into[i] = (*millis)(t)
		}
	}
	r.tx.ok(r.rows.Scan(into...))
	if r.only {
		r.tx.ok(r.rows.Close())
	}
	return r.tx.err == nil
}

// Exists reports whether a query that selects one column finds a row.
func (tx *Tx) Exists(query string, args ...any) bool {
	return tx.Row(query, args...).Scan(new(any))
}

// Column gathers the one column of every row.
func Column[T any](tx *Tx, query string, args ...any) []T {
	var all []T
	for row := range tx.Rows(query, args...) {
		var value T
		row.Scan(&value)
		all = append(all, value)
	}
	return all
}

func (tx *Tx) query(query string, args []any) *sql.Rows {
	if tx.err != nil {
		return nil
	}
	rows, err := tx.on.QueryContext(tx.ctx, query, portable(args)...)
	if !tx.ok(err) {
		return nil
	}
	return rows
}

// portable rewrites arguments as values that both engines treat alike.
func portable(args []any) []any {
	for i, arg := range args {
		switch v := arg.(type) {
		case time.Time:
			args[i] = int64(0)
			if !v.IsZero() {
				args[i] = v.UnixMilli()
			}
		case bool:
			args[i] = int64(0)
			if v {
				args[i] = int64(1)
			}
		default:
			// PostgreSQL fails a query whose text has a NUL or is not UTF-8, and visitors can send both.
			if value := reflect.ValueOf(arg); value.Kind() == reflect.String {
				if text := value.String(); !utf8.ValidString(text) || strings.Contains(text, "\x00") {
					args[i] = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
				}
			}
		}
	}
	return args
}

type millis time.Time

func (m *millis) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	*m = millis{}
	if n != 0 {
		*m = millis(time.UnixMilli(n).UTC())
	}
	return nil
}

// Rehearse does the work of fn and keeps it only if fn says so. The commit is
// synced either way, so the reply takes as long whether or not there was
// anything to do.
func (tx *Tx) Rehearse(fn func() (keep bool)) {
	after, later := tx.after, tx.later
	tx.Exec("SAVEPOINT rehearsal")
	if !fn() {
		tx.Exec("ROLLBACK TO rehearsal")
		tx.after, tx.later = after, later
	}
	tx.Exec("RELEASE rehearsal")
	tx.Exec(`INSERT INTO meta (name, value) VALUES ('rehearsed', $1)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, fmt.Append(nil, time.Now().UnixNano()))
}

// Sweep deletes the expired rows in one 256th of a table whose ids are random
// hex. Going round by slices spares every hot write an index on expiry.
func (tx *Tx) Sweep(table string, slice uint8) {
	from := fmt.Sprintf("%02x", slice)
	tx.Exec("DELETE FROM "+table+" WHERE id >= $1 AND id < $2 AND expires <= $3", from, from+"g", tx.Sure)
}
