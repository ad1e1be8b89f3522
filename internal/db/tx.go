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
)

// ReadTx runs queries that change nothing. A function that takes one can be called
// from a Read or from a Write.
//
// Like bufio.Writer it remembers its first failure: later queries find nothing, and
// Read or Write returns that failure whatever the function concluded.
//
// Statements are kept prepared, so query text must come from a fixed set.
type ReadTx interface {
	// Now is read once, so that one decision sees one time.
	Now() time.Time
	// Row runs a query for its first row. The caller must Scan it.
	Row(query string, args ...any) Row
	// Rows runs a query. The loop's body must run no other.
	Rows(query string, args ...any) iter.Seq[Row]
	// Exists reports whether a query that selects one column finds a row.
	Exists(query string, args ...any) bool
	// Err is the first failure, if any.
	Err() error
	// Fail records err, unless it is nil, as the reason to abandon the work.
	Fail(err error)
}

// reading is the ReadTx of a Read, and the part of a WriteTx that reads.
type reading struct {
	now time.Time
	ctx context.Context
	on  querier
	err error
}

func (tx *reading) Now() time.Time { return tx.now }

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (tx *reading) Err() error { return tx.err }

func (tx *reading) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// failIf records err, unless it is nil, as a failure of the database itself.
func (tx *reading) failIf(err error) {
	if err != nil {
		tx.Fail(unavailable(err))
	}
}

// Row is one row of a result.
type Row struct {
	tx   *reading
	rows *sql.Rows
	only bool // no other row will be read, so Scan closes rows
}

func (tx *reading) Row(query string, args ...any) Row {
	rows := tx.query(query, args)
	if rows != nil && !rows.Next() {
		tx.failIf(rows.Err())
		rows = nil
	}
	return Row{tx: tx, rows: rows, only: true}
}

func (tx *reading) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		rows := tx.query(query, args) //nolint:rowserrcheck // checked after the loop
		if rows == nil {
			return
		}
		defer func() { tx.failIf(rows.Close()) }()
		for rows.Next() {
			if !yield(Row{tx: tx, rows: rows}) {
				break
			}
			if tx.err != nil {
				break
			}
		}
		tx.failIf(rows.Err())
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
	r.tx.failIf(r.rows.Scan(into...))
	if r.only {
		r.tx.failIf(r.rows.Close())
	}
	return r.tx.err == nil
}

func (tx *reading) Exists(query string, args ...any) bool {
	return tx.Row(query, args...).Scan(new(any))
}

// Column gathers the one column of every row.
func Column[T any](tx ReadTx, query string, args ...any) []T {
	var all []T
	for row := range tx.Rows(query, args...) {
		var value T
		row.Scan(&value)
		all = append(all, value)
	}
	return all
}

func (tx *reading) query(query string, args []any) *sql.Rows {
	if tx.err != nil {
		return nil
	}
	rows, err := tx.on.QueryContext(tx.ctx, query, portable(args)...)
	if err != nil {
		tx.failIf(err)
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
			if value := reflect.ValueOf(arg); value.Kind() == reflect.String && !storable(value.String()) {
				valid := strings.ToValidUTF8(value.String(), "\uFFFD")
				args[i] = strings.ReplaceAll(valid, "\x00", "\uFFFD")
			}
		}
	}
	return args
}

// storable reports whether PostgreSQL takes a text. It fails a query on a NUL or on bytes
// that are not UTF-8, and visitors can send both.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// millis scans a time that is stored as Unix milliseconds, or as 0 if there is none.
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
