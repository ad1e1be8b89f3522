// Package site is what every page shares: its headers and guards, the browser's
// cookies, and the way errors become replies. Routes live in web and its other
// sub-packages.
package site

import (
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/gorilla/securecookie"

	"holdfast/auth"
	"holdfast/internal/secret"
	"holdfast/templates"
	"holdfast/templates/translate"
)

// Options wire the site to the rest of the program.
type Options struct {
	Auth           *auth.Service
	Clock          func() time.Time
	CookieKey      []byte
	TrustedProxies []netip.Prefix
	Languages      *translate.Catalog
	LogoURL        string
	ThemeURL       string
	Footer         templates.Footer
	Log            *slog.Logger
}

// Site serves pages.
type Site struct {
	Options

	secure   bool
	features templates.Features
	signer   *securecookie.SecureCookie
	stencils templates.Stencils
	replies  replies
	origins  *http.CrossOriginProtection
	notPages notPages
}

// New makes a site with no routes.
func New(o Options) (*Site, error) {
	can := o.Auth.Abilities()
	s := &Site{
		Options: o,
		secure:  o.Auth.BaseURL.Scheme == "https",
		features: templates.Features{
			CodeMode:  o.Auth.Mode == auth.CodeMode,
			SignUp:    o.Auth.SignUp,
			OneScreen: o.Auth.HasOneScreen(),
			SMS:       can.SMS,
			Email:     can.Email,
			Links:     can.Links(),
			Passkeys:  can.Passkeys,
			Work:      can.ProofOfWork,
		},
		// The database says when a device expires; the library would use the wall clock.
		signer:  securecookie.New(o.CookieKey, nil).MaxAge(0).SetSerializer(securecookie.NopEncoder{}),
		origins: http.NewCrossOriginProtection(),
	}
	// A proxy may rewrite Host, which older browsers' Origin is compared with.
	err := s.origins.AddTrustedOrigin(o.Auth.BaseURL.String())
	return s, err
}

// Handler answers one request for a page.
type Handler func(*Request) error

// maxForm is far above any real form; a passkey's is the largest, at a few kilobytes.
const maxForm = 64 << 10

func (r *Request) readForm() error {
	request := r.Request()
	if request.Method != http.MethodPost {
		return nil
	}
	if r.site.origins.Check(request) != nil {
		return errCrossSite
	}
	request.Body = http.MaxBytesReader(r.Response().Writer, request.Body, maxForm)
	if err := request.ParseForm(); err != nil {
		if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
			return errTooLarge
		}
		return ErrBadRequest
	}
	r.Browser.Work = r.Field("work")
	return nil
}

// SignedIn lets only sessions through, and only their own forms.
func SignedIn(h Handler) Handler {
	return func(r *Request) error {
		if err := r.LoadSession(); err != nil {
			return err
		}
		if r.Request().Method == http.MethodPost && !secret.Equal(r.Field("csrf"), r.Session.CSRF) {
			return errCrossSite
		}
		r.Page.CSRF = r.Session.CSRF
		r.Page.Username = r.Session.Username
		r.Page.Admin = r.Session.Admin
		r.Page.Support = r.Session.Support
		r.Page.ViewOnly = r.Session.BrowserCooling(r.site.Clock())
		return h(r)
	}
}

// SigningOut is SignedIn for a form that signs out. If the session has expired, it signs the
// browser out of the apps that outlasted it, and then calls expired.
func SigningOut(h, expired Handler) Handler {
	return func(r *Request) error {
		signedIn, err := r.HasSession()
		if err != nil {
			return err
		}
		if signedIn {
			return SignedIn(h)(r)
		}
		if err := r.site.Auth.SignOutOfApps(r.Ctx(), r.Browser); err != nil {
			return err
		}
		return expired(r)
	}
}

// SignInURL is the path of the sign-in page that leads on to next. With again, it
// asks even someone who is signed in.
func SignInURL(next string, again bool) string {
	query := url.Values{}
	if next != "" && next != "/account" {
		query.Set("next", next)
	}
	if again {
		query.Set("again", "1")
	}
	return (&url.URL{Path: "/login", RawQuery: query.Encode()}).String()
}
