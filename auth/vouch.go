package auth

import (
	"context"
	"slices"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// vouching returns the id of the browser's vouching for an account, or "".
func (s *Service) vouching(tx db.ReadTx, b *Browser, accountID string) string {
	if b.Vouch == "" {
		return ""
	}
	const query = "SELECT 1 FROM links WHERE id = $1 AND purpose = $2 AND account_id = $3 AND expires > $4"
	id := s.accounts.LinkID(b.Vouch)
	if !tx.Exists(query, id, account.Vouching, accountID, tx.Now()) {
		return ""
	}
	return id
}

// vouch moves a browser out of the lanes that strangers can fill. It signs nobody in.
func (s *Service) vouch(tx *db.WriteTx, b *Browser, accountID string) limits.Visitor {
	v := s.visitor(tx, b, "", accountID)
	switch v.Lane {
	case limits.Known:
		return v
	case limits.Vouched:
		tx.Exec("UPDATE links SET expires = $2 WHERE id = $1", v.Browser, tx.Now().Add(s.policy.VouchLife))
		return v
	}
	token := s.accounts.StoreLink(tx, account.Link{AccountID: accountID, Purpose: account.Vouching}, s.policy.VouchLife)
	tx.AfterCommit(func() { b.Vouch = token })
	b.Record(tx, events.BrowserVouched, accountID, "")
	v.Lane, v.Browser = limits.Vouched, s.accounts.LinkID(token)
	return v
}

func (s *Service) useVouchLink(tx *db.WriteTx, b *Browser, _ account.Link, a *account.Account) (*Flow, error) {
	return s.vouchAndCarryOn(tx, b, a.ID), nil
}

// vouchAndCarryOn also carries over a sign-in that the browser has under way, so that the
// link is the only extra step. It returns that sign-in, or nil.
func (s *Service) vouchAndCarryOn(tx *db.WriteTx, b *Browser, accountID string) *Flow {
	v := s.vouch(tx, b, accountID)
	f, err := s.flow(tx, b, StepVerify)
	if err != nil || f.AccountID != accountID || f.NewNumber {
		return nil
	}
	if f.Visitor.Lane != v.Lane {
		v.Typed = f.Visitor.Typed
		f.Visitor = v
		s.prompt(tx, f, f.Factor)
		s.begin(tx, b, f)
	}
	return f
}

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
	var typed limits.Identifier
	if form.Identifier != "" || b.Flow == "" {
		var err error
		typed, err = s.parseIdentifier(form.Identifier)
		if err != nil {
			return err
		}
	}
	return s.limits.Write(ctx, b.stranger(typed), func(tx *db.WriteTx) error {
		id := account.OwnerOf(tx, typed)
		if form.Undoing {
			id = account.FormerOwnerOf(tx, typed)
		}
		if typed == "" {
			f, err := s.flow(tx, b)
			if err != nil {
				return limits.ErrIdentifier
			}
			id, typed = f.AccountID, f.Visitor.Typed
		}
		a, exists := s.accounts.LoadOrStandIn(tx, id, typed)
		tx.Rehearse(func() (keep bool) {
			due := s.queueAskedLinks(tx, b, a, form.Undoing)
			return due && exists && !a.Disabled
		})
		return nil
	})
}

// linkMargin is the least life that makes a link worth calling live.
const linkMargin = 30 * time.Minute

// queueAskedLinks queues a link for each contact, and reports whether they were due.
func (s *Service) queueAskedLinks(tx *db.WriteTx, b *Browser, a *account.Account, undoing bool) (due bool) {
	purpose, contacts := account.VouchLink, s.accounts.Contacts(a, Credential.TakesLinks)
	if undoing || a.Frozen() {
		purpose, contacts = account.OlderContactLink, s.undoingContacts(tx, a)
	}
	life := s.policy.HoldLinkLife
	hasLive := tx.Exists("SELECT 1 FROM links WHERE account_id = $1 AND purpose = $2 AND expires > $3",
		a.ID, purpose, tx.Now().Add(min(linkMargin, life/2)))
	for _, to := range contacts {
		s.accounts.Queue(tx, b.Origin, a, to, account.Notice{
			Kind:  "link",
			Vars:  map[string]string{"purpose": string(purpose)},
			Link:  s.accounts.NewLink(tx, account.Link{AccountID: a.ID, Purpose: purpose}.SentTo(to), life),
			Life:  life,
			Share: limits.StrangersShare,
		})
	}
	return s.limits.MaySendLink(tx, a.ID, hasLive)
}

// VouchWithRecoveryCode is the link's stand-in for an owner whom nothing can reach.
// The code is not spent, so that it can be the factor as well.
func (s *Service) VouchWithRecoveryCode(ctx context.Context, b *Browser, identifier, typedCode string) (*Flow, error) {
	typed, err := s.parseIdentifier(identifier)
	if err != nil {
		return nil, err
	}
	code, wellFormed := parseRecoveryCode(typedCode)
	if !wellFormed {
		return nil, ErrCodeForm
	}
	owner, err := s.recoveryCodeOwner(ctx, typed, code)
	if err != nil {
		return nil, err
	}
	if owner == "" {
		if err := s.limits.Miss(ctx, b.Source); err != nil {
			return nil, err
		}
		return nil, &limits.Wrong{}
	}
	var f *Flow
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		f = s.vouchAndCarryOn(tx, b, owner)
		return nil
	})
	if err != nil || f == nil {
		return nil, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// recoveryCodeOwner returns the id of the account that was typed, if it has the code, or "".
func (s *Service) recoveryCodeOwner(ctx context.Context, typed limits.Identifier, code string) (id string, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		a, exists := s.accounts.LoadOrStandIn(tx, account.OwnerOf(tx, typed), typed)
		hasCode := slices.ContainsFunc(a.Live(RecoveryCodes), func(set Credential) bool {
			_, had := s.without(set, a.ID, code)
			return had
		})
		if hasCode && exists && !a.Disabled {
			id = a.ID
		}
		return nil
	})
	return id, err
}
