package sso

import (
	"context"
	"slices"
	"time"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
)

// Identity is what an app may be told about a person.
type Identity struct {
	*account.Account
	Scopes        []string
	Methods       []string // as in Session
	Authenticated time.Time
}

func (g *grant) identity(a *account.Account, scopes []string) Identity {
	seen := *a // as from the grant's browser, which may have a cooling-off of its own
	seen.CoolingUntil = a.CoolingUntilFor(g.coolingUntil)
	return Identity{Account: &seen, Scopes: scopes, Methods: g.methods, Authenticated: g.authenticated}
}

// Issue is the result of an exchange: two tokens, and what an ID token needs.
type Issue struct {
	Identity
	AccessToken, RefreshToken string
	Nonce, SessionMark        string
	Issued, Expires           time.Time
	Key                       SigningKey
}

// ExchangeCode spends a code. challenge is the hash of the app's PKCE verifier.
func (s *Service) ExchangeCode(
	ctx context.Context, caller Caller, code, redirectURI, challenge string,
) (*Issue, error) {
	return s.exchange(ctx, caller, code, codeTicket, func(g *grant) ([]string, error) {
		if g.RedirectURI != redirectURI || !secret.Equal(g.Challenge, challenge) {
			return nil, ErrToken
		}
		return g.Scopes, nil
	})
}

// Refresh spends a refresh token. If scopes are given, the new tokens tell only those.
func (s *Service) Refresh(ctx context.Context, caller Caller, token string, scopes []string) (*Issue, error) {
	return s.exchange(ctx, caller, token, refreshTicket, func(g *grant) ([]string, error) {
		if len(scopes) == 0 {
			return g.Scopes, nil
		}
		for _, scope := range scopes {
			if !slices.Contains(g.Scopes, scope) {
				return nil, ErrScope
			}
		}
		return scopes, nil
	})
}

// requestCheck compares a request with its grant, and returns the scopes for the new tokens.
type requestCheck func(*grant) (scopes []string, err error)

// exchange takes a grant's next turn. A request that fails check spends and revokes
// nothing, so whoever only overheard a code cannot harm the sign-in.
func (s *Service) exchange(
	ctx context.Context, caller Caller, token string, kind ticketKind, check requestCheck,
) (*Issue, error) {
	t, err := s.present(ctx, caller, token, kind)
	if err != nil {
		return nil, err
	}
	key, err := s.signingKeys.Signer(ctx) // first, so that a failure spends nothing
	if err != nil {
		return nil, err
	}
	var issue *Issue
	err = s.accounts.DB.Write(ctx, func(tx *db.WriteTx) (err error) {
		issue, err = s.takeTurn(tx, caller, t, check)
		return err
	})
	if err != nil {
		return nil, err
	}
	access := ticket{Kind: accessTicket, Grant: t.Grant, At: issue.Expires.UnixMilli(), Scopes: issue.Scopes}
	refresh := ticket{Kind: refreshTicket, Grant: t.Grant, Turn: t.Turn + 1}
	issue.AccessToken = s.sealTicket(access)
	issue.RefreshToken = s.sealTicket(refresh)
	issue.Key = key
	return issue, nil
}

// takeTurn spends a ticket, and returns an Issue that still lacks its tokens and key.
// A ticket that was spent before ends its grant, since one of its two holders is a thief.
func (s *Service) takeTurn(tx *db.WriteTx, caller Caller, t ticket, check requestCheck) (*Issue, error) {
	g, found := loadGrant(tx, t.Grant)
	if !found {
		return nil, ErrToken
	}
	scopes, err := check(g)
	if err != nil {
		return nil, err
	}
	a, allowed := s.grantAccount(tx, g, caller.App)
	reused := g.turn != t.Turn
	if reused || !allowed {
		endGrant(tx, g.id)
		if reused {
			caller.From.Record(tx, events.AppTokenReused, g.accountID, caller.App.Name)
		}
		tx.CommitDespiteError()
		return nil, ErrToken
	}

	now := tx.Now()
	issue := &Issue{Identity: g.identity(a, scopes), SessionMark: s.SessionMark(g.sessionID, caller.App), Issued: now}
	if t.Kind == codeTicket {
		g.expires = now.Add(s.accounts.Policy.OIDCRefreshLife)
		issue.Nonce = g.Nonce
		events.Record(tx, events.Event{Kind: events.AppSignedIn, AccountID: a.ID, Detail: caller.App.Name})
	}
	issue.Expires = now.Add(min(s.accounts.Policy.OIDCTokenLife, g.expires.Sub(now)))
	tx.Exec("UPDATE grants SET turn = $2, used = $3, expires = $4 WHERE id = $1", g.id, g.turn+1, now, g.expires)
	if !g.offline() { // using the app is using the session
		account.MarkSessionUsed(tx, g.sessionID, now)
	}
	return issue, nil
}

// Identify returns whom an access token stands for, as things are now.
func (s *Service) Identify(
	ctx context.Context, from account.Origin, listed *apps.List, accessToken string,
) (who Identity, err error) {
	t, err := s.ticketOf(ctx, from, accessToken, accessTicket)
	if err != nil {
		return Identity{}, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		g, found := loadGrant(tx, t.Grant)
		expired := tx.Now().UnixMilli() >= t.At
		if !found || expired {
			return ErrToken
		}
		a, allowed := s.grantAccount(tx, g, listed.Client(g.clientID))
		if !allowed {
			return ErrToken
		}
		who = g.identity(a, t.Scopes)
		return nil
	})
	return who, err
}
