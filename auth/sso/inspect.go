package sso

import (
	"context"
	"time"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// LiveToken is what a token that still works stands for, as things are now.
type LiveToken struct {
	Identity
	Access  bool // it is an access token, and no refresh token
	Expires time.Time
}

// Identify returns whom an access token stands for. If the token's app is known, it is
// returned even with an error.
func (s *Service) Identify(
	ctx context.Context, from account.Origin, listed *apps.List, accessToken string,
) (Identity, *apps.App, error) {
	t, err := s.ticketOf(ctx, from, accessToken, accessTicket)
	if err != nil {
		return Identity{}, nil, err
	}
	var app *apps.App
	live, err := s.inspect(ctx, t, func(clientID string) *apps.App {
		app = listed.Client(clientID)
		return app
	})
	return live.Identity, app, err
}

// Introspect describes one of the caller's own tokens, and spends nothing.
func (s *Service) Introspect(ctx context.Context, caller Caller, token string) (LiveToken, error) {
	t, err := s.present(ctx, caller, token, accessTicket, refreshTicket)
	if err != nil {
		return LiveToken{}, err
	}
	return s.inspect(ctx, t, func(string) *apps.App { return caller.App })
}

func (s *Service) inspect(ctx context.Context, t ticket, appOf func(clientID string) *apps.App) (live LiveToken, err error) {
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		g, found := loadGrant(tx, t.Grant)
		if !found {
			return errEnded
		}
		a, allowed := s.grantAccount(tx, g, appOf(g.clientID))
		if !allowed {
			return errEnded
		}
		if t.Kind == accessTicket {
			live = LiveToken{Identity: g.identity(a, t.Scopes), Access: true, Expires: time.UnixMilli(t.At)}
		} else {
			live = LiveToken{Identity: g.identity(a, g.Scopes), Expires: g.expires}
		}
		replaced := t.Kind == refreshTicket && t.Turn != g.turn
		if replaced || !tx.Now().Before(live.Expires) {
			return errEnded
		}
		return nil
	})
	if err != nil {
		return LiveToken{}, err
	}
	return live, nil
}
