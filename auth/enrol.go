package auth

import (
	"context"
	"errors"
	"slices"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Draft is what an enrolment has gathered. None of it touches the account until a
// factor is proved, and then all of it does at once.
type Draft struct {
	NewID         string            `json:",omitempty"` // set when the account does not exist yet
	Username      string            `json:",omitempty"`
	NeedsPassword bool              `json:",omitempty"`
	PasswordHash  string            `json:",omitempty"`
	Email         limits.Identifier `json:",omitempty"`
	Phone         limits.Identifier `json:",omitempty"`
	Admin         bool              `json:",omitempty"` // so the factor must be one that the console accepts
	Recovered     bool              `json:",omitempty"`
	TOTP          []byte            `json:",omitempty"`
	RecoveryCodes []string          `json:",omitempty"`
}

// owner is the id that new factors are tied to.
func (f *Flow) owner() string {
	if f.AccountID == "" {
		return f.Draft.NewID
	}
	return f.AccountID
}

// FirstAdmin returns a link that creates the first administrator, or "" if there is one.
func (s *Service) FirstAdmin(ctx context.Context) (address string, err error) {
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		if !hasAdmin(tx) {
			address = s.newLink(tx, link{purpose: FirstAdminLink}, s.policy.ProofLinkLife)
		}
		return nil
	})
	return address, err
}

func hasAdmin(tx db.ReadTx) bool {
	return tx.Exists("SELECT 1 FROM accounts WHERE is_admin = 1 LIMIT 1")
}

func (s *Service) useFirstAdminLink(tx *db.WriteTx, c *Client, l link, _ *Account) (*Flow, error) {
	if hasAdmin(tx) {
		return nil, ErrLink
	}
	f := s.newAccountFlow()
	f.Link, f.Draft.Admin = l.id, true
	return f, s.advance(tx, c, f)
}

func (s *Service) newAccountFlow() *Flow {
	return &Flow{Purpose: Enrolling, Visitor: limits.Visitor{Lane: limits.Stranger},
		Draft: Draft{NewID: secret.NewID(), NeedsPassword: s.Mode == PasswordMode}}
}

// sendInvitation is for someone who gave the right password but has no factor: the
// first one is never enrolled on a password alone.
func (s *Service) sendInvitation(tx *db.WriteTx, c *Client, a *Account) {
	contacts := s.contacts(a, Credential.takesLinks)
	if len(contacts) > 0 && s.limits.MaySendLink(tx, a.ID, true) {
		s.invite(tx, c, a, contacts)
	}
}

// invite makes an invitation, and sends it to the contacts.
func (s *Service) invite(tx *db.WriteTx, c *Client, a *Account, contacts []Credential) (address string) {
	address = s.newLink(tx, link{accountID: a.ID, purpose: InviteLink}, s.policy.InviteLinkLife)
	for _, to := range contacts {
		s.queue(tx, c, a, to, notice{kind: "invite", link: address, life: s.policy.InviteLinkLife, share: limits.OwnersShare})
	}
	return address
}

func (s *Service) useInviteLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	if !s.needsSetUp(a) {
		return nil, ErrLink
	}
	f := &Flow{Purpose: Enrolling, AccountID: a.ID, Visitor: s.vouch(tx, c, a.ID), Link: l.id,
		Draft: Draft{Username: a.Username, Admin: a.Admin, NeedsPassword: s.Mode == PasswordMode && !a.HasPassword()}}
	return f, s.advance(tx, c, f)
}

// advance takes an enrolment to whatever it still lacks, or finishes it.
func (s *Service) advance(tx *db.WriteTx, c *Client, f *Flow) error {
	a, _ := s.account(tx, f.AccountID)
	d, existing := &f.Draft, s.factorsOf(a)
	phone := a.Phone()
	if d.Recovered {
		existing, phone = nil, keptPhone(tx, a)
	}
	if d.Admin {
		existing = slices.DeleteFunc(existing, func(f limits.Factor) bool { return f == limits.SMS })
	}
	f.NewNumber, f.Phone, f.Text, f.Offers = false, "", Text{}, nil
	switch {
	case d.Username == "" || d.NeedsPassword:
		f.Step = StepDetails
	case s.Mode == CodeMode && d.Phone == "" && phone == "":
		f.Step = StepPhone
	case d.Phone != "" && !d.Admin:
		return s.finishEnrolment(tx, c, f, Credential{Kind: Phone})
	case len(existing) > 0: // an administrator gave the account a factor
		f.Visitor = s.vouch(tx, c, a.ID)
		s.offer(tx, f, a, existing)
	default:
		if f.Step = StepFactor; d.TOTP == nil {
			d.TOTP = secret.Bytes(20)
		}
	}
	s.begin(tx, c, f)
	return nil
}

