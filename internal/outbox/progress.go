package outbox

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/send"
)

// Progress is how a message stands, for somebody who is waiting for it.
type Progress string

// The kinds of progress.
const (
	Fine Progress = ""     // it has gone, or has only just been queued
	Late Progress = "late" // an attempt has failed or is taking long, but it may still go
	Lost Progress = "lost" // it will not be tried again
)

// lateAfter is well over what a working gateway takes, and under sendTimeout.
const lateAfter = 10 * time.Second

// ProgressOf says how a message stands. A text that secretShare has not paid for is Fine.
func ProgressOf(tx db.ReadTx, id int64, secretShare string) Progress {
	const query = `SELECT state, problem, created FROM outbox
		WHERE id = $1 AND (attempts > 0 OR share <> $2 OR channel <> $3)`
	var state State
	var problem string
	var created time.Time
	found := tx.Row(query, id, secretShare, send.SMS).Scan(&state, &problem, &created)
	switch {
	case !found || state == Sent:
		return Fine
	case state == Failed:
		return Lost
	case problem != "" || tx.Now().Sub(created) >= lateAfter:
		return Late
	}
	return Fine
}

// IsQueued reports whether a message has yet to be sent or given up on.
func IsQueued(tx db.ReadTx, id int64) bool {
	return tx.Exists("SELECT 1 FROM outbox WHERE id = $1 AND state = 'queued'", id)
}

// WasRefused reports whether a gateway has failed to take a message, and none has taken it since.
func WasRefused(tx db.ReadTx, id int64) bool {
	return tx.Exists("SELECT 1 FROM outbox WHERE id = $1 AND state <> 'sent' AND attempts > 0 AND problem <> ''", id)
}

// Latest returns the number of an account's newest message of a kind on a channel, or 0.
func Latest(tx db.ReadTx, accountID string, channel send.Channel, kind string) (id int64) {
	const query = "SELECT COALESCE(MAX(id), 0) FROM outbox WHERE account_id = $1 AND channel = $2 AND kind = $3"
	tx.Row(query, accountID, channel, kind).Scan(&id)
	return id
}
