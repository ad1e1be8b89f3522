package account

import (
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// ChangeKind names a change. Adding or replacing a credential is named by its Kind,
// and removing one by its Kind and "_removed".
type ChangeKind string

// The other changes.
const (
	PasswordChanged      ChangeKind = "password"
	RecoveryCodesChanged ChangeKind = "recovery_codes"
	DeletionAsked        ChangeKind = "deletion"
	TextsOn              ChangeKind = "sms_on"
	TextsOff             ChangeKind = "sms_off"
	FactorSuspended      ChangeKind = "suspended"
	FactorResumed        ChangeKind = "resumed"
	Recovered            ChangeKind = "recovered"
	Unfrozen             ChangeKind = "unfrozen"
)

// Change is something that started or extended a cooling-off.
type Change struct {
	Kind ChangeKind `json:"kind"`
	At   time.Time  `json:"at"`
}

// Change makes apply a new version of the account, starts a cooling-off from now,
// and sends every older contact a link that undoes the whole cooling-off.
func (s *Store) Change(tx *db.WriteTx, from Origin, a *Account, kind ChangeKind, apply func()) {
	a.version++
	startsCoolingOff := !a.Cooling(tx.Now())
	if startsCoolingOff {
		a.coolingFrom = a.version
	}
	a.CoolingUntil = tx.Now().Add(s.Policy.CoolingOff)
	apply()
	a.Save(tx)
	tx.Exec("INSERT INTO changes (account_id, version, undo_to, kind, at) VALUES ($1, $2, $3, $4, $5)",
		a.ID, a.version, a.coolingFrom, kind, tx.Now())
	from.Record(tx, events.Changed, a.ID, string(kind))
	if kind != Unfrozen {
		s.CancelRecovery(tx, from, a) // it may rest on the very password or contact that changed
	}
	s.tellOfChange(tx, from, a, kind, startsCoolingOff)
}

func (s *Store) tellOfChange(tx *db.WriteTx, from Origin, a *Account, kind ChangeKind, startsCoolingOff bool) {
	news := News{
		Kind: "change",
		Vars: map[string]string{
			"change":    string(kind),
			"until":     a.CoolingUntil.Format(time.RFC3339),
			"undo_life": s.Policy.UndoLife.String(),
		},
		// Freezing and lifting can be repeated at will, so it must not spend the reserve.
		Urgent: startsCoolingOff && kind != Unfrozen,
		LinkFor: func(to Credential) string {
			if to.State == Unproven {
				return "" // or a stranger with the number could freeze the account after every change
			}
			undo := Link{AccountID: a.ID, Purpose: UndoLink, UndoTo: a.coolingFrom}
			return s.NewLink(tx, undo.SentTo(to), s.Policy.UndoLife)
		},
	}
	if kind == DeletionAsked {
		news.Vars["deletion_wait"] = s.Policy.DeletionWait.String()
	}
	if kind == ChangeKind(Email) {
		news.Vars["new_email"] = a.Email()
	}
	older := s.Contacts(a, func(c Credential) bool { return c.olderThan(a.coolingFrom) })
	s.Tell(tx, from, a, older, news)
}

// AddCredential is a change, unless it only adds to an account that is being set up.
func (s *Store) AddCredential(tx *db.WriteTx, from Origin, a *Account, added Credential) {
	_, hasOne := a.One(added.Kind)
	replaces := hasOne && added.Kind != Passkey
	if replaces || !a.settingUp(tx.Now()) {
		s.Change(tx, from, a, ChangeKind(added.Kind), func() { a.Add(tx, added) })
		return
	}
	before := s.Contacts(a, Credential.Live)
	a.Add(tx, added)
	tx.Signal(a.ID)
	from.Record(tx, events.Added, a.ID, string(added.Kind))
	news := News{Kind: "added", Vars: map[string]string{"change": string(added.Kind)}}
	if added.Kind == Email {
		news.Vars["new_email"] = added.Value
	}
	s.Tell(tx, from, a, before, news)
}

// mostListedChanges bounds a list of changes. A page shows one fewer, and says if there are more.
const mostListedChanges = 51

// ChangesFrom lists the first of the changes that going back to before a version would reverse.
func ChangesFrom(tx db.ReadTx, accountID string, version int64) []Change {
	return listChanges(tx, "account_id = $1 AND version >= $2", accountID, version)
}

func listChanges(tx db.ReadTx, condition, accountID string, from any) (all []Change) {
	query := "SELECT kind, at FROM changes WHERE " + condition + " ORDER BY version LIMIT $3"
	for row := range tx.Rows(query, accountID, from, mostListedChanges) {
		var c Change
		row.Scan(&c.Kind, &c.At)
		all = append(all, c)
	}
	return all
}

// CoolingChanges lists the changes of the running cooling-off, if there is one.
func (a *Account) CoolingChanges(tx db.ReadTx) []Change {
	if !a.Cooling(tx.Now()) {
		return nil
	}
	return ChangesFrom(tx, a.ID, a.coolingFrom)
}

// Undoable lists the first of the changes that are recent enough to undo.
func (s *Store) Undoable(tx db.ReadTx, a *Account) []Change {
	return listChanges(tx, "account_id = $1 AND at > $2", a.ID, tx.Now().Add(-s.Policy.UndoLife))
}

// UndoPoints are the versions that began the cooling-offs which can still be undone, oldest first.
type UndoPoints []int64

// UndoPoints loads an account's.
func (s *Store) UndoPoints(tx db.ReadTx, a *Account) UndoPoints {
	const query = "SELECT DISTINCT undo_to FROM changes WHERE account_id = $1 AND at > $2 ORDER BY undo_to"
	return db.Column[int64](tx, query, a.ID, tx.Now().Add(-s.Policy.UndoLife))
}

// Furthest is the furthest back that the proofs can take the account, or 0. Going furthest
// matters: an intruder may have waited out one cooling-off and begun another.
func (points UndoPoints) Furthest(proofs ...Credential) int64 {
	for _, version := range points {
		if slices.ContainsFunc(proofs, func(c Credential) bool { return c.undoes(version) }) {
			return version
		}
	}
	return 0
}

// undoes reports whether a credential is proof enough to go back to before a version. An Unproven
// one reverses nothing later, or its holder could freeze the account for ever. It can still
// reverse earlier changes, or an intruder could disarm it with an undo of their own.
func (c Credential) undoes(version int64) bool {
	doubtedByThen := c.State == Unproven && version >= c.doubtedIn
	return c.olderThan(version) && !doubtedByThen
}

// forgetOldChanges drops the changes that can no longer be undone.
func (s *Store) forgetOldChanges(tx *db.WriteTx) {
	cutoff := tx.TrustedNow().Add(-max(s.Policy.UndoLife, s.Policy.CoolingOff))
	accountIDs := db.Column[string](tx, "SELECT account_id FROM changes WHERE at <= $1 LIMIT $2", cutoff, sweepBatch)
	for _, id := range accountIDs {
		tx.Exec("DELETE FROM changes WHERE account_id = $1 AND at <= $2", id, cutoff)
		forgetRemoved(tx, id)
	}
}

// forgetRemoved drops the credentials that no undo can bring back any more.
func forgetRemoved(tx *db.WriteTx, accountID string) {
	tx.Exec(`DELETE FROM credentials WHERE account_id = $1 AND removed_in > 0
		AND NOT EXISTS (SELECT 1 FROM changes WHERE account_id = $1)`, accountID)
}
