package account

import (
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
	PhoneChanged         ChangeKind = "lost_phone"
	Recovered            ChangeKind = "recovered"
	Unfrozen             ChangeKind = "unfrozen"
)

// Change is something that started or extended a cooling-off.
type Change struct {
	Kind ChangeKind `json:"kind"`
	At   time.Time  `json:"at"`
	// About is what it set or, if it set nothing, what it removed.
	About []Credential `json:"-"`
	// From is the version to go back before, to undo this change and all later ones.
	From int64 `json:"-"`

	coolingFrom int64 // the version that began its cooling-off
	nameBefore  string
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
	VoidApprovals(tx, a.ID)
	tx.Exec("INSERT INTO changes (account_id, version, undo_to, kind, at, name_before) VALUES ($1, $2, $3, $4, $5, $6)",
		a.ID, a.version, a.coolingFrom, kind, tx.Now(), s.nameBeforeBrowser(a, tx.Now()))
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
			if !to.undoes(a.coolingFrom) {
				return ""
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
	if from.actor != "" {
		news.Vars["by"] = "administrator"
	}
	s.Tell(tx, from, a, s.toldOfChange(a), news.About(a.alteredIn(a.version)...))
}

// toldOfChange are the older contacts, and then those that an earlier change of this
// cooling-off added. Those get no link, since they can undo nothing.
func (s *Store) toldOfChange(a *Account) []Credential {
	older := s.Contacts(a, func(c Credential) bool { return c.olderThan(a.coolingFrom) })
	newer := s.Contacts(a, func(c Credential) bool { return c.Live() && c.AddedIn < a.version && !c.IsAmong(older) })
	return append(older, newer...)
}

// AddCredential is a change, unless it only adds to an account that is being set up.
func (s *Store) AddCredential(tx *db.WriteTx, from Origin, a *Account, added Credential) {
	_, hasOne := a.One(added.Kind)
	replaces := hasOne && added.Kind != Passkey
	if replaces || !a.settingUp(tx.Now()) {
		s.Change(tx, from, a, ChangeKind(added.Kind), func() { a.Replace(tx, added) })
		return
	}
	before := s.Contacts(a, Credential.Live)
	a.Add(tx, added)
	tx.Signal(a.ID)
	from.Record(tx, events.Added, a.ID, string(added.Kind))
	news := News{Kind: "added", Vars: map[string]string{"change": string(added.Kind)}}
	if added.Kind == Email {
		news.Vars["new_email"] = added.Shown()
	}
	s.Tell(tx, from, a, before, news.About(added))
}

// mostListedChanges bounds a list of changes. A page shows one fewer, and says if there are more.
const mostListedChanges = 51

// ChangesFrom lists the first of the changes that going back to before a version would reverse.
func (a *Account) ChangesFrom(tx db.ReadTx, version int64) []Change {
	return a.listChanges(tx, "version >= $2", version)
}

func (a *Account) listChanges(tx db.ReadTx, condition string, from any) (all []Change) {
	// The first that is still stored of a cooling-off stands for any forgotten ones before it.
	query := `SELECT version, undo_to, kind, at, name_before,
		(SELECT MIN(version) FROM changes AS same WHERE same.account_id = $1 AND same.version >= changes.undo_to)
		FROM changes WHERE account_id = $1 AND ` + condition + " ORDER BY version LIMIT $3"
	for row := range tx.Rows(query, a.ID, from, mostListedChanges) {
		var c Change
		var version, firstStored int64
		row.Scan(&version, &c.coolingFrom, &c.Kind, &c.At, &c.nameBefore, &firstStored)
		c.About = a.alteredIn(version)
		c.From = version
		if version == firstStored {
			c.From = c.coolingFrom
		}
		all = append(all, c)
	}
	return all
}

func (a *Account) alteredIn(version int64) []Credential {
	set := a.Where(func(c Credential) bool { return c.AddedIn == version || c.confirmedIn == version })
	if len(set) > 0 {
		return set
	}
	return a.Where(func(c Credential) bool { return c.removedIn == version })
}

// CoolingChanges lists the changes of the running cooling-off, if there is one.
func (a *Account) CoolingChanges(tx db.ReadTx) []Change {
	if !a.Cooling(tx.Now()) {
		return nil
	}
	return a.ChangesFrom(tx, a.coolingFrom)
}

// Undoable lists the first of the changes that are recent enough to undo.
func (s *Store) Undoable(tx db.ReadTx, a *Account) []Change {
	return a.listChanges(tx, "at > $2", tx.Now().Add(-s.Policy.UndoLife))
}

// forgetOldChanges drops the changes that can no longer be undone.
func (s *Store) forgetOldChanges(tx *db.WriteTx) {
	cutoff := tx.TrustedNow().Add(-max(s.Policy.UndoLife, s.Policy.CoolingOff))
	accountIDs := tx.LockAll("SELECT account_id FROM changes WHERE at <= $1 LIMIT $2", cutoff, sweepBatch)
	for _, id := range accountIDs {
		tx.Exec("DELETE FROM changes WHERE account_id = $1 AND at <= $2", id, cutoff)
		forgetRemoved(tx, id)
	}
}

// forgetRemoved drops the credentials that no undo can bring back any more.
func forgetRemoved(tx *db.WriteTx, accountID string) {
	tx.Exec(`DELETE FROM credentials WHERE account_id = $1 AND removed_in > added_in
		AND NOT EXISTS (SELECT 1 FROM changes WHERE account_id = $1)`, accountID)
}
