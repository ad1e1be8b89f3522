package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// This file has what a signed-in person does to the contacts and factors that they have.

var addActions = map[Kind]Action{Phone: ChangeNumber, TOTP: SetTOTP, Passkey: AddPasskey}

// addToAccount ends a flow in which a session proved a new credential. The sign-in
// had to be fresh when the flow began; the rest is checked again.
func (s *Service) addToAccount(tx *db.WriteTx, b *Browser, f *Flow, added Credential) error {
	session, a, found := s.accounts.LoadSession(tx, f.SessionID)
	if !found {
		return ErrNoSession
	}
	if f.Draft.Move.Begun {
		return s.advanceMove(tx, b, f, session, a, added)
	}
	if err := addActions[added.Kind].CheckCoolingOff(a, tx.Now()); err != nil {
		return err
	}
	if added.Kind == Passkey && len(a.Live(Passkey)) >= maxPasskeys {
		return ErrTooMany
	}
	if err := s.limits.ChargeChange(tx, a.ID, session.DeviceID); err != nil {
		return err
	}
	s.accounts.AddCredential(tx, b.Origin, a, added)
	s.finish(tx, b, f)
	return nil
}

// Remove takes a contact or factor off a signed-in person's account.
func (s *Service) Remove(ctx context.Context, b *Browser, session *Session, credentialID string) error {
	return s.accounts.Act(ctx, session, ChangeFactor, func(tx *db.WriteTx, a *account.Account) error {
		target, found := a.Find(credentialID)
		if !found || target.Kind == RecoveryCodes {
			return ErrNotOffered
		}
		namesTheAccount := target.Kind == Phone && s.Mode == CodeMode
		if namesTheAccount || s.isLastFactor(a, target) {
			return ErrLastFactor
		}
		s.accounts.Change(tx, b.Origin, a, account.ChangeKind(target.Kind)+"_removed", func() { a.Remove(tx, target) })
		return nil
	})
}

// SetState suspends or resumes a factor, or turns a phone's codes off or on.
func (s *Service) SetState(ctx context.Context, b *Browser, session *Session, credentialID string, state State) error {
	action := ChangeFactor
	if state == Suspended {
		action = SuspendFactor
	}
	return s.accounts.Act(ctx, session, action, func(tx *db.WriteTx, a *account.Account) error {
		target, found := a.Find(credentialID)
		kind, possible := stateChange(target, state)
		if !found || !possible {
			return ErrNotOffered
		}
		// Something lost must be stopped even if only recovery codes are left.
		codesWillDo := state == Suspended && slices.ContainsFunc(a.Live(RecoveryCodes), s.accounts.SignsIn)
		if s.isLastFactor(a, target) && !codesWillDo {
			return ErrLastFactor
		}
		s.accounts.Change(tx, b.Origin, a, kind, func() { a.Amend(tx, inState(target, state)) })
		return nil
	})
}

// inState returns a credential as SetState leaves it. Suspending and resuming leave its texts as they were.
func inState(c Credential, state State) Credential {
	if state == Suspended || c.State == Suspended {
		c.State = state
	} else {
		c.TextsOff = state == NoTexts
	}
	return c
}

type transition struct{ from, to State }

var (
	// An unproven factor is missing here, since it has to be shown.
	phoneTransitions = map[transition]account.ChangeKind{
		{Active, Suspended}:  account.FactorSuspended,
		{NoTexts, Suspended}: account.FactorSuspended,
		{Suspended, Active}:  account.FactorResumed,
		{Active, NoTexts}:    account.TextsOff,
		{NoTexts, Active}:    account.TextsOn,
	}
	appAndPasskeyTransitions = map[transition]account.ChangeKind{
		{Active, Suspended}: account.FactorSuspended,
		{Suspended, Active}: account.FactorResumed,
	}
)

// stateChange names the change that would put a credential in a state, if there is one.
func stateChange(c Credential, to State) (kind account.ChangeKind, possible bool) {
	switch c.Kind {
	case Phone:
		kind, possible = phoneTransitions[transition{c.Standing(), to}]
	case TOTP, Passkey:
		kind, possible = appAndPasskeyTransitions[transition{c.Standing(), to}]
	}
	return kind, possible
}

// isLastFactor reports whether nothing else signs in, apart from recovery codes.
func (s *Service) isLastFactor(a *account.Account, target Credential) bool {
	isAnother := func(c Credential) bool {
		return c.ID != target.ID && c.Kind != RecoveryCodes && s.accounts.SignsIn(c)
	}
	return s.accounts.SignsIn(target) && !slices.ContainsFunc(a.Credentials, isAnother)
}
