package tests

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// refusedWhileCooling classes every route under /account.
var refusedWhileCooling = map[string]bool{
	"/account": false, "/account/sessions": false, "/account/activity": false, "/account/export": false,
	"/account/name": false, "/account/sessions/end": false, "/account/browsers/forget": false,
	"/account/recovery/cancel": false, "/account/delete/cancel": false, "/account/freeze": false,
	"/account/password": false, "/account/passkey": false, "/account/passkey/options": false, "/account/suspend": false,
	"/account/apps": false, "/account/apps/revoke": false, "/account/language": false, "/account/email/cancel": false,
	"/account/passkey/name": false,
	"/account/confirm":      false, "/account/lost-phone": false, // unless it changes the number
	"/account/app-passwords": false, "/account/app-passwords/revoke": false, "/account/app-passwords/new": true,

	"/account/authenticator": true, // unless it is the first
	"/account/email":         true, "/account/phone": true, "/account/remove": true, "/account/resume": true,
	"/account/texts-off": true, "/account/recovery-codes": true, "/account/delete": true,
}

func TestEveryAccountRouteIsAllowedOrRefusedDuringACoolingOff(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	csrf := withPassword(v, laterPassword).Doc.Find("[name=csrf]").AttrOr("value", "")
	tried := 0
	for _, route := range s.router().Routes() {
		if !strings.HasPrefix(route.Path, "/account") || route.Method == http.MethodHead {
			continue
		}
		refused, classed := refusedWhileCooling[route.Path]
		if !classed {
			t.Errorf("%s is not classed: add it to accountRoutes with its action, and to refusedWhileCooling",
				route.Path)
			continue
		}
		visit := func(v *rig.Visitor) *rig.Page { return v.Get(route.Path) }
		tried++
		if route.Method == http.MethodPost {
			visit = func(v *rig.Visitor) *rig.Page { return v.Post(route.Path, "csrf", csrf) }
			v.Post(route.Path).WantText("That form was not accepted")
		}
		visit(s.Visitor()).WantPath("/login")
		if route.Path != "/account/freeze" || route.Method == http.MethodGet {
			page := visit(v)
			if page.Has("You cannot do this yet") != refused || page.Status >= 500 || page.Path == "/login" {
				t.Errorf("%s %s: want refused %v, got %v", route.Method, route.Path, refused, page)
			}
		}
	}
	if tried < len(refusedWhileCooling) {
		t.Errorf("only %d routes were tried", tried)
	}
	v.Get("/account/freeze").Press("Freeze my account").WantText("Your account is frozen")
}

func TestChangeBegunBeforeACoolingOffCannotFinishInIt(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	first, second := s.owner(), s.Visitor()
	s.SignIn(second, "owner")
	first.Get("/account/email").Press("Send a link", "email", laterEmail)
	number := first.Get("/account/phone").Press("Send a code", "phone", laterPhone)
	app := second.Get("/account/authenticator").Press("Continue")
	link := s.Inbox.Next(laterEmail, "confirm").Link
	address := first.Get(link)
	withNewPasskey(second.Clone())
	address.Press("Confirm this address").WantStatus(http.StatusForbidden)
	first.Get(link).WantText("no longer works")
	number.Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).WantStatus(http.StatusForbidden)
	app.Press("Continue", "code", s.TOTP(secretOn(app))).WantStatus(http.StatusForbidden)
}

func TestChangesNeedAFreshSignIn(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	form := v.Get("/account/password").Form("Save the password", "password", laterPassword)
	s.pass(5 * time.Minute)
	form.Send().WantText("Confirm it is you")
	v.Get("/account/name").
		Press("Save", "name", "<b>Owner</b>").
		WantText("Saved", "<b>Owner</b>").
		WantNoText("cooling-off")
	v.Get("/account/name").Press("Save", "name", strings.Repeat("x", 101)).WantStatus(http.StatusBadRequest)
	v.Get("/account/email").WantText("Confirm it is you").Press("Continue", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account/email")
}

func TestLookingAfterFactors(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone, "--email", ownerEmail)
	v := s.Visitor()
	s.tryPassword(v, ownerPassword).
		Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).
		WantText("0 codes left")
	onRow(v, ownerPhone, "Remove", "Remove").WantText("You would not be able to sign in")
	onRow(v, ownerPhone, "Turn off codes", "Turn off codes").WantStatus(http.StatusConflict)
	v.Get("/account/remove").WantPath("/account")
	codes := codesFrom(v.Get("/account/recovery-codes").Press("Get new codes"))
	var secret string
	setApp := func() {
		page := v.Get("/account/authenticator").Press("Continue")
		secret = secretOn(page)
		page.Press("Continue", "code", s.TOTP(secret)).WantText("Added to your account", "Authenticator app set up")
	}
	setApp() // a first app need not wait
	nextDay := func() {
		s.pass(lifeDay)
		s.signInWith(v, ownerPassword, secret).WantPath("/account")
	}
	nextDay()
	old := secret
	setApp()
	s.signInWith(s.Visitor(), ownerPassword, old).WantStatus(http.StatusBadRequest)
	nextDay()
	onRow(v, ownerPhone, "Turn off codes", "Turn off codes").WantText("Notices only")
	s.Inbox.Next(ownerPhone, "change")
	s.tryPassword(s.Visitor(), ownerPassword).
		WantNoText("Text me a code").
		Press("Continue", "code", strings.ToLower(codes[0])).
		WantText("9 codes left")
	nextDay()
	onRow(v, ownerPhone, "Turn on codes", "Use it to sign in").WantText("Codes by text turned on")
	nextDay()
	onRow(v, ownerEmail, "Remove", "Remove").WantText("Email address removed").
		Within("About you").
		WantNoText(ownerEmail)
	s.Inbox.Next(ownerEmail, "change")
}

