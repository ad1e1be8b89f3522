package forwardauth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/internal/secret"
)

// check is one question from a proxy. It runs for every request to every app, so
// it does without site.Request.
type check struct {
	*gate
	echo.Context
	dialect *dialect
	at      apps.Address
}

func (g *gate) handler(d *dialect) echo.HandlerFunc {
	return func(ctx echo.Context) (err error) {
		c := check{gate: g, Context: ctx, dialect: d}
		header := ctx.Request().Header
		c.at, err = d.locate(g.apps.List(), header)
		switch {
		case errors.Is(err, apps.ErrUnlisted):
			return c.refuse(http.StatusForbidden,
				"This host is not listed. It needs an [[app]] block in the sign-in service's settings.")
		case err != nil:
			return c.refuse(d.malformed,
				"The address is malformed, or the proxy did not send it to the sign-in service.")
		case posesAsIdentity(header):
			return c.refuse(d.malformed, "The request has a header that an app could mistake for its user's identity.")
		case strings.HasPrefix(c.at.Target, reservedPrefix):
			return c.reserved()
		case c.at.App.CORSPreflight && c.isPreflight() && !c.at.Guarded():
			return c.pass(apps.Anonymous, nil)
		case c.at.App.AppPasswords:
			if password := appPasswordIn(header); password != "" {
				return c.answerAppPassword(password)
			}
		}
		return c.answer()
	}
}

func (c *check) answer() error {
	session, verdict, err := c.decide(c.at)
	switch {
	case verdict.Passes():
		return c.pass(verdict, session)
	case err != nil:
		return c.unavailable(err)
	case c.isPageLoad():
		return c.sendToEnter(trip{to: c.at})
	case verdict == apps.NotInGroup:
		return c.refuse(http.StatusForbidden, notInGroup)
	case verdict == apps.CoolingOff:
		until := timestamp(session.CoolingUntil)
		return c.refuse(http.StatusForbidden, "Your account was changed recently. This has to wait until "+until+".")
	case verdict == apps.SignInAgain:
		return c.refuse(http.StatusUnauthorized, "This needs a recent sign-in. Open this address in your browser.")
	case verdict == apps.NeedsFactor:
		return c.refuse(http.StatusUnauthorized, "This needs a stronger sign-in. Open this address in your browser.")
	case c.at.App.AppPasswords:
		return c.askForAppPassword("Sign in first, or send an app password.")
	}
	return c.refuse(http.StatusUnauthorized, "Sign in first.")
}

const notInGroup = "Your account is not in a group that may open this."

// pass lets the request through, and tells the app who asks.
func (c *check) pass(verdict apps.Verdict, session *auth.Session) error {
	switch {
	case verdict == apps.Allowed:
		setIdentity(c.Response().Header(), identityOf(session, c.site.Clock))
	case !c.dialect.dropsMissing:
		setIdentity(c.Response().Header(), nobody)
	}
	return c.NoContent(http.StatusOK)
}

// decide judges an address by the request's app cookie. If that cannot be checked,
// the verdict is the one for a stranger.
func (c *check) decide(at apps.Address) (*auth.Session, apps.Verdict, error) {
	session, err := c.sso.AppSession(c.Request().Context(), at.App.Host, c.cookie(appCookie))
	if err == nil {
		return session, c.verdict(at, session), nil
	}
	if errors.Is(err, auth.ErrNoSession) {
		err = nil
	}
	return nil, at.Decide(nil, time.Time{}), err
}

func (g *gate) verdict(at apps.Address, s *auth.Session) apps.Verdict {
	now := g.site.Clock()
	visitor := apps.Visitor{
		Groups: s.Groups, Methods: s.TrustedMethods(now), SignedIn: s.Authenticated, CoolingUntil: s.CoolingUntil,
	}
	return at.Decide(&visitor, now)
}

