package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"holdfast/auth/apps"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
)

// A grant is one sign-in to one OpenID Connect app. Its code and all its tokens
// name it, so deleting its row revokes them together. oidc_token.go has the tokens.

// OfflineScope lets a grant outlast the session that made it, short of a sign-out.
const OfflineScope = "offline_access"

// grantsPerApp bounds what one account can store. The least recently used go first.
const grantsPerApp = 100

// ErrNotAdmitted says that the account is in none of an app's groups.
var ErrNotAdmitted = errors.New("the account may not use that app")

// Authorization is what an app asked for, after the request was checked.
type Authorization struct {
	RedirectURI string
	Challenge   string // PKCE, S256
	Nonce       string
	Scopes      []string
}

type grant struct {
	Authorization
	id, accountID, clientID, sessionID string
	methods                            []string
	// turn counts exchanges: the code is good for turn 0, and each refresh token for one later turn.
	turn                   int64
	authenticated, expires time.Time
}

func (g *grant) offline() bool { return slices.Contains(g.Scopes, OfflineScope) }

// Authorize signs a session in to an app, and returns the code that the app exchanges for tokens.
func (s *Service) Authorize(ctx context.Context, c *Client, session *Session, app *apps.App, asked Authorization) (code string, err error) {
	id := secret.NewID()
	err = s.act(ctx, session, View, func(tx *db.WriteTx, a *Account) error {
		if !app.Admits(a.Groups) {
			return ErrNotAdmitted
		}
		tx.Exec(`DELETE FROM grants WHERE account_id = $1 AND client_id = $2 AND id NOT IN
			(SELECT id FROM grants WHERE account_id = $1 AND client_id = $2 ORDER BY used DESC LIMIT $3)`, a.ID, app.ClientID, grantsPerApp-1)
		tx.Exec(`INSERT INTO grants (id, account_id, client_id, session_id, device_id, methods, scopes, redirect_uri, challenge, nonce,
			browser, authenticated, used, expires) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
			id, a.ID, app.ClientID, session.ID, session.DeviceID, strings.Join(session.Methods, ","), strings.Join(asked.Scopes, " "),
			asked.RedirectURI, asked.Challenge, asked.Nonce, c.browser(), session.Authenticated, tx.Now(), tx.Now().Add(s.policy.OIDCCodeLife))
		return nil
	})
	if err != nil {
		return "", err
	}
	return s.sealTicket(ticket{Kind: codeTicket, Grant: id}), nil
}

// grantByID loads a grant that has not expired.
func grantByID(tx db.ReadTx, id string) (*grant, bool) {
	g := &grant{id: id}
	var methods, scopes string
	found := tx.Row(`SELECT account_id, client_id, session_id, methods, scopes, redirect_uri, challenge, nonce, turn, authenticated, expires
		FROM grants WHERE id = $1 AND expires > $2`, id, tx.Now()).Scan(&g.accountID, &g.clientID, &g.sessionID, &methods, &scopes,
		&g.RedirectURI, &g.Challenge, &g.Nonce, &g.turn, &g.authenticated, &g.expires)
	g.methods, g.Scopes = strings.Split(methods, ","), strings.Fields(scopes)
	return g, found
}

// grantAccount loads a grant's account, if the app may still act for it.
func (s *Service) grantAccount(tx db.ReadTx, g *grant, app *apps.App) (a *Account, ok bool) {
	if g.offline() {
		a, ok = s.account(tx, g.accountID)
	} else {
		_, a, ok = s.session(tx, g.sessionID)
	}
	return a, ok && !a.Disabled && !a.Frozen() && app != nil && app.Admits(a.Groups)
}

func endGrant(tx *db.WriteTx, id string) { tx.Exec("DELETE FROM grants WHERE id = $1", id) }

// endBrowserGrants ends what a session signed in to, and what earlier sessions in its browser did.
func endBrowserGrants(tx *db.WriteTx, accountID, sessionID string) {
	tx.Exec(`DELETE FROM grants WHERE account_id = $1
		AND (session_id = $2 OR device_id IN (SELECT device_id FROM sessions WHERE id = $2))`, accountID, sessionID)
}

// endGrants ends all of an account's grants but those of one session, which may be "".
func endGrants(tx *db.WriteTx, accountID, exceptSession string) {
	tx.Exec("DELETE FROM grants WHERE account_id = $1 AND session_id <> $2", accountID, exceptSession)
}

// AppEntry is an app that holds tokens for an account, as a list shows it.
type AppEntry struct {
	ClientID string    `json:"client_id"`
	Scopes   []string  `json:"scopes"`
	Browsers []string  `json:"browsers"`
	Used     time.Time `json:"last_used"`
}

// AppsOf lists the apps that a person is signed in to, the most recently used first.
func (s *Service) AppsOf(ctx context.Context, session *Session) (all []AppEntry, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		sessions := s.sessionsOf(tx, session.AccountID)
		for row := range tx.Rows(`SELECT client_id, session_id, scopes, browser, used FROM grants
			WHERE account_id = $1 AND turn > 0 AND expires > $2 ORDER BY used DESC, client_id`, session.AccountID, tx.Now()) {
			var g grant
			var scopes, browser string
			var used time.Time
			row.Scan(&g.clientID, &g.sessionID, &scopes, &browser, &used)
			g.Scopes = strings.Fields(scopes)
			// A full list of sessions may have been cut short, and no live grant may be missing.
			if !g.offline() && len(sessions) < longestList && !slices.ContainsFunc(sessions, func(e SessionEntry) bool { return e.ID == g.sessionID }) {
				continue
			}
			i := slices.IndexFunc(all, func(e AppEntry) bool { return e.ClientID == g.clientID })
			if i < 0 {
				i, all = len(all), append(all, AppEntry{ClientID: g.clientID, Used: used})
			}
			all[i].Scopes, all[i].Browsers = union(all[i].Scopes, g.Scopes...), union(all[i].Browsers, browser)
		}
		return nil
	})
	return all, err
}

func union[T cmp.Ordered](set []T, more ...T) []T {
	return slices.Compact(slices.Sorted(slices.Values(append(set, more...))))
}

// RevokeApp ends every code and token that an app holds for a signed-in person.
func (s *Service) RevokeApp(ctx context.Context, c *Client, session *Session, app *apps.App) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		if tx.Exec("DELETE FROM grants WHERE account_id = $1 AND client_id = $2", a.ID, app.ClientID) > 0 {
			c.record(tx, events.AppRevoked, a.ID, app.Name)
		}
		return nil
	})
}

// SessionMark names a session to one app, without giving away its id.
func (s *Service) SessionMark(sessionID string, app *apps.App) string {
	return s.keys.Hash("session mark", sessionID, app.ClientID)
}

// SignOutOfApp ends what the session with this mark granted an app. It is for a
// sign-out that comes after that session has expired.
func (s *Service) SignOutOfApp(ctx context.Context, app *apps.App, accountID, mark string) error {
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		for _, id := range db.Column[string](tx, "SELECT DISTINCT session_id FROM grants WHERE account_id = $1 AND client_id = $2", accountID, app.ClientID) {
			if secret.Equal(s.SessionMark(id, app), mark) {
				tx.Exec("DELETE FROM grants WHERE account_id = $1 AND client_id = $2 AND session_id = $3", accountID, app.ClientID, id)
			}
		}
		return nil
	})
}

// DemandSignIn returns a note that a new sign-in was demanded now, for one request.
// It travels with the browser, so that a stranger's request stores nothing.
func (s *Service) DemandSignIn(request string) string {
	return s.sealTicket(ticket{Kind: demandTicket, Grant: s.keys.Hash("demand", request), At: s.db.Now().UnixMilli()})
}

// SignedInOnDemand reports whether a session answers a note from DemandSignIn.
func (s *Service) SignedInOnDemand(session *Session, request, note string) bool {
	t := s.openTicket(note)
	return t.Kind == demandTicket && t.Grant == s.keys.Hash("demand", request) &&
		session.Authenticated.UnixMilli() >= t.At && s.db.Now().Sub(session.Authenticated) < s.policy.FreshSignIn
}
