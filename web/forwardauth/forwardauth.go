// Package forwardauth answers a reverse proxy that asks whether to pass a request
// on to an app. Package apps decides, and this one speaks each proxy's dialect.
//
// The check answers for the app's host, where it has no styles and, under nginx, no
// body. So it sends every page load that may not pass to Holdfast's own host, which
// signs the visitor in, explains the refusal, or hands the session over.
package forwardauth

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/web/site"
)

const (
	// On Holdfast's host.
	enterPath   = "/app/enter"
	signOutPath = "/app/sign-out"

	// On every protected host. The check answers these itself, so no app sees them.
	reservedPrefix = "/.holdfast/"
	arrivePath     = reservedPrefix + "arrive"
	leavePath      = reservedPrefix + "sign-out"
)

type gate struct {
	site      *site.Site
	sso       *sso.Service
	apps      *apps.Current
	httpsOnly bool // Holdfast uses https, so app cookies may not travel without it
}

// dialect is how one kind of proxy describes a request, and what replies it
// understands. Proxies pass the visitor's other headers along, so neither dialect
// ever reads the other's.
type dialect struct {
	locate    func(*apps.List, http.Header) (apps.Address, error)
	method    string // the header that holds it
	redirect  int    // the status that sends the browser elsewhere
	malformed int    // the status that refuses a bad request
	// dropsMissing says that the proxy removes an identity header that the reply lacks. Some
	// versions of Caddy keep the visitor's own, so its snippet removes a placeholder instead.
	dropsMissing bool
}

// forwarded is for Caddy, and any other proxy that gives a refusal to the browser as it is.
var forwarded = dialect{
	locate: func(list *apps.List, h http.Header) (apps.Address, error) {
		return list.Locate(only(h, "X-Forwarded-Proto"), only(h, "X-Forwarded-Host"), only(h, "X-Forwarded-Uri"))
	},
	method:    "X-Forwarded-Method",
	redirect:  http.StatusFound,
	malformed: http.StatusBadRequest,
}

// traefik has a path of its own, since a visitor could put any other sign into Caddy's question.
var traefik = dialect{
	locate:       forwarded.locate,
	method:       forwarded.method,
	redirect:     forwarded.redirect,
	malformed:    forwarded.malformed,
	dropsMissing: true,
}

// original is for nginx, which turns all refusals but 401 and 403 into 500.
var original = dialect{
	locate: func(list *apps.List, h http.Header) (apps.Address, error) {
		return list.Parse(only(h, "X-Original-Url"))
	},
	method:       "X-Original-Method",
	redirect:     http.StatusUnauthorized,
	malformed:    http.StatusForbidden,
	dropsMissing: true,
}

// only returns a header that was sent exactly once. The name must be canonical.
func only(h http.Header, name string) string {
	if values := h[name]; len(values) == 1 {
		return values[0]
	}
	return ""
}

// anyMethod is what a check answers to, since some proxies ask with the visitor's own method.
var anyMethod = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	http.MethodOptions, http.MethodConnect, http.MethodTrace, echo.PROPFIND, echo.REPORT,
}

// Routes returns the checks and their pages, for the route table. A check stores only when it
// ends a hand-off.
func Routes(s *site.Site, service *sso.Service, list *apps.Current) []site.Route {
	g := &gate{site: s, sso: service, apps: list, httpsOnly: s.Auth.BaseURL.Scheme == "https"}
	check := func(path string, d *dialect) site.Route {
		return site.Route{Methods: anyMethod, Path: path, Cost: site.Stores, Payer: site.ByToken, Bare: g.handler(d)}
	}
	return []site.Route{
		check("/forward-auth", &forwarded),
		check("/forward-auth/traefik", &traefik),
		check("/auth-request", &original),
		{Methods: site.Reading, Path: enterPath, Cost: site.Stores, Payer: site.BySession, Page: g.enter},
		site.Get(signOutPath, g.showSignOut),
		site.Post(signOutPath, site.Stores, site.Waived, site.SigningOut(g.signOut, g.showSignOut)),
	}
}
