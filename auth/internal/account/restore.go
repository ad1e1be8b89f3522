package account

import "holdfast/internal/db"

// A backup holds whatever was live when it was made. Any of that may have been ended, used or
// called off since, and nothing says which, so a restore ends it all. Known browsers stay,
// since they sign nobody in.

// endedByRestore are the tables that a restore empties, each with the rows that it leaves.
var endedByRestore = []struct{ table, key, which string }{
	{table: "sessions", key: "id"}, // and with them every protected host's cookie
	{table: "handoffs", key: "id"},
	{table: "entries", key: "id"},
	{table: "grants", key: "id"},
	{table: "app_passwords", key: "id"},
	{table: "api_keys", key: "id"},
	{table: "api_results", key: "id"},
	{table: "approvals", key: "id"}, // one may have been redeemed since
	{table: "flows", key: "id"},
	{table: "verifications", key: "id"},
	{table: "links", key: "id"},
	{table: "recoveries", key: "account_id"},
	{table: "liftings", key: "account_id", which: "WHERE ready > 0"},
	{table: "outbox", key: "id", which: "WHERE state = 'queued'"}, // their codes and links are dead
}

// EndRestored ends one batch of what a backup has brought back, and reports whether there may be more.
func EndRestored(tx *db.WriteTx) (more bool) {
	const batch = 2000
	// Apps are told, since they keep sessions of their own.
	const someAccounts = "account_id IN (SELECT account_id FROM app_sessions LIMIT $1)"
	ended := int64(endAppSessions(tx, someAccounts, sweepBatch))
	for _, t := range endedByRestore {
		some := "SELECT " + t.key + " FROM " + t.table + " " + t.which + " LIMIT $1"
		ended += tx.Count("DELETE FROM "+t.table+" WHERE "+t.key+" IN ("+some+")", batch)
	}
	return ended > 0
}

// Leaving lists some of the accounts that are waiting to be deleted.
func Leaving(tx db.ReadTx) []string {
	return db.Column[string](tx, "SELECT id FROM accounts WHERE delete_at > 0 LIMIT $1", sweepBatch)
}
