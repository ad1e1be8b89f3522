package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/auth/apps"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Errors that apps can cause.
var (
	ErrToken  = errors.New("the code or token is not valid")
	ErrClient = errors.New("the client id or secret is not right")
	ErrScope  = errors.New("that is more than was granted")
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
	return base64.RawURLEncoding.EncodeToString(s.keys.SealJSON("ticket", t))
}

func (s *Service) openTicket(token string) (t ticket) {
	sealed, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || s.keys.OpenJSON("ticket", sealed, &t) != nil {
		return ticket{}
	}
	return t
}

// ticketOf opens a token of one of the kinds. A made-up one counts against its source.
func (s *Service) ticketOf(ctx context.Context, c *Client, token string, kinds ...ticketKind) (ticket, error) {
	t := s.openTicket(token)
	if t.Kind == forged {
		if err := s.limits.Miss(ctx, c.Source); err != nil {
			return t, err
		}
	}
	if !slices.Contains(kinds, t.Kind) {
		return t, ErrToken
	}
	return t, nil
}

// Caller is a request that says it comes from an app. Its secret is not yet checked.
type Caller struct {
	*Client
	App    *apps.App
	Secret string
}

// secretTries makes tries at an app's secret take turns. A try is charged before it
// is compared, so two right ones at once would otherwise refuse each other. The
// turns are this process's own, and so its counters are too.
type secretTries struct {
	process string
	seed    maphash.Seed
	turns   [64]sync.Mutex
}

// present opens a caller's token and then checks the caller's secret, in that order.
// Without a live token the secret is never compared, so knowing a client id buys no
// guess and spends nobody's budget. With one, the try is charged to that token's
// account, so a person who guesses delays only themselves.
func (s *Service) present(ctx context.Context, from Caller, token string, kinds ...ticketKind) (ticket, error) {
	if from.App.PublicClient() != (from.Secret == "") {
		return ticket{}, ErrClient
	}
	t, err := s.ticketOf(ctx, from.Client, token, kinds...)
	if err != nil {
		return t, err
	}
	v := limits.Visitor{Lane: limits.App}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		g, found := grantByID(tx, t.Grant)
		if !found || g.clientID != from.App.ClientID {
			return ErrToken
		}
		v.Browser = s.keys.Hash("app secret", s.secretTries.process, g.clientID, g.accountID)
		return nil
	})
	if err != nil || from.App.PublicClient() {
		return t, err
	}
	turn := &s.secretTries.turns[maphash.String(s.secretTries.seed, v.Browser)%uint64(len(s.secretTries.turns))]
	turn.Lock()
	defer turn.Unlock()
	err = s.limits.TryPassword(ctx, v, func() bool {
		// Many clients leave a + unescaped in the Authorization header, where it reads as a space.
		return secret.Equal(s.tokenHash(strings.ReplaceAll(from.Secret, " ", "+")), s.tokenHash(from.App.ClientSecret))
	})
	if _, wrong := errors.AsType[*limits.Wrong](err); wrong {
		s.Log.Warn("an app gave the wrong client secret", "client_id", from.App.ClientID, "address", from.address())
		return t, ErrClient
	}
	return t, err
}

// Identity is what an app may be told about a person.
type Identity struct {
	*Account
	Scopes        []string
	Methods       []string // as in Session
	Authenticated time.Time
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
func (s *Service) ExchangeCode(ctx context.Context, from Caller, code, redirectURI, challenge string) (*Issue, error) {
	return s.exchange(ctx, from, code, codeTicket, func(g *grant) ([]string, error) {
		if g.RedirectURI != redirectURI || !secret.Equal(g.Challenge, challenge) {
			return nil, ErrToken
		}
		return g.Scopes, nil
	})
}

// Refresh spends a refresh token. If scopes are given, the new tokens tell only those.
func (s *Service) Refresh(ctx context.Context, from Caller, token string, scopes []string) (*Issue, error) {
	return s.exchange(ctx, from, token, refreshTicket, func(g *grant) ([]string, error) {
		if len(scopes) == 0 {
			return g.Scopes, nil
		}
		if slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(g.Scopes, scope) }) {
			return nil, ErrScope
		}
		return scopes, nil
	})
}

// exchange takes a grant's next turn. A request that fails check spends and revokes
// nothing, so whoever only overheard a code cannot harm the sign-in.
func (s *Service) exchange(ctx context.Context, from Caller, token string, kind ticketKind, check func(*grant) (scopes []string, err error)) (*Issue, error) {
	t, err := s.present(ctx, from, token, kind)
	if err != nil {
		return nil, err
	}
	issue := &Issue{}
	if issue.Key, err = s.signingKey(ctx); err != nil { // first, so that a failure spends nothing
		return nil, err
	}
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		g, found := grantByID(tx, t.Grant)
		if !found {
			return ErrToken
		}
		scopes, err := check(g)
		if err != nil {
			return err
		}
		a, allowed := s.grantAccount(tx, g, from.App)
		if reused := g.turn != t.Turn; reused || !allowed {
			if endGrant(tx, g.id); reused {
				from.record(tx, events.AppTokenReused, g.accountID, from.App.Name)
			}
			tx.CommitDespiteError()
			return ErrToken
		}
		if kind == codeTicket {
			g.expires, issue.Nonce = tx.Now().Add(s.policy.OIDCRefreshLife), g.Nonce
			events.Record(tx, events.Event{Kind: events.AppSignedIn, AccountID: a.ID, Detail: from.App.Name})
		}
		tx.Exec("UPDATE grants SET turn = $2, used = $3, expires = $4 WHERE id = $1", g.id, g.turn+1, tx.Now(), g.expires)
		if !g.offline() { // using the app is using the session
			tx.Exec("UPDATE sessions SET seen = $2 WHERE id = $1 AND seen < $2", g.sessionID, tx.Now())
		}
		issue.Identity = Identity{Account: a, Scopes: scopes, Methods: g.methods, Authenticated: g.authenticated}
		issue.Issued, issue.Expires = tx.Now(), tx.Now().Add(min(s.policy.OIDCTokenLife, g.expires.Sub(tx.Now())))
		issue.SessionMark = s.SessionMark(g.sessionID, from.App)
		return nil
	})
	if err != nil {
		return nil, err
	}
	issue.AccessToken = s.sealTicket(ticket{Kind: accessTicket, Grant: t.Grant, At: issue.Expires.UnixMilli(), Scopes: issue.Scopes})
	issue.RefreshToken = s.sealTicket(ticket{Kind: refreshTicket, Grant: t.Grant, Turn: t.Turn + 1})
	return issue, nil
}

// Identify returns whom an access token stands for, as things are now.
func (s *Service) Identify(ctx context.Context, c *Client, listed *apps.List, accessToken string) (who Identity, err error) {
	t, err := s.ticketOf(ctx, c, accessToken, accessTicket)
	if err != nil {
		return who, err
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		g, found := grantByID(tx, t.Grant)
		if !found || tx.Now().UnixMilli() >= t.At {
			return ErrToken
		}
		a, allowed := s.grantAccount(tx, g, listed.Client(g.clientID))
		if !allowed {
			return ErrToken
		}
		who = Identity{Account: a, Scopes: t.Scopes, Methods: g.methods, Authenticated: g.authenticated}
		return nil
	})
	return who, err
}

// RevokeToken ends the grant that one of an app's tokens belongs to.
func (s *Service) RevokeToken(ctx context.Context, from Caller, token string) error {
	t, err := s.present(ctx, from, token, accessTicket, refreshTicket)
	if err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		endGrant(tx, t.Grant)
		return nil
	})
}
