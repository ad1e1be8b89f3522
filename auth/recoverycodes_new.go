package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// New codes wait in the browser's flow until the person says that they are saved. So a reply
// that is lost on the way leaves no account with codes that nobody has seen.

// NewRecoveryCodes offers a signed-in person new codes. Nothing changes yet.
func (s *Service) NewRecoveryCodes(ctx context.Context, b *Browser, session *Session) (*Flow, error) {
	f := &Flow{Purpose: Adding, Step: StepRecoveryCodes, AccountID: session.AccountID, SessionID: session.ID}
	err := s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		_, err := s.accounts.Guard(tx, session.ID, ReplaceRecoveryCodes) // it is counted once they are saved
		if err != nil {
			return err
		}
		f.Draft.RecoveryCodes = newRecoveryCodes()
		s.begin(tx, b, f)
		return nil
	})
	return f, err
}

// offerFirstCodes is the last step of an enrolment that has signed in. The flow keeps its token,
// so that a browser which never got that reply can carry on.
func (s *Service) offerFirstCodes(tx *db.WriteTx, b *Browser, f *Flow, factor Credential, sessionID string) {
	*f = Flow{
		Purpose:   Enrolling,
		Step:      StepRecoveryCodes,
		AccountID: f.AccountID,
		Password:  f.Password,
		Proofs:    []string{factor.ID},
		SessionID: sessionID,
		Draft:     Draft{RecoveryCodes: newRecoveryCodes()},
	}
	s.beginWithToken(tx, b, f, cmp.Or(b.Flow, secret.NewToken()))
}

// CodesOnOffer are recovery codes that do not work yet.
type CodesOnOffer struct {
	Codes    []string
	Username string
	Mark     string // tells this set from one that another tab shows
}

// CodesOnOffer returns a flow's codes, for as long as the session that asked for them lasts.
func (s *Service) CodesOnOffer(ctx context.Context, f *Flow) (offer CodesOnOffer, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		_, a, found := s.accounts.LoadSession(tx, f.SessionID)
		if !found {
			return ErrLink
		}
		set := s.recoveryCodeSet(a.ID, f.Draft.RecoveryCodes)
		offer = CodesOnOffer{Codes: f.Draft.RecoveryCodes, Username: a.Username, Mark: s.markOf(set)}
		return nil
	})
	return offer, err
}

func (s *Service) markOf(set Credential) string {
	return s.keys.Hash("recovery code set", string(set.Secret))
}

// SaveRecoveryCodes puts the codes with a mark in place. Saying so twice is no fault.
func (s *Service) SaveRecoveryCodes(ctx context.Context, b *Browser, mark string) error {
	_, err := s.inFlow(ctx, b, []Step{StepRecoveryCodes}, func(tx *db.WriteTx, f *Flow) error {
		if f.SessionID == "" { // format 1 stored this flow with its codes already in place
			s.finish(tx, b, f)
			return nil
		}
		set := s.recoveryCodeSet(f.AccountID, f.Draft.RecoveryCodes)
		session, a, found := s.accounts.LoadSession(tx, f.SessionID)
		if !found || s.markOf(set) != mark {
			return ErrUnsavedCodes
		}
		if err := s.putCodesInPlace(tx, b, f, session, a, set); err != nil {
			return err
		}
		if f.Purpose == Enrolling && account.TokenID(b.Session) != session.ID {
			s.replaceLostSession(tx, b, f, session, a)
		}
		s.finish(tx, b, f)
		return nil
	})
	if errors.Is(err, ErrNoFlow) && mark != "" {
		return s.checkCodesInPlace(ctx, b, mark)
	}
	return err
}

func (s *Service) putCodesInPlace(
	tx *db.WriteTx, b *Browser, f *Flow, session *Session, a *account.Account, set Credential,
) error {
	_, replaces := a.One(RecoveryCodes)
	if f.Purpose == Enrolling && !replaces {
		a.Add(tx, set)
		return nil
	}
	// The sign-in had to be fresh when the codes were asked for. Writing them down may take longer.
	if session.BrowserCooling(tx.Now()) || ReplaceRecoveryCodes.CheckCoolingOff(a, tx.Now()) != nil {
		return ErrUnsavedCodes
	}
	if err := s.limits.ChargeChange(tx, a.ID, session.DeviceID); err != nil {
		return err
	}
	s.accounts.SetRecoveryCodes(tx, b.Origin, a, set)
	return nil
}

// replaceLostSession signs in a browser that finished an enrolment but never got its cookies.
func (s *Service) replaceLostSession(tx *db.WriteTx, b *Browser, f *Flow, lost *Session, a *account.Account) {
	account.EndSession(tx, a.ID, lost.ID)
	account.RevokeDevice(tx, a.ID, lost.DeviceID)
	proofs := f.proven(a)
	if i := slices.IndexFunc(proofs, s.accounts.SignsIn); i >= 0 {
		f.Visitor = s.visitor(tx, b, "", a.ID)
		s.signIn(tx, b, f, a, proofs[i])
	}
}

// checkCodesInPlace answers for a flow that is gone: it either ended well, or ran out.
func (s *Service) checkCodesInPlace(ctx context.Context, b *Browser, mark string) error {
	session, err := s.Session(ctx, b.Session)
	if err != nil {
		return err
	}
	var set Credential
	err = s.readOwn(ctx, session, func(_ db.ReadTx, a *account.Account) { set, _ = a.One(RecoveryCodes) })
	if err == nil && s.markOf(set) != mark {
		return ErrUnsavedCodes
	}
	return err
}
