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
) (who Identity, app *apps.App, err error) {
	t, err := s.ticketOf(ctx, from, accessToken, accessTicket)
	if err != nil {
		return Identity{}, nil, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		g, found := loadGrant(tx, t.Grant)
		if !found {
			return errEnded
		}
		app = listed.Client(g.clientID)
		live, err := s.inspect(tx, t, g, app)
		who = live.Identity
		return err
	})
	return who, app, err
}

// Introspect describes one of the caller's own tokens, and spends nothing.
func (s *Service) Introspect(ctx context.Context, caller Caller, token string) (live LiveToken, err error) {
	t, err := s.present(ctx, caller, token, accessTicket, refreshTicket)
	if err != nil {
		return LiveToken{}, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) (err error) {
		g, found := loadGrant(tx, t.Grant)
		if !found {
			return errEnded
		}
		live, err = s.inspect(tx, t, g, caller.App)
		return err
	})
	return live, err
}

func (s *Service) inspect(tx db.ReadTx, t ticket, g *grant, app *apps.App) (LiveToken, error) {
	a, allowed := s.grantAccount(tx, g, app)
	accessEnds := time.UnixMilli(t.At)
	switch {
	case allowed && t.Kind == accessTicket && tx.Now().Before(accessEnds):
		return LiveToken{Identity: g.identity(a, t.Scopes), Access: true, Expires: accessEnds}, nil
	case allowed && t.Kind == refreshTicket && t.Turn == g.turn:
		return LiveToken{Identity: g.identity(a, g.Scopes), Expires: g.expires}, nil
	}
	return LiveToken{}, errEnded
}
