package account

import (
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/limits"
)

// The owner is told of each new browser. One that a text alone signed in is what a SIM swap
// looks like, so it has a cooling-off of its own, in which it can change nothing.

// CoolBrowser is called after a sign-in by text alone, and returns when that browser's
// cooling-off ends. Only a new browser starts one, so signing in again changes nothing.
func (s *Store) CoolBrowser(tx *db.WriteTx, device IssuedDevice) (until time.Time) {
	if device.IsNew {
		until = tx.Now().Add(s.Policy.CoolingOff)
		tx.Exec("UPDATE devices SET cooling_until = $2 WHERE id = $1", device.ID, until)
		return until
	}
	tx.Row("SELECT cooling_until FROM devices WHERE id = $1", device.ID).Scan(&until)
	return until
}

// TrustBrowser is called after any other sign-in, and ends that browser's cooling-off.
func TrustBrowser(tx *db.WriteTx, accountID string, device IssuedDevice) {
	if device.IsNew {
		return
	}
	tx.Exec("UPDATE devices SET cooling_until = 0 WHERE id = $1 AND cooling_until > 0", device.ID)
	tx.Exec("UPDATE grants SET cooling_until = 0 WHERE account_id = $1 AND device_id = $2 AND cooling_until > 0",
		accountID, device.ID)
}

// CoolingUntilFor is the later of the account's cooling-off and a browser's own.
func (a *Account) CoolingUntilFor(browserUntil time.Time) time.Time {
	if browserUntil.After(a.CoolingUntil) {
		return browserUntil
	}
	return a.CoolingUntil
}

// EveryBrowserCoolsUntil is when the first of an account's known browsers leaves a cooling-off of its
// own. It is zero if one is in none: a SIM swapper's browser must not hold up the owner's.
func EveryBrowserCoolsUntil(tx db.ReadTx, accountID string) (until time.Time) {
	tx.Row("SELECT COALESCE(MIN(cooling_until), 0) FROM devices WHERE account_id = $1 AND expires > $2",
		accountID, tx.Now()).Scan(&until)
	if !tx.Now().Before(until) {
		return time.Time{}
	}
	return until
}

// ForgetCoolingBrowsers revokes those that have no session left. Otherwise one that the owner
// has thrown out could wait, and come back trusted.
func ForgetCoolingBrowsers(tx *db.WriteTx, accountID string) {
	const query = `SELECT id FROM devices WHERE account_id = $1 AND cooling_until > $2
		AND id NOT IN (SELECT device_id FROM sessions WHERE account_id = $1)`
	for _, id := range db.Column[string](tx, query, accountID, tx.Now()) {
		RevokeDevice(tx, accountID, id)
	}
}

// TellOfNewBrowser sends word of a sign-in by mail, or by text if there is no address. Contacts
// that a running cooling-off took off hear too. coolingUntil is the browser's own, or zero.
func (s *Store) TellOfNewBrowser(tx *db.WriteTx, from Origin, a *Account, coolingUntil time.Time) {
	version := a.FreezeVersion(tx.Now())
	contacts := s.Contacts(a, func(c Credential) bool { return c.Live() || c.olderThan(version) })
	isEmail := func(c Credential) bool { return c.Kind == Email }
	byMail := slices.ContainsFunc(contacts, isEmail)
	for _, to := range contacts {
		if byMail && !isEmail(to) {
			continue
		}
		due := s.Limits.MayTellOfNewBrowser(tx, a.ID, limits.Identifier(to.Value), from.Source)
		if !due {
			continue
		}
		// Anyone with an account can cause these, so they spend none of the texts that are kept for owners.
		n := Notice{Kind: "new_browser", Life: s.Policy.UndoLife, Share: limits.StrangersShare}
		if !coolingUntil.IsZero() {
			n.Vars = map[string]string{"cooling_off": s.Policy.CoolingOff.String()}
		}
		// A text has no link, which would let whoever has taken the number freeze the account.
		if isEmail(to) && to.olderThan(version) {
			n.Link = s.NewLink(tx, Link{AccountID: a.ID, Purpose: UndoLink, UndoTo: version}.SentTo(to), n.Life)
		}
		s.Queue(tx, from, a, to, n)
	}
}
