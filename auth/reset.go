package auth

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/limits"
)

// BeginReset sends a reset link. The answer is the same for every identifier.
func (s *Service) BeginReset(ctx context.Context, c *Client, identifier string) error {
	if s.Mode != PasswordMode {
		return ErrNotOffered
	}
	return s.sendProofLink(ctx, c, identifier, ResetLink, func(*Account) bool { return true })
}

// useResetLink asks for a factor other than where the link went, so that a stolen
// number alone resets nothing.
func (s *Service) useResetLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	f := &Flow{Purpose: Resetting, AccountID: a.ID, Visitor: s.vouch(tx, c, a.ID), Link: l.id, Draft: Draft{Username: a.Username}}
	factors := s.factorsOf(a)
	if sentTo, found := a.credential(l.Contact); found {
		f.prove(sentTo.ID)
		factors = slices.DeleteFunc(factors, func(f limits.Factor) bool { return f == factorOf[sentTo.Kind] })
	}
	s.offer(tx, f, a, factors)
	s.begin(tx, c, f)
	return f, nil
}

// hashForFlow checks and hashes the new password of the account that a flow is at a step for.
func (s *Service) hashForFlow(ctx context.Context, c *Client, step Step, plain string) (string, error) {
	var a *Account
	if err := s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.flow(tx, c, step)
		if err == nil {
			a, err = s.flowAccount(tx, f)
		}
		return err
	}); err != nil {
		return "", err
	}
	return s.hashNewPassword(ctx, limits.Vouched, plain, a)
}

// FinishReset sets the password, now that the link and a factor have both passed.
func (s *Service) FinishReset(ctx context.Context, c *Client, plain string) (*Flow, error) {
	hash, err := s.hashForFlow(ctx, c, StepNewPassword, plain)
	if err != nil {
		return nil, err
	}
	return s.inFlow(ctx, c, []Step{StepNewPassword}, func(tx *db.WriteTx, f *Flow) error {
		a, err := s.flowAccount(tx, f)
		if err != nil {
			return err
		}
		factor, found := a.credential(f.Proofs[len(f.Proofs)-1])
		if !found || !s.signsIn(factor) && factor.Kind != RecoveryCodes || !factor.live() || !useUp(tx, f.Link) {
			return ErrLink
		}
		a.setUpUntil = endedAt(a.setUpUntil, tx.Now())
		s.change(tx, c, a, PasswordChanged, func() { s.setPassword(tx, a, hash, "", s.knownDevice(tx, c, a.ID)) })
		f.Password = true
		s.signIn(tx, c, f, a, factor)
		return nil
	})
}

// endedAt cuts a period short.
func endedAt(until, now time.Time) time.Time {
	if until.After(now) {
		return now
	}
	return until
}

// ChangePassword sets a signed-in person's password.
func (s *Service) ChangePassword(ctx context.Context, c *Client, session *Session, plain string) error {
	if s.Mode != PasswordMode {
		return ErrNotOffered
	}
	var self *Account
	if err := s.db.Read(ctx, func(tx db.ReadTx) (err error) {
		self, err = s.guard(tx, session.ID, ChangePassword)
		return err
	}); err != nil {
		return err
	}
	hash, err := s.hashNewPassword(ctx, limits.Vouched, plain, self)
	if err != nil {
		return err
	}
	return s.act(ctx, session, ChangePassword, func(tx *db.WriteTx, a *Account) error {
		s.change(tx, c, a, PasswordChanged, func() { s.setPassword(tx, a, hash, session.ID, session.DeviceID) })
		return nil
	})
}

// setPassword ends everything that the old password may have earned, but for one
// session and one device.
func (s *Service) setPassword(tx *db.WriteTx, a *Account, hash, keepSession, keepDevice string) {
	a.passwordHash = hash
	endSessions(tx, a.ID, keepSession)
	endGrants(tx, a.ID, "")
	revokeDevices(tx, a.ID, keepDevice)
	endFlows(tx, a.ID)
	endLinks(tx, a.ID, ResetLink, ConfirmLink, InviteLink, RecoverLink)
	s.limits.NewPassword(tx, a.ID, a.Phone())
}
