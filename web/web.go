// Package web is Holdfast's HTTP side. It turns forms into calls on package auth
// and the results into pages. This package has the pages that everyone uses;
// package site has what all pages share.
package web

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/auth/apps"
	"holdfast/auth/sso"
	"holdfast/static"
	"holdfast/templates/translate"
	console "holdfast/web/admin"
	"holdfast/web/forwardauth"
	"holdfast/web/oidc"
	"holdfast/web/site"
)

// Options are what the site needs, and what it serves besides pages.
type Options struct {
	Site   site.Options
	Admin  *admin.Service
	SSO    *sso.Service
	Apps   *apps.List
	Health Health
	Files  []*static.File // the operator's logo and theme
}

type pages struct {
	auth      *auth.Service
	sso       *sso.Service
	apps      *apps.List
	languages *translate.Catalog
}

// New returns the whole site.
func New(o Options) (*echo.Echo, error) {
	s, err := site.New(o.Site)
	if err != nil {
		return nil, err
	}
	p := pages{auth: o.Site.Auth, sso: o.SSO, apps: o.Apps, languages: o.Site.Languages}
	reading := []string{http.MethodGet, http.MethodHead}
	s.Echo.Match(reading, "/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	s.Echo.Match(reading, static.Prefix+"*", echo.WrapHandler(static.Handler(o.Files...)))
	o.Health.serve(s)
	s.Get("/", func(r *site.Request) error { return r.Go("/account") })
	// Password managers open this to change a saved password.
	if o.Site.Auth.Mode == auth.PasswordMode {
		s.Get("/.well-known/change-password", func(r *site.Request) error { return r.Go("/account/password") })
	}

	s.Get("/login", p.showSignIn)
	s.Post("/login", p.signIn)
	s.Get("/login/work", p.puzzle)
	s.Post("/login/passkey/options", p.promptPasskeyAlone)
	s.Post("/login/passkey", p.signInWithPasskey)
	s.Get("/login/verify", p.inFlow(p.showVerify))
	s.Post("/login/verify", p.inFlow(p.verify))
	s.Post("/login/verify/resend", p.inFlow(p.resend))
	s.Post("/login/verify/method", p.inFlow(p.choose))
	s.Post("/login/verify/passkey/options", p.promptPasskey)
	s.Post("/login/verify/passkey", p.inFlow(p.verifyPasskey))
	s.Post("/login/cancel", p.inFlow(p.abandon))
	s.Get("/login/link", p.showAskLink)
	s.Post("/login/link", p.askLink)
	s.Post("/login/link/recovery-code", p.vouchWithRecoveryCode)
	s.Post("/logout", site.SignedIn(p.signOut))

	s.Get(auth.LinkPath+":token", p.showLink)
	s.Post(auth.LinkPath+":token", p.useLink)

	s.Get("/signup", p.showSignUp)
	s.Post("/signup", p.signUp)
	s.Get("/setup", p.showStep(auth.StepDetails, p.detailsPage))
	s.Post("/setup", p.inFlow(p.setDetails))
	s.Get("/setup/phone", p.inFlow(p.showEnrolPhone))
	s.Post("/setup/phone", p.inFlow(p.enrolPhone))
	s.Get("/setup/factor", p.showStep(auth.StepFactor, p.factorPage))
	s.Post("/setup/factor", p.inFlow(p.confirmTOTP))
	s.Post("/setup/passkey/options", p.promptFirstPasskey)
	s.Post("/setup/passkey", p.inFlow(p.enrolPasskey))
	s.Get("/setup/recovery-codes", p.showStep(auth.StepRecoveryCodes, p.recoveryCodesPage))
	s.Post("/setup/recovery-codes", p.inFlow(p.abandon))

	s.Get("/reset", p.showReset)
	s.Post("/reset", p.beginReset)
	s.Get("/reset/password", p.showStep(auth.StepNewPassword, p.newPasswordPage))
	s.Post("/reset/password", p.inFlow(p.finishReset))

	s.Get("/undo", p.showUndo)
	s.Post("/undo", p.beginUndo)
	s.Get("/undo/review", p.showStep(auth.StepUndo, p.undoReviewPage))
	s.Post("/undo/review", p.inFlow(p.undo))
	s.Post("/undo/unfreeze", p.inFlow(p.unfreeze))

	s.Get("/recover", p.showRecover)
	s.Post("/recover", p.beginRecovery)
	s.Get("/recover/start", p.showStep(auth.StepRecover, p.recoveryPage))
	s.Post("/recover/start", p.inFlow(p.startRecovery))
	s.Post("/recover/password", p.inFlow(p.addPasswordToRecovery))

	for _, route := range p.accountRoutes() {
		route.serve(s, p.auth)
	}
	forwardauth.Serve(s, o.SSO, o.Apps)
	oidc.Serve(s, o.SSO, o.Apps)
	console.Serve(s, o.Admin)
	return s.Echo, nil
}

// Guarded serves a handler that is not the site's, such as the metrics, so that its panics are logged too.
func Guarded(log *slog.Logger, handler http.Handler) http.Handler {
	router := site.NewRouter(log)
	router.Any("/*", echo.WrapHandler(handler))
	return router
}
