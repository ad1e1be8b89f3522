package web

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/static"
	console "holdfast/web/admin"
	"holdfast/web/api"
	"holdfast/web/forwardauth"
	"holdfast/web/oidc"
	"holdfast/web/site"
)

// routes is the route table: everything that the site serves, with what it can cost and who pays.
func (p pages) routes(s *site.Site, o Options) []site.Route {
	return slices.Concat(
		p.generalRoutes(s, o),
		p.signInRoutes(),
		p.setUpRoutes(),
		p.takeBackRoutes(),
		p.accountRoutes(),
		p.approvalRoutes(),
		console.Routes(s, o.Admin),
		api.Routes(s, o.API),
		forwardauth.Routes(s, o.SSO, o.Apps),
		oidc.Routes(s, o.SSO, o.Apps),
	)
}

func (p pages) generalRoutes(s *site.Site, o Options) []site.Route {
	routes := []site.Route{
		site.Bare(site.Reading, "/healthz", alive),
		site.Bare(site.Reading, "/readyz", o.Health.ready),
		site.Bare([]string{http.MethodGet}, ArrivalPath, o.Health.arrival(s)),
		site.Bare(site.Reading, static.Prefix+"*", echo.WrapHandler(static.Handler(o.Files...))),
		site.Get("/", goTo("/account")),
		site.Get(auth.TextedLinkPath, openTextedLink),
		site.Get(auth.LinkPath+":token", p.showLink),
		site.Post(auth.LinkPath+":token", site.StoresSends, site.ByToken, p.useLink),
	}
	if p.auth.Mode == auth.PasswordMode { // password managers open this to change a saved password
		routes = append(routes, site.Get("/.well-known/change-password", goTo("/account/password")))
	}
	return routes
}

func goTo(path string) site.Handler {
	return func(r *site.Request) error { return r.Go(path) }
}

func (p pages) signInRoutes() []site.Route {
	return []site.Route{
		site.Get("/login", p.showSignIn),
		site.Post("/login", site.HashesStoresSends, site.ByBrowser, p.signIn),
		site.Get(passwordFormPath, p.showSignIn),
		site.Post(passwordFormPath, site.HashesStoresSends, site.ByBrowser, p.signIn),
		site.Get("/login/work", p.puzzle),
		site.Ask("/login/passkey/options", p.promptPasskeyAlone),
		site.Post("/login/passkey", site.StoresSends, site.ByBrowser, p.signInWithPasskey),

		site.Get("/login/verify", p.inFlow(p.showVerify)),
		site.Post("/login/verify", site.StoresSends, site.ByBrowser, p.inFlow(p.verify)),
		site.Post("/login/verify/resend", site.StoresSends, site.ByBrowser, p.inFlow(p.resend)),
		site.Post("/login/verify/method", site.StoresSends, site.ByBrowser, p.inFlow(p.choose)),
		site.Ask("/login/verify/passkey/options", p.promptPasskey),
		site.Post("/login/verify/passkey", site.StoresSends, site.ByBrowser, p.inFlow(p.verifyPasskey)),
		site.Post("/login/cancel", site.Stores, site.ByBrowser, p.inFlow(p.abandon)),

		site.Get("/login/delivery", p.delivery),
		site.Get(linkSentPath, p.showLinkSent),
		site.Get("/login/link", p.showAskLink),
		site.Post("/login/link", site.StoresSends, site.Waived, p.askLink),
		site.Post("/login/link/recovery-code", site.StoresSends, site.ByToken, p.vouchWithRecoveryCode),

		site.Post("/logout", site.Stores, site.Waived, site.SignedIn(p.signOut)),
	}
}

func (p pages) setUpRoutes() []site.Route {
	return []site.Route{
		site.Get("/signup", p.showSignUp),
		site.Post("/signup", site.StoresSends, site.ByBrowser, p.signUp),
		site.Get(confirmationSentPath, p.showConfirmationSent),
		site.Get("/setup", p.showStep(auth.StepDetails, p.detailsPage)),
		site.Post("/setup", site.HashesStoresSends, site.ByBrowser, p.inFlow(p.setDetails)),
		site.Get("/setup/phone", p.inFlow(p.showEnrolPhone)),
		site.Post("/setup/phone", site.StoresSends, site.ByBrowser, p.inFlow(p.enrolPhone)),
		site.Post("/setup/app", site.Stores, site.ByBrowser, p.inFlow(p.returnToApp)),
		site.Get("/setup/factor", p.showStep(auth.StepFactor, p.factorPage)),
		site.Post("/setup/factor", site.StoresSends, site.ByBrowser, p.inFlow(p.confirmTOTP)),
		site.Ask("/setup/passkey/options", p.promptFirstPasskey),
		site.Post("/setup/passkey", site.StoresSends, site.ByBrowser, p.inFlow(p.enrolPasskey)),
		site.Get("/setup/recovery-codes", p.showStep(auth.StepRecoveryCodes, p.recoveryCodesPage)),
		site.Post("/setup/recovery-codes", site.StoresSends, site.ByBrowser, p.inFlow(p.saveRecoveryCodes)),
	}
}

// takeBackRoutes are reset, undo and recovery.
func (p pages) takeBackRoutes() []site.Route {
	return []site.Route{
		site.Get("/reset", p.showReset),
		site.Post("/reset", site.StoresSends, site.ByBrowser, p.beginReset),
		site.Get("/reset/password", p.showStep(auth.StepNewPassword, p.newPasswordPage)),
		site.Post("/reset/password", site.HashesStoresSends, site.Waived, p.inFlow(p.finishReset)),

		site.Get("/undo", p.showUndo),
		site.Post("/undo", site.Stores, site.ByBrowser, p.beginUndo),
		site.Get("/undo/review", p.showStep(auth.StepUndo, p.undoReviewPage)),
		site.Post("/undo/review", site.StoresSends, site.Waived, p.inFlow(p.undo)),
		site.Post("/undo/unfreeze", site.HashesStoresSends, site.Waived, p.inFlow(p.unfreeze)),
		site.Post("/undo/call-off", site.StoresSends, site.Waived, p.inFlow(p.callOffLifting)),

		site.Get("/recover", p.showRecover),
		site.Post("/recover", site.StoresSends, site.ByBrowser, p.beginRecovery),
		site.Get("/recover/start", p.showStep(auth.StepRecover, p.recoveryPage)),
		site.Post("/recover/start", site.HashesStoresSends, site.ByBrowser, p.inFlow(p.startRecovery)),
		site.Post("/recover/password", site.HashesStoresSends, site.ByBrowser, p.inFlow(p.addPasswordToRecovery)),
	}
}
