package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// An app that was signed in to by OpenID Connect keeps a session of its own, often for far
// longer than any token lasts. So each is remembered until its app has been told to end it.
// Every sign-in to an app is ended here, and package sso delivers the logouts.

// AppSession is what one session signed in to at one app.
type AppSession struct{ AccountID, ClientID, SessionID string }

const (
	// EverySession stands for all of an account's sessions at an app.
	EverySession = "*"
	// sessionsPerApp bounds what one account can store.
	sessionsPerApp = 100
	// logoutLife is how long a logout is tried for.
	logoutLife = 7 * 24 * time.Hour
)

// Remember notes that the app may be keeping a session. judgedBy names the groups that admitted it.
func (as AppSession) Remember(tx *db.WriteTx, deviceID, judgedBy string) {
	const insert = `INSERT INTO app_sessions
		(account_id, client_id, session_id, device_id, started, judged_by, sid_suffix)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`
	added := tx.Count(insert, as.AccountID, as.ClientID, as.SessionID, deviceID, tx.Now(), judgedBy, as.newSuffix(tx))
	if added == 0 {
		return
	}
	// The oldest are folded into one row, so that no number of sign-ins makes us forget any.
	folded := tx.Count(`DELETE FROM app_sessions WHERE account_id = $1 AND client_id = $2 AND session_id NOT IN
		(SELECT session_id FROM app_sessions WHERE account_id = $1 AND client_id = $2 ORDER BY started DESC LIMIT $3)`,
		as.AccountID, as.ClientID, sessionsPerApp)
	if folded > 0 {
		tx.Exec(insert, as.AccountID, as.ClientID, EverySession, "", time.Time{}, judgedBy, "")
	}
}

// SuffixStart begins the part of a sid that tells one session's sign-ins to an app apart.
const SuffixStart = "."

// newSuffix keeps a logout that is still owed from naming a newer sign-in.
func (as AppSession) newSuffix(tx db.ReadTx) string {
	const owed = "SELECT 1 FROM logouts WHERE subject = $1 AND client_id = $2 AND session_id = $3"
	if tx.Exists(owed, as.AccountID, as.ClientID, as.SessionID) {
		return SuffixStart + secret.NewID()
	}
	return ""
}

// Suffix is what the sign-in's sid ends in. It is usually "".
func (as AppSession) Suffix(tx db.ReadTx) (suffix string) {
	const query = "SELECT sid_suffix FROM app_sessions WHERE " + oneAppSession
	tx.Row(query, as.AccountID, as.ClientID, as.SessionID).Scan(&suffix)
	return suffix
}

const oneAppSession = "account_id = $1 AND client_id = $2 AND session_id = $3"

// End ends the session's grants at the app, and has the app told.
func (as AppSession) End(tx *db.WriteTx) {
	endAppSignIns(tx, oneAppSession, as.AccountID, as.ClientID, as.SessionID)
}

// EndGrant ends just one of the session's grants, and has the app told.
func (as AppSession) EndGrant(tx *db.WriteTx, id string) {
	tx.Exec("DELETE FROM grants WHERE id = $1", id)
	endAppSessions(tx, oneAppSession, as.AccountID, as.ClientID, as.SessionID)
}

// SignOutOfApp ends all of an account's sign-ins to one app, and reports whether there were any.
func SignOutOfApp(tx *db.WriteTx, accountID, clientID string) bool {
	return endAppSignIns(tx, "account_id = $1 AND client_id = $2", accountID, clientID)
}

// endAppSignIns ends the grants and the app sessions that meet a condition, and reports whether any did.
func endAppSignIns(tx *db.WriteTx, condition string, args ...any) bool {
	grants := tx.Count("DELETE FROM grants WHERE "+condition, args...)
	sessions := endAppSessions(tx, condition, args...)
	return grants > 0 || sessions > 0
}

// endAppSessions queues a logout for each app session that meets a condition.
func endAppSessions(tx *db.WriteTx, condition string, args ...any) int {
	var ended []AppSession
	for row := range tx.Rows("SELECT account_id, client_id, session_id FROM app_sessions WHERE "+condition, args...) {
		var as AppSession
		row.Scan(&as.AccountID, &as.ClientID, &as.SessionID)
		ended = append(ended, as)
	}
	for _, as := range ended {
		suffix := as.Suffix(tx)
		tx.Exec("DELETE FROM app_sessions WHERE "+oneAppSession, as.AccountID, as.ClientID, as.SessionID)
		tx.Exec(`INSERT INTO logouts (client_id, subject, session_id, sid_suffix, failures, due, expires)
			VALUES ($1, $2, $3, $4, 0, 0, $5) ON CONFLICT (client_id, subject, session_id, sid_suffix)
			DO UPDATE SET due = 0, expires = excluded.expires`,
			as.ClientID, as.AccountID, as.SessionID, suffix, tx.Now().Add(logoutLife))
	}
	return len(ended)
}

// judgeAppSessionsAgain has the server check that each app still admits the account. A command
// cannot do that itself, since its settings may list other apps than the server's.
func judgeAppSessionsAgain(tx *db.WriteTx, accountID string) {
	tx.Exec("UPDATE app_sessions SET judged_by = '' WHERE account_id = $1", accountID)
}

// sweepLogouts gives up on the logouts that their apps have not taken in time.
func (s *Store) sweepLogouts(tx *db.WriteTx) {
	dropped := tx.Count("DELETE FROM logouts WHERE expires <= $1", tx.TrustedNow())
	if dropped > 0 {
		tx.AfterCommit(func() { s.Log.Error("gave up telling apps of sign-outs", "logouts", dropped) })
	}
}
