// Package oidc is the OpenID Connect provider's protocol side. The rules and the
// state are in package sso.
//
// What apps call directly goes through the op.Server interface of zitadel/oidc
// (backchannel.go). What browsers visit is pages like any other, built from that
// library's parsers and types (authorize.go, logout.go). logout_sender.go calls apps.
package oidc

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
	"github.com/zitadel/schema"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/web/site"
)

const (
	authorizePath  = site.AuthorizePath
	confirmPath    = "/oidc/authorize/confirm"
	logoutPath     = "/oidc/logout"
	signOutPath    = "/oidc/logout/confirm"
	tokenPath      = "/oidc/token"
	userinfoPath   = "/oidc/userinfo"
	revokePath     = "/oidc/revoke"
	introspectPath = "/oidc/introspect"
	keysPath       = "/oidc/keys"

	// maxBody is far above any real request; one with an ID token is the largest.
	maxBody = 32 << 10
)

type provider struct {
	op.UnimplementedServer
	site    *site.Site
	sso     *sso.Service
	auth    *auth.Service
	apps    *apps.Current
	issuer  string
	decoder *schema.Decoder
}

// Routes returns the provider's part of the route table.
func Routes(s *site.Site, service *sso.Service, listed *apps.Current) []site.Route {
	p := &provider{
		site:    s,
		sso:     service,
		auth:    s.Auth,
		apps:    listed,
		issuer:  s.Auth.BaseURL.String(),
		decoder: schema.NewDecoder(),
	}
	p.decoder.IgnoreUnknownKeys(true)

	var (
		get   = []string{http.MethodGet}
		post  = []string{http.MethodPost}
		fetch = []string{http.MethodGet, http.MethodHead, http.MethodOptions}
		call  = []string{http.MethodPost, http.MethodOptions}
	)
	backChannel := p.backChannel()
	return []site.Route{
		// The protocol makes these two act on GET. HEAD is not served, so it changes nothing.
		{Methods: get, Path: authorizePath, Cost: site.Stores, Payer: site.BySession, Page: p.authorize},
		{Methods: get, Path: logoutPath, Cost: site.Stores, Payer: site.ByBrowser, Page: p.logout},
		site.Bare(post, authorizePath, p.asGet),
		site.Bare(post, logoutPath, p.asGet),
		site.Post(confirmPath, site.Stores, site.BySession, site.SignedIn(p.authorize)),
		site.Post(signOutPath, site.Stores, site.Waived, site.SigningOut(p.logout, p.loggedOut)),

		site.Bare(fetch, oidc.DiscoveryEndpoint, backChannel),
		site.Bare(fetch, keysPath, backChannel),
		site.Bare(append(get, call...), userinfoPath, backChannel),
		site.Bare(post, introspectPath, backChannel),
		site.Bare(get, tokenPath, backChannel), // only to refuse it, and log that
		{Methods: call, Path: tokenPath, Cost: site.Stores, Payer: site.ByToken, Bare: backChannel},
		{Methods: call, Path: revokePath, Cost: site.Stores, Payer: site.ByToken, Bare: backChannel},
	}
}

// asGet repeats an app's form as a link. Browsers send no session cookie with
// another site's form, but they do after this redirect.
func (p *provider) asGet(c echo.Context) error {
	form, ok := readForm(c)
	if !ok {
		p.logRefusal(c, form.Get("client_id"), string(oidc.InvalidRequest), oneSmallForm)
		return site.ErrBadRequest
	}
	return c.Redirect(http.StatusSeeOther, c.Path()+"?"+form.Encode())
}

const oneSmallForm = "send one small form, with each parameter once"

// readForm parses a request's body, and never its query, where logs would keep a token.
func readForm(c echo.Context) (url.Values, bool) {
	request := c.Request()
	request.URL.RawQuery = ""
	request.Body = http.MaxBytesReader(c.Response().Writer, request.Body, maxBody)
	err := request.ParseForm()
	return request.PostForm, err == nil && !repeats(request.PostForm)
}

// repeats reports whether a parameter is given twice, which two readers could take differently.
func repeats(parameters url.Values) bool {
	for name, values := range parameters {
		if len(values) > 1 && name != "resource" { // RFC 8707 repeats it; it is ignored here
			return true
		}
	}
	return false
}
