package sso

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
)

// A grant is one sign-in to one OpenID Connect app. Its code and all its tokens
// name it, so deleting its row revokes them together.

// OfflineScope lets a grant outlast the session that made it, short of a sign-out.
const OfflineScope = account.OfflineScope

// grantsPerApp bounds what one account can store. The least recently used go first.
const grantsPerApp = 100

// Authorization is what an app asked for, after the request was checked.
type Authorization struct {
	RedirectURI string
	Challenge   string // PKCE, S256, or "" if the app sent none
	Nonce       string
	Scopes      []string
}

type grant struct {
	Authorization
	id, accountID, clientID, sessionID, deviceID string
	methods                                      []string
	// turn counts exchanges: the code is good for turn 0, and each refresh token for one later turn.
	turn                         int64
	successor                    []byte // the latest refresh token, encrypted
	authenticated, used, expires time.Time
	coolingUntil, knownSince     time.Time // its browser's own
}

func (g *grant) offline() bool { return slices.Contains(g.Scopes, OfflineScope) }

// Authorize signs a session in to an app, and returns the code that the app exchanges for tokens.
func (s *Service) Authorize(
	ctx context.Context, from account.Origin, session *account.Session, app *apps.App, asked Authorization,
) (code string, err error) {
	id := secret.NewID()
	err = s.accounts.Act(ctx, session, account.View, func(tx *db.WriteTx, a *account.Account) error {
		if !app.Admits(a.Groups) {
			return ErrNotAdmitted
		}
		tx.Exec(`DELETE FROM grants WHERE account_id = $1 AND client_id = $2 AND id NOT IN
			(SELECT id FROM grants WHERE account_id = $1 AND client_id = $2 ORDER BY used DESC LIMIT $3)`,
			a.ID, app.ClientID, grantsPerApp-1)
		tx.Exec(`INSERT INTO grants (id, account_id, client_id, session_id, device_id, methods,
			scopes, redirect_uri, challenge, nonce, browser, authenticated, used, expires, cooling_until, known_since)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`,
			id, a.ID, app.ClientID, session.ID, session.DeviceID, strings.Join(session.Methods, ","),
			strings.Join(asked.Scopes, " "), asked.RedirectURI, asked.Challenge, asked.Nonce,
			from.BrowserName(), session.Authenticated, tx.Now(), tx.Now().Add(s.accounts.Policy.OIDCCodeLife),
			session.BrowserCoolingUntil, session.BrowserKnownSince)
		return nil
	})
	if err != nil {
		return "", err
	}
	return s.sealTicket(ticket{Kind: codeTicket, Grant: id}), nil
}

// loadGrant loads a grant that has not expired.
func loadGrant(tx db.ReadTx, id string) (*grant, bool) {
	g := &grant{id: id}
	var methods, scopes string
	tx.LockFound("SELECT account_id FROM grants WHERE id = $1", id)
	found := tx.Row(`SELECT account_id, client_id, session_id, device_id, methods, scopes, redirect_uri, challenge,
		nonce, turn, successor, authenticated, used, expires, cooling_until, known_since
		FROM grants WHERE id = $1 AND expires > $2`, id, tx.Now()).
		Scan(&g.accountID, &g.clientID, &g.sessionID, &g.deviceID, &methods, &scopes, &g.RedirectURI, &g.Challenge,
			&g.Nonce, &g.turn, &g.successor, &g.authenticated, &g.used, &g.expires, &g.coolingUntil, &g.knownSince)
	g.methods = strings.Split(methods, ",")
	g.Scopes = strings.Fields(scopes)
	return g, found
}

// grantAccount loads a grant's account, if the app may still act for it. An app that is
// no longer listed is nil.
func (s *Service) grantAccount(tx db.ReadTx, g *grant, app *apps.App) (a *account.Account, allowed bool) {
	var found bool
	if g.offline() {
		a, found = account.Load(tx, g.accountID)
	} else {
		_, a, found = s.accounts.LoadSession(tx, g.sessionID)
	}
	if !found {
		return nil, false
	}
	shutOut := a.Disabled || a.Frozen()
	admitted := app != nil && app.Admits(a.Groups) && app.Accepts(g.methods)
	return a, admitted && !shutOut
}

func (g *grant) appSession() account.AppSession {
	return account.AppSession{AccountID: g.accountID, ClientID: g.clientID, SessionID: g.sessionID}
}

func (g *grant) signals() events.Signals {
	return events.Signals{ClientID: g.clientID, KnownSince: g.knownSince, CoolingUntil: g.coolingUntil}
}
