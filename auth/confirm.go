package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// A factor that an undo left unproven signs in again once a signed-in person has shown it.

// BeginConfirming asks for one of the account's unproven factors.
func (s *Service) BeginConfirming(
	ctx context.Context, b *Browser, session *Session, credentialID string,
) (*Flow, error) {
	f := &Flow{Purpose: Confirming, AccountID: session.AccountID, SessionID: session.ID, Confirms: credentialID}
	err := s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		a, err := s.accounts.Guard(tx, session.ID, ConfirmFactor) // it is counted once the factor is shown
		if err != nil {
			return err
		}
		target, found := a.Find(credentialID)
		if !found || target.State != Unproven || !s.accounts.CanProve(target) {
			return ErrNotOffered
		}
		f.Visitor = s.signedInVisitor(tx, b, a.ID)
		s.offer(tx, f, a, []limits.Factor{target.Kind.Factor()})
		s.begin(tx, b, f)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

func (s *Service) finishConfirming(tx *db.WriteTx, b *Browser, f *Flow, _ *account.Account, factor Credential) error {
	session, a, found := s.accounts.LoadSession(tx, f.SessionID)
	if !found {
		return ErrNoSession
	}
	if err := s.limits.ChargeChange(tx, a.ID, session.DeviceID); err != nil {
		return err
	}
	s.accounts.Change(tx, b.Origin, a, account.FactorResumed, func() { a.Confirm(tx, factor) })
	s.finish(tx, b, f)
	return nil
}
