package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// BeginReset sends a reset link. The answer is the same for every identifier.
func (s *Service) BeginReset(ctx context.Context, b *Browser, identifier string) error {
	return s.sendProofLink(ctx, b, identifier, account.ResetLink, s.accounts.UsesPassword)
}

// useResetLink asks for a factor other than where the link went, so that a stolen
// number alone resets nothing.
func (s *Service) useResetLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	f := &Flow{Purpose: Resetting, AccountID: a.ID, Link: l.ID, Draft: Draft{Username: a.Username}}
	f.Visitor = s.vouch(tx, b, a.ID)
	factors := s.accounts.FactorsOf(a)
	if sentTo, found := a.Credential(l.Contact); found {
		f.prove(sentTo.ID)
		factors = slices.DeleteFunc(factors, func(f limits.Factor) bool { return f == sentTo.Kind.Factor() })
	}
	s.offer(tx, f, a, factors)
	s.begin(tx, b, f)
	return f, nil
}

func (s *Service) askForNewPassword(tx *db.WriteTx, _ *Browser, f *Flow, _ *account.Account, _ Credential) error {
	f.Step = StepNewPassword
	s.saveFlow(tx, f)
	return nil
}

// hashForFlow checks and hashes the new password of the account that a flow is at a step for.
func (s *Service) hashForFlow(ctx context.Context, b *Browser, step Step, plain string) (string, error) {
	_, a, err := s.flowAndAccount(ctx, b, step)
	if err != nil {
		return "", err
	}
	return s.accounts.HashNewPassword(ctx, limits.Vouched, plain, a)
}

// FinishReset sets the password, now that the link and a factor have both passed.
func (s *Service) FinishReset(ctx context.Context, b *Browser, plain string) (*Flow, error) {
	hash, err := s.hashForFlow(ctx, b, StepNewPassword, plain)
	if err != nil {
		return nil, err
	}
	return s.inFlow(ctx, b, []Step{StepNewPassword}, func(tx *db.WriteTx, f *Flow) error {
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		factor, found := a.Find(f.Proofs[len(f.Proofs)-1])
		// A set of recovery codes no longer signs in if this reset spent its last one.
		stillCounts := s.accounts.SignsIn(factor) || factor.Kind == RecoveryCodes
		if !found || !stillCounts {
			return ErrLink
		}
		usedNow := account.UseUpLink(tx, f.Link)
		if !usedNow {
			return ErrLink
		}
		a.EndSetUpGrace(tx.Now())
		s.setPassword(tx, b, a, hash, account.Spared{Device: s.accounts.KnownDevice(tx, b.Devices, a.ID)})
		f.Password = true
		s.signIn(tx, b, f, a, factor)
		return nil
	})
}

// ChangePassword sets a signed-in person's password.
func (s *Service) ChangePassword(ctx context.Context, b *Browser, session *Session, plain string) error {
	if !session.UsesPassword {
		return ErrNotOffered
	}
	self, err := s.guardedAccount(ctx, session, ChangePassword)
	if err != nil {
		return err
	}
	hash, err := s.accounts.HashNewPassword(ctx, limits.Vouched, plain, self)
	if err != nil {
		return err
	}
	return s.accounts.Act(ctx, session, ChangePassword, func(tx *db.WriteTx, a *account.Account) error {
		s.setPassword(tx, b, a, hash, account.Spared{Session: session.ID, Device: session.DeviceID})
		return nil
	})
}

func (s *Service) setPassword(tx *db.WriteTx, b *Browser, a *account.Account, hash string, spared account.Spared) {
	s.accounts.Change(tx, b.Origin, a, account.PasswordChanged, func() { s.accounts.SetPassword(tx, a, hash, spared) })
}
