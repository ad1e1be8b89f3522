package auth

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// vouching returns the id of the client's vouching for an account, or "".
func (s *Service) vouching(tx db.ReadTx, c *Client, accountID string) string {
	if c.Vouch == "" {
		return ""
	}
	id := s.linkID(c.Vouch)
	if !tx.Exists("SELECT 1 FROM links WHERE id = $1 AND purpose = $2 AND account_id = $3 AND expires > $4", id, vouching, accountID, tx.Now()) {
		return ""
	}
	return id
}

// vouch moves a browser out of the lanes that strangers can fill. It signs nobody in.
func (s *Service) vouch(tx *db.WriteTx, c *Client, accountID string) limits.Visitor {
	v := s.visitor(tx, c, "", accountID)
	if v.Lane == limits.Known {
		return v
	}
	if v.Lane == limits.Vouched {
		tx.Exec("UPDATE links SET expires = $2 WHERE id = $1", v.Browser, tx.Now().Add(s.policy.VouchLife))
		return v
	}
	token := s.storeLink(tx, link{accountID: accountID, purpose: vouching}, s.policy.VouchLife)
	tx.AfterCommit(func() { c.Vouch = token })
	c.record(tx, events.BrowserVouched, accountID, "")
	v.Lane, v.Browser = limits.Vouched, s.linkID(token)
	return v
}

// useVouchLink also carries over a sign-in that the browser has under way, so that
// the link is the only extra step.
func (s *Service) useVouchLink(tx *db.WriteTx, c *Client, _ link, a *Account) (*Flow, error) {
	v := s.vouch(tx, c, a.ID)
	f, err := s.flow(tx, c, StepVerify)
	if err != nil || f.AccountID != a.ID || f.NewNumber {
		return nil, nil
	}
	if f.Visitor.Lane != v.Lane {
		v.Typed = f.Visitor.Typed
		f.Visitor = v
		s.prompt(tx, f, f.Factor)
		s.begin(tx, c, f)
	}
	return f, nil
}

// tellOfHold is the limiter's hook. A hold on an invented name costs the same work.
func (s *Service) tellOfHold(tx *db.WriteTx, v limits.Visitor, h limits.Hold) {
	if h.Reason == limits.SourceFailures {
		return
	}
	a, exists := s.accountOrStandIn(tx, v.Account, v.Typed)
	cause := "attempts"
	if v.Lane == limits.Password {
		cause = "password"
	}
	tx.Rehearse(func() bool {
		for _, to := range s.contacts(a, Credential.live) {
			n := notice{kind: "hold", vars: map[string]string{"cause": cause}, life: s.policy.HoldLinkLife, share: v.Lane.Share()}
			if to.takesLinks() {
				n.link = s.newLink(tx, link{accountID: a.ID, purpose: VouchLink}, s.policy.HoldLinkLife)
			}
			s.queue(tx, &Client{Source: v.Source}, a, to, n)
		}
		return s.limits.MayTellOfHold(tx, a.ID, v.Lane) && exists && !a.Disabled
	})
	if h.Reason == limits.ManyWrongCodes && exists {
		s.alert(tx, "long_hold", a.Username, "/admin/holds")
	}
}

// linkMargin is the least life that makes a link worth calling live.
const linkMargin = 30 * time.Minute

// SendLink is "send me a link", for a typed identifier or else the browser's flow. It
// passes every limit that others could fill, and its reply is the same for everyone.
// Where a freeze or a change is disputed, the link proves an older contact instead.
func (s *Service) SendLink(ctx context.Context, c *Client, identifier string, disputing bool) error {
	if !s.Abilities().Links() {
		return ErrNotOffered
	}
	typed, parseErr := s.limits.Parse(identifier)
	if parseErr != nil && (identifier != "" || c.Flow == "") {
		return limits.ErrIdentifier
	}
	return s.limits.Write(ctx, limits.Visitor{Lane: limits.Stranger}, func(tx *db.WriteTx) error {
		id := ownerOf(tx, typed)
		if disputing {
			id = formerOwnerOf(tx, typed)
		}
		if identifier == "" {
			f, err := s.flow(tx, c)
			if err != nil {
				return limits.ErrIdentifier
			}
			id, typed = f.AccountID, f.Visitor.Typed
		}
		a, exists := s.accountOrStandIn(tx, id, typed)
		purpose, contacts := VouchLink, s.contacts(a, Credential.takesLinks)
		if disputing || a.Frozen() {
			purpose, contacts = DisputeLink, s.disputeContacts(tx, a)
		}
		tx.Rehearse(func() bool {
			hasLive := tx.Exists("SELECT 1 FROM links WHERE account_id = $1 AND purpose = $2 AND expires > $3",
				a.ID, purpose, tx.Now().Add(min(linkMargin, s.policy.HoldLinkLife/2)))
			for _, to := range contacts {
				l := link{accountID: a.ID, purpose: purpose, linkDetails: linkDetails{Contact: to.ID}}
				s.queue(tx, c, a, to, notice{kind: "link", vars: map[string]string{"purpose": string(purpose)},
					link: s.newLink(tx, l, s.policy.HoldLinkLife), life: s.policy.HoldLinkLife, share: limits.StrangersShare})
			}
			return s.limits.MaySendLink(tx, a.ID, hasLive) && exists && !a.Disabled
		})
		return nil
	})
}

// VouchWithRecoveryCode is the link's stand-in for an owner whom nothing can reach.
// The code is not spent, so that it can be the factor as well.
func (s *Service) VouchWithRecoveryCode(ctx context.Context, c *Client, identifier, typedCode string) (f *Flow, err error) {
	typed, err := s.limits.Parse(identifier)
	if err != nil {
		return nil, limits.ErrIdentifier
	}
	code, wellFormed := tidyRecoveryCode(typedCode)
	if !wellFormed {
		return nil, ErrCodeForm
	}
	var a *Account
	var right bool
	if err := s.db.Read(ctx, func(tx db.ReadTx) error {
		var exists bool
		a, exists = s.accountOrStandIn(tx, ownerOf(tx, typed), typed)
		right = slices.ContainsFunc(a.Live(RecoveryCodes), func(set Credential) bool {
			_, had := s.without(set, a.ID, code)
			return had
		}) && exists && !a.Disabled
		return nil
	}); err != nil {
		return nil, err
	}
	if !right {
		if err := s.limits.Miss(ctx, c.Source); err != nil {
			return nil, err
		}
		return nil, &limits.Wrong{}
	}
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		f, err = s.useVouchLink(tx, c, link{}, a)
		return err
	})
	if err != nil || f == nil {
		return nil, err
	}
	return s.textIfWaiting(ctx, c, f)
}
