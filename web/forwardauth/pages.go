package forwardauth

import (
	"errors"
	"net/http"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/templates"
	"holdfast/web/site"
)

// tripOf refuses to lead anywhere but to a listed app.
func (g *gate) tripOf(r *site.Request) (trip, templates.Gate, error) {
	t, err := readTrip(r.QueryParams(), g.apps.List().Parse)
	if err != nil {
		return t, templates.Gate{}, site.ErrBadRequest
	}
	view := templates.Gate{
		App:     t.to.App.Name,
		Host:    t.to.App.Host,
		Home:    t.to.Origin() + "/",
		Retry:   t.to.URL(),
		SignOut: trip{to: t.to}.path(signOutPath),
	}
	return t, view, nil
}

// enter is where every page load lands that the check did not pass.
func (g *gate) enter(r *site.Request) error {
	t, view, err := g.tripOf(r)
	switch {
	case err != nil:
		return err
	case g.httpsOnly && !t.to.Secure:
		return r.Show(http.StatusForbidden, templates.GateNeedsHTTPS(view))
	case t.failures >= mostFailures:
		return r.Show(http.StatusLoopDetected, templates.GateLoop(view, t.lost == codeLost))
	}
	admit := site.SignedIn(func(r *site.Request) error { return g.admit(r, t, view) })
	return admit(r)
}

// admit sends a signed-in visitor on to the app, or explains why not.
func (g *gate) admit(r *site.Request, t trip, view templates.Gate) error {
	switch g.verdict(t.to, r.Session) {
	case apps.NotInGroup:
		return r.Show(http.StatusForbidden, templates.GateNotInGroup(view, t.to.App.Admits(r.Session.Groups)))
	case apps.NeedsFactor:
		again := site.SignInURL(t.path(enterPath), true)
		return r.Show(http.StatusForbidden, templates.NeedsFactorPage(view.App, t.to.Factors(), again))
	case apps.CoolingOff:
		return r.Show(http.StatusForbidden, templates.GateCoolingOff(view, r.Session.CoolingUntil))
	case apps.SignInAgain:
		return auth.ErrStale
	}
	if t.digest == "" { // the app's host has yet to bind this browser
		return r.Redirect(http.StatusSeeOther, t.to.URL())
	}
	code, err := g.sso.HandOff(r.Ctx(), r.Session, t.to.App.Host, t.digest)
	if err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, t.arrival(code))
}

// showSignOut asks first, since any site can link here.
func (g *gate) showSignOut(r *site.Request) error {
	t, view, err := g.tripOf(r)
	if err != nil {
		return err
	}
	ask := site.SignedIn(func(r *site.Request) error { return r.Show(http.StatusOK, templates.GateSignOut(view)) })
	err = ask(r)
	if !errors.Is(err, auth.ErrNoSession) {
		return err
	}
	left, err := g.site.Auth.LeftInApps(r.Ctx(), r.Browser)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		return r.Show(http.StatusOK, templates.SignOutOfAppsPage(view.SignOut))
	}
	return signedOut(r, t)
}

func (g *gate) signOut(r *site.Request) error {
	t, _, err := g.tripOf(r)
	if err != nil {
		return err
	}
	if err := g.site.Auth.SignOut(r.Ctx(), r.Browser, r.Session); err != nil {
		return err
	}
	return signedOut(r, t)
}

// signedOut shows a sign-in page that leads back to the app.
func signedOut(r *site.Request, t trip) error {
	return r.Go(site.SignInURL(trip{to: t.to}.path(enterPath), false) + "&done=signed_out")
}
