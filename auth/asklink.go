package auth

import (
	"context"
	"slices"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// LinkForm is "send me a link".
type LinkForm struct {
	Identifier string // if empty, the link is for the account of the browser's flow
	Undoing    bool   // the link is to prove an older contact, as it always does for a frozen account
}

// SendLink passes every limit that others could fill, and its reply is the same for everyone.
func (s *Service) SendLink(ctx context.Context, b *Browser, form LinkForm) error {
	if !s.Abilities().Links() {
		return ErrNotOffered
	}
	var v limits.Visitor
	err := s.db.Read(ctx, func(tx db.ReadTx) (err error) {
		v, err = s.linkAsker(tx, b, form)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.limits.Admit(ctx, v, b.Work); err != nil {
		return err
	}
	return s.limits.TryLink(ctx, v, func(tx *db.WriteTx, request *limits.LinkRequest) error {
		a, exists := s.accounts.LoadOrStandIn(tx, v.Account, v.Typed)
		tx.Rehearse(func() (keep bool) {
			s.queueAskedLinks(tx, b, a, request, form.Undoing)
			return exists && !a.Disabled
		})
		return nil
	})
}

// linkAsker is who a browser is counted as, for the account that it asks a link for.
func (s *Service) linkAsker(tx db.ReadTx, b *Browser, form LinkForm) (limits.Visitor, error) {
	if form.Identifier == "" {
		f, err := s.flow(tx, b)
		if err != nil {
			return limits.Visitor{}, limits.ErrIdentifier
		}
		if f.Visitor.Lane != limits.Stranger {
			return s.flowAsker(tx, b, f), nil
		}
		form.Identifier = string(f.Visitor.Typed)
	}
	typed, err := s.parseIdentifier(form.Identifier)
	if err != nil {
		return limits.Visitor{}, err
	}
	id := account.OwnerOf(tx, typed)
	if form.Undoing {
		id = account.FormerOwnerOf(tx, typed)
	}
	return s.visitor(tx, b, typed, id), nil
}

// flowAsker keeps the password lane of a flow that has it, since its page has no proof of work.
func (s *Service) flowAsker(tx db.ReadTx, b *Browser, f *Flow) limits.Visitor {
	v := s.visitor(tx, b, f.Visitor.Typed, f.AccountID)
	if v.Lane == limits.Stranger && f.Visitor.Lane == limits.Password {
		v.Lane = limits.Password
	}
	return v
}

// linkMargin is the least life that makes a link worth calling live.
const linkMargin = 30 * time.Minute

// queueAskedLinks queues a link for each contact that is due one.
func (s *Service) queueAskedLinks(
	tx *db.WriteTx, b *Browser, a *account.Account, request *limits.LinkRequest, undoing bool,
) {
	purpose, contacts := account.VouchLink, s.accounts.Contacts(a, Credential.TakesLinks)
	if undoing || a.Frozen() {
		purpose, contacts = account.OlderContactLink, s.undoingContacts(tx, a)
	}
	life := s.policy.HoldLinkLife
	byMail, byText := request.Channels(tx, limits.LinkTarget{
		Account:  a.ID,
		Purpose:  string(purpose),
		HasEmail: slices.ContainsFunc(contacts, func(c Credential) bool { return c.Kind == Email }),
		HasLiveLink: tx.Exists("SELECT 1 FROM links WHERE account_id = $1 AND purpose = $2 AND expires > $3",
			a.ID, purpose, tx.Now().Add(min(linkMargin, life/2))),
	})
	receipt := request.Receipt
	for _, to := range contacts {
		// The work is done whether or not a link is due, or its time would show which accounts have had one.
		tx.Rehearse(func() (keep bool) {
			l := account.Link{AccountID: a.ID, Purpose: purpose}.SentTo(to)
			l.Receipt = receipt
			s.accounts.Queue(tx, b.Origin, a, to, account.Notice{
				Kind:  "link",
				Vars:  map[string]string{"purpose": string(purpose)},
				Link:  s.accounts.NewLink(tx, l, life),
				Life:  life,
				Share: limits.StrangersShare,
			})
			due := to.Kind == Email && byMail || to.Kind == Phone && byText
			if due {
				receipt = limits.Receipt{} // the request was charged once, so is answered once
			}
			return due
		})
	}
}
