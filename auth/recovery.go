package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// reminderBefore is how long before a recovery is ready that everyone is told again.
const reminderBefore = 24 * time.Hour

// Recovery is the wait of someone who has lost their factors.
type Recovery struct {
	Started time.Time `json:"started"`
	Ready   time.Time `json:"ready"`

	contacts []string // those that the requester proved
}

func recoveryOf(tx db.ReadTx, accountID string) (r Recovery, pending bool) {
	var contacts string
	pending = tx.Row("SELECT contacts, started, ready FROM recoveries WHERE account_id = $1", accountID).Scan(&contacts, &r.Started, &r.Ready)
	r.contacts = strings.FieldsFunc(contacts, func(r rune) bool { return r == ',' })
	return r, pending
}

// A frozen account is lifted by two proofs, never by waiting with one. An
// administrator's account is recovered only by command.
func mayRecover(a *Account) bool { return !a.Admin && !a.Frozen() }

// BeginRecovery sends a recovery link. The answer is the same for every identifier.
func (s *Service) BeginRecovery(ctx context.Context, c *Client, identifier string) error {
	return s.sendProofLink(ctx, c, identifier, RecoverLink, mayRecover)
}

// useRecoverLink proves a contact. A second link in the same browser proves another.
func (s *Service) useRecoverLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	if !useUp(tx, l.id) || !mayRecover(a) {
		return nil, ErrLink
	}
	f, err := s.flow(tx, c, StepRecover)
	if err != nil || f.AccountID != a.ID {
		f = &Flow{Purpose: Recovering, Step: StepRecover, AccountID: a.ID, Draft: Draft{Username: a.Username}}
	}
	f.Visitor = s.vouch(tx, c, a.ID)
	f.prove(l.Contact)
	s.begin(tx, c, f)
	return f, nil
}

// RecoveryWait is how long a recovery with the flow's proofs takes.
func (s *Service) RecoveryWait(f *Flow) time.Duration {
	if f.Password || len(f.Proofs) > 1 {
		return s.policy.RecoveryQuick
	}
	return s.policy.RecoverySlow
}

// AddPasswordToRecovery takes the password as a recovery's second proof.
func (s *Service) AddPasswordToRecovery(ctx context.Context, c *Client, plain string) (*Flow, error) {
	var f *Flow
	var a *Account
	err := s.db.Read(ctx, func(tx db.ReadTx) (err error) {
		if f, err = s.flow(tx, c, StepRecover); err == nil {
			a, err = s.flowAccount(tx, f)
		}
		return err
	})
	if err == nil && plain == "" {
		err = ErrNoPassword
	}
	if err == nil {
		_, err = s.checkPassword(ctx, f.Visitor, a.passwordHash, plain)
	}
	if err != nil {
		return f, err
	}
	return s.inFlow(ctx, c, []Step{StepRecover}, func(tx *db.WriteTx, again *Flow) error {
		again.Password = again.id == f.id
		s.saveFlow(tx, again)
		return nil
	})
}

// StartRecovery starts the wait, and returns the path of its countdown page.
func (s *Service) StartRecovery(ctx context.Context, c *Client) (path string, err error) {
	_, err = s.inFlow(ctx, c, []Step{StepRecover}, func(tx *db.WriteTx, f *Flow) error {
		a, err := s.flowAccount(tx, f)
		if err != nil {
			return err
		}
		proofs := slices.DeleteFunc(f.proven(a), func(c Credential) bool { return !c.takesLinks() })
		if len(proofs) < len(f.Proofs) || !mayRecover(a) {
			return ErrLink
		}
		wait := s.RecoveryWait(f)
		r, pending := recoveryOf(tx, a.ID)
		switch {
		case !pending || tx.Now().Add(wait).Before(r.Ready):
			r = s.startRecovery(tx, c, a, f.Proofs, wait)
		case !slices.ContainsFunc(f.Proofs, func(id string) bool { return slices.Contains(r.contacts, id) }):
			return ErrRecovering
		}
		address := s.finishRecoveryLink(tx, a, r)
		s.tell(tx, c, a, proofs, recoveryNotice("recovery_ready", r), false, func(Credential) string { return address })
		path = strings.TrimPrefix(address, s.BaseURL.String())
		s.finish(tx, c, f)
		return nil
	})
	return path, err
}

func recoveryNotice(kind string, r Recovery) notice {
	return notice{kind: kind, vars: map[string]string{"until": r.Ready.Format(time.RFC3339)}}
}

// startRecovery replaces any pending recovery, and tells every contact how to cancel.
func (s *Service) startRecovery(tx *db.WriteTx, c *Client, a *Account, contacts []string, wait time.Duration) Recovery {
	dropRecovery(tx, a.ID, FinishRecoveryLink)
	r := Recovery{Started: tx.Now(), Ready: tx.Now().Add(wait), contacts: contacts}
	next := r.Ready
	if wait > reminderBefore {
		next = next.Add(-reminderBefore)
	}
	tx.Exec("INSERT INTO recoveries (account_id, contacts, started, ready, next_step) VALUES ($1, $2, $3, $4, $5)",
		a.ID, strings.Join(contacts, ","), r.Started, r.Ready, next)
	c.record(tx, events.RecoveryStarted, a.ID, "")
	s.warnOfRecovery(tx, c, a, r, "recovery_started")
	return r
}

func (s *Service) recoveryLife(tx db.ReadTx, r Recovery) time.Duration {
	return r.Ready.Add(s.policy.RecoveryFinish).Sub(tx.Now())
}

func (s *Service) finishRecoveryLink(tx *db.WriteTx, a *Account, r Recovery) string {
	return s.newLink(tx, link{accountID: a.ID, purpose: FinishRecoveryLink}, s.recoveryLife(tx, r))
}

