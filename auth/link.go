package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// linkUse is what pressing a link's button does. The account is empty for links that
// make one. It returns the flow that it begins, if any.
type linkUse func(*Service, *db.WriteTx, *Browser, account.Link, *account.Account) (*Flow, error)

var linkUses = map[LinkPurpose]linkUse{
	account.FirstAdminLink:     (*Service).useFirstAdminLink,
	account.InviteLink:         (*Service).useInviteLink,
	account.SignUpLink:         (*Service).useSignUpLink,
	account.ConfirmLink:        (*Service).useConfirmLink,
	account.VouchLink:          (*Service).useVouchLink,
	account.ResetLink:          (*Service).useResetLink,
	account.UndoLink:           (*Service).useUndoLink,
	account.OlderContactLink:   (*Service).useOlderContactLink,
	account.CancelLiftingLink:  (*Service).useCancelLiftingLink,
	account.RecoverLink:        (*Service).useRecoverLink,
	account.CancelRecoveryLink: (*Service).useCancelRecoveryLink,
	account.FinishRecoveryLink: (*Service).useFinishRecoveryLink,
}

func (s *Service) usableLink(tx db.ReadTx, token string) (account.Link, *account.Account, error) {
	l, found := s.accounts.LoadLink(tx, token)
	if !found && strings.HasPrefix(token, account.FirstLinkPrefix) {
		return l, nil, deadFirstLink(tx)
	}
	if !found || linkUses[l.Purpose] == nil {
		return l, nil, ErrLink
	}
	a, found := account.Load(tx, l.AccountID)
	if l.AccountID != "" && (!found || a.Disabled) {
		return l, nil, ErrLink
	}
	if l.Purpose == account.UndoLink && !s.accounts.UndoerOfLink(tx, a, l).CanUndo() {
		return l, nil, ErrLink
	}
	return l, a, nil
}

// LinkInfo is what a link's page shows before anything is done.
type LinkInfo struct {
	Purpose  LinkPurpose
	Username string
	Email    string
	Recovery RecoveryInfo
	Plan     Plan      // of an undo
	Lifts    time.Time // when a waiting lifting ends the freeze
	Proofs   Proofs    // that could lift it if that is called off
}

// ShowLink describes a link. It changes nothing, since mail scanners follow links.
// undoFrom is how far an undo is to go.
func (s *Service) ShowLink(ctx context.Context, token string, undoFrom int64) (info LinkInfo, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		l, a, err := s.usableLink(tx, token)
		if err != nil {
			return err
		}
		info = LinkInfo{Purpose: l.Purpose, Username: a.Username, Email: l.Mailbox().Shown()}
		if l.Purpose == account.ConfirmLink && ChangeContact.CheckCoolingOff(a, tx.Now()) != nil {
			return ErrLink // a later change began a cooling-off, which outlasts the link
		}
		info.Recovery = s.recoveryInfo(tx, a)
		if l.Purpose == account.UndoLink {
			info.Plan = s.planToShow(tx, a, s.accounts.UndoerOfLink(tx, a, l), undoFrom)
		}
		if l.Purpose == account.CancelLiftingLink {
			info.Lifts = account.LiftingOf(tx, a.ID).Ready
			info.Proofs = s.accounts.ProofsOf(a)
		}
		return nil
	})
	return info, err
}

// UseLink presses a link's button. The flow is nil if there is nothing more to do.
func (s *Service) UseLink(ctx context.Context, b *Browser, token string) (purpose LinkPurpose, f *Flow, err error) {
	err = s.withLink(ctx, b, token, func(tx *db.WriteTx, l account.Link, a *account.Account) error {
		purpose = l.Purpose
		f, err = linkUses[l.Purpose](s, tx, b, l, a)
		return err
	})
	if err != nil || f == nil {
		return purpose, nil, err
	}
	f, err = s.sendCodeIfWaiting(ctx, b, f)
	return purpose, f, err
}

