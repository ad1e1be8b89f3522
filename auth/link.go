package auth

import (
	"context"
	"errors"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// LinkPurpose is what a link does when its button is pressed.
type LinkPurpose string

// The purposes.
const (
	FirstAdminLink     LinkPurpose = "first_admin"
	InviteLink         LinkPurpose = "invite"
	SignUpLink         LinkPurpose = "sign_up"
	ConfirmLink        LinkPurpose = "confirm" // a new email address
	VouchLink          LinkPurpose = "vouch"
	ResetLink          LinkPurpose = "reset"
	UndoLink           LinkPurpose = "undo"
	DisputeLink        LinkPurpose = "dispute" // proves an older contact
	RecoverLink        LinkPurpose = "recover"
	CancelRecoveryLink LinkPurpose = "cancel_recovery"
	FinishRecoveryLink LinkPurpose = "finish_recovery"

	// vouching is not sent anywhere: its token is the cookie of a vouched browser.
	// Keeping it among the links lets a freeze end it with them.
	vouching LinkPurpose = "vouching"
)

// LinkPath is where links point, with the token after it.
const LinkPath = "/link/"

type link struct {
	id        string
	accountID string
	purpose   LinkPurpose
	undoTo    int64
	linkDetails
}

type linkDetails struct {
	Contact string            `json:",omitempty"` // the credential that it was sent to
	Email   limits.Identifier `json:",omitempty"` // the new address that it was sent to
	Receipt limits.Receipt    `json:",omitzero"`
}

func (s *Service) linkID(token string) string { return s.keys.Hash("link", token) }

func (s *Service) storeLink(tx *db.WriteTx, l link, life time.Duration) (token string) {
	token = secret.NewToken()
	id := s.linkID(token)
	tx.Exec("INSERT INTO links (id, account_id, purpose, undo_to, details, expires) VALUES ($1, $2, $3, $4, $5, $6)",
		id, l.accountID, l.purpose, l.undoTo, s.keys.SealJSON(id, l.linkDetails), tx.Now().Add(life))
	return token
}

// newLink stores a link and returns its address, which comes from base_url alone.
func (s *Service) newLink(tx *db.WriteTx, l link, life time.Duration) string {
	return s.BaseURL.String() + LinkPath + s.storeLink(tx, l, life)
}

func (s *Service) link(tx db.ReadTx, token string) (link, bool) {
	l := link{id: s.linkID(token)}
	var details []byte
	if !tx.Row("SELECT account_id, purpose, undo_to, details FROM links WHERE id = $1 AND expires > $2", l.id, tx.Now()).
		Scan(&l.accountID, &l.purpose, &l.undoTo, &details) {
		return l, false
	}
	tx.Fail(s.keys.OpenJSON(l.id, details, &l.linkDetails))
	return l, true
}

// useUp deletes a link, and reports whether this was its one use.
func useUp(tx *db.WriteTx, id string) bool {
	return tx.Exec("DELETE FROM links WHERE id = $1 AND expires > $2", id, tx.Now()) == 1
}

func endLinks(tx *db.WriteTx, accountID string, purposes ...LinkPurpose) {
	for _, purpose := range purposes {
		tx.Exec("DELETE FROM links WHERE account_id = $1 AND purpose = $2", accountID, purpose)
	}
}

// linkUses says what pressing each link's button does. The account is empty for
// links that make one. A use returns the flow that it begins, if any.
var linkUses = map[LinkPurpose]func(*Service, *db.WriteTx, *Client, link, *Account) (*Flow, error){
	FirstAdminLink:     (*Service).useFirstAdminLink,
	InviteLink:         (*Service).useInviteLink,
	SignUpLink:         (*Service).useSignUpLink,
	ConfirmLink:        (*Service).useConfirmLink,
	VouchLink:          (*Service).useVouchLink,
	ResetLink:          (*Service).useResetLink,
	UndoLink:           (*Service).useUndoLink,
	DisputeLink:        (*Service).useDisputeLink,
	RecoverLink:        (*Service).useRecoverLink,
	CancelRecoveryLink: (*Service).useCancelRecoveryLink,
	FinishRecoveryLink: (*Service).useFinishRecoveryLink,
}

func (s *Service) usableLink(tx db.ReadTx, token string) (link, *Account, error) {
	l, found := s.link(tx, token)
	if !found || linkUses[l.purpose] == nil {
		return l, nil, ErrLink
	}
	a, found := s.account(tx, l.accountID)
	if l.accountID != "" && (!found || a.Disabled) {
		return l, nil, ErrLink
	}
	return l, a, nil
}

// LinkInfo is what a link's page shows before anything is done.
type LinkInfo struct {
	Purpose  LinkPurpose
	Username string
	Email    string
	Changes  []Change  // what an undo would reverse
	Ready    time.Time // when a recovery can be finished
}

// ShowLink describes a link. It changes nothing, since mail scanners follow links.
func (s *Service) ShowLink(ctx context.Context, token string) (info LinkInfo, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		l, a, err := s.usableLink(tx, token)
		if err != nil {
			return err
		}
		info = LinkInfo{Purpose: l.purpose, Username: a.Username, Email: string(l.Email)}
		if l.purpose == UndoLink {
			info.Changes = changesFrom(tx, a.ID, l.undoTo)
		}
		if r, pending := recoveryOf(tx, a.ID); pending {
			info.Ready = r.Ready
		}
		return nil
	})
	return info, err
}

