package oidc

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/rs/cors"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"holdfast/auth"
	"holdfast/auth/sso"
	"holdfast/internal/problem"
	"holdfast/limits"
	"holdfast/web/site"
)

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func echoOf(ctx context.Context) echo.Context { return callOf(ctx).echo }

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
		this := &call{ResponseWriter: response, echo: c}
		request := c.Request()
		if err := checkCall(c); err != nil {
			op.WriteError(this, request, err, nil)
		} else {
			library().ServeHTTP(this, request.WithContext(context.WithValue(request.Context(), callKey{}, this)))
		}
		p.logIfRefused(this)
		return nil
	}
}

// checkCall reads the form, and refuses what the library would let by or answer wrongly.
func checkCall(c echo.Context) error {
	if c.Path() == tokenPath && c.Request().Method == http.MethodGet {
		c.Response().Header().Set("Allow", "OPTIONS, POST")
		refusal := oidc.ErrInvalidRequest().WithDescription("the app must ask for tokens with POST")
		return op.NewStatusError(refusal, http.StatusMethodNotAllowed)
	}
	if _, ok := readForm(c); !ok {
		return oidc.ErrInvalidRequest().WithDescription(oneSmallForm)
	}
	if c.Path() != introspectPath {
		return nil
	}
	if clientID, hasSecret := credentialsOf(c.Request()); clientID == "" || !hasSecret {
		refusal := oidc.ErrInvalidClient().WithDescription("introspection needs the app's client id and secret")
		return op.NewStatusError(refusal, http.StatusUnauthorized)
	}
	return nil
}

