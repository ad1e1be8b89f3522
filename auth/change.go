package auth

import (
	"context"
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

	undoTo int64
}

// change makes apply a new version of the account, starts a cooling-off from now,
// and sends every older contact a link that undoes the whole cooling-off.
func (s *Service) change(tx *db.WriteTx, c *Client, a *Account, kind ChangeKind, apply func()) {
	a.version++
	first := !a.Cooling(tx.Now())
	if first {
		a.coolingFrom = a.version
	}
	a.CoolingUntil = tx.Now().Add(s.policy.CoolingOff)
	apply()
	a.save(tx)
	tx.Exec("INSERT INTO changes (account_id, version, undo_to, kind, at) VALUES ($1, $2, $3, $4, $5)",
		a.ID, a.version, a.coolingFrom, kind, tx.Now())
	c.record(tx, events.Changed, a.ID, string(kind))
	if kind != Unfrozen {
		s.cancelRecovery(tx, c, a) // it may rest on the very password or contact that changed
	}

	older := s.contacts(a, func(c Credential) bool { return c.olderThan(a.coolingFrom) })
	n := notice{kind: "change", vars: map[string]string{
		"change": string(kind), "until": a.CoolingUntil.Format(time.RFC3339), "undo_life": s.policy.UndoLife.String(),
	}}
	if kind == DeletionAsked {
		n.vars["deletion_wait"] = s.policy.DeletionWait.String()
	}
	// Freezing and lifting can be repeated at will, so it must not spend the reserve.
	s.tell(tx, c, a, older, n, first && kind != Unfrozen, func(to Credential) string {
		if to.State == Unproven {
			return "" // or a stranger with the number could freeze the account after every change
		}
		return s.newLink(tx, link{accountID: a.ID, purpose: UndoLink, undoTo: a.coolingFrom, linkDetails: linkDetails{Contact: to.ID}}, s.policy.UndoLife)
	})
}

// changesFrom lists the changes that going back to before a version would reverse.
func changesFrom(tx db.ReadTx, accountID string, version int64) (all []Change) {
	for row := range tx.Rows("SELECT kind, at, undo_to FROM changes WHERE account_id = $1 AND version >= $2 ORDER BY version", accountID, version) {
		var c Change
		row.Scan(&c.Kind, &c.At, &c.undoTo)
		all = append(all, c)
	}
	return all
}

// addCredential is a change, unless it only adds to an account that is being set up.
func (s *Service) addCredential(tx *db.WriteTx, c *Client, a *Account, added Credential) {
	_, replaces := a.One(added.Kind)
	if !tx.Now().Before(a.setUpUntil) || replaces && added.Kind != Passkey {
		s.change(tx, c, a, ChangeKind(added.Kind), func() { a.add(tx, added) })
		return
	}
	before := s.contacts(a, Credential.live)
	a.add(tx, added)
	tx.Signal(a.ID)
	c.record(tx, events.Added, a.ID, string(added.Kind))
	s.tell(tx, c, a, before, notice{kind: "added", vars: map[string]string{"change": string(added.Kind)}}, false, nil)
}

var addActions = map[Kind]Action{Phone: ChangeContact, TOTP: SetTOTP, Passkey: AddPasskey}

// addToAccount ends a flow in which a session proved a new credential. The sign-in
// had to be fresh when the flow began; the rest is checked again.
func (s *Service) addToAccount(tx *db.WriteTx, c *Client, f *Flow, added Credential) error {
	_, a, found := s.session(tx, f.SessionID)
	if !found {
		return ErrNoSession
	}
	if err := addActions[added.Kind].allowed(a, tx.Now()); err != nil {
		return err
	}
	if added.Kind == Passkey && len(a.Live(Passkey)) >= maxPasskeys {
		return ErrTooMany
	}
	s.addCredential(tx, c, a, added)
	s.finish(tx, c, f)
	return nil
}

// Remove takes a contact or factor off a signed-in person's account.
func (s *Service) Remove(ctx context.Context, c *Client, session *Session, credentialID string) error {
	return s.act(ctx, session, ChangeFactor, func(tx *db.WriteTx, a *Account) error {
		target, found := a.credential(credentialID)
		if !found || !target.live() || target.Kind == RecoveryCodes {
			return ErrNotOffered
		}
		if target.Kind == Phone && s.Mode == CodeMode || s.signsIn(target) && !s.hasOtherFactor(a, target, false) {
			return ErrLastFactor
		}
		s.change(tx, c, a, ChangeKind(target.Kind)+"_removed", func() { a.remove(tx, target) })
		return nil
	})
}

// SetState suspends or resumes a factor, or turns a phone's codes off or on.
func (s *Service) SetState(ctx context.Context, c *Client, session *Session, credentialID string, state State) error {
	action := ChangeFactor
	if state == Suspended {
		action = SuspendFactor
	}
	return s.act(ctx, session, action, func(tx *db.WriteTx, a *Account) error {
		target, _ := a.credential(credentialID)
		kind, possible := stateChanges[[2]State{target.State, state}]
		if target.State == Unproven && target.Kind == Phone { // only a code sent to it proves it
			possible = false
		}
		if !possible || !target.live() || target.Kind != Phone && (state == NoTexts || target.Kind != TOTP && target.Kind != Passkey) {
			return ErrNotOffered
		}
		if s.signsIn(target) && !s.hasOtherFactor(a, target, state == Suspended) {
			return ErrLastFactor
		}
		s.change(tx, c, a, kind, func() {
			a.remove(tx, target)
			target.State = state
			a.add(tx, target)
		})
		return nil
	})
}

var stateChanges = map[[2]State]ChangeKind{
	{Active, Suspended}: FactorSuspended, {NoTexts, Suspended}: FactorSuspended, {Suspended, Active}: FactorResumed,
	{Active, NoTexts}: TextsOff, {NoTexts, Active}: TextsOn, {Unproven, Active}: FactorResumed,
}

func (s *Service) hasOtherFactor(a *Account, than Credential, countRecoveryCodes bool) bool {
	return slices.ContainsFunc(a.credentials, func(c Credential) bool {
		return c.ID != than.ID && s.signsIn(c) && (countRecoveryCodes || c.Kind != RecoveryCodes)
	})
}

// forgetOldChanges drops the changes that can no longer be undone.
func (s *Service) forgetOldChanges(tx *db.WriteTx) {
	cutoff := tx.TrustedNow().Add(-max(s.policy.UndoLife, s.policy.CoolingOff))
	for _, id := range db.Column[string](tx, "SELECT account_id FROM changes WHERE at <= $1 LIMIT $2", cutoff, sweepBatch) {
		tx.Exec("DELETE FROM changes WHERE account_id = $1 AND at <= $2", id, cutoff)
		forgetRemoved(tx, id)
	}
}

// forgetRemoved drops the credentials that no undo can bring back any more.
func forgetRemoved(tx *db.WriteTx, accountID string) {
	tx.Exec(`DELETE FROM credentials WHERE account_id = $1 AND removed_in > 0
		AND NOT EXISTS (SELECT 1 FROM changes WHERE account_id = $1)`, accountID)
}
