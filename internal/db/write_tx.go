package db

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"holdfast/internal/fair"
)

// WriteTx is a ReadTx that can also change things. Only Write and WriteKeyed make one.
type WriteTx struct {
	reading

	db           *DB
	ticket       *fair.Ticket
	trustedNow   time.Time
	despiteError bool
	rehearsed    bool
	persists     bool
	atCommit     []*statement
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

// Exec runs a statement. It costs no round trip to PostgreSQL, but goes with the next query or the commit.
func (tx *WriteTx) Exec(query string, args ...any) {
	if tx.remote == nil {
		tx.Count(query, args...)
		return
	}
	tx.ask(query, args)
	if len(tx.remote.waiting) >= mostWaiting {
		tx.flush()
	}
}

// Flush returns once the statements so far have run.
func (tx *WriteTx) Flush() { tx.flush() }

// Count runs a statement at once, and returns how many rows it touched.
func (tx *WriteTx) Count(query string, args ...any) int64 {
	if tx.err != nil {
		return 0
	}
	if tx.remote != nil {
		s := tx.ask(query, args)
		tx.flush()
		return s.touched
	}
	touched, err := tx.local.exec(query, portable(args))
	tx.failIf(err)
	return touched
}

// ExecAtCommit is Exec for a row that writes about different things share, such as a total, and for
// one whose id must be Settled. A keyed write sends it with the commit, so it keeps nobody waiting
// for a round trip. Nothing later in the write may depend on it.
func (tx *WriteTx) ExecAtCommit(query string, args ...any) {
	if !tx.keyed {
		tx.Exec(query, args...)
		return
	}
	tx.atCommit = append(tx.atCommit, &statement{query: query, args: portable(args)})
}

// Rehearse does the work of fn and keeps it only if fn says so. The commit is
// synced either way, so the reply takes as long whether or not there was
// anything to do.
func (tx *WriteTx) Rehearse(fn func() (keep bool)) {
	after, later, locked, persists := tx.after, tx.later, tx.locked, tx.persists
	tx.execNowAndAtCommit("SAVEPOINT rehearsal")
	if keep := fn(); !keep {
		tx.execNowAndAtCommit("ROLLBACK TO rehearsal")
		tx.after, tx.later = after, later
		clear(tx.notes)
	}
	tx.locked, tx.persists = locked, persists // a rollback undoes these too
	tx.execNowAndAtCommit("RELEASE rehearsal")
	tx.rehearsed = true
}

// forceSync changes a row that nothing reads.
func (tx *WriteTx) forceSync() {
	const rows = 64 // so that writes do not queue for one
	tx.ExecAtCommit(`INSERT INTO meta (name, value) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
		fmt.Sprint("rehearsed ", rand.N(rows)), fmt.Append(nil, time.Now().UnixNano()))
}

func (tx *WriteTx) execNowAndAtCommit(query string) {
	tx.Exec(query)
	if tx.keyed {
		tx.ExecAtCommit(query)
	}
}

// Bulk speeds up a write of very many rows, since every other write is waiting for it.
func (tx *WriteTx) Bulk(fn func()) {
	if tx.remote != nil {
		fn()
		return
	}
	tx.Exec("PRAGMA cache_size = -12000") // KiB, so that the indexes stay in memory
	fn()
	tx.Exec("PRAGMA cache_size = -6000") // as the writer was opened
}

// Sweep deletes the expired rows in one 256th of a table whose ids are random
// hex. Going round by slices spares every hot write an index on expiry.
func (tx *WriteTx) Sweep(table string, slice uint8) {
	from := fmt.Sprintf("%02x", slice)
	tx.Exec("DELETE FROM "+table+" WHERE id >= $1 AND id < $2 AND expires <= $3", from, from+"g", tx.trustedNow)
}
