package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/limits"
)

// PasswordForm is the first step in password mode.
type PasswordForm struct {
	Identifier, Password string
	Remember             bool
}

// SignInWithPassword takes the first step. With the right password it returns a flow
// that waits for a factor, even if its text was refused.
func (s *Service) SignInWithPassword(ctx context.Context, b *Browser, form PasswordForm) (*Flow, error) {
	if s.Mode != PasswordMode {
		return nil, ErrNotOffered
	}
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
	rehashed, err := s.checkPassword(ctx, v, checked.PasswordHash, form.Password)
	if err != nil {
		return nil, err
	}
	if v.Lane == limits.Stranger {
		v.Lane = limits.Password
	}

	var f *Flow
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		a, _ := account.Load(tx, v.Account)
		switch {
		case a.PasswordHash != checked.PasswordHash: // it changed while we were hashing
			return &limits.Wrong{}
		case a.Disabled:
			return ErrDisabled
		case rehashed != "":
			a.PasswordHash = rehashed
			a.Save(tx)
		}
		if s.accounts.NeedsSetUp(a) {
			s.sendInvitation(tx, b, a)
			tx.CommitDespiteError()
			return ErrNotSetUp
		}
		f = s.askForFactor(tx, b, v, a, form.Remember)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// askForFactor begins the second step, or joins the one that another tab has under way.
func (s *Service) askForFactor(tx *db.WriteTx, b *Browser, v limits.Visitor, a *account.Account, remember bool) *Flow {
	if f, err := s.flow(tx, b, StepVerify); err == nil && s.isShared(f, v, tx.Now()) {
		s.resume(tx, f, f.Factor, remember)
		return f
	}
	f := &Flow{Purpose: SigningIn, AccountID: a.ID, Visitor: v, Password: true, Remember: remember}
	s.offer(tx, f, a, s.accounts.FactorsOf(a))
	s.begin(tx, b, f)
	return f
}

// checkPassword charges a try and compares. It returns a new hash if the stored one is outdated.
func (s *Service) checkPassword(ctx context.Context, v limits.Visitor, stored, plain string) (string, error) {
	slot, err := s.accounts.TurnToHash(ctx, v.Lane)
	if err != nil {
		return "", err
	}
	defer slot.Release()
	var outdated bool
	err = s.limits.TryPassword(ctx, v, func() (right bool) {
		right, outdated = slot.Verify(stored, plain)
		return right && v.Account != "" // a stand-in's password is never right
	})
	if err != nil || !outdated {
		return "", err
	}
	return slot.Hash(plain), nil
}

// sendInvitation is for someone who gave the right password but has no factor: the
// first one is never enrolled on a password alone.
func (s *Service) sendInvitation(tx *db.WriteTx, b *Browser, a *account.Account) {
	contacts := s.accounts.Contacts(a, Credential.TakesLinks)
	if len(contacts) == 0 {
		return
	}
	due := s.limits.MaySendLink(tx, a.ID, true)
	if due {
		s.accounts.Invite(tx, b.Origin, a, contacts)
	}
}
