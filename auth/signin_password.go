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
	rehashed, err := s.checkPassword(ctx, v, slot, checked.PasswordHash, form.Password)
	if errors.Is(err, limits.ErrBlind) {
		return s.signInBlind(ctx, b, v, slot, checked.PasswordHash, form)
	}
	if err != nil {
		return nil, err
	}
	return s.passedPassword(ctx, b, v, passwordCheck{stored: checked.PasswordHash, rehashed: rehashed}, form.Remember)
}

// passwordCheck is the hash that a password matched, and the one to replace it if that is outdated.
type passwordCheck struct{ stored, rehashed string }

// passedPassword goes on to the second step.
func (s *Service) passedPassword(
	ctx context.Context, b *Browser, v limits.Visitor, check passwordCheck, remember bool,
) (f *Flow, err error) {
	if v.Lane == limits.Stranger {
		v.Lane = limits.Password
	}
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		a, _ := account.Load(tx, v.Account)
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
			tx.CommitDespiteError()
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
// used it, and returns a new hash if the stored one is outdated.
func (s *Service) checkPassword(
	ctx context.Context, v limits.Visitor, slot *password.Slot, stored, plain string,
) (rehashed string, err error) {
	err = s.limits.TryPassword(ctx, v, func() bool {
		defer slot.Release()
		matches, outdated := slot.Verify(stored, plain)
		right := matches && v.Account != "" // a stand-in's password is never right
		if right && outdated {
			rehashed = slot.Hash(plain)
		}
		return right
	})
	return rehashed, err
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
