package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// SignUpContacts says what a newcomer can give to sign up.
func (s *Service) SignUpContacts() (email, phone bool) {
	if !s.SignUp {
		return false, false
	}
	can := s.Abilities()
	if len(s.SignUpDomains) > 0 {
		return can.Email, false
	}
	return can.Email && s.Mode == PasswordMode, can.SMS
}

// BeginSignUp sends a link to an email address, or a code to a phone, in which case
// it returns a flow. Whether an account has the contact shows only once it is proved.
func (s *Service) BeginSignUp(ctx context.Context, b *Browser, typed string) (*Flow, error) {
	byEmail, byPhone := s.SignUpContacts()
	gaveEmail := byEmail && strings.Contains(typed, "@")
	switch {
	case byEmail && byPhone && !gaveEmail && !limits.LooksLikePhone(typed):
		return nil, ErrNoContact
	case byPhone && !gaveEmail:
		return s.proveNumber(ctx, b, s.newAccountFlow(), typed)
	case !byEmail:
		return nil, ErrNotOffered
	}
	address, err := s.limits.ParseMailbox(typed)
	if err != nil {
		return nil, err
	}
	if !s.domainMaySignUp(address.ID) {
		return nil, ErrDomain
	}
	if err := s.limits.Admit(ctx, b.stranger(address.ID), b.Work); err != nil {
		return nil, err
	}
	noAccount := func(*db.WriteTx) (*account.Account, error) { return &account.Account{}, nil }
	return nil, s.sendToNewEmail(ctx, b, account.SignUpLink, address, noAccount)
}

func (s *Service) domainMaySignUp(address limits.Identifier) bool {
	hasDomain := func(domain string) bool {
		example, err := s.limits.ParseEmail("name@" + domain) // so that the domain is spelt as in addresses
		return err == nil && strings.HasSuffix(string(address), strings.TrimPrefix(string(example), "name"))
	}
	return len(s.SignUpDomains) == 0 || slices.ContainsFunc(s.SignUpDomains, hasDomain)
}

func (s *Service) newAccountFlow() *Flow {
	return &Flow{
		Purpose: Enrolling,
		Visitor: limits.Visitor{Lane: limits.Stranger},
		Draft:   Draft{NewID: secret.NewID(), NeedsPassword: s.Mode == PasswordMode},
	}
}

func (s *Service) useSignUpLink(tx *db.WriteTx, b *Browser, l account.Link, _ *account.Account) (*Flow, error) {
	if !s.SignUp {
		return nil, ErrLink
	}
	if err := account.CheckContactFree(tx, l.Email, ""); err != nil {
		return nil, err
	}
	f := s.newAccountFlow()
	f.Link = l.ID
	f.Draft.Email, f.Draft.EmailGiven = l.Email, l.Given
	return f, s.advance(tx, b, f)
}

// FirstAdmin returns a link that creates the first administrator, or "" if there is one.
func (s *Service) FirstAdmin(ctx context.Context) (address string, err error) {
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		if !hasAdmin(tx) {
			address = s.accounts.NewLink(tx, account.Link{Purpose: account.FirstAdminLink}, s.policy.ProofLinkLife)
		}
		return nil
	})
	return address, err
}

func hasAdmin(tx db.ReadTx) bool {
	tx.Lock("first administrator")
	return tx.Exists("SELECT 1 FROM accounts WHERE is_admin = 1 LIMIT 1")
}

// deadFirstLink says to restart the server only if that would print another link.
func deadFirstLink(tx db.ReadTx) error {
	if hasAdmin(tx) {
		return ErrLink
	}
	return errors.Join(ErrFirstLink, ErrLink)
}

func (s *Service) useFirstAdminLink(tx *db.WriteTx, b *Browser, l account.Link, _ *account.Account) (*Flow, error) {
	if hasAdmin(tx) {
		return nil, ErrLink
	}
	f := s.newAccountFlow()
	f.Link = l.ID
	f.Draft.Admin = true
	f.Draft.NeedsPassword = true
	return f, s.advance(tx, b, f)
}
