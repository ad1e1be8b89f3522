package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/static"
)

// notPages are the GET routes that give data or a redirect. TestEveryPage must reach all others.
var notPages = []string{
	"/login/delivery", "/l",
	"/", "/.well-known/change-password", static.Prefix + "*", "/healthz", "/healthz/arrival", "/readyz", "/login/work",
	"/account/export", "/admin/events/export", "/forward-auth", "/forward-auth/traefik", "/auth-request",
	"/.well-known/openid-configuration", "/oidc/keys", "/oidc/userinfo", "/oidc/token",
}

// TestEveryPage takes Chromium through every page and mail, and holds each to testdata/audit.js.
func TestEveryPage(t *testing.T) {
	t.Parallel()
	w := newWalk(t)
	journeys := []struct {
		name string
		take func(*walk)
	}{
		{"password", walkPasswordSignIn}, {"code", walkCodeSignIn}, {"enrol", walkEnrolment}, {"account", walkAccount},
		{"undo", walkResetAndUndo}, {"recovery", walkRecovery}, {"apps", walkApps}, {"silent", walkWithNoChannel},
		{"approvals", walkApprovals},
		{"app-passwords", walkAppPasswords}, {"lost-phone", walkLostPhone}, {"failed-sends", walkFailedSends},
		{"one-screen", walkOneScreen},
		{"second-gateway", walkSecondGateway},
		{"blind", walkBlindSignIn}, {"shares", walkSpentShares}, {"console", walkConsole}, {"demo", walkDemo},
		{"api-keys", walkAPIKeys}, {"support", walkSupport},
	}
	finished := 0
	for _, journey := range journeys {
		t.Run(journey.name, func(t *testing.T) {
			w.t, w.s = t, nil
			journey.take(w)
			if w.s != nil {
				w.checkMail()
			}
			finished++
		})
	}
	if faults := w.Errors(); len(faults) > 0 {
		t.Errorf("the browser reported %q", faults)
	}
	if finished < len(journeys) {
		return
	}
	for _, route := range w.router.Routes() {
		isPage := !slices.Contains(notPages, route.Path) && !strings.HasPrefix(route.Path, "/api/")
		if route.Method == http.MethodGet && isPage && !w.routes[route.Path] {
			t.Errorf("no journey shows %s: add it to one, or to notPages", route.Path)
		}
	}
}

func (w *walk) givePassword(name string) {
	w.t.Helper()
	w.s.Clock.Advance(30 * time.Second)
	w.Open("/login?again=1")
	w.press("Continue", "Open your authenticator app", "identifier", name, "password", ownerPassword)
}

func (w *walk) signIn(name string) {
	w.t.Helper()
	w.givePassword(name)
	w.press("Continue", "Ways to sign in", "code", w.s.TOTP(ownerTOTP))
}

// wait moves the server's clock and the page's.
func (w *walk) wait(d time.Duration) {
	w.t.Helper()
	w.s.Clock.Advance(d)
	w.SkipAhead(d)
}

func walkPasswordSignIn(w *walk) {
	s := w.start("SIGN_UP=true")
	s.AddOwner()
	w.visit("/login", "Sign in")
	w.press("Continue", "There is a problem")
	w.press("Continue", "Those details are not right", "identifier", "owner", "password", thiefPassword)
	w.press("Continue", "Too many attempts", "password", thiefPassword)
	w.givePassword("owner")
	w.press("Continue", "That code is not right", "code", "000000")
	w.press("Text me a code", "We have texted a code")
	w.wait(6 * time.Minute)
	w.WaitText("no longer valid")
	w.visit("/login/verify", "Send a new code")

	w.Reuse(w.t, s.URL)
	s.guessTOTP("owner", 8)
	w.givePassword("owner")
	w.press("Continue", "You can try again in", "code", "000000")
	w.press("Send me a link", "Check your messages")
	w.visit("/login/link", "Recovery code")
	w.visit(s.Inbox.Next(ownerEmail, "hold").Link, "Skip the wait")
	w.press("Continue in this browser", "Open your authenticator app")
	w.signIn("owner")
	w.visit("/admin", "This is for administrators")
	w.visit("/login?again=1", "Confirm it is you")
	w.Open("/account")
	w.press("Sign out", "You have signed out")
	w.visit("/nowhere", "Page not found")
	w.visit("/link/invented", "This link no longer works")
	w.givePassword("owner")
	w.wait(time.Hour)
	w.press("Text me a code", "Start again")

	w.Reuse(w.t, s.URL)
	neighbour := s.Visitor()
	neighbour.Address = "" // the browser's own
	s.holdAddress(neighbour)
	w.Open("/login")
	w.press("Continue", "You can try again in", "identifier", "owner", "password", ownerPassword)
}

