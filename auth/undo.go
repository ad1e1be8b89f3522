package auth

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// goBack gives an account the contacts and factors that it had just before a version.
// Whoever asked may be a thief undoing the owner's defence, so what they showed
// comes back Unproven if the owner had stopped it, or had lifted a freeze without it.
func goBack(tx *db.WriteTx, a *Account, version int64, asked func(Credential) bool) {
	undoesLifting := slices.ContainsFunc(changesFrom(tx, a.ID, version), func(c Change) bool { return c.Kind == Unfrozen })
	tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND added_in >= $2", a.ID, version)
	for _, old := range a.where(func(c Credential) bool { return c.olderThan(version) }) {
		now, kept := a.first(func(c Credential) bool { return c.live() && c.sameAs(old) })
		stopped := !kept || now.State == Suspended || !old.live() && now.State == NoTexts
		replacedNumber := old.Kind == Phone && !kept // it may have a new holder, whoever asked
		if old.State != Unproven && (replacedNumber || now.State == Unproven || old.Kind != Email && asked(old) && (stopped || undoesLifting)) {
			old.State, old.doubtedIn = Unproven, version
		}
		if old.isContact() && !kept && contactFree(tx, limits.Identifier(old.Value), a.ID) != nil {
			tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND id = $2", a.ID, old.ID) // someone else has proved it since
		}
		tx.Exec("UPDATE credentials SET removed_in = 0, state = $3, doubted_in = $4 WHERE account_id = $1 AND id = $2",
			a.ID, old.ID, old.State, old.doubtedIn)
	}
	a.credentials = credentialsOf(tx, a.ID)
}

// freeze puts an account back to just before a version, voids its password, and ends
// everything that anyone holds on it. Older contacts get a link towards lifting it.
func (s *Service) freeze(tx *db.WriteTx, c *Client, a *Account, version int64, asked func(Credential) bool) {
	phone, hadPhone := a.One(Phone)
	goBack(tx, a, version, asked)
	undone := tx.Exec("DELETE FROM changes WHERE account_id = $1 AND version >= $2", a.ID, version)
	forgetRemoved(tx, a.ID)
	if back, has := a.One(Phone); hadPhone && has && !back.sameAs(phone) && asked(back) && s.reachable(phone) {
		// The old number may be a stranger's by now, and the new one all that the owner reads.
		s.tell(tx, &Client{}, a, []Credential{phone}, notice{kind: "number_undone"}, false, nil)
	}
	a.version, a.frozenFrom = max(a.version, version), version
	a.CoolingUntil, a.DeleteAt, a.setUpUntil = time.Time{}, time.Time{}, endedAt(a.setUpUntil, tx.Now())
	s.setPassword(tx, a, "", "", "")
	s.limits.Frozen(tx, a.ID, a.Phone())
	s.restoreLanguage(tx, a)
	a.save(tx)
	// An earlier undo link survives: it may be the owner's, and this freeze the intruder's.
	tx.Exec("DELETE FROM links WHERE account_id = $1 AND (purpose <> $2 OR undo_to >= $3)", a.ID, UndoLink, version)
	tx.Exec("DELETE FROM recoveries WHERE account_id = $1", a.ID)

	if undone > 0 {
		c.record(tx, events.Undone, a.ID, "")
		openDispute(tx, a.ID, events.Undone)
	}
	c.record(tx, events.Frozen, a.ID, "")
	s.tell(tx, c, a, s.contacts(a, Credential.live), notice{kind: "frozen"}, false, func(to Credential) string {
		return s.newLink(tx, link{accountID: a.ID, purpose: DisputeLink, linkDetails: linkDetails{Contact: to.ID}}, s.policy.HoldLinkLife)
	})
}

func openDispute(tx *db.WriteTx, accountID string, kind events.Kind) {
	tx.Exec("INSERT INTO disputes (account_id, kind, at) VALUES ($1, $2, $3)", accountID, kind, tx.Now())
}

// freezeVersion is the first version that a freeze from the account page distrusts.
func (a *Account) freezeVersion(now time.Time) int64 {
	if a.Cooling(now) {
		return a.coolingFrom
	}
	return a.version + 1
}

