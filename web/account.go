package web

import (
	"net/http"

	"holdfast/auth"
	"holdfast/templates"
	"holdfast/web/site"
)

func credentialView(c auth.Credential) templates.Credential {
	view := templates.Credential{
		ID: c.ID, Kind: string(c.Kind), Label: c.Label, State: string(c.Standing()), Added: c.Created,
	}
	switch c.Kind {
	case auth.Email, auth.Phone:
		view.Label = c.Shown()
	case auth.RecoveryCodes:
		view.CodesLeft = c.CodesLeft()
	}
	return view
}

func credentialViews(credentials []auth.Credential) (views []templates.Credential) {
	for _, c := range credentials {
		views = append(views, credentialView(c))
	}
	return views
}

func alertsOf(r *site.Request, o auth.Overview) templates.Alerts {
	return templates.Alerts{
		Done:          r.Done(),
		Changes:       changeViews(o.Changes),
		CoolingUntil:  o.CoolingUntil,
		RecoveryReady: o.Recovery.Ready,
		DeleteAt:      o.DeleteAt,
		Browser:       coolingBrowserView(r, o),
	}
}

func coolingBrowserView(r *site.Request, o auth.Overview) templates.CoolingBrowser {
	view := templates.CoolingBrowser{Until: r.Session.BrowserCoolingUntil, Phone: string(o.Phone())}
	for _, factor := range o.OtherFactors {
		view.Factors = append(view.Factors, string(factor))
	}
	return view
}

// alerts is alertsOf, for a page that needs nothing else of the overview.
func (p pages) alerts(r *site.Request) (templates.Alerts, error) {
	o, err := p.auth.Overview(r.Ctx(), r.Session)
	if err != nil {
		return templates.Alerts{}, err
	}
	return alertsOf(r, o), nil
}

func (p pages) showAccount(r *site.Request) error {
	o, err := p.auth.Overview(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	one := func(kind auth.Kind) templates.Credential {
		c, _ := o.One(kind)
		return credentialView(c)
	}
	view := templates.Account{
		Alerts:        alertsOf(r, o),
		Username:      o.Username,
		Name:          o.Name,
		Groups:        o.Groups,
		Email:         one(auth.Email),
		HasPassword:   o.HasPassword(),
		UsesPassword:  r.Session.UsesPassword,
		PendingEmail:  o.PendingEmail,
		Confirmation:  deliveryView(o.Confirmation),
		LapsedEmail:   templates.LapsedEmail(o.LapsedEmail),
		Apps:          p.appLinks(o.Groups),
		Phone:         one(auth.Phone),
		TOTP:          one(auth.TOTP),
		Passkeys:      credentialViews(o.Live(auth.Passkey)),
		RecoveryCodes: one(auth.RecoveryCodes),
		AppPasswords:  len(p.appsWithPasswords(r.Session)) > 0,
	}
	mustWait := r.Page.Now.Before(r.Session.CoolingUntil)
	view.OfferCodes = o.SelfMade && view.RecoveryCodes.ID == "" && !mustWait
	return r.Show(http.StatusOK, templates.AccountPage(view))
}

func (p pages) showSessions(r *site.Request) error {
	alerts, err := p.alerts(r)
	if err != nil {
		return err
	}
	activity, err := p.auth.Activity(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	var sessions, browsers []templates.Browser
	for _, s := range activity.Sessions {
		sessions = append(sessions, templates.Browser{
			ID: s.ID, Name: s.Browser, Address: s.Address, Seen: s.Seen, This: s.ID == r.Session.ID,
		})
	}
	for _, d := range activity.Devices {
		browsers = append(browsers, templates.Browser{
			ID: d.ID, Name: d.Browser, Address: d.Address, Seen: d.Seen, This: d.ID == r.Session.DeviceID,
		})
	}
	return r.Show(http.StatusOK, templates.SessionsPage(alerts, sessions, browsers))
}

func (p pages) showActivity(r *site.Request) error {
	alerts, err := p.alerts(r)
	if err != nil {
		return err
	}
	activity, err := p.auth.Activity(r.Ctx(), r.Session)
	if err != nil {
		return err
	}
	entries := make([]templates.Activity, len(activity.Events))
	for i, e := range activity.Events {
		entries[i] = templates.Activity{
			At:      e.At,
			Kind:    string(e.Kind),
			Detail:  e.Detail,
			Browser: e.Browser,
			Address: e.Address,
			ByAdmin: e.Actor != "",
		}
	}
	return r.Show(http.StatusOK, templates.ActivityPage(alerts, entries))
}

// then goes to a page that says what was done, unless it failed.
func then(r *site.Request, path, done string, err error) error {
	if err != nil {
		return err
	}
	return r.GoDone(path, done)
}

func (p pages) endSession(r *site.Request) error {
	err := p.auth.EndSession(r.Ctx(), r.Browser, r.Session, r.Field("id"))
	return then(r, "/account/sessions", "ended", err)
}

func (p pages) forgetBrowser(r *site.Request) error {
	err := p.auth.ForgetBrowser(r.Ctx(), r.Browser, r.Session, r.Field("id"))
	return then(r, "/account/sessions", "forgotten", err)
}

func (p pages) cancelRecovery(r *site.Request) error {
	err := p.auth.CancelRecovery(r.Ctx(), r.Browser, r.Session)
	return then(r, "/account", "cancelled", err)
}

func (p pages) cancelEmailChange(r *site.Request) error {
	err := p.auth.CancelEmailChange(r.Ctx(), r.Session)
	return then(r, "/account", "cancelled", err)
}

func (p pages) cancelDeletion(r *site.Request) error {
	err := p.auth.CancelDeletion(r.Ctx(), r.Browser, r.Session)
	return then(r, "/account", "cancelled", err)
}
