package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// Whoever undoes chooses how far, as the version to go back before. 0 is as far as is usual for them.

// PlanFreeze says what a signed-in person's freeze would do.
func (s *Service) PlanFreeze(ctx context.Context, session *Session, from int64) (plan Plan, err error) {
	err = s.readOwn(ctx, session, func(tx db.ReadTx, a *account.Account) {
		plan = s.planToShow(tx, a, a.Insider(tx.Now()), from)
	})
	return plan, err
}

// planToShow falls back on the usual plan, since the address of a page can be out of date.
func (s *Service) planToShow(tx db.ReadTx, a *account.Account, u account.Undoer, from int64) Plan {
	plan, allowed := s.accounts.PlanUndo(tx, a, u, from)
	if !allowed {
		plan, _ = s.accounts.PlanUndo(tx, a, u, 0)
	}
	return plan
}

func (s *Service) freeze(tx *db.WriteTx, b *Browser, a *account.Account, u account.Undoer, from int64) error {
	plan, allowed := s.accounts.PlanUndo(tx, a, u, from)
	if !allowed {
		return ErrNotEnough
	}
	s.accounts.Freeze(tx, b.Origin, a, plan)
	return nil
}

// Freeze freezes a signed-in person's account, and undoes a running cooling-off's changes from a version on.
func (s *Service) Freeze(ctx context.Context, b *Browser, session *Session, from int64) error {
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		tx.AfterCommit(func() { b.Session = "" })
		return s.freeze(tx, b, a, a.Insider(tx.Now()), from)
	})
}

// UndoByLink presses the button of an undo link, which then counts as one proof.
func (s *Service) UndoByLink(ctx context.Context, b *Browser, token string, from int64) (f *Flow, err error) {
	err = s.withLink(ctx, b, token, func(tx *db.WriteTx, l account.Link, a *account.Account) error {
		if l.Purpose != account.UndoLink {
			return ErrLink
		}
		f, err = s.undoByLink(tx, b, l, a, from)
		return err
	})
	return f, err
}

func (s *Service) useUndoLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	return s.undoByLink(tx, b, l, a, 0)
}

func (s *Service) undoByLink(
	tx *db.WriteTx, b *Browser, l account.Link, a *account.Account, from int64,
) (*Flow, error) {
	if err := s.freeze(tx, b, a, s.accounts.UndoerOfLink(tx, a, l), from); err != nil {
		return nil, err
	}
	account.UseUpLink(tx, l.ID)
	f := &Flow{AccountID: a.ID, Proofs: []string{l.Contact}}
	s.reviewUndo(tx, b, f)
	return f, nil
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
	return s.accounts.Contacts(a, func(c Credential) bool {
		couldUndo := s.accounts.UndoerWith(tx, a, c).CanUndo()
		couldLift := a.Frozen() && c.Live()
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
	Plan     Plan // its From is 0 if there is nothing to undo
	LiftReview
}

// UndoReview describes the browser's undo.
func (s *Service) UndoReview(ctx context.Context, b *Browser, from int64) (r UndoReview, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.flow(tx, b, StepUndo)
		if err != nil {
			return err
		}
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		r = UndoReview{Username: a.Username, Frozen: a.Frozen(), LiftReview: s.liftReview(tx, f, a)}
		if undoer := s.accounts.UndoerWith(tx, a, f.proven(a)...); undoer.CanUndo() {
			r.Plan = s.planToShow(tx, a, undoer, from)
		}
		return nil
	})
	return r, err
}

// inUndo runs work on the browser's undo and its account.
func (s *Service) inUndo(
	ctx context.Context, b *Browser, work func(*db.WriteTx, *Flow, *account.Account) error,
) (*Flow, error) {
	return s.inFlow(ctx, b, []Step{StepUndo}, func(tx *db.WriteTx, f *Flow) error {
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		return work(tx, f, a)
	})
}

// Undo reverses changes that the browser's proofs are older than, and freezes.
func (s *Service) Undo(ctx context.Context, b *Browser, from int64) (*Flow, error) {
	return s.inUndo(ctx, b, func(tx *db.WriteTx, f *Flow, a *account.Account) error {
		shown := f.proven(a)
		if err := s.freeze(tx, b, a, s.accounts.UndoerWith(tx, a, shown...), from); err != nil {
			return err
		}
		for _, c := range a.Where(Credential.Live) { // the undo may have swapped a shown row for an earlier one
			if c.IsAmong(shown) {
				f.prove(c.ID)
			}
		}
		s.reviewUndo(tx, b, f)
		return nil
	})
}