// withLink runs fn in a write, if the token is that of a usable link.
func (s *Service) withLink(
	ctx context.Context, b *Browser, token string, fn func(*db.WriteTx, account.Link, *account.Account) error,
) error {
	var seen account.Link
	err := s.db.Read(ctx, func(tx db.ReadTx) (err error) { // invented links stay away from the writer
		seen, _, err = s.usableLink(tx, token)
		return err
	})
	if errors.Is(err, ErrLink) {
		missErr := s.limits.Miss(ctx, b.Source)
		return errors.Join(err, missErr)
	}
	if err != nil {
		return err
	}
	if err := s.chargeLink(ctx, b, seen); err != nil {
		return err
	}
	return s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		l, a, err := s.usableLink(tx, token)
		if err != nil {
			return err
		}
		s.accounts.NoteLinkAnswered(tx, l)
		return fn(tx, l, a)
	})
}

// sendProofLink sends a reset or recovery link, if the account is eligible for one. Real and
// invented accounts get the same answer, count the same and cost the same.
func (s *Service) sendProofLink(
	ctx context.Context, b *Browser, identifier string, purpose LinkPurpose, eligible func(*account.Account) bool,
) error {
	if !s.Abilities().Links() {
		return ErrNotOffered
	}
	typed, err := s.parseIdentifier(identifier)
	if err != nil {
		return err
	}
	var counted limits.Identifier
	v, _, err := s.identify(ctx, b, typed, func(v limits.Visitor, a *account.Account) error {
		to, _ := s.proofLinkDestination(a, typed)
		counted = limits.Identifier(to.Value)
		return s.limits.SendWait(v, counted)
	})
	if err != nil {
		return err
	}
	if err := s.limits.Admit(ctx, v, b.Work); err != nil {
		return err
	}
	return s.limits.TrySend(ctx, v, counted, func(tx *db.WriteTx, send *limits.Send) error {
		receipt, err := send.Charge(tx, string(purpose))
		if err != nil {
			return err
		}
		a, exists := s.accounts.LoadOrStandIn(tx, v.Account, typed)
		to, hasContact := s.proofLinkDestination(a, typed)
		paid, err := s.chargeProofLink(tx, v, to, &receipt)
		if err != nil {
			return err
		}
		deserved := exists && hasContact && !a.Disabled && eligible(a)
		tx.Rehearse(func() (keep bool) {
			l := account.Link{AccountID: a.ID, Purpose: purpose}.SentTo(to)
			l.Receipt = receipt
			n := account.Notice{Kind: string(purpose), Life: s.policy.ProofLinkLife, Share: v.Lane.Share()}
			if purpose == account.RecoverLink && a.Frozen() {
				towardsLifting(&l, &n)
			}
			n.Link = s.accounts.NewLink(tx, l, n.Life)
			message := s.accounts.Queue(tx, b.Origin, a, to, n)
			if deserved && mayFollow(v) {
				s.follow(tx, b, message)
			}
			reaches := send.Reaches(tx, limits.Identifier(to.Value))
			return reaches && deserved && paid
		})
		return nil
	})
}

// chargeProofLink charges a link to its asker's share of texts or mail, and reports whether it
// may go. A stranger must not learn how it would go, so pays for a text unless they typed an
// email address, and is never refused: a text that they cannot pay for is dropped.
func (s *Service) chargeProofLink(
	tx *db.WriteTx, v limits.Visitor, to Credential, receipt *limits.Receipt,
) (paid bool, err error) {
	switch {
	case v.Lane == limits.Stranger && !v.Typed.IsEmail():
		var refusal error
		receipt.Text, refusal = s.limits.ChargeText(tx, v.TextSender())
		return refusal == nil || to.Kind == Email, nil
	case to.Kind == Phone:
		receipt.Text, err = s.limits.ChargeText(tx, v.TextSender())
	case v.Lane == limits.Known:
		err = s.limits.ChargeMail(tx, v.Account)
	}
	return err == nil, err
}

// proofLinkDestination is the contact that was typed or, for a username, the account's email
// address or else its phone. If there is none, it is a pretend one.
func (s *Service) proofLinkDestination(a *account.Account, typed limits.Identifier) (to Credential, found bool) {
	kinds := []Kind{Email, Phone}
	if typed.IsEmail() || typed.IsPhone() {
		kinds = []Kind{account.ContactOf(typed).Kind}
	}
	for _, kind := range kinds {
		if to, _ := a.One(kind); to.TakesLinks() && s.accounts.Reachable(to) {
			return to, true
		}
	}
	return Credential{Kind: Email, Value: string(typed)}, false
}
