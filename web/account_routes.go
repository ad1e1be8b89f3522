package web

import (
	"holdfast/auth"
	"holdfast/web/site"
)

// accountRoute is a page under /account. Its action says whether a cooling-off
// refuses it and whether it needs a fresh sign-in.
type accountRoute struct {
	path     string
	action   auth.Action
	show, do site.Handler
}

// accountRoutes lists every route under /account; a test fails on any served another way.
func (p pages) accountRoutes() []accountRoute {
	return []accountRoute{
		{"/account", auth.View, p.showAccount, nil},
		{"/account/sessions", auth.View, p.showSessions, nil},
		{"/account/apps", auth.View, p.showApps, nil},
		{"/account/activity", auth.View, p.showActivity, nil},
		{"/account/export", auth.View, p.export, nil},

		{"/account/name", auth.Housekeeping, p.showName, p.setName},
		{"/account/language", auth.Housekeeping, p.showLanguage, p.setLanguage},
		{"/account/sessions/end", auth.Housekeeping, nil, p.endSession},
		{"/account/browsers/forget", auth.Housekeeping, nil, p.forgetBrowser},
		{"/account/apps/revoke", auth.Housekeeping, nil, p.revokeApp},
		{"/account/recovery/cancel", auth.Housekeeping, nil, p.cancelRecovery},
		{"/account/delete/cancel", auth.Housekeeping, nil, p.cancelDeletion},
		{"/account/freeze", auth.Housekeeping, p.confirm("freeze"), p.freeze},

		{"/account/password", auth.ChangePassword, p.showPassword, p.changePassword},
		{"/account/passkey", auth.AddPasskey, p.showNewPasskey, p.addPasskey},
		{"/account/passkey/options", auth.AddPasskey, nil, p.promptNewPasskey},
		{"/account/authenticator", auth.SetTOTP, p.confirm("authenticator"), p.beginTOTP},
		{"/account/suspend", auth.SuspendFactor, p.confirm("suspend"), p.setState(auth.Suspended)},

		{"/account/email", auth.ChangeContact, p.showEmail, p.changeEmail},
		{"/account/phone", auth.ChangeContact, p.showPhone, p.changePhone},
		{"/account/remove", auth.ChangeFactor, p.confirm("remove"), p.remove},
		{"/account/resume", auth.ChangeFactor, p.confirm("resume"), p.setState(auth.Active)},
		{"/account/texts-off", auth.ChangeFactor, p.confirm("texts-off"), p.setState(auth.NoTexts)},
		{"/account/recovery-codes", auth.ReplaceRecoveryCodes, p.confirm("recovery-codes"), p.newRecoveryCodes},
		{"/account/delete", auth.DeleteAccount, p.confirm("delete"), p.askDeletion},
	}
}

func (route accountRoute) serve(s *site.Site, service *auth.Service) {
	guarded := func(h site.Handler) site.Handler {
		return site.SignedIn(func(r *site.Request) error {
			if err := service.Guard(r.Ctx(), r.Session, route.action); err != nil {
				return err
			}
			return h(r)
		})
	}
	if route.show != nil {
		s.Get(route.path, guarded(route.show))
	}
	if route.do != nil {
		s.Post(route.path, guarded(route.do))
	}
}