// libraryHandler is the library's router, which parses each request and calls p's op.Server methods.
func (p *provider) libraryHandler() http.Handler {
	// The library writes each route and each bad request to slog's default logger,
	// which nothing else uses. reply logs what matters.
	slog.SetLogLoggerLevel(slog.LevelError + 1)
	endpoints := op.Endpoints{
		Token:         op.NewEndpoint(tokenPath),
		Userinfo:      op.NewEndpoint(userinfoPath),
		Revocation:    op.NewEndpoint(revokePath),
		Introspection: op.NewEndpoint(introspectPath),
		JwksURI:       op.NewEndpoint(keysPath),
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

// reply is the one place where package sso's errors become the protocol's.
func (p *provider) reply(ctx context.Context, data any, err error) (*op.Response, error) {
	if err == nil {
		return op.NewResponse(data), nil
	}
	c := echoOf(ctx)
	cause := problem.Of(err)
	if cause.OurFault() && ctx.Err() == nil {
		p.site.Log.Error("request failed", "route", c.Path(), "error", err)
	}
	if refused, ok := errors.AsType[*sso.Refusal](err); ok {
		callOf(ctx).advice = refused.Advice
	}
	later := &oidc.Error{ErrorType: "temporarily_unavailable", Description: "try again later"}
	refusal, refused := errors.AsType[*limits.Refusal](err)
	switch {
	case cause.Status == http.StatusServiceUnavailable:
		site.RetryAfter(c.Response().Header(), site.BusyWait)
		return nil, op.NewStatusError(later, cause.Status)
	case cause.OurFault():
		return nil, oidc.ErrServerError()
	case refused:
		callOf(ctx).advice = "it sent too many requests or wrong secrets for one person: have it obey Retry-After"
		site.RetryAfter(c.Response().Header(), refusal.Until.Sub(p.site.Clock()))
		return nil, op.NewStatusError(later, cause.Status)
	case cause == sso.ErrToken && c.Path() == userinfoPath:
		return nil, op.NewStatusError(&oidc.Error{ErrorType: "invalid_token"}, http.StatusUnauthorized)
	}
	return nil, op.NewStatusError(protocolError(cause), cause.Status)
}

// protocolError words one of package sso's problems, whose codes are the protocol's own.
func protocolError(cause *problem.Error) *oidc.Error {
	e := &oidc.Error{Description: cause.Message}
	setText(&e.ErrorType, cause.Code)
	return e
}

// setText sets a text whose type the library does not export.
func setText[Text ~string](field *Text, text string) { *field = Text(text) }

// client carries a caller from VerifyClient to the operation. Of op.Client's many
// methods, the routes served here ask only for the grant types.
type client struct {
	op.Client
	sso.Caller
}

func (client) GrantTypes() []oidc.GrantType { return grantTypes }

func (p *provider) source(ctx context.Context) auth.Origin {
	return auth.Origin{Source: p.site.Source(echoOf(ctx))}
}

// VerifyClient implements op.Server. It only finds the app: each operation of
// package sso checks the secret itself, together with the token.
func (p *provider) VerifyClient(ctx context.Context, r *op.Request[op.ClientCredentials]) (op.Client, error) {
	caller, err := p.callerOf(ctx, r.Data)
	if err != nil {
		_, err := p.reply(ctx, nil, err)
		return nil, err
	}
	return client{Caller: caller}, nil
}

func (p *provider) callerOf(ctx context.Context, given *op.ClientCredentials) (sso.Caller, error) {
	app := p.apps.List().Client(given.ClientID)
	if app == nil {
		return sso.Caller{}, &sso.Refusal{Problem: sso.ErrClient, Advice: unknownClient}
	}
	return sso.Caller{From: p.source(ctx), App: app, Secret: given.ClientSecret}, nil
}

var verifierForm = regexp.MustCompile(`^[\w.~-]{43,}$`)

// CodeExchange implements op.Server.
func (p *provider) CodeExchange(
	ctx context.Context, r *op.ClientRequest[oidc.AccessTokenRequest],
) (*op.Response, error) {
	from := r.Client.(client).Caller
	var codeChallenge string
	if r.Data.CodeVerifier != "" || from.App.PublicClient() {
		if !verifierForm.MatchString(r.Data.CodeVerifier) {
			const rule = "code_verifier must have at least 43 letters, digits or -._~"
			return nil, oidc.ErrInvalidGrant().WithDescription(rule)
		}
		codeChallenge = oidc.NewSHACodeChallenge(r.Data.CodeVerifier)
	}
	issue, err := p.sso.ExchangeCode(ctx, from, r.Data.Code, r.Data.RedirectURI, codeChallenge)
	return p.tokens(ctx, from, issue, err)
}

// RefreshToken implements op.Server.
func (p *provider) RefreshToken(
	ctx context.Context, r *op.ClientRequest[oidc.RefreshTokenRequest],
) (*op.Response, error) {
	from := r.Client.(client).Caller
	issue, err := p.sso.Refresh(ctx, from, r.Data.RefreshToken, knownScopes(r.Data.Scopes))
	return p.tokens(ctx, from, issue, err)
}

func (p *provider) tokens(ctx context.Context, from sso.Caller, issue *sso.Issue, err error) (*op.Response, error) {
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
	who, app, err := p.sso.Identify(ctx, p.source(ctx), p.apps.List(), r.Data.AccessToken)
	if app != nil {
		callOf(ctx).clientID = app.ClientID
	}
	if err != nil {
		return p.reply(ctx, nil, err)
	}
	return op.NewResponse(p.claimsOf(who)), nil
}

// Introspect implements op.Server (RFC 7662). It never says why a token is not active.
func (p *provider) Introspect(ctx context.Context, r *op.Request[op.IntrospectionRequest]) (*op.Response, error) {
	caller, err := p.callerOf(ctx, r.Data.ClientCredentials)
	if err != nil {
		return p.reply(ctx, nil, err)
	}
	live, err := p.sso.Introspect(ctx, caller, r.Data.Token)
	if errors.Is(err, sso.ErrToken) {
		return op.NewResponse(map[string]bool{"active": false}), nil
	}
	if err != nil {
		return p.reply(ctx, nil, err)
	}
	return op.NewResponse(p.introspectionOf(caller.App, live)), nil
}

// Revocation implements op.Server.
func (p *provider) Revocation(ctx context.Context, r *op.ClientRequest[oidc.RevocationRequest]) (*op.Response, error) {
	err := p.sso.RevokeToken(ctx, r.Client.(client).Caller, r.Data.Token)
	if errors.Is(err, sso.ErrToken) { // RFC 7009: a token that does not work is as good as revoked
		err = nil
	}
	return p.reply(ctx, struct{}{}, err)
}