// Freeze freezes a signed-in person's account, undoing any running cooling-off's changes.
func (s *Service) Freeze(ctx context.Context, c *Client, session *Session) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		// A session outlives the factor that opened it, and may share a stolen device with others.
		s.freeze(tx, c, a, a.freezeVersion(tx.Now()), func(c Credential) bool {
			return c.Kind != RecoveryCodes || slices.Contains(session.Methods, string(limits.RecoveryCode))
		})
		tx.AfterCommit(func() { c.Session = "" })
		return nil
	})
}

func (s *Service) useUndoLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	f := &Flow{AccountID: a.ID, Proofs: []string{l.Contact}}
	s.freeze(tx, c, a, l.undoTo, f.showed(a))
	s.beginDispute(tx, c, f)
	return f, nil
}

// showed tells which of an account's credentials a flow has proved. A suspended and
// resumed one has several rows, and proving any of them proves all.
func (f *Flow) showed(a *Account) func(Credential) bool {
	proofs := f.proven(a)
	return func(c Credential) bool { return slices.ContainsFunc(proofs, c.sameAs) }
}

// useDisputeLink adds a contact to the proofs that the browser has already shown.
func (s *Service) useDisputeLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	f, err := s.flow(tx, c)
	if err != nil || f.Purpose != Disputing || f.AccountID != a.ID {
		f = &Flow{AccountID: a.ID}
	}
	f.prove(l.Contact)
	s.beginDispute(tx, c, f)
	return f, nil
}

// disputeContacts returns the contacts that could lift the freeze or undo a change.
func (s *Service) disputeContacts(tx db.ReadTx, a *Account) []Credential {
	changes := s.undoable(tx, a)
	return s.contacts(a, func(c Credential) bool {
		return a.Frozen() && c.live() || undoVersion(changes, []Credential{c}) > 0
	})
}

// BeginDispute is "this wasn't me" from the sign-in page. Everyone is asked for a
// factor alike; what there is to undo or lift shows only after one is right.
func (s *Service) BeginDispute(ctx context.Context, c *Client, identifier string) (*Flow, error) {
	typed, err := s.limits.Parse(identifier)
	if err != nil {
		return nil, limits.ErrIdentifier
	}
	f := &Flow{Purpose: Disputing, Step: StepVerify, Offers: s.everyFactor()}
	if err := s.db.Read(ctx, func(tx db.ReadTx) error {
		f.AccountID = formerOwnerOf(tx, typed)
		f.Visitor = s.visitor(tx, c, typed, f.AccountID)
		return nil
	}); err != nil {
		return nil, err
	}
	if err := s.limits.Admit(ctx, f.Visitor, c.Work); err != nil {
		return nil, err
	}
	return f, s.limits.WriteNew(ctx, f.Visitor, func(tx *db.WriteTx) error {
		s.prompt(tx, f, limits.TOTP)
		s.begin(tx, c, f)
		return nil
	})
}

// beginDispute turns f into a dispute that keeps its proofs, of which it has at least one.
func (s *Service) beginDispute(tx *db.WriteTx, c *Client, f *Flow) {
	*f = Flow{Purpose: Disputing, Step: StepDispute, AccountID: f.AccountID, Proofs: f.Proofs,
		Visitor: s.vouch(tx, c, f.AccountID), Offers: s.everyFactor()}
	s.begin(tx, c, f)
}

func (s *Service) undoable(tx db.ReadTx, a *Account) []Change {
	return slices.DeleteFunc(changesFrom(tx, a.ID, 0), func(c Change) bool { return tx.Now().Sub(c.At) >= s.policy.UndoLife })
}

// undoVersion is the furthest back that the proofs can take an account, or 0. Going
// furthest matters: an intruder may have waited out one cooling-off and begun another.
func undoVersion(changes []Change, proofs []Credential) int64 {
	for _, change := range changes {
		if slices.ContainsFunc(proofs, func(c Credential) bool { return c.undoes(change) }) {
			return change.undoTo
		}
	}
	return 0
}

// Dispute is where a disputing browser stands.
type Dispute struct {
	Username string
	Frozen   bool
	Undoable []Change
	Proven   []Kind // of the older proofs shown
	Missing  []Kind // the account's other older proofs
}