func TestSessionsBrowsersAndActivity(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v, second, third := s.owner(), s.Visitor(), s.Visitor()
	s.SignIn(second, "owner")
	s.SignIn(third, "owner")
	s.AddUser("other", "--totp-secret", ownerTOTP)
	other := s.Visitor()
	theirs := s.SignIn(other, "other").Get("/account/sessions")
	page := v.Get("/account/sessions").WantText("Firefox, Linux", "This browser", "Last used")
	end := page.Within("Where you are signed in").Within(second.Address).Form("End session")
	theirs.Press("End session", "id", end.Values.Get("id"))
	second.Get("/account").WantPath("/account")

	second.Get("/account/email").Press("Send a link", "email", thiefEmail)
	end.Send()
	wantDeadLinks(second, s.Inbox.Next(thiefEmail, "confirm").Link)
	second.Get("/account").WantPath("/login")
	third.Get("/account").WantPath("/account")
	v.Get("/account/sessions").
		Within("Known browsers").
		Within(second.Address).
		Press("Forget").
		WantNoText(second.Address).
		Press("End all other sessions").
		Press("Forget all other browsers").
		WantText(v.Address).
		WantNoText(third.Address)
	third.Get("/account").WantPath("/login")
	v.Get("/account/activity").
		WantText("Signed in", "Browser forgotten", "Account created", second.Address).
		WantNoText(other.Address)
}

func TestNewPasswordEndsWhatTheOldOneEarned(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner, elsewhere, stranger := s.owner(), s.Visitor(), s.Visitor()
	s.SignIn(elsewhere, "owner")
	texted := s.tryPassword(s.Visitor(), ownerPassword).Press("Text me a code")
	code := s.Inbox.Next(ownerPhone, "code").Code
	reset := s.resetLink(stranger, ownerEmail)
	elsewhere.Get("/account/email").Press("Send a link", "email", thiefEmail)
	confirm := s.Inbox.Next(thiefEmail, "confirm").Link
	recovery := s.openRecovery(stranger, ownerPhone).
		Press("Add my password", "password", ownerPassword).
		Press("Start the wait").Path

	withPassword(owner, laterPassword)
	elsewhere.Get("/account").WantPath("/login")
	texted.Press("Continue", "code", code).WantText("Start again")
	wantDeadLinks(stranger, reset, confirm, recovery)
	owner.Get("/account/sessions").WantText(owner.Address).WantNoText(elsewhere.Address)
}

func TestChangeNoticesSayWhatWhenWhereAndWhatToDo(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_UNDO_LIFE=10d")
	v := s.owner()
	v.Get("/account/delete").Press("Delete my account")
	mail, text := s.Inbox.Next(ownerEmail, "change"), s.Inbox.Next(ownerPhone, "change")
	for _, words := range []string{mail.Text, mail.HTML, text.Text} {
		wanted := []string{
			"Account deletion requested",
			"09:00",
			"Firefox, Linux",
			v.Address,
			"Undo",
			"10 days",
			map[bool]string{false: s.URL + "/link/", true: s.URL + "/l?"}[words == text.Text],
		}
		for _, want := range wanted {
			if !strings.Contains(words, want) {
				t.Errorf("no %q in %s", want, words)
			}
		}
	}
	if !strings.Contains(mail.Text, "for good in 7 days") || mail.Link == text.Link {
		t.Errorf("the mail lacks the wait, or a link of its own: %v", mail)
	}
	if strings.Contains(s.Output.String(), mail.Link) {
		t.Error("the link is in the log")
	}
}

func TestExportHasTheAccountAndNoSecret(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	page := s.owner("--group", "staff").Get("/account").Follow("Download your data")
	var data exported
	if err := json.Unmarshal([]byte(page.Body), &data); err != nil {
		t.Fatal(err)
	}
	hasAccount := data.Username == "owner" && len(data.Groups) == 1 && len(data.Credentials) == 3
	hasHistory := len(data.Sessions) == 1 && len(data.Devices) == 1 && len(data.Events) > 0
	isDownload := strings.HasPrefix(page.Header.Get("Content-Disposition"), "attachment")
	if !hasAccount || !hasHistory || !isDownload {
		t.Errorf("the export is %s", page.Body)
	}
	for _, secret := range []string{ownerTOTP, "argon2", "command ("} {
		if strings.Contains(page.Body, secret) {
			t.Errorf("the export has %q", secret)
		}
	}
}

func TestDeletionWaitsAndThenLeavesNothing(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	s.SignIn(s.Visitor(), "admin").
		Follow("Delete your account").
		Press("Delete my account").
		WantText("last administrator")
	v := s.owner()
	v.Get("/account/delete").
		Press("Delete my account").
		WantText("will be deleted").
		Press("Keep my account").
		WantNoText("will be deleted")
	s.pass(8 * lifeDay)
	s.SignIn(v, "owner").Follow("Delete your account").Press("Delete my account")
	s.pass(7*lifeDay - time.Minute)
	s.SignIn(v, "owner").WantText("will be deleted")
	s.pass(time.Minute)
	rig.Eventually(t, "the account goes", func() bool { return v.Get("/account").Path == "/login" })
	for _, table := range []string{"credentials", "changes", "devices", "sessions", "links", "outbox", "search_words"} {
		const orphaned = "account_id <> '' AND account_id NOT IN (SELECT id FROM accounts)"
		if left := s.count("SELECT COUNT(*) FROM " + table + " WHERE " + orphaned); left > 0 {
			t.Errorf("%d rows are left in %s", left, table)
		}
	}
	s.AddOwner("--reuse-username") // the contacts are free again
}
