package oidc

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/rs/cors"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"holdfast/auth"
	"holdfast/limits"
)

type echoKey struct{}

func echoOf(ctx context.Context) echo.Context { return ctx.Value(echoKey{}).(echo.Context) }

// backChannel serves what apps call without a person's cookies. That is also why
// any origin may read the replies.
func (p *provider) backChannel() echo.HandlerFunc {
	library := sync.OnceValue(p.libraryHandler)
	return func(c echo.Context) error {
		response := c.Response()
		response.Header().Set("Cache-Control", "no-store")
		response.Header().Set("X-Content-Type-Options", "nosniff")
		response.Before(func() {
			if response.Status == http.StatusUnauthorized {
				response.Header().Set("WWW-Authenticate", challenge(c))
			}
		})
		if _, ok := readForm(c); !ok {
			refusal := oidc.ErrInvalidRequest().WithDescription("send one small form, with each parameter once")
			return c.JSON(http.StatusBadRequest, refusal)
		}
		ctx := context.WithValue(c.Request().Context(), echoKey{}, c)
		library().ServeHTTP(response, c.Request().WithContext(ctx))
		return nil
	}
}

// libraryHandler is the library's router, which parses each request and calls p's op.Server methods.
func (p *provider) libraryHandler() http.Handler {
	// The library writes each route and each bad request to slog's default logger,
	// which nothing else uses. reply logs what matters.
	slog.SetLogLoggerLevel(slog.LevelError + 1)
	endpoints := op.Endpoints{
		Token:      op.NewEndpoint(tokenPath),
		Userinfo:   op.NewEndpoint(userinfoPath),
		Revocation: op.NewEndpoint(revokePath),
		JwksURI:    op.NewEndpoint(keysPath),
	}
	anyOrigin := &cors.Options{
		AllowedOrigins: []string{"*"},
		AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"WWW-Authenticate", "Retry-After"},
		MaxAge:         int(time.Hour.Seconds()),
	}
	return op.RegisterServer(p, endpoints, op.WithServerCORSOptions(anyOrigin))
}

// challenge is the WWW-Authenticate header of a 401.
func challenge(c echo.Context) string {
	request := c.Request()
	switch {
	case c.Path() != userinfoPath:
		return `Basic realm="apps"`
	case request.Header.Get("Authorization") == "" && !request.PostForm.Has("access_token"):
		return "Bearer"
	}
	return `Bearer error="invalid_token"`
}

// reply is the one place where package auth's errors become the protocol's.
func (p *provider) reply(ctx context.Context, data any, err error) (*op.Response, error) {
	c := echoOf(ctx)
	later := func(status int, wait time.Duration) error {
		c.Response().Header().Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
		unavailable := &oidc.Error{ErrorType: "temporarily_unavailable", Description: "try again later"}
		return op.NewStatusError(unavailable, status)
	}
	refusal, refused := errors.AsType[*limits.Refusal](err)
	switch {
	case err == nil:
		return op.NewResponse(data), nil
	case refused:
		// A nanosecond less, so that later does not round a whole number of seconds up.
		wait := refusal.Until.Sub(p.site.Clock()) - time.Nanosecond
		return nil, later(http.StatusTooManyRequests, wait)
	case errors.Is(err, auth.ErrClient):
		invalid := oidc.ErrInvalidClient().WithDescription("%s", auth.ErrClient)
		return nil, op.NewStatusError(invalid, http.StatusUnauthorized)
	case errors.Is(err, auth.ErrToken) && c.Path() == userinfoPath:
		return nil, op.NewStatusError(&oidc.Error{ErrorType: "invalid_token"}, http.StatusUnauthorized)
	case errors.Is(err, auth.ErrToken):
		return nil, oidc.ErrInvalidGrant().WithDescription("%s", auth.ErrToken)
	case errors.Is(err, auth.ErrScope):
		return nil, oidc.ErrInvalidScope().WithDescription("%s", auth.ErrScope)
	case ctx.Err() == nil:
		p.site.Log.Error("request failed", "route", c.Path(), "error", err)
	}
	if errors.Is(err, auth.ErrNotAvailable) {
		return nil, later(http.StatusServiceUnavailable, 5*time.Second)
	}
	return nil, oidc.ErrServerError()
}

