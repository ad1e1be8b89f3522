package db

import (
	"context"
	"slices"
)

// PostgreSQL has three kinds of lock for each installation, all of which end with their transaction.
const (
	// writeLock is held alone by a Write and by a migration, and shared by each WriteKeyed.
	writeLock = "1752132708, hashtext(current_schema())"
	// numberingLock is shared by the writes that have numbered a row and not yet committed. See Settled.
	numberingLock = "1752132709, hashtext(current_schema())"
	// keySeed makes the lock of a key differ between schemas.
	keySeed = "hashtext(current_schema())"
)

func (tx *reading) Lock(key string) {
	if !tx.keyed || key == "" || slices.Contains(tx.locked, key) {
		return
	}
	tx.locked = append(tx.locked, key)
	tx.ask("SELECT pg_advisory_xact_lock(hashtextextended($1, "+keySeed+"))", []any{key})
}

func (tx *reading) LockFound(query string, args ...any) {
	if tx.keyed {
		const lock = "SELECT pg_advisory_xact_lock(hashtextextended(key, " + keySeed + "))"
		tx.ask(lock+" FROM ("+query+") AS found (key) WHERE key <> ''", slices.Clone(args))
	}
}

// Persist makes the write wait for any further lock, in place of letting go and starting again.
// It is called before a guess is compared, so that no other is compared until this one is counted.
func (tx *WriteTx) Persist() {
	if tx.remote != nil && !tx.persists {
		tx.persists = true
		tx.Exec("SET LOCAL lock_timeout = 0")
	}
}

// LockAll locks the keys that a query selects, and returns those that it still selects then.
// It is for work that comes due, which another write may do or call off meanwhile.
func (tx *WriteTx) LockAll(query string, args ...any) []string {
	keys := Column[string](tx, query, slices.Clone(args)...)
	if !tx.keyed || len(keys) == 0 {
		return keys
	}
	for _, key := range slices.Sorted(slices.Values(keys)) {
		tx.Lock(key)
	}
	stillDue := Column[string](tx, query, args...)
	return slices.DeleteFunc(keys, func(key string) bool { return !slices.Contains(stillDue, key) })
}

// Unclaimed is the ending of a query that takes rows off a queue. The rows that it returns are
// this write's, and it passes over those that are another's.
func (tx *WriteTx) Unclaimed() string {
	if tx.keyed {
		return " FOR UPDATE SKIP LOCKED"
	}
	return ""
}

// Settled returns the highest id of a table whose rows are added by ExecAtCommit. No row with a
// lower one can turn up later, though keyed writes need not commit in the order of their ids.
func (d *DB) Settled(ctx context.Context, table string) (id int64, err error) {
	err = d.Read(ctx, func(tx ReadTx) error {
		id = tx.(*reading).settled(table)
		return nil
	})
	return id, err
}

// settled waits out the commits that are under way. It holds the lock within one round trip,
// as they do, so an instance that freezes cannot keep it.
func (tx *reading) settled(table string) (id int64) {
	highest := "SELECT COALESCE(MAX(id), 0) FROM " + table
	if tx.remote == nil {
		tx.Row(highest).Scan(&id)
		return id
	}
	tx.ask(beginPostgres, nil)
	tx.ask("SELECT pg_advisory_xact_lock("+numberingLock+")", nil)
	row := tx.Row(highest)
	tx.ask("COMMIT", nil)
	row.Scan(&id)
	return id
}
