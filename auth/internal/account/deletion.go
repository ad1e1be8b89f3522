package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// CancelDeletion keeps an account whose deletion is pending.
func (a *Account) CancelDeletion(tx *db.WriteTx, from Origin, why string) {
	if a.DeleteAt.IsZero() {
		return
	}
	a.DeleteAt = time.Time{}
	a.Save(tx)
	from.Record(tx, events.DeletionCancelled, a.ID, why)
}

func (s *Store) carryOutDeletions(tx *db.WriteTx) {
	const query = "SELECT id FROM accounts WHERE delete_at > 0 AND delete_at <= $1 LIMIT $2"
	for _, id := range db.Column[string](tx, query, tx.TrustedNow(), sweepBatch) {
		a, _ := Load(tx, id)
		if s.IsLastAdmin(tx, a) {
			a.CancelDeletion(tx, Origin{}, "last administrator")
		} else {
			s.Delete(tx, Origin{}, a)
		}
	}
}

// accountTables are those with an account_id. A test checks the list against the schema.
var accountTables = []string{
	"credentials", "changes", "recoveries", "disputes", "devices", "sessions", "grants",
	"app_passwords", "app_sessions", "entries",
	"handoffs", "flows", "links", "holds", "events", "outbox",
}

// Delete erases an account. It leaves one event, which names nobody, and keyed hashes of the username.
func (s *Store) Delete(tx *db.WriteTx, from Origin, a *Account) {
	id := a.ID
	s.retireUsername(tx, a.Username)
	EndFlows(tx, id)
	for _, table := range accountTables {
		tx.Exec("DELETE FROM "+table+" WHERE account_id = $1", id)
	}
	tx.Exec("DELETE FROM accounts WHERE id = $1", id)
	tx.Signal(id)
	from.Record(tx, events.AccountDeleted, id, "")
}
