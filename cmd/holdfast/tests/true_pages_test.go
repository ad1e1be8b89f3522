package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// These tests are of what the sign-in pages say and offer.

var waysToSkip = []string{"Skip the wait", "Send me a link", "Skip it with a recovery code"}

func TestAHeldAddressClaimsNoNoticeAndOffersNewcomersNoLink(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_SOURCE_FAILURES=2", "SIGN_UP=true")
	s.AddOwner()
	v := s.Visitor()
	v.Post("/login", "identifier", "first", "password", "a guess")
	v.Post("/login", "identifier", "owner", "password", "a guess").
		WantText(paused, "Those details are not right", "Send me a link").WantNoText("has been told", "Check them")
	for range 2 { // from memory, and from the database
		s.GivePassword(v, "owner").WantText(paused, "Send me a link").WantNoText("has been told")
		v.Post("/reset", "identifier", "owner").WantText(tooMany).WantNoText("has been told")
		for _, contact := range []string{laterEmail, laterPhone} {
			v.Post("/signup", "identifier", contact).
				WantText(tooMany).WantNoText("has been told").WantNoText(waysToSkip...)
		}
		s.Clock.Advance(time.Second) // past the delay, which Redis keeps
		s.Restart()
	}
	s.wantSent(0, "", "hold")
}

func TestOnlyAHoldThatALinkWouldPassOffersOne(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_SHORT_HOLD_AFTER=1", "SIGN_UP=true")
	known := s.owner()
	v := s.Visitor()
	s.GivePassword(v, "owner").Press("Continue", "code", "000000").
		WantText(paused, "has been told").WantText(waysToSkip...).WantNoText("Check it and try again")
	v.Get(s.Inbox.Next(ownerEmail, "hold").Link).Press("Continue in this browser").
		Press("Continue", "code", "000000").WantText(paused, "Text me a code").WantNoText(waysToSkip...)
	v.Get("/login/verify").WantText(paused).WantNoText(waysToSkip...).
		Press("Text me a code").WantText(texted).WantNoText(waysToSkip...)

	known.Post("/login", "identifier", "owner", "password", "a guess")
	s.GivePassword(known, "owner").WantText(tooMany).WantNoText(waysToSkip...)

	s.Visitor().Post("/signup", "identifier", laterPhone).Press("Continue", "code", "0000000000").
		WantText(paused, "Use a different number").WantNoText(waysToSkip...)
}

func TestWordOfAnotherTextIsSaidOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	page := s.GivePassword(v, "owner")
	s.Clock.Advance(30 * time.Second)
	page = page.Press("Send the code again").WantText("Another text is on its way")
	v.Get(page.URL.String()).WantText(texted).WantNoText("Another text")
}

func TestAResetAskedForByNumberLeadsOnByMail(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.addTextedOwner()
	v := s.Visitor()
	v.Get(s.resetLink(v, ownerPhone)).Press("Continue").WantNoText("takes some days", "One more step").
		Press("Email me a reset link").WantText("Check your messages")
	v.Get(s.Inbox.Next(ownerEmail, "reset").Link).Press("Continue").Press("Continue", "code", s.textedCode()).
		Press("Save the password", "password", laterPassword).WantPath("/account")

	s.AddUser("other", "--phone", laterPhone)
	v.Get(s.resetLink(v, laterPhone)).Press("Continue").WantText("takes some days").WantNoText("Email me")
}

func TestAnInviteeWhoAsksForAResetIsPointedToTheInvitation(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	invitation := linkIn(t, s.Run("user", "add", "lee", "--email", laterEmail))
	v := s.Visitor()
	v.Get("/login").Follow("Forgot your password?").WantText("link in your invitation")
	v.Get(s.resetLink(v, laterEmail)).Press("Continue").
		WantText("Finish setting up", "link in your invitation").WantNoText("recover", "I have lost")
	s.enrolApp(v.Get(invitation).Press("Get started").Press("Continue", "password", ownerPassword))
}

func TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	long := strings.Repeat("a", 65)
	for typed, want := range map[string]string{
		"":              "Enter your username, email or phone",
		"Lee Smith":     "A username has no spaces",
		long:            "64 characters or fewer",
		"lee!":          "only letters, digits",
		"lee@":          "an email address like",
		"098765 43210":  "starting with + and the country code",
		"+1 202 555 01": "no digit is missing",
		"09876543210":   "start it with + and the country code",
	} {
		s.Visitor().Post("/login", "identifier", typed, "password", "a guess").
			WantStatus(http.StatusBadRequest).WantText(want)
	}
	for typed, want := range map[string]string{
		"Lee Smith":     "name@example.com, or a mobile number",
		"a@b":           "an email address like",
		"098765 43210":  "starting with + and the country code",
		"+1 202 555 01": "no digit is missing",
	} {
		s.Visitor().Post("/signup", "identifier", typed).WantStatus(http.StatusBadRequest).WantText(want)
	}
	details := s.Visitor().Post("/signup", "identifier", laterPhone).
		Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code)
	for typed, want := range map[string]string{
		"Lee Smith": "with no spaces",
		long:        "64 characters or fewer",
		laterEmail:  "not an email address",
		"lee!":      "made of letters",
	} {
		details.Press("Continue", "username", typed, "password", ownerPassword).WantText(want)
	}
	if printed, code := s.Try("", "user", "add", "lee", "--email", "a@b"); code == 0 {
		t.Errorf("a@b passed as an address:\n%s", printed)
	}
}

func TestAnExpiredFirstLinkSaysToRestart(t *testing.T) {
	t.Parallel()
	const restart = "Restart the server"
	s := startLife(t)
	link, v := linkIn(t, s.Output.String()), s.Visitor()
	s.Clock.Advance(50 * time.Minute)
	page := v.Get(link).Press("Get started").Press("Continue", "username", "lee", "password", ownerPassword)
	s.Clock.Advance(10 * time.Minute)
	page.Press("Continue", "code", s.TOTP(secretOn(page))).WantText(restart)
	v.Get(link).WantStatus(http.StatusGone).WantText(restart)
	v.Get("/link/ANOTHER").WantStatus(http.StatusGone).WantNoText(restart)
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	v.Get(link).WantStatus(http.StatusGone).WantNoText(restart)
}

func TestATrailingSlashReachesEveryPage(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner("--admin")
	v.NoRedirects = true
	for _, route := range s.router().Routes() {
		if route.Method != http.MethodGet || route.Path == "/" || strings.HasSuffix(route.Path, "*") {
			continue
		}
		var replies [2]string
		for i, path := range []string{route.Path, route.Path + "/"} {
			page := v.Get(path + "?next=%2Faccount")
			replies[i] = fmt.Sprint(page.Status, page.Header.Get("Location"), page.Texts("h1"))
		}
		if replies[0] != replies[1] {
			t.Errorf("%s gives %s, but with a slash %s", route.Path, replies[0], replies[1])
		}
	}
	invitation := linkIn(t, s.Run("user", "add", "lee"))
	s.Visitor().Get(invitation + "/").Press("Get started").WantPath("/setup")
	s.Visitor().Post("/login/", "identifier", "owner", "password", ownerPassword).WantPath("/login/verify")
}
