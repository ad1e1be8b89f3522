package web

import (
	"net/http"
	"slices"

	"holdfast/auth"
	"holdfast/auth/apps"
	"holdfast/templates"
	"holdfast/web/site"
)

const newAppPasswordPath = "/account/app-passwords/new"

// appsWithPasswords lists the apps that a person may make an app password for.
func (p pages) appsWithPasswords(session *auth.Session) (offered []*apps.App) {
	for _, app := range p.apps.List().All {
		if app.AppPasswords && app.Admits(session.Groups) {
			offered = append(offered, app)
		}
	}
	return offered
}

func (p pages) showAppPasswords(r *site.Request) error {
	alerts, err := p.alerts(r)
	if err != nil {
		return err
	}
	all, err := p.sso.AppPasswords(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	view := templates.AppPasswords{
		Offered:      len(p.appsWithPasswords(r.Session)) > 0,
		CoolingUntil: r.Session.CoolingUntil,
	}
	for _, one := range all {
		shown := templates.AppPassword{
			ID: one.ID, App: one.Host, Label: one.Label, Created: one.Created, Used: one.Used,
		}
		if app := p.apps.List().Host(one.Host); app != nil {
			shown.App = app.Name
		}
		view.All = append(view.All, shown)
	}
	return r.Show(http.StatusOK, templates.AppPasswordsPage(alerts, view))
}

func (p pages) newAppPasswordForm(r *site.Request) templates.NewAppPassword {
	form := templates.NewAppPassword{Host: r.Field("host"), Label: r.Field("name")}
	for _, app := range p.appsWithPasswords(r.Session) {
		form.Apps = append(form.Apps, templates.Option{Value: app.Host, Label: app.Name})
	}
	return form
}

func (p pages) showNewAppPassword(r *site.Request) error {
	form := p.newAppPasswordForm(r)
	if len(form.Apps) == 0 {
		return auth.ErrNotOffered
	}
	return r.Show(http.StatusOK, templates.NewAppPasswordPage(form))
}

func (p pages) makeAppPassword(r *site.Request) error {
	form := p.newAppPasswordForm(r)
	app := p.apps.List().Host(form.Host)
	if !slices.Contains(p.appsWithPasswords(r.Session), app) {
		return auth.ErrNotOffered
	}
	if !app.Accepts(r.Session.Methods) {
		again := site.SignInURL(newAppPasswordPath, true)
		return r.Show(http.StatusForbidden, templates.NeedsFactorPage(app.Name, app.Factors, again))
	}
	password, err := p.sso.MakeAppPassword(r.Ctx(), r.Browser.Origin, r.Session, app, form.Label)
	if err != nil {
		return r.Again(err, site.Fields{Name: "name"}, templates.NewAppPasswordPage(form))
	}
	return r.Show(http.StatusOK, templates.AppPasswordMadePage(app.Name, password))
}

func (p pages) revokeAppPassword(r *site.Request) error {
	err := p.sso.RevokeAppPassword(r.Ctx(), r.Browser.Origin, r.Session, r.Field("id"))
	return then(r, "/account/app-passwords", "revoked", err)
}
