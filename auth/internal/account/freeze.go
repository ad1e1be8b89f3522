package account

import (
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// FreezeVersion is the first version that a freeze begun now distrusts.
func (a *Account) FreezeVersion(now time.Time) int64 {
	if a.Cooling(now) {
		return a.coolingFrom
	}
	return a.version + 1
}

// Freeze carries out a plan, voids the account's password, and ends everything that anyone
// holds on it. Its contacts get a link towards lifting the freeze.
func (s *Store) Freeze(tx *db.WriteTx, from Origin, a *Account, p Plan) {
	newerPhone, hadPhone := a.One(Phone)
	inDispute := p.disputed(a)
	a.storeCredentials(tx, p.after.Credentials)
	tx.Exec("DELETE FROM changes WHERE account_id = $1 AND version >= $2", a.ID, p.From)
	forgetRemoved(tx, a.ID)
	if hadPhone {
		s.tellOfUndoneNumber(tx, a, newerPhone, p.shown)
	}

	a.Name = p.Name
	a.version = max(a.version, p.From)
	a.frozenFrom = p.after.frozenFrom
	a.CoolingUntil = time.Time{}
	a.DeleteAt = time.Time{}
	a.EndSetUpGrace(tx.Now())
	s.SetPassword(tx, a, "", Spared{})
	VoidApprovals(tx, a.ID)
	s.Limits.Frozen(tx, a.ID, a.Phone())
	s.restoreLanguage(tx, a)
	a.Save(tx)
	// An earlier undo link survives: it may be the owner's, and this freeze the intruder's.
	tx.Exec("DELETE FROM links WHERE account_id = $1 AND (purpose <> $2 OR undo_to >= $3)", a.ID, UndoLink, p.From)
	tx.Exec("DELETE FROM recoveries WHERE account_id = $1", a.ID)
	stopWaitingLifting(tx, a.ID)

	if len(p.Undone) > 0 {
		from.Record(tx, events.Undone, a.ID, "")
		openDispute(tx, a.ID, events.Undone, inDispute)
	}
	from.Record(tx, events.Frozen, a.ID, "")
	s.TellEveryContact(tx, from, a, News{Kind: "frozen", LinkFor: func(to Credential) string {
		return s.NewLink(tx, Link{AccountID: a.ID, Purpose: OlderContactLink}.SentTo(to), s.Policy.HoldLinkLife)
	}})
}

// storeCredentials leaves the account with these of its rows, as they stand.
func (a *Account) storeCredentials(tx *db.WriteTx, rows []Credential) {
	for _, stored := range a.Credentials {
		i := slices.IndexFunc(rows, func(c Credential) bool { return c.ID == stored.ID })
		if i < 0 {
			deleteCredential(tx, a.ID, stored.ID)
		} else {
			saveStanding(tx, a.ID, rows[i])
		}
	}
	a.Credentials = rows
}

// tellOfUndoneNumber tells a number that the holder of the one before has had it taken off.
// The old number may be a stranger's by now, and the newer one all that the owner reads.
func (s *Store) tellOfUndoneNumber(tx *db.WriteTx, a *Account, newer Credential, shown []Credential) {
	older, has := a.One(Phone)
	undoneByOlder := has && !older.SameAs(newer) && older.IsAmong(shown)
	if undoneByOlder && s.Reachable(newer) {
		s.Tell(tx, Origin{}, a, []Credential{newer}, News{Kind: "number_undone"})
	}
}

// Unfreeze lifts a freeze, as a change. With no hash the password stays void. The disowned
// factors among those that were shown sign in again.
func (s *Store) Unfreeze(tx *db.WriteTx, from Origin, a *Account, passwordHash string, shown ...Credential) {
	a.endFreeze(tx)
	s.Change(tx, from, a, Unfrozen, func() {
		a.Confirm(tx, shown...)
		s.SetPassword(tx, a, passwordHash, Spared{})
	})
}

// endFreeze drops what lasts as long as a freeze. The caller saves the account.
func (a *Account) endFreeze(tx *db.WriteTx) {
	a.frozenFrom = 0
	EndLinks(tx, a.ID, OlderContactLink, CancelLiftingLink, Vouching)
	tx.Exec("DELETE FROM liftings WHERE account_id = $1", a.ID)
	tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND removed_in > 0 AND removed_in = added_in", a.ID)
	tx.Exec("UPDATE credentials SET doubted_in = $3 WHERE account_id = $1 AND doubted_in = $2", a.ID, spending, spent)
	a.Credentials = CredentialsOf(tx, a.ID)
}
