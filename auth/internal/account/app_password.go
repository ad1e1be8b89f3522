package account

import "holdfast/internal/db"

// An app password stands in for a session at one protected host, for git, WebDAV and scripts.

// EndAppPasswords ends all of an account's app passwords, and returns how many there were.
func EndAppPasswords(tx *db.WriteTx, accountID string) int64 {
	ended := tx.Exec("DELETE FROM app_passwords WHERE account_id = $1", accountID)
	if ended > 0 {
		tx.Signal(accountID)
	}
	return ended
}
