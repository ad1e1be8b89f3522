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
	Scopes            []string
	Methods           []string // as in Session
	Authenticated     time.Time
	BrowserKnownSince time.Time
}

func (g *grant) identity(a *account.Account, scopes []string) Identity {
	seen := *a // as from the grant's browser, which may have a cooling-off of its own
	seen.CoolingUntil = a.CoolingUntilFor(g.coolingUntil)
	return Identity{
		Account: &seen, Scopes: scopes, Methods: g.methods,
		Authenticated: g.authenticated, BrowserKnownSince: g.knownSince,
	}
}

// Issue is the result of an exchange: two tokens, and what an ID token needs.
type Issue struct {
	Identity
	AccessToken, RefreshToken string
	Nonce, SessionMark        string
	Issued, Expires           time.Time
	Key                       SigningKey
}

// ExchangeCode spends a code. challenge is the hash of the app's PKCE verifier, or "" if it sent none.
func (s *Service) ExchangeCode(
	ctx context.Context, caller Caller, code, redirectURI, challenge string,
) (*Issue, error) {
	return s.exchange(ctx, caller, code, codeTicket, func(g *grant) ([]string, error) {
		switch {
		case g.RedirectURI != redirectURI:
			return nil, badToken("redirect_uri is not the one that the sign-in began with: the app must send the same")
		case !secret.Equal(g.Challenge, challenge):
			return nil, badToken("code_verifier does not match code_challenge: the app must send both or neither")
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
	err = s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) (err error) {
		issue, err = s.takeTurn(tx, caller, t, check)
		return err
	})
	if err != nil {
		return nil, err
	}
	access := ticket{Kind: accessTicket, Grant: t.Grant, At: issue.Expires.UnixMilli(), Scopes: issue.Scopes}
	issue.AccessToken = s.sealTicket(access)
	issue.Key = key
	return issue, nil
}

// takeTurn spends a ticket, and returns an Issue that still lacks its access token and key.
// A ticket that was spent before ends its grant, since one of its two holders is a thief.
func (s *Service) takeTurn(tx *db.WriteTx, caller Caller, t ticket, check requestCheck) (*Issue, error) {
	g, found := loadGrant(tx, t.Grant)
	if !found {
		return nil, errEnded
	}
	scopes, err := check(g)
	if err != nil {
		return nil, err
	}
	now := tx.Now()
	repeated := s.isRepeat(g, t, now)
	if g.turn != t.Turn && !repeated {
		g.appSession().EndGrant(tx, g.id)
		caller.From.RecordWith(tx, events.AppTokenReused, g.accountID, caller.App.Name, g.signals())
		tx.CommitDespiteError()
		return nil, badToken("the code or token was used before, so its sign-in is ended: the app must keep the newest")
	}
	a, allowed := s.grantAccount(tx, g, caller.App)
	if !allowed {
		g.appSession().EndGrant(tx, g.id)
		tx.CommitDespiteError()
		return nil, errEnded
	}

	issue := &Issue{Identity: g.identity(a, scopes), Issued: now}
	if t.Kind == codeTicket {
		g.expires = now.Add(s.accounts.Policy.OIDCRefreshLife)
		issue.Nonce = g.Nonce
		account.Origin{}.RecordWith(tx, events.AppSignedIn, a.ID, caller.App.Name, g.signals())
	}
	issue.Expires = now.Add(min(s.accounts.Policy.OIDCTokenLife, g.expires.Sub(now)))
	if repeated {
		err = s.accounts.Keys.OpenJSON("successor "+g.id, g.successor, &issue.RefreshToken)
	} else {
		issue.RefreshToken = s.advance(tx, g, caller.App)
	}
	issue.SessionMark = s.sessionMark(g.sessionID, caller.App) + g.appSession().Suffix(tx)
	return issue, err
}

// isRepeat reports whether a refresh token was replaced only a moment ago, by one that is still
// unused. That is no theft but a lost reply, or an app that refreshes for each of several requests.
func (s *Service) isRepeat(g *grant, t ticket, now time.Time) bool {
	justReplaced := g.turn == t.Turn+1 && now.Sub(g.used).Abs() <= s.accounts.Policy.OIDCRefreshGrace
	return t.Kind == refreshTicket && justReplaced && len(g.successor) > 0
}

// advance moves a grant to its next turn, and returns the refresh token for that.
func (s *Service) advance(tx *db.WriteTx, g *grant, app *apps.App) string {
	token := s.sealTicket(ticket{Kind: refreshTicket, Grant: g.id, Turn: g.turn + 1})
	tx.Exec("UPDATE grants SET turn = $2, successor = $3, used = $4, expires = $5 WHERE id = $1",
		g.id, g.turn+1, s.accounts.Keys.SealJSON("successor "+g.id, token), tx.Now(), g.expires)
	if !g.offline() { // using the app is using the session
		account.MarkSessionUsed(tx, g.sessionID, tx.Now())
	}
	if app.LogoutURI != "" {
		g.appSession().Remember(tx, g.deviceID, groupsMark(app))
	}
	return token
}
