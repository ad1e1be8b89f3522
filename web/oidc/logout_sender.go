package oidc

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zitadel/oidc/v3/pkg/oidc"

	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/internal/secret"
)

const (
	logoutTokenType = "logout+jwt"
	// logoutTokenLife is the longest that the specification advises. Each try has a new token.
	logoutTokenLife = 2 * time.Minute
	logoutsEvery    = 500 * time.Millisecond
	// mostRefusals bounds the tries after a 400, which means either "never" or "the logout failed".
	mostRefusals = 6
)

// LogoutSender tells apps that sign-ins have ended (OpenID Connect Back-Channel Logout 1.0).
type LogoutSender struct {
	SSO    *sso.Service
	Apps   *apps.Current
	Issuer string
	Clock  func() time.Time
	Log    *slog.Logger
}

// Run sends logouts until ctx ends. Each app is served by itself, so one that hangs delays no other.
func (s *LogoutSender) Run(ctx context.Context) {
	var busy sync.Map // of client ids
	var serving sync.WaitGroup
	defer serving.Wait()
	ticker := time.NewTicker(logoutsEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, app := range s.Apps.List().All {
			if app.LogoutURI == "" {
				continue
			}
			_, wasBusy := busy.LoadOrStore(app.ClientID, true)
			if !wasBusy {
				serving.Go(func() {
					defer busy.Delete(app.ClientID)
					s.serve(ctx, app)
				})
			}
		}
	}
}

// serve sends an app's logouts until none is due, or the app fails to take one.
func (s *LogoutSender) serve(ctx context.Context, app *apps.App) {
	err := s.SSO.SignOutUnadmitted(ctx, app)
	for more := true; more && err == nil; {
		var taken []sso.Logout
		taken, err = s.SSO.TakeLogouts(ctx, app)
		answered := s.deliverAll(ctx, app, taken)
		more = len(taken) > 0 && answered
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Error("cannot read the logouts that apps are owed", "error", err)
	}
}

// deliverAll reports whether the app answered every one.
func (s *LogoutSender) deliverAll(ctx context.Context, app *apps.App, logouts []sso.Logout) bool {
	var failed atomic.Bool
	var posting sync.WaitGroup
	for _, l := range logouts {
		posting.Go(func() {
			settle := s.SSO.FinishLogout
			if answered := s.deliver(ctx, app, l); !answered {
				settle = s.SSO.RetryLogout
				failed.Store(true)
			}
			if err := settle(context.WithoutCancel(ctx), l); err != nil {
				s.Log.Error("cannot record a logout, so it will be sent again", "error", err)
			}
		})
	}
	posting.Wait()
	return !failed.Load()
}

// deliver reports whether the app has had its say.
func (s *LogoutSender) deliver(ctx context.Context, app *apps.App, l sso.Logout) (answered bool) {
	status, err := s.post(ctx, app, l)
	switch {
	case status/100 == 2:
		return true
	case status == http.StatusBadRequest && l.Failures+1 >= mostRefusals:
		s.Log.Warn(app.Name+" refused a logout", "client_id", app.ClientID, "account_id", l.AccountID,
			"fix", "it may have had no such session; otherwise see the app's own log")
		return true
	case ctx.Err() != nil:
		return false
	case err == nil:
		err = fmt.Errorf("it answered %d", status)
	}
	s.Log.Warn("cannot tell "+app.Name+" of a logout, and will try again", "client_id", app.ClientID,
		"reason", err.Error(), "fix", "check that the app is up, and its backchannel_logout_uri")
	return false
}

func (s *LogoutSender) post(ctx context.Context, app *apps.App, l sso.Logout) (status int, err error) {
	now := s.Clock()
	claims := oidc.NewLogoutTokenClaims(s.Issuer, l.AccountID, oidc.Audience{app.ClientID},
		now.Add(logoutTokenLife), secret.NewID(), l.SessionMark, 0)
	claims.IssuedAt = oidc.FromTime(now) // the library reads the system's clock
	token, err := sign(l.Key, logoutTokenType, claims)
	if err != nil {
		return 0, err
	}
	return sso.PostLogout(ctx, app, token)
}