// isPageLoad tells a person, who can follow a redirect to a form, from a script.
// Browsers send Sec-Fetch-Mode only over https and to localhost.
func (c *check) isPageLoad() bool {
	header := c.Request().Header
	switch header.Get(c.dialect.method) {
	case "", http.MethodGet, http.MethodHead, http.MethodPost:
	default:
		return false
	}
	switch header.Get("Sec-Fetch-Mode") {
	case "navigate":
		return true
	case "", "same-origin": // the second is a page load that a service worker passed on
		wantsHTML := strings.Contains(header.Get("Accept"), "text/html")
		fromScript := header.Get("X-Requested-With") == "XMLHttpRequest"
		// Some programs ask for HTML too, and wait for a challenge. Every browser calls itself Mozilla.
		fromProgram := c.at.App.AppPasswords && !strings.HasPrefix(header.Get("User-Agent"), "Mozilla/")
		return wantsHTML && !fromScript && !fromProgram
	}
	return false
}

// reserved answers the paths that Holdfast keeps for itself on every protected host.
func (c *check) reserved() error {
	switch c.at.Path() {
	case arrivePath:
		return c.arrive()
	case leavePath:
		c.setCookie(appCookie, "", 0)
		home := c.at
		home.Target = "/"
		return c.redirect(c.site.Auth.BaseURL.String() + trip{to: home}.path(signOutPath))
	}
	return c.refuse(http.StatusForbidden, "The sign-in service keeps this path for itself.")
}

// sendToEnter starts a hand-off. Tabs share the binding, so an existing one is kept.
func (c *check) sendToEnter(t trip) error {
	binding := c.cookie(bindingCookie)
	if binding == "" {
		binding = secret.NewToken()
		c.setCookie(bindingCookie, binding, 0)
	}
	t.digest = c.sso.BindingDigest(binding)
	return c.redirect(c.site.Auth.BaseURL.String() + t.path(enterPath))
}

// arrive ends a hand-off in two visits. The first trades the code for a cookie. The
// second sees that the cookie came back, so that a loop is counted where it happens.
// Tabs that set out together overwrite each other's binding; those that lose find
// the winner's cookie, or go round again.
func (c *check) arrive() error {
	_, rawQuery, _ := strings.Cut(c.at.Target, "?")
	query, _ := url.ParseQuery(rawQuery) // what it skips counts as missing
	t, err := readTrip(query, c.at.At)
	if err != nil {
		return c.refuse(c.dialect.malformed, "The address is malformed.")
	}
	t.lost = cookiesLost
	if code := query.Get("code"); code != "" {
		binding := c.cookie(bindingCookie)
		from := auth.Origin{Source: c.site.Source(c.Context), UserAgent: c.Request().UserAgent()}
		token, life, err := c.sso.TakeHandOff(c.Request().Context(), from, code, c.at.App, binding)
		switch {
		case err == nil:
			c.setCookie(appCookie, token, life)
			return c.redirect(t.arrival(""))
		case !errors.Is(err, sso.ErrHandOff):
			return c.unavailable(err)
		case binding != "":
			t.lost = codeLost
		}
	}
	_, verdict, err := c.decide(t.to)
	switch {
	case verdict.Passes():
		return c.redirect(t.to.URL())
	case err != nil:
		return c.unavailable(err)
	}
	t.failures++
	return c.sendToEnter(t)
}

func (c *check) redirect(to string) error {
	header := c.Response().Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Location", to)
	return c.NoContent(c.dialect.redirect)
}

// refuse repeats its reason in a header, since nginx drops the body.
func (c *check) refuse(status int, reason string) error {
	header := c.Response().Header()
	header.Set("Cache-Control", "no-store")
	header.Set("Holdfast-Reason", reason)
	return c.String(status, reason+"\n")
}

func (c *check) unavailable(err error) error {
	if c.Request().Context().Err() == nil {
		c.site.Log.Error("request failed", "route", c.Path(), "error", err)
	}
	return c.refuse(http.StatusServiceUnavailable, "Sign-in is unavailable. Try again in a minute.")
}