func walkBlindSignIn(w *walk) {
	s := w.start("PROOF_OF_WORK=true")
	s.AddOwner("--admin")
	s.makeBlind("owner")
	w.Open("/login")
	w.press("Continue", "Enter your code", "identifier", "owner", "password", thiefPassword)
	w.press("Continue", noMatch, "code", s.TOTP(ownerTOTP))
	w.press("Text me a code", "one should arrive shortly")
	w.press("Use a recovery code", "Enter a recovery code")
	w.press("Use an authenticator app", "Open your authenticator app")
	w.wait(6 * time.Minute)
	w.visit("/login/verify", "Next code (optional)")
	w.press("Send me a link", "Check your messages")
	w.Open(s.Inbox.Next(ownerEmail, "link").Link)
	w.press("Continue in this browser", "Sign in as usual")
	w.signIn("owner")
	w.visit("/admin", "Wrong passwords per hour")
}

func walkSpentShares(w *walk) {
	s := w.start("LIMITS_BROWSER_CHANGES=1", "LIMITS_SOURCE_REQUESTS=2")
	s.AddOwner()
	w.signIn("owner")
	w.Open("/account/password")
	w.press("Save the password", "cooling-off", "password", laterPassword)
	w.visit("/account/password", mustWait)

	w.Reuse(w.t, s.URL)
	w.Open("/login")
	w.press("Continue", "You can try again in", "identifier", "owner", "password", laterPassword)
}

func walkCodeSignIn(w *walk) {
	s := w.start("SIGN_IN=code", "NAME=Example Savings and Loans", "ACCENT=#ffcc00",
		"SUPPORT_URL=mailto:help@example.com", "TERMS_URL=https://example.com/terms", "PRIVACY_URL=https://example.com/p")
	s.Run("user", "add", "owner", "--phone", ownerPhone, "--email", ownerEmail, "--totp-secret", ownerTOTP)
	w.visit("/login/password", "Sign in with a mobile number")
	w.visit("/login", "Mobile number")
	w.press("Continue", "There is a problem", "identifier", "12")
	w.press("Continue", "we have texted it a code", "identifier", ownerPhone)
	w.press("Use an authenticator app", "First code")
	w.press("Use a recovery code", "Enter a recovery code")
	w.press("Text me a code", "Check your phone")
	w.wait(time.Minute)
	w.press("Send the code again", "You have asked for another text")
	w.press("Continue", "Ways to sign in", "code", s.Inbox.Next(ownerPhone, "code").Code)
	w.visit("/account/passkey", "This browser is new")
	w.visit(s.Inbox.Next(ownerEmail, "new_browser").Link, "Freeze your account?")
	w.Open("/account")
	w.press("Use an authenticator app", "Open your authenticator app")
	w.press("Continue", "Freeze your account", "code", s.TOTP(ownerTOTP))
	s.Run("user", "edit", "owner", "--admin", "--reason", "promoted")
	s.Restart() // which is quicker than waiting for the server to hear of it
	w.visit("/admin", "needs a stronger sign-in")
	w.Open("/account/freeze")
	w.press("Freeze my account", "frozen")
}

func walkEnrolment(w *walk) {
	s := w.start("SIGN_UP=true")
	w.visit(linkIn(w.t, s.Output.String()), "Welcome")
	w.press("Get started", "Create the first administrator")
	w.press("Continue", "too easy to guess", "username", "admin", "password", "password1")
	w.press("Continue", "Scan this", "password", ownerPassword)
	secret := strings.ReplaceAll(w.read(`document.querySelector(".secret").textContent`), " ", "")
	w.press("Continue", "Save your recovery codes", "code", s.TOTP(secret))
	w.press("I have saved them", "Ways to sign in")

	w.Reuse(w.t, s.URL)
	w.visit(linkIn(w.t, s.Run("user", "add", "guest", "--email", "guest@example.com")), "invited")
	w.press("Get started", "Choose a password")
	w.press("Continue", "Scan this", "password", ownerPassword)
	w.press("Get codes by text", "Add your mobile number")
	w.press("Send a code", "Use a different number", "phone", laterPhone)
	w.press("Use an app instead", "Scan this")

	w.Reuse(w.t, s.URL)
	w.visit("/signup", "Create an account")
	w.press("Continue", "Check your email", "identifier", laterEmail)
	w.visit(s.Inbox.Next(laterEmail, "confirm").Link, "Create an account for")
}