// warnOfRecovery is never dropped: the requester could otherwise use up the day's
// texts first, and then wait unseen.
func (s *Service) warnOfRecovery(tx *db.WriteTx, c *Client, a *Account, r Recovery, kind string) {
	s.tell(tx, c, a, s.contacts(a, Credential.live), recoveryNotice(kind, r), true, func(to Credential) string {
		if !to.takesLinks() {
			return ""
		}
		return s.newLink(tx, link{accountID: a.ID, purpose: CancelRecoveryLink}, s.recoveryLife(tx, r))
	})
}

// advanceRecoveries reminds, announces or drops the recoveries whose time has come.
func (s *Service) advanceRecoveries(tx *db.WriteTx) {
	for _, id := range db.Column[string](tx, "SELECT account_id FROM recoveries WHERE next_step <= $1 LIMIT $2", tx.TrustedNow(), sweepBatch) {
		a, _ := s.account(tx, id)
		r, _ := recoveryOf(tx, id)
		next := r.Ready
		switch {
		case tx.TrustedNow().Before(r.Ready):
			s.warnOfRecovery(tx, &Client{}, a, r, "recovery_reminder")
		case tx.TrustedNow().Before(r.Ready.Add(s.policy.RecoveryFinish)):
			next = r.Ready.Add(s.policy.RecoveryFinish)
			n := recoveryNotice("recovery_ready", r)
			n.vars["ready"] = "yes"
			requester := s.contacts(a, func(c Credential) bool { return c.takesLinks() && slices.Contains(r.contacts, c.ID) })
			s.tell(tx, &Client{}, a, requester, n, true, func(Credential) string { return s.finishRecoveryLink(tx, a, r) })
		default:
			dropRecovery(tx, id, FinishRecoveryLink, CancelRecoveryLink)
		}
		tx.Exec("UPDATE recoveries SET next_step = $2 WHERE account_id = $1", id, next)
	}
}

func dropRecovery(tx *db.WriteTx, accountID string, links ...LinkPurpose) (wasPending bool) {
	if wasPending = tx.Exec("DELETE FROM recoveries WHERE account_id = $1", accountID) > 0; wasPending {
		endLinks(tx, accountID, links...)
	}
	return wasPending
}

// callOffRecovery ends a pending recovery, if there is one, and tells every contact.
func (s *Service) callOffRecovery(tx *db.WriteTx, c *Client, a *Account) (wasPending bool) {
	if wasPending = dropRecovery(tx, a.ID, FinishRecoveryLink, CancelRecoveryLink); wasPending {
		c.record(tx, events.RecoveryCancelled, a.ID, "")
		s.tell(tx, c, a, s.contacts(a, Credential.live), notice{kind: "recovery_cancelled"}, false, nil)
	}
	return wasPending
}

// cancelRecovery calls off a pending recovery, and opens a dispute over it.
func (s *Service) cancelRecovery(tx *db.WriteTx, c *Client, a *Account) {
	if s.callOffRecovery(tx, c, a) {
		openDispute(tx, a.ID, events.RecoveryCancelled)
	}
}

func (s *Service) useCancelRecoveryLink(tx *db.WriteTx, c *Client, _ link, a *Account) (*Flow, error) {
	s.cancelRecovery(tx, c, a)
	return nil, nil
}

// CancelRecovery is the cancel button that a live session shows.
func (s *Service) CancelRecovery(ctx context.Context, c *Client, session *Session) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		s.cancelRecovery(tx, c, a)
		return nil
	})
}

// CancelRecoveryByLink is the cancel button on the countdown page.
func (s *Service) CancelRecoveryByLink(ctx context.Context, c *Client, token string) error {
	return s.withLink(ctx, c, token, func(tx *db.WriteTx, l link, a *Account) error {
		if l.purpose != FinishRecoveryLink {
			return ErrLink
		}
		s.cancelRecovery(tx, c, a)
		return nil
	})
}

func (s *Service) useFinishRecoveryLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	r, pending := recoveryOf(tx, a.ID)
	if !pending || len(r.contacts) > 0 && !mayRecover(a) { // it may have become an administrator's meanwhile
		return nil, ErrLink
	}
	if tx.TrustedNow().Before(r.Ready) {
		return nil, &limits.Refusal{Until: tx.Now().Add(r.Ready.Sub(tx.TrustedNow()))}
	}
	f := &Flow{Purpose: Enrolling, AccountID: a.ID, Visitor: s.vouch(tx, c, a.ID), Link: l.id,
		Draft: Draft{Username: a.Username, Admin: a.Admin, Recovered: true, NeedsPassword: s.Mode == PasswordMode}}
	return f, s.advance(tx, c, f)
}

// keptPhone is the account's number if its pending recovery proved it.
func keptPhone(tx db.ReadTx, a *Account) limits.Identifier {
	r, _ := recoveryOf(tx, a.ID)
	if phone, has := a.One(Phone); has && slices.Contains(r.contacts, phone.ID) {
		return a.Phone()
	}
	return ""
}

// finishRecovery replaces every factor with what enrol adds, as one change.
func (s *Service) finishRecovery(tx *db.WriteTx, c *Client, a *Account, enrol func()) {
	kept := keptPhone(tx, a)
	dropRecovery(tx, a.ID, FinishRecoveryLink, CancelRecoveryLink)
	a.setUpUntil, a.frozenFrom = endedAt(a.setUpUntil, tx.Now()), 0
	s.change(tx, c, a, Recovered, func() {
		s.setPassword(tx, a, "", "", "")
		for _, lost := range a.where(func(c Credential) bool { return c.live() && c.Kind != Email && (c.Kind != Phone || kept == "") }) {
			a.remove(tx, lost)
		}
		enrol()
	})
}
