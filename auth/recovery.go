package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// A frozen account is lifted by two proofs, never by waiting with one. An
// administrator's account is recovered only by command.
func mayRecover(a *account.Account) bool { return !a.Staff() && !a.Frozen() }

// BeginRecovery sends a recovery link or, for a frozen account, a link towards lifting the
// freeze. The answer is the same for every identifier.
func (s *Service) BeginRecovery(ctx context.Context, b *Browser, identifier string) error {
	hasWayOn := func(a *account.Account) bool { return mayRecover(a) || a.Frozen() }
	return s.sendProofLink(ctx, b, identifier, account.RecoverLink, hasWayOn)
}

// towardsLifting turns a recovery link, which a frozen account could not use, into a proof for lifting its freeze.
func towardsLifting(l *account.Link, n *account.Notice) {
	l.Purpose = account.OlderContactLink
	n.Kind = "link"
	n.Vars = map[string]string{"purpose": string(l.Purpose), "frozen": "yes"}
}

// RecoveryInfo is what the pages of a pending recovery say about it.
type RecoveryInfo struct {
	Ready, Ends     time.Time // when it can be finished
	ByAdministrator bool
	KeepsPhone      bool
}

func (s *Service) recoveryInfo(tx db.ReadTx, a *account.Account) RecoveryInfo {
	r, pending := account.RecoveryOf(tx, a.ID)
	if !pending {
		return RecoveryInfo{}
	}
	return RecoveryInfo{
		Ready:           r.Ready,
		Ends:            s.accounts.RecoveryEnds(r),
		ByAdministrator: r.ByAdministrator(),
		KeepsPhone:      a.RecoveredPhone(tx) != "",
	}
}

// useRecoverLink proves a contact. A second link in the same browser proves another.
func (s *Service) useRecoverLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	usedNow := account.UseUpLink(tx, l.ID)
	if !usedNow || !mayRecover(a) {
		return nil, ErrLink
	}
	f, err := s.flow(tx, b, StepRecover)
	if err != nil || f.AccountID != a.ID {
		f = &Flow{Purpose: Recovering, Step: StepRecover, AccountID: a.ID}
		f.Draft = Draft{Username: a.Username, HasPassword: a.HasPassword()}
	}
	f.Visitor = s.vouch(tx, b, a.ID)
	f.prove(l.Contact)
	s.begin(tx, b, f)
	return f, nil
}

// RecoveryWait is how long a recovery with the flow's proofs takes.
func (s *Service) RecoveryWait(f *Flow) time.Duration {
	if f.Password || len(f.Proofs) > 1 {
		return s.policy.RecoveryQuick
	}
	return s.policy.RecoverySlow
}

// AddPasswordToRecovery takes the password as a recovery's second proof.
func (s *Service) AddPasswordToRecovery(ctx context.Context, b *Browser, plain string) (*Flow, error) {
	checked, a, err := s.flowAndAccount(ctx, b, StepRecover)
	if err != nil {
		return checked, err
	}
	if plain == "" {
		return checked, ErrNoPassword
	}
	slot, err := s.accounts.TurnToHash(ctx, checked.Visitor.Lane)
	if err != nil {
		return checked, err
	}
	defer slot.Release()
	check, err := s.checkPassword(ctx, checked.Visitor, slot, a.PasswordHash, plain)
	if err != nil {
		return checked, err
	}
	return s.inFlow(context.WithoutCancel(ctx), b, []Step{StepRecover}, func(tx *db.WriteTx, f *Flow) error {
		check.refund.Apply(tx)
		f.Password = f.id == checked.id
		s.saveFlow(tx, f)
		return nil
	})
}

// StartRecovery starts the wait, and returns the path of its countdown page. A password
// that was typed must be right, or the wait would silently be the longer one.
func (s *Service) StartRecovery(ctx context.Context, b *Browser, password string) (path string, err error) {
	if password != "" {
		if _, err := s.AddPasswordToRecovery(ctx, b, password); err != nil {
			return "", err
		}
	}
	_, err = s.inFlow(ctx, b, []Step{StepRecover}, func(tx *db.WriteTx, f *Flow) error {
		a, err := flowAccount(tx, f)
		if err != nil {
			return err
		}
		proved := slices.DeleteFunc(f.proven(a), func(c Credential) bool { return !c.TakesLinks() })
		if len(proved) < len(f.Proofs) || !mayRecover(a) {
			return ErrLink
		}
		r, err := s.startOrRejoinRecovery(tx, b, f, a)
		if err != nil {
			return err
		}
		address := s.accounts.NewFinishLink(tx, a, r)
		news := s.accounts.RecoveryNews(r, "recovery_ready")
		news.LinkFor = func(Credential) string { return address }
		s.accounts.Tell(tx, b.Origin, a, proved, news)
		path = strings.TrimPrefix(address, s.BaseURL.String())
		s.finish(tx, b, f)
		return nil
	})
	return path, err
}

// startOrRejoinRecovery replaces a pending recovery only with one that would be ready sooner.
func (s *Service) startOrRejoinRecovery(
	tx *db.WriteTx, b *Browser, f *Flow, a *account.Account,
) (account.Recovery, error) {
	wait := s.RecoveryWait(f)
	r, pending := account.RecoveryOf(tx, a.ID)
	if !pending || tx.Now().Add(wait).Before(r.Ready) {
		return s.accounts.StartRecovery(tx, b.Origin, a, f.Proofs, wait), nil
	}
	if !slices.ContainsFunc(f.Proofs, r.Proved) {
		return r, account.ErrRecovering
	}
	return r, nil
}

func (s *Service) useCancelRecoveryLink(tx *db.WriteTx, b *Browser, _ account.Link, a *account.Account) (*Flow, error) {
	s.accounts.CancelRecovery(tx, b.Origin, a)
	return nil, nil
}

// CancelRecovery is the cancel button that a live session shows.
func (s *Service) CancelRecovery(ctx context.Context, b *Browser, session *Session) error {
	return s.accounts.Act(ctx, session, CancelRecovery, func(tx *db.WriteTx, a *account.Account) error {
		s.accounts.CancelRecovery(tx, b.Origin, a)
		return nil
	})
}

// CancelRecoveryByLink is the cancel button on the countdown page.
func (s *Service) CancelRecoveryByLink(ctx context.Context, b *Browser, token string) error {
	return s.withLink(ctx, b, token, func(tx *db.WriteTx, l account.Link, a *account.Account) error {
		if l.Purpose != account.FinishRecoveryLink {
			return ErrLink
		}
		s.accounts.CancelRecovery(tx, b.Origin, a)
		return nil
	})
}

func (s *Service) useFinishRecoveryLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	r, pending := account.RecoveryOf(tx, a.ID)
	stillAllowed := r.ByAdministrator() || mayRecover(a) // it may have become an administrator's meanwhile
	if !pending || !stillAllowed {
		return nil, ErrLink
	}
	if left := r.Ready.Sub(tx.TrustedNow()); left > 0 {
		return nil, &limits.Refusal{Until: tx.Now().Add(left)}
	}
	f := &Flow{Purpose: Enrolling, AccountID: a.ID, Link: l.ID}
	f.Visitor = s.vouch(tx, b, a.ID)
	f.Draft = Draft{Username: a.Username, Admin: a.Staff(), Recovered: true, NeedsPassword: s.accounts.UsesPassword(a)}
	return f, s.advance(tx, b, f)
}
