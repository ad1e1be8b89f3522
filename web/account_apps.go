package web

import (
	"net/http"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func (p pages) showApps(r *site.Request) error {
	alerts, err := p.alerts(r)
	if err != nil {
		return err
	}
	entries, err := p.sso.AppsOf(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	var shown []templates.SignedInApp
	for _, e := range entries {
		if app := p.apps.List().Client(e.ClientID); app != nil {
			shown = append(shown, templates.SignedInApp{
				ClientID: e.ClientID, Name: app.Name, Scopes: e.Scopes, Browsers: e.Browsers, Used: e.Used,
			})
		}
	}
	return r.Show(http.StatusOK, templates.AppsPage(alerts, shown))
}

// appLinks are the apps that a member of the groups may open in a browser.
func (p pages) appLinks(groups []string) (links []templates.AppLink) {
	for _, app := range p.apps.List().All {
		if home, has := app.Home(p.auth.BaseURL.Scheme); has && app.Admits(groups) {
			links = append(links, templates.AppLink{Name: app.Name, Host: home.Host, URL: home.String()})
		}
	}
	return links
}

func (p pages) revokeApp(r *site.Request) error {
	app := p.apps.List().Client(r.Field("id"))
	if app == nil {
		return auth.ErrNotOffered
	}
	err := p.sso.RevokeApp(r.Ctx(), r.Browser.Origin, r.Session, app)
	return then(r, "/account/apps", "revoked", err)
}
