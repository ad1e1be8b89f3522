package account

import "holdfast/internal/db"

// EndSession is a sign-out. It also ends what the session signed in to by OpenID Connect,
// and what earlier sessions in its browser did.
func EndSession(tx *db.WriteTx, accountID, id string) {
	const ofBrowser = `account_id = $1
		AND (session_id = $2 OR device_id IN (SELECT device_id FROM sessions WHERE id = $2))`
	tx.Lock(accountID)
	endAppSignIns(tx, ofBrowser, accountID, id)
	dropSession(tx, accountID, id)
}

func dropSession(tx *db.WriteTx, accountID, id string) {
	tx.Exec("DELETE FROM sessions WHERE account_id = $1 AND id = $2", accountID, id)
	tx.Signal(accountID)
}

// EndSessions ends all of an account's sessions but one, which may be "".
func EndSessions(tx *db.WriteTx, accountID, except string) {
	endGrants(tx, accountID, except)
	tx.Exec("DELETE FROM sessions WHERE account_id = $1 AND id <> $2", accountID, except)
	tx.Signal(accountID)
}

// endGrants ends all of an account's sign-ins to apps but those of one session, which may be "".
func endGrants(tx *db.WriteTx, accountID, exceptSession string) {
	endAppSignIns(tx, "account_id = $1 AND session_id <> $2", accountID, exceptSession)
}

// EndFlows ends the account's half-finished sign-ins, resets and set-ups.
func EndFlows(tx *db.WriteTx, accountID string) {
	// A blind one is only cut loose. If it vanished, its visitor would know that their password had been right.
	tx.Exec("UPDATE flows SET account_id = '' WHERE account_id = $1 AND device_id = $2", accountID, BlindFlow)
	tx.Exec("DELETE FROM flows WHERE account_id = $1", accountID)
}

// BlindFlow stands in the device_id of a sign-in whose visitor does not know if the password was right.
const BlindFlow = "blind"

// CountBrowsers is how many sessions and known browsers an account has, together.
func CountBrowsers(tx db.ReadTx, accountID string) (n int) {
	tx.Row(`SELECT (SELECT COUNT(*) FROM sessions WHERE account_id = $1)
		+ (SELECT COUNT(*) FROM devices WHERE account_id = $1)`, accountID).Scan(&n)
	return n
}

// SignOutEverywhere ends the account's sessions and app passwords, and whatever they had begun.
func SignOutEverywhere(tx *db.WriteTx, accountID string) {
	EndSessions(tx, accountID, "")
	EndAppPasswords(tx, accountID)
	ForgetCoolingBrowsers(tx, accountID)
	EndFlows(tx, accountID)
	VoidApprovals(tx, accountID)
	EndLinks(tx, accountID, ConfirmLink) // an ended session may have asked for it
}
