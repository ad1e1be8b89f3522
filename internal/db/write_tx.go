package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/internal/fair"

	"github.com/jackc/pgx/v5"
)

// WriteTx is a ReadTx that can also change things. Only Write makes one.
type WriteTx struct {
	reading

	db           *DB
	ticket       *fair.Ticket
	trustedNow   time.Time
	despiteError bool
	bulk         *pgx.Batch
	after        []func()
	later        []func(context.Context)
}

// Ticket is that of the request that this write is for.
func (tx *WriteTx) Ticket() *fair.Ticket { return tx.ticket }

// TrustedNow is the time to go by for what cannot be taken back, such as deleting.
// It is Now, less any forward step of the clock in the last day, which may be a mistake.
func (tx *WriteTx) TrustedNow() time.Time { return tx.trustedNow }

// CommitDespiteError commits the write even though its function goes on to return an error.
// A wrong guess is reported as an error and must still be counted.
func (tx *WriteTx) CommitDespiteError() { tx.despiteError = true }

// AfterCommit runs fn, which must be quick, once the write is durable.
func (tx *WriteTx) AfterCommit(fn func()) { tx.after = append(tx.after, fn) }

// AfterCommitInCaller runs fn in the caller of Write once the write is durable. Unlike
// AfterCommit it holds up no other write, so fn may use the network.
func (tx *WriteTx) AfterCommitInCaller(fn func(context.Context)) { tx.later = append(tx.later, fn) }

// Exec runs a statement and returns how many rows it touched.
func (tx *WriteTx) Exec(query string, args ...any) int64 {
	if tx.err != nil {
		return 0
	}
	if tx.bulk != nil {
		tx.addToBulk(query, portable(args))
		return 0
	}
	result, err := tx.on.ExecContext(tx.ctx, query, portable(args)...)
	if err != nil {
		tx.failIf(err)
		return 0
	}
	n, err := result.RowsAffected()
	tx.failIf(err)
	return n
}

// Rehearse does the work of fn and keeps it only if fn says so. The commit is
// synced either way, so the reply takes as long whether or not there was
// anything to do.
func (tx *WriteTx) Rehearse(fn func() (keep bool)) {
	after, later := tx.after, tx.later
	tx.Exec("SAVEPOINT rehearsal")
	if keep := fn(); !keep {
		tx.Exec("ROLLBACK TO rehearsal")
		tx.after, tx.later = after, later
	}
	tx.Exec("RELEASE rehearsal")
	tx.Exec(`INSERT INTO meta (name, value) VALUES ('rehearsed', $1)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, fmt.Append(nil, time.Now().UnixNano()))
}

// Sweep deletes the expired rows in one 256th of a table whose ids are random
// hex. Going round by slices spares every hot write an index on expiry.
func (tx *WriteTx) Sweep(table string, slice uint8) {
	from := fmt.Sprintf("%02x", slice)
	tx.Exec("DELETE FROM "+table+" WHERE id >= $1 AND id < $2 AND expires <= $3", from, from+"g", tx.trustedNow)
}
