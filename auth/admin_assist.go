package auth

import (
	"context"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// An administrator helps someone back in by handing over a link. None of these links
// opens a working account by itself: a reset still needs a factor, and a recovery
// waits while the owner is told.

// Handover is a link for an administrator to give to an account's owner.
type Handover struct {
	Link        string
	From, Until time.Time // when it works; From is zero if that is at once
}

// Reinvite replaces the invitation of an account that is not set up yet, and sends it to the contacts too.
func (s *Service) Reinvite(ctx context.Context, by Actor, id, reason string) (h Handover, err error) {
	err = s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		switch {
		case a.Disabled:
			return ErrIsDisabled
		case !s.needsSetUp(a):
			return ErrIsSetUp
		}
		endLinks(tx, a.ID, InviteLink)
		h = Handover{Link: s.invite(tx, c, a, s.contacts(a, Credential.takesLinks)), Until: tx.Now().Add(s.policy.InviteLinkLife)}
		c.record(tx, events.Invited, a.ID, "")
		return nil
	})
	return h, err
}

func (s *Service) handOverReset(tx *db.WriteTx, c *Client, a *Account) (Handover, error) {
	switch {
	case s.Mode != PasswordMode:
		return Handover{}, ErrNoPasswords
	case a.Disabled:
		return Handover{}, ErrIsDisabled
	case a.Frozen():
		return Handover{}, ErrIsFrozen
	case s.needsSetUp(a):
		return Handover{}, ErrNeedsInvite
	case len(s.factorsOf(a)) == 0:
		return Handover{}, ErrNoFactor
	}
	c.record(tx, events.ResetLinkMade, a.ID, "")
	life := s.policy.ProofLinkLife
	return Handover{Link: s.newLink(tx, link{accountID: a.ID, purpose: ResetLink}, life), Until: tx.Now().Add(life)}, nil
}

// HandOverReset makes a link that, with one of the account's factors, sets a new password.
func (s *Service) HandOverReset(ctx context.Context, by Actor, id, reason string) (h Handover, err error) {
	err = s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if h, err = s.handOverReset(tx, c, a); err == nil {
			s.tellOfAdministrator(tx, c, a, s.contacts(a, Credential.live), "reset_link")
		}
		return err
	})
	return h, err
}

// UnfreezeUser lifts a freeze. The password stays void, so a reset link comes back if
// one would work. With trustPhone, a number that an undo put back gets codes again.
func (s *Service) UnfreezeUser(ctx context.Context, by Actor, id string, trustPhone bool, reason string) (h Handover, err error) {
	err = s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if !a.Frozen() {
			return ErrNotFrozen
		}
		detail := c.reason
		if phone, _ := a.One(Phone); trustPhone && phone.State == Unproven {
			tx.Exec("UPDATE credentials SET state = $3 WHERE account_id = $1 AND id = $2", a.ID, phone.ID, Active)
			a.credentials, detail = credentialsOf(tx, a.ID), "phone trusted: "+detail
		}
		c.record(tx, events.FreezeLifted, a.ID, detail)
		s.unfreeze(tx, c, a, "")
		h, _ = s.handOverReset(tx, c, a) // where none would work, the freeze is still lifted
		return nil
	})
	return h, err
}

// RecoverUser starts a recovery for someone whose identity an administrator has checked.
// It waits the quick period, and every contact can cancel it. Only a command may skip
// the wait, replace a pending recovery, or recover an administrator.
func (s *Service) RecoverUser(ctx context.Context, by Actor, id string, now bool, reason string) (h Handover, err error) {
	err = s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		_, pending := recoveryOf(tx, a.ID)
		switch console := by.session != nil; {
		case a.Disabled:
			return ErrIsDisabled
		case console && (a.Admin || now):
			return ErrByCommand
		case console && pending:
			return ErrRecovering
		}
		wait := s.policy.RecoveryQuick
		if now {
			wait = 0
		}
		r := s.startRecovery(tx, c, a, nil, wait)
		if h = (Handover{Link: s.finishRecoveryLink(tx, a, r), Until: r.Ready.Add(s.policy.RecoveryFinish)}); !now {
			h.From = r.Ready
		}
		return nil
	})
	return h, err
}

// stopRecovery is cancelRecovery for an administrator, whose own act needs no dispute.
func (s *Service) stopRecovery(tx *db.WriteTx, c *Client, a *Account) (wasPending bool) {
	if wasPending = s.callOffRecovery(tx, c, a); wasPending {
		endFlows(tx, a.ID)
	}
	return wasPending
}

// CancelUserRecovery cancels an account's pending recovery.
func (s *Service) CancelUserRecovery(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if !s.stopRecovery(tx, c, a) {
			return ErrNoRecovery
		}
		return nil
	})
}
