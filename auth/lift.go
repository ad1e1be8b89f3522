package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// LiftReview is how near a browser is to lifting a freeze.
type LiftReview struct {
	Shown, All    Proofs
	Lifting       account.Lifting
	NeedsPassword bool
	// Confirms are the disowned factors that lifting would let sign in again, and Unshown the rest.
	Confirms, Unshown []Credential
	// LeavesFactor says that something would sign in after lifting.
	LeavesFactor bool

	tooOften error // a refusal, if the freeze has been lifted too often today
}

// CanLift reports whether the browser can lift the freeze, or else start the wait for that.
func (r LiftReview) CanLift() bool {
	return r.Shown.LiftAtOnce() || r.Shown.LiftInTheEnd() && r.Lifting.MayStart()
}

func (s *Service) liftReview(tx db.ReadTx, f *Flow, a *account.Account) (r LiftReview) {
	if !a.Frozen() {
		return r
	}
	shown := f.proven(a)
	r = LiftReview{
		Shown:         a.ProofsAmong(shown),
		All:           s.accounts.ProofsOf(a),
		Lifting:       account.LiftingOf(tx, a.ID),
		NeedsPassword: s.accounts.UsesPassword(a),
		tooOften:      s.limits.LiftingWait(tx, a.ID),
	}
	for _, c := range a.Where(Credential.Live) {
		switch {
		case c.Disowned() && c.IsAmong(shown):
			r.Confirms = append(r.Confirms, c)
			c.State = Active
		case c.Disowned() && s.accounts.CanProve(c):
			r.Unshown = append(r.Unshown, c)
		}
		r.LeavesFactor = r.LeavesFactor || s.accounts.SignsIn(c)
	}
	return r
}

// Unfreeze sets the password and lifts a freeze, on two older proofs of different kinds. It signs
// in if one of them is a factor. If one has to be a disowned factor, it only starts the wait.
func (s *Service) Unfreeze(ctx context.Context, b *Browser, plain string) (*Flow, error) {
	hash, err := s.hashForLifting(ctx, b, plain)
	if err != nil {
		return nil, err
	}
	return s.inUndo(ctx, b, func(tx *db.WriteTx, f *Flow, a *account.Account) error {
		review := s.liftReview(tx, f, a)
		if !review.CanLift() {
			return ErrNotEnough
		}
		if err := s.limits.ChargeLifting(tx, a.ID); err != nil {
			return err
		}
		shown := f.proven(a)
		if !review.Shown.LiftAtOnce() {
			s.accounts.StartLifting(tx, b.Origin, a, hash, shown)
			return nil
		}
		s.accounts.Unfreeze(tx, b.Origin, a, hash, shown...)
		factor, found := strongestFactor(a, shown)
		if !found {
			s.finish(tx, b, f)
			return nil
		}
		f.Password = hash != ""
		s.signIn(tx, b, f, a, factor)
		return nil
	})
}

// hashForLifting hashes the new password, if the account is to have one and the browser can lift its freeze.
func (s *Service) hashForLifting(ctx context.Context, b *Browser, plain string) (string, error) {
	review, err := s.UndoReview(ctx, b, 0)
	switch {
	case err != nil:
		return "", err
	case !review.CanLift():
		return "", ErrNotEnough
	case review.tooOften != nil:
		return "", review.tooOften
	case !review.NeedsPassword:
		return "", nil
	}
	_, a, err := s.flowAndAccount(ctx, b, StepUndo)
	if err != nil {
		return "", err
	}
	return s.accounts.HashNewPassword(ctx, limits.Vouched, plain, a)
}

// strongestFactor picks the proof that is to open a session.
func strongestFactor(a *account.Account, shown []Credential) (Credential, bool) {
	for _, kind := range []Kind{Passkey, TOTP, RecoveryCodes, Phone} {
		factors := a.Live(kind)
		i := slices.IndexFunc(factors, func(c Credential) bool { return c.IsAmong(shown) && c.Standing() == Active })
		if i >= 0 {
			return factors[i], true
		}
	}
	return Credential{}, false
}

// CallOffLifting is for a browser that has shown a proof.
func (s *Service) CallOffLifting(ctx context.Context, b *Browser) (*Flow, error) {
	return s.inUndo(ctx, b, func(tx *db.WriteTx, f *Flow, a *account.Account) error {
		if len(f.proven(a)) == 0 {
			return ErrNotEnough
		}
		s.accounts.CallOffLifting(tx, b.Origin, a)
		return nil
	})
}

func (s *Service) useCancelLiftingLink(tx *db.WriteTx, b *Browser, _ account.Link, a *account.Account) (*Flow, error) {
	s.accounts.CallOffLifting(tx, b.Origin, a)
	return nil, nil
}
