package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// Freeze freezes a signed-in person's account, undoing any running cooling-off's changes.
func (s *Service) Freeze(ctx context.Context, b *Browser, session *Session) error {
	// A session outlives the factor that opened it, and may share a stolen device with others.
	mayHold := func(c Credential) bool { return c.Kind != RecoveryCodes || session.Used(limits.RecoveryCode) }
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		s.accounts.Freeze(tx, b.Origin, a, a.FreezeVersion(tx.Now()), mayHold)
		tx.AfterCommit(func() { b.Session = "" })
		return nil
	})
}

func (s *Service) useUndoLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	f := &Flow{AccountID: a.ID, Proofs: []string{l.Contact}}
	s.accounts.Freeze(tx, b.Origin, a, l.UndoTo, f.shown(a))
	s.reviewUndo(tx, b, f)
	return f, nil
}

// shown tells which of an account's credentials a flow has proved. A suspended and
// resumed one has several rows, and proving any of them proves all.
func (f *Flow) shown(a *account.Account) account.Shown {
	proofs := f.proven(a)
	return func(c Credential) bool { return slices.ContainsFunc(proofs, c.SameAs) }
}

// useOlderContactLink adds a contact to the proofs that the browser has already shown.
func (s *Service) useOlderContactLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	f, err := s.flow(tx, b)
	if err != nil || f.Purpose != Undoing || f.AccountID != a.ID {
		f = &Flow{AccountID: a.ID}
	}
	f.prove(l.Contact)
	s.reviewUndo(tx, b, f)
	return f, nil
}

// undoingContacts returns the contacts that could lift the freeze or undo a change.
func (s *Service) undoingContacts(tx db.ReadTx, a *account.Account) []Credential {
	points := s.accounts.UndoPoints(tx, a)
	return s.accounts.Contacts(a, func(c Credential) bool {
		couldLift := a.Frozen() && c.Live()
		couldUndo := points.Furthest(c) > 0
		return couldLift || couldUndo
	})
}

// BeginUndo is "this wasn't me" from the sign-in page. Everyone is asked for a
// factor alike; what there is to undo or lift shows only after one is right.
func (s *Service) BeginUndo(ctx context.Context, b *Browser, identifier string) (*Flow, error) {
	typed, err := s.parseIdentifier(identifier)
	if err != nil {
		return nil, err
	}
	f := &Flow{Purpose: Undoing, Step: StepVerify, Offers: s.everyFactor()}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f.AccountID = account.FormerOwnerOf(tx, typed)
		f.Visitor = s.visitor(tx, b, typed, f.AccountID)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.beginWithPrompt(ctx, b, f, limits.TOTP)
}

// reviewUndo turns f into an undo that keeps its proofs, of which it has at least one.
func (s *Service) reviewUndo(tx *db.WriteTx, b *Browser, f *Flow) {
	*f = Flow{Purpose: Undoing, Step: StepUndo, AccountID: f.AccountID, Proofs: f.Proofs, Offers: s.everyFactor()}
	f.Visitor = s.vouch(tx, b, f.AccountID)
	s.begin(tx, b, f)
}

func (s *Service) reviewUndoAfterFactor(tx *db.WriteTx, b *Browser, f *Flow, _ *account.Account, _ Credential) error {
	s.reviewUndo(tx, b, f)
	return nil
}

// UndoReview is what a browser's proofs let it undo, and how near they are to lifting a freeze.
type UndoReview struct {
	Username string
	Frozen   bool
	Undoable []Change
	Proven   []Kind // of the older proofs shown
	Missing  []Kind // the account's other older proofs

	version     int64 // that an undo would go back before; 0 if there is nothing to undo
	liftingWait error // a refusal, if the freeze has been lifted too often today
}

// Enough reports whether the freeze can be lifted.
func (r UndoReview) Enough() bool { return r.Frozen && len(r.Proven) >= 2 }

func (s *Service) undoReview(tx db.ReadTx, f *Flow, a *account.Account) UndoReview {
	r := UndoReview{Username: a.Username, Frozen: a.Frozen()}
	proofs := a.Where(f.shown(a))
	r.version = s.accounts.UndoPoints(tx, a).Furthest(proofs...)
	if r.version > 0 {
		r.Undoable = account.ChangesFrom(tx, a.ID, r.version)
	}
	for _, kind := range []Kind{Email, Phone, TOTP, Passkey, RecoveryCodes} {
		older := func(c Credential) bool { return c.Kind == kind && a.PredatesFreeze(c) }
		if slices.ContainsFunc(proofs, older) {
			r.Proven = append(r.Proven, kind)
		} else if c, has := a.First(older); has && s.accounts.CanProve(c) {
			r.Missing = append(r.Missing, kind)
		}
	}
	return r
}

// UndoReview describes the browser's undo.
func (s *Service) UndoReview(ctx context.Context, b *Browser) (r UndoReview, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.flow(tx, b, StepUndo)
		if err != nil {
			return err
		}
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		r = s.undoReview(tx, f, a)
		r.liftingWait = s.limits.LiftingWait(tx, a.ID)
		return nil
	})
	return r, err
}

// Undo reverses every change that the browser's proofs are older than, and freezes.
func (s *Service) Undo(ctx context.Context, b *Browser) (*Flow, error) {
	return s.inFlow(ctx, b, []Step{StepUndo}, func(tx *db.WriteTx, f *Flow) error {
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		version := s.undoReview(tx, f, a).version
		if version == 0 {
			return ErrNotEnough
		}
		s.accounts.Freeze(tx, b.Origin, a, version, f.shown(a))
		s.reviewUndo(tx, b, f)
		return nil
	})
}

// Unfreeze lifts a freeze on two older proofs of different kinds, and sets the
// password. It signs in if one of them is a factor.
func (s *Service) Unfreeze(ctx context.Context, b *Browser, plain string) (*Flow, error) {
	review, err := s.UndoReview(ctx, b)
	if err != nil {
		return nil, err
	}
	if !review.Enough() {
		return nil, ErrNotEnough
	}
	if review.liftingWait != nil {
		return nil, review.liftingWait
	}
	var hash string
	if s.Mode == PasswordMode {
		hash, err = s.hashForFlow(ctx, b, StepUndo, plain)
		if err != nil {
			return nil, err
		}
	}
	return s.inFlow(ctx, b, []Step{StepUndo}, func(tx *db.WriteTx, f *Flow) error {
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		if !s.undoReview(tx, f, a).Enough() {
			return ErrNotEnough
		}
		if err := s.limits.ChargeLifting(tx, a.ID); err != nil {
			return err
		}
		shown := f.shown(a)
		a.Confirm(tx, a.Where(shown)...)
		s.accounts.Unfreeze(tx, b.Origin, a, hash)
		factor, found := strongestFactor(a.Where(shown))
		if !found {
			s.finish(tx, b, f)
			return nil
		}
		f.Password = hash != ""
		s.signIn(tx, b, f, a, factor)
		return nil
	})
}

// strongestFactor picks the proof that is to open a session.
func strongestFactor(proofs []Credential) (Credential, bool) {
	for _, kind := range []Kind{Passkey, TOTP, RecoveryCodes, Phone} {
		for _, proof := range proofs {
			if proof.Kind == kind && proof.Live() && proof.State == Active {
				return proof, true
			}
		}
	}
	return Credential{}, false
}
