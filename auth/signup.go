package auth

import (
	"context"
	"slices"
	"strings"

	"holdfast/internal/db"
	"holdfast/limits"
)

// SignUpContacts says what a newcomer can give to sign up.
func (s *Service) SignUpContacts() (email, phone bool) {
	can, listed := s.Abilities(), len(s.SignUpDomains) > 0
	return s.SignUp && can.Email && (s.Mode == PasswordMode || listed), s.SignUp && can.SMS && !listed
}

// BeginSignUp sends a link to an email address, or a code to a phone, in which case
// it returns a flow. Whether an account has the contact shows only once it is proved.
func (s *Service) BeginSignUp(ctx context.Context, c *Client, typed string) (*Flow, error) {
	byEmail, byPhone := s.SignUpContacts()
	switch {
	case byPhone && (!byEmail || !strings.Contains(typed, "@")):
		return s.proveNumber(ctx, c, s.newAccountFlow(), typed)
	case !byEmail:
		return nil, ErrNotOffered
	}
	address, err := s.limits.ParseEmail(typed)
	if err != nil {
		return nil, err
	}
	if len(s.SignUpDomains) > 0 && !slices.ContainsFunc(s.SignUpDomains, func(domain string) bool {
		listed, _ := s.limits.ParseEmail("name@" + domain)
		return listed != "" && strings.HasSuffix(string(address), strings.TrimPrefix(string(listed), "name"))
	}) {
		return nil, ErrDomain
	}
	if err := s.limits.Admit(ctx, limits.Visitor{Lane: limits.Stranger, Typed: address}, c.Work); err != nil {
		return nil, err
	}
	return nil, s.sendToNewEmail(ctx, c, SignUpLink, address, func(*db.WriteTx) (*Account, error) { return &Account{}, nil })
}

func (s *Service) useSignUpLink(tx *db.WriteTx, c *Client, l link, _ *Account) (*Flow, error) {
	if !s.SignUp {
		return nil, ErrLink
	}
	if err := contactFree(tx, l.Email, ""); err != nil {
		return nil, err
	}
	f := s.newAccountFlow()
	f.Link, f.Draft.Email = l.id, l.Email
	return f, s.advance(tx, c, f)
}
