package db

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

const (
	// A write that waits for a lock gives up all that it holds, and starts again. That ends any
	// deadlock, and lets others past while an instance is frozen. Each try has twice the patience.
	firstPatience   = 125 * time.Millisecond
	longestPatience = time.Second
	// lockLimit is how long a write goes on trying. It outlasts idleLimit, so that one which
	// waits behind a frozen instance still succeeds.
	lockLimit = 10 * time.Second

	// The isolation level is named, since under a stricter one a write would not see
	// what was committed while it waited for a lock.
	beginPostgres = "BEGIN ISOLATION LEVEL READ COMMITTED"
	// writeSettings also overrides a default of the server's that would reply before a commit is durable.
	writeSettings = `SELECT set_config('lock_timeout', $1, true),
		set_config('idle_in_transaction_session_timeout', ` + idleLimit + `, true),
		set_config('statement_timeout', '10s', true),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`
)

var errLocked = errors.New("another write has held a lock for too long")

// runPostgresWriters leaves a quarter of the pool to reads. One sender can occupy a third of
// the writers, so that a flood which is waiting for one lock leaves room for everyone else.
func (d *DB) runPostgresWriters(ctx context.Context) {
	count := d.pool.Stats().MaxOpenConnections * 3 / 4
	d.queue.limitSenders(count / 3)
	var writers sync.WaitGroup
	for range count {
		writers.Go(func() {
			for w := d.queue.wait(ctx); w != nil; w = d.queue.wait(ctx) {
				d.finish(w, d.runOnPostgres(w))
			}
		})
	}
	writers.Wait()
}

func (d *DB) runOnPostgres(w *write) error {
	commit := func(query string, args ...any) error {
		return d.persevere(&write{keyed: true, queued: w.queued, fn: func(tx *WriteTx) error {
			tx.Exec(query, args...)
			return nil
		}})
	}
	if err := d.proveRoom(commit); err != nil {
		return err
	}
	return d.persevere(w)
}

// persevere makes attempts at a write until one is over, and returns the database's failure, if any.
func (d *DB) persevere(w *write) error {
	patience := firstPatience
	reconnected := false
	for {
		a := &attempt{db: d}
		err := a.run(w, patience)
		switch {
		case err == nil || a.unrepeatable:
			return err
		case metLock(err) && time.Since(w.queued) < lockLimit:
			time.Sleep(rand.N(patience / 2)) // or two that met would meet again
			patience = min(2*patience, longestPatience)
		case metLock(err):
			return unavailable(errLocked)
		case connectionLost(err) && !a.committing && !reconnected:
			d.dropIdle()
			reconnected = true
		default:
			return err
		}
	}
}

// attempt is one transaction on PostgreSQL.
type attempt struct {
	db           *DB
	conn         *sql.Conn // nil until something has been sent
	unrepeatable bool      // a function that must run only once has run
	committing   bool      // the commit may have reached the server
}

func (a *attempt) run(w *write, patience time.Duration) error {
	tx := &WriteTx{db: a.db, reading: reading{remote: &pipeline{send: a.send}, keyed: w.keyed}}
	tx.Exec(beginPostgres)
	tx.Exec(writeSettings, strconv.FormatInt(patience.Milliseconds(), 10))
	if w.keyed {
		tx.Exec("SELECT pg_advisory_xact_lock_shared(" + writeLock + ")")
	} else {
		tx.Exec("SELECT pg_advisory_xact_lock(" + writeLock + ")")
		tx.Exec("SET LOCAL lock_timeout = 0")
		tx.flush()
		a.unrepeatable = tx.err == nil
	}
	w.after, w.later = nil, nil
	keep := tx.err == nil && w.run(tx)
	if keep {
		a.commit(tx)
	}
	a.end(keep && tx.err == nil)
	return tx.err
}

func (a *attempt) commit(tx *WriteTx) {
	if a.conn == nil {
		// If the connection has died while it was idle, find out while it is safe to try another.
		tx.flush()
	}
	if len(tx.atCommit) > 0 {
		tx.Exec("SELECT pg_advisory_xact_lock_shared(" + numberingLock + ")")
	}
	for _, s := range tx.atCommit {
		tx.remote.add(s)
	}
	tx.Exec("COMMIT")
	a.committing = tx.err == nil
	tx.flush()
}

// end gives the connection back, with no transaction open.
func (a *attempt) end(committed bool) {
	if a.conn == nil {
		return
	}
	if !committed {
		if err := a.send([]*statement{{query: "ROLLBACK"}}); err != nil {
			discard(a.conn)
			return
		}
	}
	_ = a.conn.Close()
}

func (a *attempt) send(statements []*statement) error {
	return a.db.whileInContact(writeLimit, func(ctx context.Context) (err error) {
		if a.conn == nil {
			a.conn, err = a.db.pool.Conn(ctx)
			if err != nil {
				return err
			}
		}
		return exchange(ctx, a.conn, statements)
	})
}
