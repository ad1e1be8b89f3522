package db

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Where is a condition built from fixed pieces, so that its text is still one of a fixed set.
type Where struct {
	text string
	args []any
}

// And adds a condition, in which each ? stands for the next argument.
func (w Where) And(condition string, args ...any) Where {
	for i := range args {
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(w.args)+i+1), 1)
	}
	return Where{text: w.text + " AND " + condition, args: slices.Concat(w.args, args)}
}

// AndIf is And, for a filter that may not be set.
func (w Where) AndIf(set bool, condition string, args ...any) Where {
	if !set {
		return w
	}
	return w.And(condition, args...)
}

// Clauses returns "WHERE … ORDER BY order LIMIT most", and its arguments.
func (w Where) Clauses(order string, most int) (string, []any) {
	args := slices.Concat(w.args, []any{most})
	return "WHERE 1 = 1" + w.text + " ORDER BY " + order + " LIMIT $" + strconv.Itoa(len(args)), args
}

// Count counts the rows of a table that meet the condition.
func (w Where) Count(tx ReadTx, table string) (n int) {
	tx.Row("SELECT COUNT(*) FROM "+table+" WHERE 1 = 1"+w.text, slices.Clone(w.args)...).Scan(&n)
	return n
}

// Cursor asks for one page of a numbered table, newest first.
type Cursor struct {
	Before int64 // zero starts at the newest row
	Most   int
}

// Page is what a Cursor found. It may be short, or empty, and still have a Next.
type Page[T any] struct {
	Items []T
	Next  int64 // the Before of the following page; zero at the end
}

// mostScanned bounds the rows that one page looks through, however few of them match.
const mostScanned = 25_000

// Stretch narrows a condition that an index answers to the rows that one page may
// look through. It also returns where the next stretch starts, or zero.
func Stretch(tx ReadTx, table string, indexed Where, before int64) (within Where, next int64) {
	if before <= 0 {
		before = math.MaxInt64
	}
	indexed = indexed.And("id < ?", before)
	clauses, args := indexed.Clauses("id DESC", 1)
	tx.Row("SELECT id FROM "+table+" "+clauses+" OFFSET "+strconv.Itoa(mostScanned), args...).Scan(&next)
	return indexed.AndIf(next > 0, "id >= ?", next), next
}

// Cut makes a page from a query that asked for one row more than most. If that row
// did not come, the following page starts at next.
func Cut[T any](rows []T, most int, next int64, id func(T) int64) Page[T] {
	if len(rows) > most {
		rows = rows[:most]
		next = id(rows[most-1])
	}
	return Page[T]{Items: rows, Next: next}
}

// Convert makes a page of another type. Its items are never nil.
func Convert[From, To any](p Page[From], convert func(From) To) Page[To] {
	items := make([]To, len(p.Items))
	for i, item := range p.Items {
		items[i] = convert(item)
	}
	return Page[To]{Items: items, Next: p.Next}
}
