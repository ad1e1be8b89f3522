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
	sentTo, found := a.Credential(l.Contact)
	if found {
		f.prove(sentTo.ID)
		factors = slices.DeleteFunc(factors, func(f limits.Factor) bool { return f == sentTo.Kind.Factor() })
	}
	f.Detour = s.resetDetour(a, sentTo)
	s.offer(tx, f, a, factors)
	s.keepCode(tx, b, f)
	s.begin(tx, b, f)
	return f, nil
}

// Detour is a way on for a reset whose factors are not at hand, and which is quicker than a recovery.
type Detour string

// The detours.
const (
	ByMail       Detour = "mail"       // a mailed link leaves the phone free to be the factor
	ByInvitation Detour = "invitation" // the account has not been set up
)

func (s *Service) resetDetour(a *account.Account, sentTo Credential) Detour {
	address, _ := a.One(Email)
	takesMail := address.TakesLinks() && s.accounts.Reachable(address)
	switch {
	case s.accounts.NeedsSetUp(a):
		return ByInvitation
	case sentTo.Kind == Phone && s.accounts.SignsIn(sentTo) && takesMail:
		return ByMail
	}
	return ""
}

func (s *Service) askForNewPassword(tx *db.WriteTx, _ *Browser, f *Flow, _ *account.Account, _ Credential) error {
	f.Step = StepNewPassword
	s.saveFlow(tx, f)
	return nil
}

// resetFactor returns the factor that a reset has shown, if that and its link both still count.
func (s *Service) resetFactor(tx db.ReadTx, f *Flow) (*account.Account, Credential, error) {
	a, err := flowAccount(tx, f)
	if err != nil {
		return nil, Credential{}, err
	}
	factor, found := a.Find(f.Proofs[len(f.Proofs)-1])
	// A set of recovery codes no longer signs in if this reset spent its last one.
	stillCounts := s.accounts.SignsIn(factor) || factor.Kind == RecoveryCodes
	linkIsLive := tx.Exists("SELECT 1 FROM links WHERE id = $1 AND expires > $2", f.Link, tx.Now())
	if !found || !stillCounts || !linkIsLive {
		return nil, Credential{}, ErrLink
	}
	return a, factor, nil
}

// accountToReset is asked before any hashing, since finishing a reset passes every share.
func (s *Service) accountToReset(ctx context.Context, b *Browser) (a *account.Account, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.flow(tx, b, StepNewPassword)
		if err != nil {
			return err
		}
		a, _, err = s.resetFactor(tx, f)
		return err
	})
	return a, err
}

// FinishReset sets the password, now that the link and a factor have both passed. Whoever gives
// the present password has signed in with it and a factor, which is no change.
func (s *Service) FinishReset(ctx context.Context, b *Browser, plain string) (*Flow, error) {
	before, err := s.accountToReset(ctx, b)
	if err != nil {
		return nil, err
	}
	hash, err := s.accounts.HashNewPassword(ctx, limits.Vouched, plain, before)
	if err != nil {
		return nil, err
	}
	same, err := s.accounts.IsPresentPassword(ctx, plain, before)
	if err != nil {
		return nil, err
	}
	return s.inFlow(ctx, b, []Step{StepNewPassword}, func(tx *db.WriteTx, f *Flow) error {
		a, factor, err := s.resetFactor(tx, f)
		if err != nil {
			return err
		}
		account.UseUpLink(tx, f.Link)
		a.EndSetUpGrace(tx.Now())
		if same && a.PasswordHash == before.PasswordHash {
			a.Save(tx)
			account.SignOutEverywhere(tx, a.ID) // as the page has promised
			account.EndLinks(tx, a.ID, account.ResetLink)
		} else {
			s.setPassword(tx, b, a, hash, account.Spared{Device: s.accounts.KnownDevice(tx, b.Devices, a.ID)})
		}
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
	same, err := s.accounts.IsPresentPassword(ctx, plain, self)
	if err != nil {
		return err
	}
	if same {
		return ErrSamePassword
	}
	return s.accounts.Act(ctx, session, ChangePassword, func(tx *db.WriteTx, a *account.Account) error {
		s.setPassword(tx, b, a, hash, account.Spared{Session: session.ID, Device: session.DeviceID})
		return nil
	})
}

func (s *Service) setPassword(tx *db.WriteTx, b *Browser, a *account.Account, hash string, spared account.Spared) {
	s.accounts.Change(tx, b.Origin, a, account.PasswordChanged, func() { s.accounts.SetPassword(tx, a, hash, spared) })
}
