package oidc

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/templates"
	"holdfast/web/site"
)

// logout serves an app's request to sign out, and also the form that confirms it.
// Only an ID token from this very session signs out at once, and only if the request is
// sound in every way. Any other link asks.
func (p *provider) logout(r *site.Request) error {
	query := r.QueryParams()
	hinted, err := p.readHint(r.Ctx(), query.Get("id_token_hint"))
	if err != nil {
		return err
	}
	clientID := cmp.Or(query.Get("client_id"), hinted.AuthorizedParty)
	app := p.apps.List().Client(clientID)
	confirmed := r.Request().Method == http.MethodPost
	asked := query.Get("post_logout_redirect_uri")
	unlisted := asked != "" && (app == nil || !app.RedirectsAfterSignOut(asked))
	if unlisted && !confirmed {
		p.logRefusal(r, clientID, "unlisted post_logout_redirect_uri",
			"if it is the app's, add "+quoted(asked)+" to post_logout_redirect_uris")
	}
	next, err := afterSignOut(app, query)
	if err != nil {
		return err
	}

	proven := app != nil && hinted.verified
	err = r.LoadSession()
	if errors.Is(err, auth.ErrNoSession) {
		if proven {
			if err := p.sso.SignOutOfApp(r.Ctx(), app, hinted.Subject, hinted.SessionID); err != nil {
				return err
			}
		}
		left, err := p.auth.LeftInApps(r.Ctx(), r.Browser)
		if err != nil {
			return err
		}
		fromThisPerson := proven && slices.Contains(left, hinted.Subject)
		if len(left) > 0 && (!fromThisPerson || unlisted) {
			return askToSignOut(r, app, query)
		}
		if err := p.auth.SignOutOfApps(r.Ctx(), r.Browser); err != nil {
			return err
		}
		return r.Redirect(http.StatusSeeOther, next)
	}
	if err != nil {
		return err
	}
	fromThisSession := proven && p.sso.MarksSession(hinted.SessionID, r.Session.ID, app)
	if (!fromThisSession || unlisted) && !confirmed {
		return askToSignOut(r, app, query)
	}
	if err := p.auth.SignOut(r.Ctx(), r.Browser, r.Session); err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, next)
}

// loggedOut sends on a browser that confirmed a sign-out with no session.
func (p *provider) loggedOut(r *site.Request) error {
	query := r.QueryParams()
	next, err := afterSignOut(p.apps.List().Client(query.Get("client_id")), query)
	if err != nil {
		return err
	}
	return r.Redirect(http.StatusSeeOther, next)
}

// afterSignOut is where the browser goes next. An address that is not listed is
// never followed.
func afterSignOut(app *apps.App, query url.Values) (string, error) {
	asked := query.Get("post_logout_redirect_uri")
	if app == nil || !app.RedirectsAfterSignOut(asked) {
		return "/login?done=signed_out", nil
	}
	state := struct {
		State string `schema:"state,omitempty"`
	}{query.Get("state")}
	return op.AuthResponseURL(asked, "", oidc.ResponseModeQuery, state, oidc.NewEncoder())
}

// askToSignOut shows a form that carries the app's request, less its ID token.
func askToSignOut(r *site.Request, app *apps.App, query url.Values) error {
	carried := url.Values{}
	carried.Set("post_logout_redirect_uri", query.Get("post_logout_redirect_uri"))
	carried.Set("state", query.Get("state"))
	if app != nil {
		carried.Set("client_id", app.ClientID)
	}
	r.LeadsAway()
	action := signOutPath + "?" + carried.Encode()
	if r.Session == nil {
		return r.Show(http.StatusOK, templates.SignOutOfAppsPage(action))
	}
	r.Page.CSRF = r.Session.CSRF
	return r.Show(http.StatusOK, templates.ConfirmSignOutPage(r.Session.Username, action))
}
