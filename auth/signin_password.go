package auth

import (
	"context"
	"errors"

	"holdfast/auth/internal/account"
	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/limits"
)

// PasswordForm is the first step in password mode, and for staff in code mode.
type PasswordForm struct {
	Identifier, Password string
	Remember             bool
}

// SignInWithPassword takes the first step. With the right password it returns a flow
// that waits for a factor, even if its text was refused.
func (s *Service) SignInWithPassword(ctx context.Context, b *Browser, form PasswordForm) (*Flow, error) {
	typed, err := s.parseIdentifier(form.Identifier)
	if err != nil {
		return nil, err
	}
	if form.Password == "" {
		return nil, ErrNoPassword
	}
	v, checked, err := s.identify(ctx, b, typed, func(v limits.Visitor, _ *account.Account) error {
		if s.accounts.HashingIsFull(ctx, v.Lane) {
			return password.ErrBusy
		}
		return s.limits.PasswordWait(ctx, v)
	})
	if err != nil {
		return nil, err
	}
	if err := s.limits.Admit(ctx, v, b.Work); err != nil {
		return nil, err
	}
	slot, err := s.accounts.TurnToHash(ctx, v.Lane)
	if err != nil {
		return nil, err
	}
	defer slot.Release()
	check, err := s.checkPassword(ctx, v, slot, checked.PasswordHash, form.Password)
	if errors.Is(err, limits.ErrBlind) {
		return s.signInBlind(ctx, b, v, slot, checked.PasswordHash, form)
	}
	if err != nil {
		return nil, err
	}
	return s.passedPassword(ctx, b, v, check, form.Remember)
}

// passwordCheck is a password that was right.
type passwordCheck struct {
	stored   string // the hash that it matched
	rehashed string // the one to replace that, if it is outdated
	refund   limits.Refund
}

// passedPassword goes on to the second step.
func (s *Service) passedPassword(
	ctx context.Context, b *Browser, v limits.Visitor, check passwordCheck, remember bool,
) (f *Flow, err error) {
	if v.Lane == limits.Stranger {
		v.Lane = limits.Password
	}
	// Hanging up must not leave a right password counted as wrong.
	err = s.db.WriteKeyed(context.WithoutCancel(ctx), func(tx *db.WriteTx) error {
		tx.Lock(v.Account)
		check.refund.Expect(tx)
		s.limits.ExpectCode(tx, v)
		a, _ := account.Load(tx, v.Account)
		check.refund.Apply(tx)
		switch {
		case a.PasswordHash != check.stored: // it changed while we were hashing
			return &limits.Wrong{}
		case a.Disabled:
			return ErrDisabled
		case check.rehashed != "":
			a.PasswordHash = check.rehashed
			a.Save(tx)
		}
		if s.accounts.NeedsSetUp(a) {
			s.sendInvitation(tx, b, a)
			return ErrNotSetUp
		}
		f = s.askForFactor(tx, b, v, a, remember)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// askForFactor begins the second step, or joins the one that another tab has under way.
func (s *Service) askForFactor(tx *db.WriteTx, b *Browser, v limits.Visitor, a *account.Account, remember bool) *Flow {
	if f, err := s.flow(tx, b, StepVerify); err == nil && f.Password && s.isShared(f, v, tx.Now()) {
		s.resume(tx, f, f.Factor, remember)
		return f
	}
	f := &Flow{Purpose: SigningIn, AccountID: a.ID, Visitor: v, Password: true, Remember: remember}
	s.offer(tx, f, a, s.accounts.FactorsOf(a))
	s.keepCode(tx, b, f)
	s.begin(tx, b, f)
	return f
}

// checkPassword charges a try and compares. It gives up its turn at hashing as soon as it has
// used it. If the password is right, the caller applies the refund.
func (s *Service) checkPassword(
	ctx context.Context, v limits.Visitor, slot *password.Slot, stored, plain string,
) (check passwordCheck, err error) {
	check.stored = stored
	check.refund, err = s.limits.TryPassword(ctx, v, func() bool {
		defer slot.Release()
		matches, outdated := slot.Verify(stored, plain)
		right := matches && v.Account != "" // a stand-in's password is never right
		if right && outdated {
			check.rehashed = slot.Hash(plain)
		}
		return right
	})
	return check, err
}

// sendInvitation is for someone who gave the right password but has no factor: the
// first one is never enrolled on a password alone.
func (s *Service) sendInvitation(tx *db.WriteTx, b *Browser, a *account.Account) {
	contacts := s.accounts.Contacts(a, Credential.TakesLinks)
	if len(contacts) == 0 {
		return
	}
	due := s.limits.MayResendInvitation(tx, a.ID)
	if due {
		s.accounts.Invite(tx, b.Origin, a, contacts)
	}
}