func walkAccount(w *walk) {
	s := w.start()
	// The address is long, to show that it wraps.
	longEmail := strings.Repeat("owner", 10) + "@example.com"
	s.AddUser("owner", "--email", longEmail, "--phone", ownerPhone, "--totp-secret", ownerTOTP, "--group", "staff")
	w.signIn("owner")
	var links []string
	w.Eval(`[...document.querySelectorAll("main a:not([href$=export])")].map(a => a.href)`, &links)
	for _, link := range links {
		w.visit(link, "Back to your account")
	}
	w.Open("/account/email")
	w.press("Send a link", "Not confirmed", "email", "new-"+longEmail)
	w.press("Cancel", "Cancelled")
	w.visit("/account/passkey", "Add a passkey")
	removeKey := w.AddAuthenticator(true)
	w.press("Create a passkey", "Passkey added")
	removeKey()
	w.press("Rename", "Name this passkey")
	w.press("Save", "Work laptop", "name", "Work laptop")
	w.visit("/.well-known/change-password", "Change your password")
	w.press("Save the password", "Password changed", "password", laterPassword)
	w.visit("/account/email", "The cooling-off ends in")
	w.Open("/account")
	w.press("I lost it", "Back to your account")
	w.press("Suspend", "Suspended")

	s.Clock.Advance(25 * time.Hour)
	w.Open("/login")
	w.press("Continue", "Use a passkey", "identifier", "owner", "password", laterPassword)
	w.press("Continue", "Ways to sign in", "code", s.TOTP(ownerTOTP))
	w.press("Resume", "Back to your account")
	w.visit("/account/sessions", "Known browsers")
	w.visit("/account/activity", "Signed in")
	w.Open("/account/delete")
	w.press("Delete my account", "Your account will be deleted")
}

func walkResetAndUndo(w *walk) {
	s := w.start()
	s.AddOwner()
	w.visit("/reset", "Reset your password")
	w.press("Send a reset link", "Check your messages", "identifier", ownerEmail)
	w.visit(s.Inbox.Next(ownerEmail, "reset").Link, "Reset your password")
	w.press("Continue", "Your link worked")
	w.press("Continue", "Choose a new password", "code", s.TOTP(ownerTOTP))
	pressThrough(w.Browser, "Save the password", "password", thiefPassword)

	w.Reuse(w.t, s.URL)
	w.visit("/undo", "Take back your account")
	w.visit(s.Inbox.Next(ownerEmail, "change").Link, "Undo these changes?")
	w.press("Undo and freeze", "This account is frozen")
	w.press("Use an authenticator app", "First code")
	s.Clock.Advance(2 * time.Minute)
	w.press("Continue", "You have shown", "code", s.TOTPAt(ownerTOTP, -1), "next_code", s.TOTP(ownerTOTP))
	w.press("Lift the freeze", "Ways to sign in", "password", laterPassword)
}

func walkRecovery(w *walk) {
	s := w.start()
	s.AddOwner()
	w.signIn("owner")
	w.visit("/recover", "Recover your account")
	w.press("Send a recovery link", "Check your messages", "identifier", ownerEmail)
	w.visit(s.Inbox.Next(ownerEmail, "recover").Link, "Recover your account")
	w.press("Continue", "Start the recovery")
	w.press("Start the wait", "The wait ends in")
	countdown := w.Path()
	w.visit("/account", "Someone is recovering your account")
	w.visit(s.Inbox.Next(ownerPhone, "recovery_started").Link, "Cancel the recovery?")
	w.Open(countdown)
	w.wait(7 * lifeDay)
	w.check("Finish the recovery")
	w.visit(countdown, "Finish your recovery")
	w.press("Cancel the recovery", "Keep the recovery")
	w.press("Cancel the recovery", "The recovery is cancelled")
}

