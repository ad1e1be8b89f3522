package db

import (
	"iter"
	"time"
)

// ReadTx runs queries that change nothing. A function that takes one can be called
// from a Read or from a Write.
//
// Like bufio.Writer it remembers its first failure: later queries find nothing, and
// Read or Write returns that failure whatever the function concluded.
//
// Statements are kept prepared, so query text must come from a fixed set. Queries that are
// all made before the first is scanned share one round trip to PostgreSQL.
type ReadTx interface {
	// Now is read once, so that one decision sees one time.
	Now() time.Time
	// Row runs a query for its first row. The caller must Scan it.
	Row(query string, args ...any) Row
	// Rows runs a query. The loop's body must run no other.
	Rows(query string, args ...any) iter.Seq[Row]
	// Exists reports whether a query that selects one column finds a row.
	Exists(query string, args ...any) bool
	// Lock keeps other writes off whatever key stands for, until this one ends. Call it before
	// reading anything that a write's decision rests on. It does nothing outside a WriteKeyed.
	Lock(key string)
	// LockFound is Lock for the key that a query selects, such as the account that a row belongs to.
	LockFound(query string, args ...any)
	// IsRemote reports whether queries cross a network, so that asking for results ahead of need pays.
	IsRemote() bool
	// Notes is where callers keep what they have read, to spare reading it again. Undoing a rehearsal empties it.
	Notes() map[string]any
	// Err is the first failure, if any.
	Err() error
	// Fail records err, unless it is nil, as the reason to abandon the work.
	Fail(err error)
}

// reading is the ReadTx of a Read, and the part of a WriteTx that reads.
type reading struct {
	now    time.Time
	local  prepared  // for SQLite
	remote *pipeline // for PostgreSQL
	keyed  bool      // other writes run beside this one
	locked []string
	notes  map[string]any
	err    error
}

func (tx *reading) Now() time.Time { return tx.now }

func (tx *reading) IsRemote() bool { return tx.remote != nil }

func (tx *reading) Notes() map[string]any {
	if tx.notes == nil {
		tx.notes = map[string]any{}
	}
	return tx.notes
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

// cursor steps through the rows of a result.
type cursor interface {
	Next() bool
	Scan(into ...any) error
	Err() error
	Close() error
}

// ask notes a query, which runs when its result is first wanted.
func (tx *reading) ask(query string, args []any) *statement {
	s := &statement{query: query, args: portable(args)}
	if tx.remote != nil {
		tx.remote.add(s)
	}
	return s
}

// open returns the result of a query, or nil after a failure.
func (tx *reading) open(s *statement) cursor {
	if tx.remote != nil && !s.done {
		tx.flush()
	}
	switch {
	case tx.err != nil:
		return nil
	case tx.remote != nil:
		return &s.result
	}
	rows, err := tx.local.query(s.query, s.args) //nolint:rowserrcheck // the caller steps through them
	if err != nil {
		tx.failIf(err)
		return nil
	}
	return rows
}

// flush sends PostgreSQL the statements that are waiting.
func (tx *reading) flush() {
	if tx.remote != nil && tx.err == nil {
		tx.failIf(tx.remote.flush())
	}
}

// Row is one row of a result.
type Row struct {
	tx    *reading
	rows  cursor     // at the row, in a loop
	first *statement // or else the query whose first row it is
}

func (tx *reading) Row(query string, args ...any) Row {
	return Row{tx: tx, first: tx.ask(query, args)}
}

func (tx *reading) Rows(query string, args ...any) iter.Seq[Row] {
	s := tx.ask(query, args)
	return func(yield func(Row) bool) {
		rows := tx.open(s)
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
	if r.first == nil {
		return r.tx.scan(r.rows, into)
	}
	rows := r.tx.open(r.first)
	if rows == nil {
		return false
	}
	found := rows.Next() && r.tx.scan(rows, into)
	r.tx.failIf(rows.Err())
	r.tx.failIf(rows.Close())
	return found && r.tx.err == nil
}

func (tx *reading) scan(rows cursor, into []any) bool {
	for i, target := range into {
		switch target := target.(type) {
		case *time.Time:
			into[i] = (*millis)(target)
		case *bool:
			into[i] = (*flag)(target)
		}
	}
	tx.failIf(rows.Scan(into...))
	return tx.err == nil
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
