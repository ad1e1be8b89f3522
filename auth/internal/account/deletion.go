package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// CancelDeletion keeps an account whose deletion is pending, and tells every contact.
func (s *Store) CancelDeletion(tx *db.WriteTx, from Origin, a *Account, why string) {
	if a.DeleteAt.IsZero() {
		return
	}
	a.DeleteAt = time.Time{}
	a.Save(tx)
	tx.Exec("UPDATE changes SET kind = $3 WHERE account_id = $1 AND kind = $2", a.ID, DeletionAsked, deletionCalledOff)
	from.Record(tx, events.DeletionCancelled, a.ID, why)
	s.TellEveryContact(tx, from, a, News{Kind: "deletion_cancelled"})
}

// deletionCalledOff is what a list of changes calls a request that no longer stands.
const deletionCalledOff ChangeKind = "deletion_called_off"

func (s *Store) carryOutDeletions(tx *db.WriteTx) {
	const query = "SELECT id FROM accounts WHERE delete_at > 0 AND delete_at <= $1 LIMIT $2"
	for _, id := range tx.LockAll(query, tx.TrustedNow(), sweepBatch) {
		a, _ := Load(tx, id)
		if s.IsLastAdmin(tx, a) {
			s.CancelDeletion(tx, Origin{}, a, "last administrator")
		} else {
			s.Delete(tx, Origin{}, a, News{Kind: "deleted", Urgent: true})
		}
	}
}

// accountTables are those with an account_id. A test checks the list against the schema.
var accountTables = []string{
	"credentials", "changes", "recoveries", "liftings",
	"disputes", "devices", "sessions", "grants",
	"api_results", "approvals", "app_passwords", "app_sessions", "entries",
	"handoffs", "flows", "links", "holds", "events", "outbox", "search_words", "search_backlog",
}

// Delete erases an account, and tells its contacts. Keyed hashes of its username stay for good.
// The username itself, and what administrators did to the account, stay as long as other events
// do: deleting an account must not be a way to hide what was done to it.
func (s *Store) Delete(tx *db.WriteTx, from Origin, a *Account, farewell News) {
	s.retireUsername(tx, a.Username)
	EndFlows(tx, a.ID)
	limits.UncountHolds(tx, a.ID)
	endGrants(tx, a.ID, "")
	for _, table := range accountTables {
		erase := "DELETE FROM " + table + " WHERE account_id = $1"
		if table == "events" {
			erase += " AND actor = ''"
		}
		tx.Exec(erase, a.ID)
	}
	tx.Exec("DELETE FROM accounts WHERE id = $1", a.ID)
	tx.Exec("INSERT INTO deleted_accounts (id, username, at) VALUES ($1, $2, $3)", a.ID, a.Username, tx.Now())
	tx.Signal(a.ID)
	from.Record(tx, events.AccountDeleted, a.ID, "")
	a.ID = "" // the notices must not name an account that is gone
	s.TellEveryContact(tx, from, a, farewell)
}