// client carries a caller from VerifyClient to the operation. Of op.Client's many
// methods, the routes served here ask only for the grant types.
type client struct {
	op.Client
	auth.Caller
}

func (client) GrantTypes() []oidc.GrantType { return grantTypes }

func (p *provider) source(ctx context.Context) *auth.Client {
	return &auth.Client{Source: p.site.Source(echoOf(ctx))}
}

// VerifyClient implements op.Server. It only finds the app: each operation of
// package auth checks the secret itself, together with the token.
func (p *provider) VerifyClient(ctx context.Context, r *op.Request[op.ClientCredentials]) (op.Client, error) {
	app := p.apps.Client(r.Data.ClientID)
	if app == nil {
		_, err := p.reply(ctx, nil, auth.ErrClient)
		return nil, err
	}
	return client{Caller: auth.Caller{Client: p.source(ctx), App: app, Secret: r.Data.ClientSecret}}, nil
}

var verifierForm = regexp.MustCompile(`^[\w.~-]{43,}$`)

// CodeExchange implements op.Server.
func (p *provider) CodeExchange(
	ctx context.Context, r *op.ClientRequest[oidc.AccessTokenRequest],
) (*op.Response, error) {
	if !verifierForm.MatchString(r.Data.CodeVerifier) {
		const rule = "code_verifier must have at least 43 letters, digits or -._~"
		return nil, oidc.ErrInvalidGrant().WithDescription(rule)
	}
	from := r.Client.(client).Caller
	codeChallenge := oidc.NewSHACodeChallenge(r.Data.CodeVerifier)
	issue, err := p.auth.ExchangeCode(ctx, from, r.Data.Code, r.Data.RedirectURI, codeChallenge)
	return p.tokens(ctx, from, issue, err)
}

// RefreshToken implements op.Server.
func (p *provider) RefreshToken(
	ctx context.Context, r *op.ClientRequest[oidc.RefreshTokenRequest],
) (*op.Response, error) {
	from := r.Client.(client).Caller
	issue, err := p.auth.Refresh(ctx, from, r.Data.RefreshToken, knownScopes(r.Data.Scopes))
	return p.tokens(ctx, from, issue, err)
}

func (p *provider) tokens(ctx context.Context, from auth.Caller, issue *auth.Issue, err error) (*op.Response, error) {
	if err != nil {
		return p.reply(ctx, nil, err)
	}
	idToken, err := p.idToken(from.App, issue)
	life := issue.Expires.Sub(issue.Issued)
	return p.reply(ctx, &oidc.AccessTokenResponse{
		TokenType:    oidc.BearerToken,
		AccessToken:  issue.AccessToken,
		RefreshToken: issue.RefreshToken,
		IDToken:      idToken,
		ExpiresIn:    uint64(max(1, life.Seconds())),
		Scope:        issue.Scopes,
	}, err)
}

// UserInfo implements op.Server.
func (p *provider) UserInfo(ctx context.Context, r *op.Request[oidc.UserInfoRequest]) (*op.Response, error) {
	who, err := p.auth.Identify(ctx, p.source(ctx), p.apps, r.Data.AccessToken)
	if err != nil {
		return p.reply(ctx, nil, err)
	}
	return op.NewResponse(p.claimsOf(who)), nil
}

// Revocation implements op.Server.
func (p *provider) Revocation(ctx context.Context, r *op.ClientRequest[oidc.RevocationRequest]) (*op.Response, error) {
	err := p.auth.RevokeToken(ctx, r.Client.(client).Caller, r.Data.Token)
	if errors.Is(err, auth.ErrToken) { // RFC 7009: a token that does not work is as good as revoked
		err = nil
	}
	return p.reply(ctx, struct{}{}, err)
}