// Enough reports whether the freeze can be lifted.
func (d Dispute) Enough() bool { return d.Frozen && len(d.Proven) >= 2 }

func (s *Service) dispute(tx db.ReadTx, f *Flow, a *Account) (d Dispute, version int64) {
	d = Dispute{Username: a.Username, Frozen: a.Frozen()}
	proofs := a.where(f.showed(a))
	if version = undoVersion(s.undoable(tx, a), proofs); version > 0 {
		d.Undoable = changesFrom(tx, a.ID, version)
	}
	for _, kind := range []Kind{Email, Phone, TOTP, Passkey, RecoveryCodes} {
		older := func(c Credential) bool { return c.Kind == kind && c.olderThan(a.frozenFrom) }
		if slices.ContainsFunc(proofs, older) {
			d.Proven = append(d.Proven, kind)
		} else if c, has := a.first(older); has && s.canProve(c) {
			d.Missing = append(d.Missing, kind)
		}
	}
	return d, version
}

// canProve reports whether a credential could be shown on this server today.
func (s *Service) canProve(c Credential) bool {
	if c.isContact() {
		return s.reachable(c)
	}
	c.State, c.removedIn = Active, 0
	return s.signsIn(c)
}

// Dispute describes the browser's dispute.
func (s *Service) Dispute(ctx context.Context, c *Client) (d Dispute, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.flow(tx, c, StepDispute)
		if err != nil {
			return err
		}
		a, err := s.flowAccount(tx, f)
		if err == nil {
			d, _ = s.dispute(tx, f, a)
		}
		return err
	})
	return d, err
}

// Undo reverses every change that the browser's proofs are older than, and freezes.
func (s *Service) Undo(ctx context.Context, c *Client) (*Flow, error) {
	return s.inFlow(ctx, c, []Step{StepDispute}, func(tx *db.WriteTx, f *Flow) error {
		a, err := s.flowAccount(tx, f)
		if err != nil {
			return err
		}
		_, version := s.dispute(tx, f, a)
		if version == 0 {
			return ErrNotEnough
		}
		s.freeze(tx, c, a, version, f.showed(a))
		s.beginDispute(tx, c, f)
		return nil
	})
}

// Unfreeze lifts a freeze on two older proofs of different kinds, and sets the
// password. It signs in if one of them is a factor.
func (s *Service) Unfreeze(ctx context.Context, c *Client, plain string) (*Flow, error) {
	d, err := s.Dispute(ctx, c)
	if err != nil {
		return nil, err
	}
	if !d.Enough() {
		return nil, ErrNotEnough
	}
	var hash string
	if s.Mode == PasswordMode {
		if hash, err = s.hashForFlow(ctx, c, StepDispute, plain); err != nil {
			return nil, err
		}
	}
	return s.inFlow(ctx, c, []Step{StepDispute}, func(tx *db.WriteTx, f *Flow) error {
		a, err := s.flowAccount(tx, f)
		if err != nil {
			return err
		}
		if d, _ := s.dispute(tx, f, a); !d.Enough() {
			return ErrNotEnough
		}
		showed := f.showed(a)
		for _, proof := range a.where(showed) {
			tx.Exec("UPDATE credentials SET state = $3 WHERE account_id = $1 AND id = $2 AND state = $4", a.ID, proof.ID, Active, Unproven)
		}
		a.credentials = credentialsOf(tx, a.ID)
		s.unfreeze(tx, c, a, hash)
		// Phones come last, so that a stronger proof opens the session.
		for _, kind := range []Kind{Passkey, TOTP, RecoveryCodes, Phone} {
			for _, proof := range a.where(showed) {
				if proof.Kind == kind && proof.live() && proof.State == Active {
					f.Password = hash != ""
					s.signIn(tx, c, f, a, proof)
					return nil
				}
			}
		}
		s.finish(tx, c, f)
		return nil
	})
}

func (s *Service) unfreeze(tx *db.WriteTx, c *Client, a *Account, passwordHash string) {
	a.frozenFrom = 0
	endLinks(tx, a.ID, DisputeLink, vouching)
	s.change(tx, c, a, Unfrozen, func() { s.setPassword(tx, a, passwordHash, "", "") })
}
