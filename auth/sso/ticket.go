package sso

import (
	"context"
	"encoding/base64"
	"slices"

	"holdfast/auth/internal/account"
)

// ticket is what a code or token says. It is encrypted, so nothing secret is stored,
// and a refresh token that was replaced long ago is still recognised as reused.
type ticket struct {
	Kind   ticketKind `json:"k"`
	Grant  string     `json:"g"`
	Turn   int64      `json:"n,omitempty"`
	At     int64      `json:"t,omitempty"` // Unix milliseconds: an access token's end, or a demand's start
	Scopes []string   `json:"s,omitempty"`
}

type ticketKind int

const (
	forged ticketKind = iota
	codeTicket
	refreshTicket
	accessTicket
	demandTicket
)

func (s *Service) sealTicket(t ticket) string {
	return base64.RawURLEncoding.EncodeToString(s.accounts.Keys.SealJSON("ticket", t))
}

func (s *Service) openTicket(token string) ticket {
	sealed, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return ticket{Kind: forged}
	}
	var t ticket
	if err := s.accounts.Keys.OpenJSON("ticket", sealed, &t); err != nil {
		return ticket{Kind: forged}
	}
	return t
}

// ticketOf opens a token of one of the kinds. A made-up one counts against its source.
func (s *Service) ticketOf(
	ctx context.Context, from account.Origin, token string, kinds ...ticketKind,
) (ticket, error) {
	t := s.openTicket(token)
	if t.Kind == forged {
		if err := s.accounts.Limits.Miss(ctx, from.Source); err != nil {
			return ticket{}, err
		}
	}
	if !slices.Contains(kinds, t.Kind) {
		return ticket{}, badToken("this server made no such code or token: check the issuer in the app")
	}
	return t, nil
}
