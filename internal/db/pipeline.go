package db

import (
	"bytes"
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// statement is one query, and what PostgreSQL made of it.
type statement struct {
	query string
	args  []any
	done  bool
	result
}

// pipeline keeps statements back until one's result is wanted, and then sends PostgreSQL
// them all, in order, in one round trip.
type pipeline struct {
	send    func([]*statement) error
	waiting []*statement
}

// mostWaiting bounds the memory of a write that has very many statements.
const mostWaiting = 2000

func (p *pipeline) add(s *statement) { p.waiting = append(p.waiting, s) }

func (p *pipeline) flush() error {
	if len(p.waiting) == 0 {
		return nil
	}
	statements := p.waiting
	p.waiting = nil
	return p.send(statements)
}

// exchange makes one round trip. PostgreSQL runs nothing after the first statement that fails.
func exchange(ctx context.Context, conn *sql.Conn, statements []*statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.query, s.args...).Query(s.keep)
	}
	return conn.Raw(func(driver any) error {
		return driver.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close()
	})
}

// keep copies a result out of the connection's buffers.
func (s *statement) keep(rows pgx.Rows) error {
	s.result = result{}
	for rows.Next() {
		if s.columns == nil {
			s.columns = slices.Clone(rows.FieldDescriptions())
		}
		row := slices.Clone(rows.RawValues())
		for i := range row {
			row[i] = bytes.Clone(row[i])
		}
		s.unread = append(s.unread, row)
	}
	s.touched = rows.CommandTag().RowsAffected()
	s.done = true
	return rows.Err()
}

// result is a cursor over rows that have all arrived.
type result struct {
	columns []pgconn.FieldDescription
	row     [][]byte
	unread  [][][]byte
	touched int64
}

func (r *result) Next() bool {
	if len(r.unread) == 0 {
		return false
	}
	r.row, r.unread = r.unread[0], r.unread[1:]
	return true
}

// decoders are pooled, since one cannot be shared.
var decoders = sync.Pool{New: func() any { return pgtype.NewMap() }}

func (r *result) Scan(into ...any) error {
	decoder := decoders.Get().(*pgtype.Map)
	defer decoders.Put(decoder)
	return pgx.ScanRow(decoder, r.columns, r.row, into...)
}

func (*result) Err() error   { return nil }
func (*result) Close() error { return nil }
