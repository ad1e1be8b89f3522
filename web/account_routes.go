package web

import (
	"holdfast/auth"
	"holdfast/internal/fair"
	"holdfast/web/site"
)

// accountPage is a page under /account. Its action says whether a cooling-off
// refuses it and whether it needs a fresh sign-in.
type accountPage struct {
	path   string
	action auth.Action
	show   site.Handler
	form   form
}

// form is what posting to a page does, what that can cost and who pays.
type form struct {
	do    site.Handler
	cost  fair.Cost
	payer site.Payer
}

func stores(do site.Handler) form { return form{do, site.Stores, site.BySession} }
func sends(do site.Handler) form  { return form{do, site.StoresSends, site.BySession} }
func hashes(do site.Handler) form { return form{do, site.HashesStoresSends, site.BySession} }

// rescue is a form that must work even after an intruder has spent the account's share.
// Repeating one must store nothing more.
func rescue(do site.Handler) form { return form{do, site.StoresSends, site.Waived} }

// accountPages lists every route under /account; a test fails on any served another way.
func (p pages) accountPages() []accountPage {
	return []accountPage{
		{"/account", auth.View, p.showAccount, form{}},
		{"/account/sessions", auth.View, p.showSessions, form{}},
		{"/account/apps", auth.View, p.showApps, form{}},
		{"/account/app-passwords", auth.View, p.showAppPasswords, form{}},
		{"/account/activity", auth.View, p.showActivity, form{}},
		{"/account/export", auth.View, p.export, form{}},

		{"/account/name", auth.Housekeeping, p.showName, stores(p.setName)},
		{"/account/language", auth.Housekeeping, p.showLanguage, sends(p.setLanguage)},
		{"/account/sessions/end", auth.Housekeeping, nil, rescue(p.endSession)},
		{"/account/browsers/forget", auth.Housekeeping, nil, rescue(p.forgetBrowser)},
		{"/account/apps/revoke", auth.Housekeeping, nil, rescue(p.revokeApp)},
		{"/account/app-passwords/revoke", auth.Housekeeping, nil, rescue(p.revokeAppPassword)},
		{"/account/recovery/cancel", auth.CancelRecovery, nil, rescue(p.cancelRecovery)},
		{"/account/email/cancel", auth.Housekeeping, nil, rescue(p.cancelEmailChange)},
		{"/account/delete/cancel", auth.Housekeeping, nil, rescue(p.cancelDeletion)},
		{"/account/freeze", auth.Housekeeping, p.showFreeze, rescue(p.freeze)},

		{"/account/password", auth.ChangePassword, p.showPassword, hashes(p.changePassword)},
		{"/account/passkey", auth.AddPasskey, p.showNewPasskey, sends(p.addPasskey)},
		{"/account/passkey/options", auth.AddPasskey, nil, form{p.promptNewPasskey, fair.Reads, ""}},
		{"/account/passkey/name", auth.NamePasskey, p.showPasskeyName, stores(p.renamePasskey)},
		{"/account/authenticator", auth.SetTOTP, p.confirm("authenticator"), stores(p.beginTOTP)},
		{"/account/confirm", auth.ConfirmFactor, p.confirm("confirm"), sends(p.beginConfirming)},
		{"/account/lost-phone", auth.SuspendFactor, p.showPhoneMove, rescue(p.movePhone)},
		{"/account/suspend", auth.SuspendFactor, p.confirm("suspend"), rescue(p.setState(auth.Suspended))},

		{"/account/email", auth.ChangeContact, p.showEmail, sends(p.changeEmail)},
		{"/account/phone", auth.ChangeNumber, p.showPhone, sends(p.changePhone)},
		{"/account/remove", auth.ChangeFactor, p.confirm("remove"), sends(p.remove)},
		{"/account/resume", auth.ChangeFactor, p.confirm("resume"), sends(p.setState(auth.Active))},
		{"/account/texts-off", auth.ChangeFactor, p.confirm("texts-off"), sends(p.setState(auth.NoTexts))},
		{"/account/recovery-codes", auth.ReplaceRecoveryCodes, p.confirm("recovery-codes"), stores(p.newRecoveryCodes)},
		{"/account/app-passwords/new", auth.MakeAppPassword, p.showNewAppPassword, sends(p.makeAppPassword)},
		{"/account/delete", auth.DeleteAccount, p.confirm("delete"), sends(p.askDeletion)},
	}
}

func (p pages) accountRoutes() (routes []site.Route) {
	for _, page := range p.accountPages() {
		if page.show != nil {
			routes = append(routes, site.Get(page.path, p.guarded(page.action, page.show)))
		}
		if f := page.form; f.do != nil {
			routes = append(routes, site.Post(page.path, f.cost, f.payer, p.guarded(page.action, f.do)))
		}
	}
	return routes
}

func (p pages) guarded(action auth.Action, h site.Handler) site.Handler {
	return site.SignedIn(func(r *site.Request) error {
		if err := p.auth.Guard(r.Ctx(), r.Session, action); err != nil {
			return err
		}
		return h(r)
	})
}
