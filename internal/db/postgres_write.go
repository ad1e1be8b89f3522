package db

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// patience is how long a keyed write waits for a lock. Then it gives up all that it holds, and
	// goes back to the queue. That ends any deadlock, and lets others past while an instance is frozen.
	patience = 100 * time.Millisecond
	// patienceAlone is longer, since such a write needs a moment at which no other is running.
	patienceAlone = 500 * time.Millisecond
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

// runPostgresWriters leaves a sixth of the pool to reads. One sender can occupy a third of
// the writers, so that a flood which is waiting for one lock leaves room for everyone else.
func (d *DB) runPostgresWriters(ctx context.Context) {
	count := d.pool.Stats().MaxOpenConnections * 5 / 6
	d.queue.limitSenders(count / 3)
	var writers sync.WaitGroup
	for range count {
		writers.Go(func() {
			for w := d.queue.wait(ctx); w != nil; w = d.queue.wait(ctx) {
				d.runOnPostgres(w)
			}
		})
	}
	writers.Wait()
}

// runOnPostgres finishes a write, or sees that it is queued again.
func (d *DB) runOnPostgres(w *write) {
	err := d.proveRoom(d.commitOnPostgres)
	if err == nil {
		err = d.tryOnPostgres(w)
	}
	switch {
	case !metLock(err) || w.ranAlone:
		d.finish(w, err)
	case time.Since(w.queued) >= lockLimit:
		d.finish(w, unavailable(errLocked))
	default:
		d.queue.done(w)
		pause := rand.N(patience / 4) // or two that met would meet again
		time.AfterFunc(pause, func() { d.queue.push(w) })
	}
}

func (d *DB) commitOnPostgres(query string, args ...any) error {
	return d.tryOnPostgres(&write{keyed: true, fn: func(tx *WriteTx) error {
		tx.Exec(query, args...)
		return nil
	}})
}

// tryOnPostgres returns the database's failure, if any. A connection may have died while
// it was idle, so a write that is sure to have done nothing gets a second.
func (d *DB) tryOnPostgres(w *write) error {
	first := &attempt{db: d}
	err := first.run(w)
	if err == nil || !connectionLost(err) || first.committing || w.ranAlone {
		return err
	}
	d.dropIdle()
	second := &attempt{db: d}
	return second.run(w)
}

// attempt is one transaction on PostgreSQL.
type attempt struct {
	db         *DB
	conn       *sql.Conn // nil until something has been sent
	committing bool      // the commit may have reached the server
}

func (a *attempt) run(w *write) error {
	tx := &WriteTx{db: a.db, reading: reading{remote: &pipeline{send: a.send}, keyed: w.keyed}}
	tx.Exec(beginPostgres)
	if w.keyed {
		tx.Exec(writeSettings, patience.String())
		tx.Exec("SELECT pg_advisory_xact_lock_shared(" + writeLock + ")")
	} else {
		tx.Exec(writeSettings, patienceAlone.String())
		tx.Exec("SELECT pg_advisory_xact_lock(" + writeLock + ")")
		tx.Persist()
		tx.flush()
		w.ranAlone = tx.err == nil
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
		tx.Persist() // from here on it can wait only for other commits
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