// UseLink presses a link's button. The flow is nil if there is nothing more to do.
func (s *Service) UseLink(ctx context.Context, c *Client, token string) (purpose LinkPurpose, f *Flow, err error) {
	err = s.withLink(ctx, c, token, func(tx *db.WriteTx, l link, a *Account) error {
		purpose = l.purpose
		f, err = linkUses[l.purpose](s, tx, c, l, a)
		return err
	})
	if err != nil {
		return purpose, nil, err
	}
	if f != nil {
		f, err = s.textIfWaiting(ctx, c, f)
	}
	return purpose, f, err
}

func (s *Service) withLink(ctx context.Context, c *Client, token string, fn func(*db.WriteTx, link, *Account) error) error {
	// Looking first keeps invented links away from the writer.
	_, err := s.ShowLink(ctx, token)
	if errors.Is(err, ErrLink) {
		return errors.Join(err, s.limits.Miss(ctx, c.Source))
	}
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		l, a, err := s.usableLink(tx, token)
		if err != nil {
			return err
		}
		if l.Receipt != (limits.Receipt{}) {
			s.limits.Answered(tx, l.Receipt)
			l.Receipt = limits.Receipt{}
			tx.Exec("UPDATE links SET details = $2 WHERE id = $1", l.id, s.keys.SealJSON(l.id, l.linkDetails))
		}
		return fn(tx, l, a)
	})
}

// sendProofLink sends a reset or recovery link to the contact that was typed or, for
// a username, to the account's email address or else its phone. Real and invented
// accounts get the same answer, count the same and cost the same.
func (s *Service) sendProofLink(ctx context.Context, c *Client, identifier string, purpose LinkPurpose, eligible func(*Account) bool) error {
	if !s.Abilities().Links() {
		return ErrNotOffered
	}
	typed, err := s.limits.Parse(identifier)
	if err != nil {
		return limits.ErrIdentifier
	}
	destination := func(a *Account) (to Credential, found bool) {
		for _, kind := range []Kind{Email, Phone} {
			to, _ = a.One(kind)
			if named := typed.IsEmail() || typed.IsPhone(); to.takesLinks() && s.reachable(to) && (!named || contactOf(typed).Kind == kind) {
				return to, true
			}
		}
		return Credential{Kind: Email, Value: string(typed)}, false
	}
	var to Credential
	v, _, err := s.identify(ctx, c, typed, func(v limits.Visitor, a *Account) error {
		to, _ = destination(a)
		return s.limits.SendWait(v, limits.Identifier(to.Value))
	})
	if err != nil {
		return err
	}
	if err := s.limits.Admit(ctx, v, c.Work); err != nil {
		return err
	}
	return s.limits.TrySend(ctx, v, limits.Identifier(to.Value), func(tx *db.WriteTx, send *limits.Send) error {
		receipt, err := send.Charge(tx, string(purpose))
		if err != nil {
			return err
		}
		a, exists := s.accountOrStandIn(tx, v.Account, typed)
		to, found := destination(a)
		tx.Rehearse(func() bool {
			l := link{accountID: a.ID, purpose: purpose, linkDetails: linkDetails{Contact: to.ID, Receipt: receipt}}
			s.queue(tx, c, a, to, notice{
				kind: string(purpose), link: s.newLink(tx, l, s.policy.ProofLinkLife), life: s.policy.ProofLinkLife, share: v.Lane.Share(),
			})
			return send.Reaches(tx, limits.Identifier(to.Value)) && exists && found && !a.Disabled && eligible(a)
		})
		return nil
	})
}

// sendToNewEmail sends a link to an address that nobody has proved yet.
func (s *Service) sendToNewEmail(ctx context.Context, c *Client, purpose LinkPurpose, address limits.Identifier, owner func(*db.WriteTx) (*Account, error)) error {
	v, err := s.strangerTo(ctx, c, address)
	if err != nil {
		return err
	}
	return s.limits.TrySend(ctx, v, address, func(tx *db.WriteTx, send *limits.Send) error {
		a, err := owner(tx)
		if err != nil {
			return err
		}
		receipt, err := send.Charge(tx, string(purpose))
		if err != nil {
			return err
		}
		tx.Rehearse(func() bool {
			l := link{accountID: a.ID, purpose: purpose, linkDetails: linkDetails{Email: address, Receipt: receipt}}
			s.queue(tx, c, a, contactOf(address), notice{kind: "confirm", link: s.newLink(tx, l, s.policy.ProofLinkLife), life: s.policy.ProofLinkLife})
			return send.Reaches(tx, address)
		})
		return nil
	})
}
