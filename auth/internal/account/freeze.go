package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// Shown reports whether whoever asks for a freeze has, or may have, a credential in hand.
type Shown func(Credential) bool

// FreezeVersion is the first version that a freeze begun now distrusts.
func (a *Account) FreezeVersion(now time.Time) int64 {
	if a.Cooling(now) {
		return a.coolingFrom
	}
	return a.version + 1
}

// PredatesFreeze reports whether a credential counts towards lifting the account's freeze.
func (a *Account) PredatesFreeze(c Credential) bool { return c.olderThan(a.frozenFrom) }

// ProofKinds is how many kinds of proof would count towards lifting a freeze begun now.
func (s *Store) ProofKinds(a *Account, now time.Time) int {
	kinds := map[Kind]bool{}
	for _, c := range a.Credentials {
		if c.olderThan(a.FreezeVersion(now)) && s.CanProve(c) {
			kinds[c.Kind] = true
		}
	}
	return len(kinds)
}

// Freeze puts an account back to just before a version, voids its password, and ends
// everything that anyone holds on it. Older contacts get a link towards lifting it.
func (s *Store) Freeze(tx *db.WriteTx, from Origin, a *Account, version int64, shown Shown) {
	newerPhone, hadPhone := a.One(Phone)
	goBack(tx, a, version, shown)
	undone := tx.Exec("DELETE FROM changes WHERE account_id = $1 AND version >= $2", a.ID, version)
	forgetRemoved(tx, a.ID)
	if hadPhone {
		s.tellOfUndoneNumber(tx, a, newerPhone, shown)
	}

	a.version = max(a.version, version)
	a.frozenFrom = version
	a.CoolingUntil = time.Time{}
	a.DeleteAt = time.Time{}
	a.EndSetUpGrace(tx.Now())
	s.SetPassword(tx, a, "", Spared{})
	s.Limits.Frozen(tx, a.ID, a.Phone())
	s.restoreLanguage(tx, a)
	a.Save(tx)
	// An earlier undo link survives: it may be the owner's, and this freeze the intruder's.
	tx.Exec("DELETE FROM links WHERE account_id = $1 AND (purpose <> $2 OR undo_to >= $3)", a.ID, UndoLink, version)
	tx.Exec("DELETE FROM recoveries WHERE account_id = $1", a.ID)

	if undone > 0 {
		from.Record(tx, events.Undone, a.ID, "")
		openDispute(tx, a.ID, events.Undone)
	}
	from.Record(tx, events.Frozen, a.ID, "")
	s.TellEveryContact(tx, from, a, News{Kind: "frozen", LinkFor: func(to Credential) string {
		return s.NewLink(tx, Link{AccountID: a.ID, Purpose: OlderContactLink}.SentTo(to), s.Policy.HoldLinkLife)
	}})
}

// tellOfUndoneNumber tells a number that the holder of the one before has had it taken off.
// The old number may be a stranger's by now, and the newer one all that the owner reads.
func (s *Store) tellOfUndoneNumber(tx *db.WriteTx, a *Account, newer Credential, shown Shown) {
	older, has := a.One(Phone)
	undoneByOlder := has && !older.SameAs(newer) && shown(older)
	if undoneByOlder && s.Reachable(newer) {
		s.Tell(tx, Origin{}, a, []Credential{newer}, News{Kind: "number_undone"})
	}
}

// goBack gives an account the contacts and factors that it had just before a version.
func goBack(tx *db.WriteTx, a *Account, version int64, shown Shown) {
	undoesLifting := tx.Exists("SELECT 1 FROM changes WHERE account_id = $1 AND version >= $2 AND kind = $3 LIMIT 1",
		a.ID, version, Unfrozen)
	tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND added_in >= $2", a.ID, version)
	for _, old := range a.Where(func(c Credential) bool { return c.olderThan(version) }) {
		r := restored{old: old}
		r.today, r.kept = a.First(func(c Credential) bool { return c.Live() && c.SameAs(old) })
		if r.provedBySomeoneElse(tx, a.ID) {
			deleteCredential(tx, a.ID, old.ID)
			continue
		}
		if old.State != Unproven && r.inDoubt(shown(old), undoesLifting) {
			old.State, old.doubtedIn = Unproven, version
		}
		tx.Exec("UPDATE credentials SET removed_in = 0, state = $3, doubted_in = $4 WHERE account_id = $1 AND id = $2",
			a.ID, old.ID, old.State, old.doubtedIn)
	}
	a.Credentials = CredentialsOf(tx, a.ID)
}

// restored is a credential that an undo is putting back.
type restored struct {
	old   Credential
	today Credential // its present row, if kept
	kept  bool
}

func (r restored) provedBySomeoneElse(tx db.ReadTx, accountID string) bool {
	if r.kept || !r.old.IsContact() {
		return false
	}
	return CheckContactFree(tx, limits.Identifier(r.old.Value), accountID) != nil
}

// inDoubt reports whether it comes back Unproven. Whoever asked for the undo may be a thief
// who is undoing the owner's defence: the owner had stopped what the thief now shows, or had
// lifted a freeze without it.
func (r restored) inDoubt(shown, undoesLifting bool) bool {
	if r.today.State == Unproven {
		return true
	}
	if r.old.Kind == Phone && !r.kept {
		return true // a replaced number may have a new holder, whoever asked
	}
	if r.old.Kind == Email || !shown {
		return false
	}
	return r.stopped() || undoesLifting
}

// stopped reports whether it was removed, suspended or had its texts turned off.
func (r restored) stopped() bool {
	textsTurnedOff := !r.old.Live() && r.today.State == NoTexts
	return !r.kept || r.today.State == Suspended || textsTurnedOff
}

// Confirm lets the Unproven ones among the credentials sign in again.
func (a *Account) Confirm(tx *db.WriteTx, credentials ...Credential) {
	for _, c := range credentials {
		tx.Exec("UPDATE credentials SET state = $3 WHERE account_id = $1 AND id = $2 AND state = $4",
			a.ID, c.ID, Active, Unproven)
	}
	a.Credentials = CredentialsOf(tx, a.ID)
}

// Unfreeze lifts a freeze, as a change. With no hash the password stays void.
func (s *Store) Unfreeze(tx *db.WriteTx, from Origin, a *Account, passwordHash string) {
	a.frozenFrom = 0
	EndLinks(tx, a.ID, OlderContactLink, Vouching)
	s.Change(tx, from, a, Unfrozen, func() { s.SetPassword(tx, a, passwordHash, Spared{}) })
}

// openDispute asks administrators to look at an account that two people may be claiming.
func openDispute(tx *db.WriteTx, accountID string, kind events.Kind) {
	tx.Exec("INSERT INTO disputes (account_id, kind, at) VALUES ($1, $2, $3)", accountID, kind, tx.Now())
}
