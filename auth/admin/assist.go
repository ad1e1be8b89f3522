package admin

import (
	"context"
	"path"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// An administrator helps someone back in by giving them a link. None of these links
// opens a working account by itself: a reset still needs a factor, and a recovery
// waits while the owner is told.

// OwnerLink is a link for an administrator to give to an account's owner.
type OwnerLink struct {
	Link        string
	From, Until time.Time // when it works; From is zero if that is at once
	Lacking     error     `json:"-"` // why there is no link, although the owner cannot get in without one
}

// Token is the secret part of the link.
func (l OwnerLink) Token() string { return path.Base(l.Link) }

// Reinvite replaces the invitation of an account that is not set up yet, and sends it to the contacts too.
func (s *Service) Reinvite(ctx context.Context, by Actor, id, reason string) (link OwnerLink, err error) {
	err = s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if err := s.checkInvitable(a); err != nil {
			return err
		}
		if by.isKey() && len(s.accounts.Contacts(a, account.Credential.TakesLinks)) == 0 {
			return ErrUnreachable
		}
		link = s.inviteAgain(tx, by, from, a)
		return nil
	})
	return link, err
}

func (s *Service) checkInvitable(a *account.Account) error {
	switch {
	case a.Disabled:
		return ErrIsDisabled
	case !s.accounts.NeedsSetUp(a):
		return ErrIsSetUp
	}
	return nil
}

// inviteAgain keeps the link from a key, which could otherwise take an account that is waiting for its owner.
func (s *Service) inviteAgain(tx *db.WriteTx, by Actor, from account.Origin, a *account.Account) OwnerLink {
	link := s.newInvitation(tx, from, a)
	if by.isKey() {
		return OwnerLink{}
	}
	return link
}

func (s *Service) newInvitation(tx *db.WriteTx, from account.Origin, a *account.Account) OwnerLink {
	account.EndLinks(tx, a.ID, account.InviteLink)
	to := s.accounts.Contacts(a, account.Credential.TakesLinks)
	address := s.accounts.Invite(tx, from, a, to)
	from.Record(tx, events.Invited, a.ID, "")
	return OwnerLink{Link: address, Until: tx.Now().Add(s.accounts.Policy.InviteLinkLife)}
}

// MakeResetLink makes a link that, with one of the account's factors, sets a new password.
func (s *Service) MakeResetLink(ctx context.Context, by Actor, id, reason string) (link OwnerLink, err error) {
	err = s.manage(ctx, by, Restore, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if err := s.checkResetWorks(a); err != nil {
			return err
		}
		link = s.newResetLink(tx, from, a)
		s.accounts.TellEveryContact(tx, from, a, administered("reset_link"))
		return nil
	})
	return link, err
}

func (s *Service) checkResetWorks(a *account.Account) error {
	switch {
	case !s.accounts.UsesPassword(a):
		return ErrNoPasswords
	case a.Disabled:
		return ErrIsDisabled
	case a.Frozen():
		return ErrIsFrozen
	case s.accounts.NeedsSetUp(a):
		return ErrNeedsInvite
	case len(s.accounts.FactorsOf(a)) == 0:
		return ErrNoFactor
	}
	return nil
}

func (s *Service) newResetLink(tx *db.WriteTx, from account.Origin, a *account.Account) OwnerLink {
	from.Record(tx, events.ResetLinkMade, a.ID, "")
	life := s.accounts.Policy.ProofLinkLife
	address := s.accounts.NewLink(tx, account.Link{AccountID: a.ID, Purpose: account.ResetLink}, life)
	return OwnerLink{Link: address, Until: tx.Now().Add(life)}
}

// UnfreezeUser lifts a freeze. The password stays void, so a reset link comes back if
// one would work. With trustPhone, a number that an undo put back gets codes again.
func (s *Service) UnfreezeUser(
	ctx context.Context, by Actor, id string, trustPhone bool, reason string,
) (link OwnerLink, err error) {
	err = s.manage(ctx, by, Restore, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if !a.Frozen() {
			return ErrNotFrozen
		}
		detail := from.Reason()
		var trusted []account.Credential
		phone, _ := a.One(account.Phone)
		if trustPhone && phone.State == account.Unproven {
			trusted = append(trusted, phone)
			detail = "phone trusted: " + detail
		}
		from.Record(tx, events.FreezeLifted, a.ID, detail)
		s.accounts.Unfreeze(tx, from, a, "", trusted...)
		obstacle := s.checkResetWorks(a)
		switch {
		case obstacle == nil:
			link = s.newResetLink(tx, from, a)
		case a.Disabled:
			link.Lacking = ErrIsDisabled
		case len(s.accounts.FactorsOf(a)) == 0:
			link.Lacking = ErrNoFactor
		}
		return nil
	})
	return link, err
}

// RecoverUser starts a recovery for someone whose identity an administrator has checked.
// It waits the quick period, and every contact can cancel it. It takes Override to skip
// the wait, to replace a pending recovery, or to recover someone who may use the console.
// It takes Restore if the owner could not object.
func (s *Service) RecoverUser(
	ctx context.Context, by Actor, id string, skipWait bool, reason string,
) (link OwnerLink, err error) {
	err = s.manage(ctx, by, Recover, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if err := s.checkRecovers(tx, by, a, skipWait); err != nil {
			return err
		}
		wait := s.accounts.Policy.RecoveryQuick
		if skipWait {
			wait = 0
		}
		r := s.accounts.StartRecovery(tx, from, a, nil, wait)
		link.Link = s.accounts.NewFinishLink(tx, a, r)
		link.Until = s.accounts.RecoveryEnds(r)
		if !skipWait {
			link.From = r.Ready
		}
		return nil
	})
	return link, err
}

// canObject reports whether an account's owner has both ways to cancel a recovery: signing in, and
// a link sent to a contact. Without them the wait protects nobody.
func (s *Service) canObject(a *account.Account) bool {
	_, getsLink := a.First(func(c account.Credential) bool { return c.TakesLinks() && s.accounts.Reachable(c) })
	return getsLink && !a.Frozen() && !s.accounts.NeedsSetUp(a)
}

func (s *Service) checkRecovers(tx db.ReadTx, by Actor, a *account.Account, skipWait bool) error {
	_, pending := account.RecoveryOf(tx, a.ID)
	switch {
	case a.Disabled:
		return ErrIsDisabled
	case by.May(Override):
		return nil
	case a.Staff() || skipWait:
		return ErrByCommand
	case !by.May(Restore) && !s.canObject(a):
		return ErrCannotObject
	case pending:
		return account.ErrRecovering
	}
	return nil
}

// CancelUserRecovery cancels an account's pending recovery.
func (s *Service) CancelUserRecovery(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, Recover, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		wasPending := s.accounts.StopRecovery(tx, from, a)
		if !wasPending {
			return ErrNoRecovery
		}
		return nil
	})
}