func walkApps(w *walk) {
	const shop = `{name = "Shop", host = "shop.example.net", sensitive = ["/pay"]}`
	const wiki = `{name = "Wiki", host = "wiki.example.com", groups = ["staff"]}`
	s := w.start("APP=[" + notesClient + ", " + shop + ", " + wiki + "]")
	s.AddOwner()
	w.signIn("owner")
	w.visit("/account/apps", "Apps with access")
	notes := []string{"client_id", "notes", "redirect_uri", "http://127.0.0.1/callback", "prompt", "consent"}
	w.visit(authorizeLink(notes...), "Continue to Notes?")
	w.visit(authorizeLink("client_id", "invented"), "not set up")
	w.visit("/oidc/logout", "Sign out?")
	w.visit("/app/sign-out?to="+carried(shopURL+"/"), "Sign out?")
	w.visit("/app/enter?to="+carried(wikiURL+"/"), "You do not have access")
	w.visit("/app/enter?failures=3&lost=cookies&to="+carried(shopURL+"/"), "going round in circles")
	w.visit("/app/enter", "That request did not work")

	phone := &relying{server: s.server, Owner: s.Visitor(), backend: s.Visitor()}
	s.SignIn(phone.Owner, "owner")
	code := phone.Answer(pressOnSite(phone.Owner, phone.Owner.Get(authorizeLink(notes...)), "Continue")).Get("code")
	phone.Exchange(code, "client_id", "notes", "client_secret", "", "redirect_uri", "http://127.0.0.1/callback").
		Want("")
	w.visit("/account/apps", "Revoke")
	w.visit("/account/sessions", "End all other sessions")
	w.Open("/account/password")
	w.press("Save the password", "Password changed", "password", laterPassword)
	w.visit("/app/enter?to="+carried(shopURL+"/pay"), "this part of Shop")

	_, err := s.rawDatabase().Exec(`INSERT INTO app_sessions
		SELECT account_id, 'notes', id, device_id, authenticated, '', '' FROM sessions`)
	if err != nil {
		s.t.Fatal(err)
	}
	w.visit("/account/apps", "Revoke") // an app that keeps a session, and holds no token
	s.Clock.Advance(3 * time.Hour)
	w.visit("/oidc/logout", "may still have you signed in")
	w.press("Sign out", "signed out")
}

func walkWithNoChannel(w *walk) {
	w.start("BASE_URL=https://example.com", `APP=[{host = "shop.example.net"}]`,
		"SMS_GATEWAY=", "SMS_URL=", "SMS_SECRET=", "EMAIL_URL=", "EMAIL_FROM=")
	w.visit("/reset", "Ask your administrator")
	w.visit("/recover", "ask your administrator")
	w.visit("/app/enter?to="+carried(shopURL+"/"), "This app needs https")
}

func walkConsole(w *walk) {
	s := w.start()
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	w.signIn("admin")
	w.visit("/admin", "Overview")
	w.visit("/admin/disputes", "Disputes")
	w.visit("/admin/users/new", "Invite someone")
	s.AddUser("former")
	s.Run("user", "delete", "former", "--reason", "left")
	w.press("Invite", "A deleted account had that username", "username", "former", "reason", "new hire")
	w.press("Invite", "/link/", "username", "guest", "reason", "new hire")

	w.visit(w.Path(), "no longer shown")
	long := strings.Repeat("long", 24)
	s.Run("user", "add", long[:60], "--name", long, "--email", long[:60]+"@"+long[:60]+".example", "--group", long)
	w.visit(consolePath(s.server, long[:60]), "Invite again")

	owner := s.owner()
	guessIntoHold(s.server)
	s.guessWrong(s.shopper(s.Backend("checkout", "verifications"), laterPhone, homeAddress), 10)
	w.visit("/admin/holds/2", "number ending 0188")
	w.visit("/admin/holds", "Release")
	w.visit("/admin/holds/1", "Hold 1")
	path := consolePath(s.server, "owner")
	for _, action := range []string{"edit", "reset", "recover", "sign-out", "freeze", "disable", "delete"} {
		w.visit(path+"/"+action, "Reason")
	}
	w.Open(path + "/edit")
	s.Run("user", "edit", "owner", "--group", "staff", "--reason", "moved")
	w.press("Change details", "changed after you opened the form", "reason", "typo")
	w.visit("/account/delete", "Delete my account")
	w.press("Delete my account", "They must be able to sign in")
	w.visit(consolePath(s.server, "guest")+"/invite", "Reason")
	w.visit(consolePath(s.server, "guest")+"/contacts", "Mobile number")
	s.Run("user", "recover", "owner", "--reason", "saw their ID")
	w.visit(path+"/cancel-recovery", "Reason")
	s.SignIn(owner, "owner")
	withPassword(owner, thiefPassword)
	s.Visitor().Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze")
	s.Run("user", "disable", "guest", "--reason", "on leave")
	w.visit(consolePath(s.server, "guest")+"/enable", "Reason")
	w.visit(path+"/unfreeze", "Reason")
	w.visit(path, "owner")
	w.visit("/admin/users", "guest")
	w.visit("/admin/events", "Export as CSV")
	w.visit("/admin/disputes", "Review")
	w.press("Review", "Dispute")
}

func walkDemo(w *walk) {
	d := startDemo(w.t)
	w.Reuse(w.t, d.URL)
	w.visit("/demo?paused", "Try Holdfast")
	code := w.read(`document.getElementById("code-admin").textContent`)
	w.Open("/login")
	pressThrough(w.Browser, "Continue", "identifier", "admin", "password", demoPassword)
	pressThrough(w.Browser, "Continue", "code", code)
	w.visit("/admin?period=7d", "Overview")
	w.visit("/admin/holds", "Release")
	walkWallet(w, d)
}