// SetDetails takes the username and password that an enrolment asked for.
func (s *Service) SetDetails(ctx context.Context, c *Client, username, plain string) (*Flow, error) {
	f, err := s.Flow(ctx, c)
	if err != nil || f.Step != StepDetails {
		return nil, errors.Join(err, ErrNoFlow)
	}
	d := f.Draft
	if f.AccountID == "" {
		name, err := s.limits.ParseUsername(username)
		if err == nil {
			err = s.checkNameFree(ctx, c, name)
		}
		if err != nil {
			return f, err
		}
		d.Username = string(name)
	}
	if d.NeedsPassword {
		var draft *Account
		if err := s.db.Read(ctx, func(tx db.ReadTx) error {
			draft, _ = s.account(tx, f.AccountID) // an invitation or a recovery has one
			return nil
		}); err != nil {
			return f, err
		}
		draft.Username, draft.credentials = d.Username, append(draft.credentials, contactOf(d.Email), contactOf(d.Phone))
		if d.PasswordHash, err = s.hashNewPassword(ctx, f.Visitor.Lane, plain, draft); err != nil {
			return f, err
		}
	}
	d.NeedsPassword = false
	f, err = s.inFlow(ctx, c, []Step{StepDetails}, func(tx *db.WriteTx, f *Flow) error {
		f.Draft = d
		return s.advance(tx, c, f)
	})
	if err != nil {
		return f, err
	}
	return s.textIfWaiting(ctx, c, f)
}

// checkNameFree counts a taken name against the source, so that one proved contact
// does not buy the list of usernames.
func (s *Service) checkNameFree(ctx context.Context, c *Client, name limits.Identifier) error {
	var free bool
	if err := s.db.Read(ctx, func(tx db.ReadTx) error {
		free = ownerOf(tx, name) == ""
		return nil
	}); err != nil {
		return err
	}
	v := limits.Visitor{Lane: limits.Stranger, Typed: name, Source: c.Source}
	err := s.limits.TryPassword(ctx, v, func() bool { return free })
	if _, taken := errors.AsType[*limits.Wrong](err); taken {
		return ErrNameTaken
	}
	return err
}

// enrolFactor takes a proved authenticator app or passkey.
func (s *Service) enrolFactor(tx *db.WriteTx, c *Client, f *Flow, factor Credential) error {
	if f.Purpose == Enrolling {
		return s.finishEnrolment(tx, c, f, factor)
	}
	return s.addToAccount(tx, c, f, factor)
}

// finishEnrolment makes the draft real and signs in. The factor is a new one, one
// that the account has, or just the kind Phone for the draft's number.
func (s *Service) finishEnrolment(tx *db.WriteTx, c *Client, f *Flow, factor Credential) error {
	d := f.Draft
	if f.Link != "" && !useUp(tx, f.Link) || f.AccountID == "" && d.Admin && hasAdmin(tx) {
		return ErrLink
	}
	a, err := s.enrolled(tx, f)
	if err != nil {
		return err
	}
	var codes []string
	apply := func() {
		if d.PasswordHash != "" {
			a.passwordHash = d.PasswordHash
		}
		for _, contact := range []limits.Identifier{d.Email, d.Phone} {
			if contact != "" {
				err = errors.Join(err, contactFree(tx, contact, a.ID))
			}
			if contact != "" && err == nil {
				a.add(tx, contactOf(contact))
			}
		}
		if factor.Kind == Phone {
			factor, _ = a.One(Phone)
		} else if factor.ID == "" {
			factor = a.add(tx, factor)
		}
		codes = s.issueRecoveryCodes(tx, a)
	}
	if d.Recovered {
		s.finishRecovery(tx, c, a, apply)
	} else {
		apply()
		a.setUpUntil = tx.Now().Add(s.policy.SetUpGrace)
		a.save(tx)
		endLinks(tx, a.ID, InviteLink)
		c.record(tx, events.AccountSetUp, a.ID, string(factor.Kind))
	}
	if err != nil {
		return err
	}
	f.AccountID, f.Password = a.ID, d.PasswordHash != ""
	s.signIn(tx, c, f, a, factor)
	s.showRecoveryCodes(tx, c, f, codes)
	return nil
}

// enrolled loads, or creates, the account that an enrolment is for.
func (s *Service) enrolled(tx *db.WriteTx, f *Flow) (*Account, error) {
	if f.AccountID != "" {
		a, err := s.flowAccount(tx, f)
		if err == nil && !f.Draft.Recovered && !s.needsSetUp(a) {
			err = ErrLink
		}
		return a, err
	}
	if ownerOf(tx, limits.Identifier(f.Draft.Username)) != "" {
		return nil, ErrNameTaken
	}
	a := &Account{ID: f.Draft.NewID, Username: f.Draft.Username, Admin: f.Draft.Admin}
	a.insert(tx)
	return a, nil
}
