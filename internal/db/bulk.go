package db

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const bulkStatements = 2000 // sent to PostgreSQL at a time

// Bulk speeds up a write of very many rows, since every other write is waiting for
// it. fn may only call Exec, and must not rely on the count that Exec returns.
func (tx *WriteTx) Bulk(fn func()) {
	if !tx.db.postgres {
		tx.Exec("PRAGMA cache_size = -12000") // KiB, so that the indexes stay in memory
		fn()
		tx.Exec("PRAGMA cache_size = -6000") // as the writer was opened
		return
	}
	tx.bulk = &pgx.Batch{}
	fn()
	tx.sendBulk()
	tx.bulk = nil
}

func (tx *WriteTx) addToBulk(query string, args []any) {
	tx.bulk.Queue(query, args...)
	if tx.bulk.Len() >= bulkStatements {
		tx.sendBulk()
	}
}

func (tx *WriteTx) sendBulk() {
	if tx.err == nil {
		on := tx.on.(*remote)
		on.watchdog.Reset(on.limit)
		err := tx.db.writer.conn.Raw(func(conn any) error {
			return conn.(*stdlib.Conn).Conn().SendBatch(on.ctx, tx.bulk).Close()
		})
		tx.failIf(on.finished(err))
	}
	tx.bulk = &pgx.Batch{}
}
