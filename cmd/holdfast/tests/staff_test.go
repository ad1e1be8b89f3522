package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// Staff have a password, even in code mode.

func (s *life) byPassword(page *rig.Page, name, password, secret string) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(time.Minute)
	verify := page.Follow("Sign in with a password").Press("Continue", "identifier", name, "password", password)
	return verify.Press("Continue", "code", s.TOTP(secret))
}

func (s *life) wantConsoleCheck(exit int, words string) {
	s.t.Helper()
	if printed, code := s.Try("", "check", "--offline"); code != exit || !strings.Contains(printed, words) {
		s.t.Errorf("want exit %d and %q, got %d:\n%s", exit, words, code, printed)
	}
}

func TestFirstAdministratorReachesTheConsoleInCodeMode(t *testing.T) {
	t.Parallel()
	for _, firstMode := range []string{"password", "code"} {
		s := startLife(t, "SIGN_IN="+firstMode)
		s.wantConsoleCheck(0, "creates the first administrator")
		details := s.Visitor().Get(linkIn(t, s.Output.String())).Press("Get started")
		secret, _ := s.enrolApp(details.Press("Continue", "username", "admin", "password", ownerPassword))
		s.Set("SIGN_IN=code")
		s.Restart()
		s.wantConsoleCheck(0, "ok    console\n")
		s.byPassword(s.Visitor().Get("/admin"), "admin", ownerPassword, secret).WantPath("/admin").WantText("Overview")
	}
}

func TestAdministratorNeedsTwoFactorsInCodeMode(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.AddOwner("--admin")
	s.Visitor().Get("/login").Press("Continue", "identifier", ownerPhone).WantText("we have texted it a code")
	s.wantSent(0, ownerPhone, "code")

	v := s.Visitor()
	s.byAppAlone(v)
	for _, path := range []string{"/account/password", "/account/passkey", "/admin/holds"} {
		v.Get(path).WantStatus(http.StatusForbidden).WantText("one code is not enough")
	}
	v.Post("/account/lost-phone", "csrf", csrfOf(v), "phone", laterPhone).WantText("one code is not enough")
	s.byPassword(v.Get("/admin"), "owner", ownerPassword, ownerTOTP).WantPath("/admin").WantText("Overview")
	s.pass(time.Hour)
	v.Get("/account/password").WantText("Confirm it is you", "Forgot your password?")
}

func TestCodeSentBeforeAPromotionSignsNobodyIn(t *testing.T) {
	t.Parallel()
	s := customer(t)
	v := s.Visitor()
	page := v.Get("/login").Press("Continue", "identifier", ownerPhone)
	s.Run("user", "edit", "owner", "--admin", "--reason", "promoted")
	page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantStatus(http.StatusForbidden)
	v.Get("/account").WantPath("/login")
}

func TestOnlyStaffResetAPasswordInCodeMode(t *testing.T) {
	t.Parallel()
	s := customer(t)
	v := s.Visitor()
	v.Get("/reset").Press("Send a reset link", "identifier", ownerEmail).WantText("Check your messages")
	s.wantSent(0, ownerEmail, "reset")
	s.byAppAlone(v).WantNoText("Password").Get("/account/password").WantStatus(http.StatusNotFound)

	s.Run("user", "edit", "owner", "--admin", "--reason", "promoted")
	s.wantConsoleCheck(1, "owner is not set up")
	s.pass(time.Hour)
	page := v.Get(s.resetLink(v, ownerEmail)).Press("Continue").Press("Continue", "code", s.TOTP(ownerTOTP))
	page.Press("Save the password", "password", laterPassword).Get("/admin").WantText("Overview")
	s.wantConsoleCheck(0, "ok    console\n")
}

func TestCheckSaysWhatKeepsAdministratorsOut(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	invitation := linkIn(t, s.Run("user", "add", "invited", "--admin", "--phone", laterPhone))
	s.wantConsoleCheck(0, "ok    console\n")
	s.Visitor().Get(invitation).Press("Get started").Press("Continue", "password", ownerPassword).WantText("Scan this")
	s.pass(8 * lifeDay)
	s.wantConsoleCheck(1, "invited is not set up: run holdfast user invite")
	s.AddUser("owner", "--admin", "--phone", ownerPhone)
	s.wantConsoleCheck(1, "owner has no authenticator app or passkey")
	s.Run("user", "freeze", "owner", "--reason", "lost phone")
	s.wantConsoleCheck(1, "owner is frozen")
	s.Run("user", "unfreeze", "owner", "--reason", "found it")
	s.wantConsoleCheck(1, "owner has no password: run holdfast user reset")
}

func TestFoundKeyTakesNoAccountInCodeMode(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.AddOwner()
	owner := s.Visitor()
	s.byPassword(owner.Get("/login"), "owner", ownerPassword, ownerTOTP)
	plain, withPIN := &rig.Passkey{Unverified: true}, withNewPasskey(owner)
	owner.Get("/account/passkey").PressWithPasskey("Create a passkey", plain).WantText("Added to your account")
	afterNumber := func(key *rig.Passkey) *rig.Page {
		page := s.Visitor().Post("/login", "identifier", ownerPhone, "factor", "passkey")
		return page.PressWithPasskey("Use a passkey", key)
	}
	afterNumber(plain).WantText("not accepted")
	s.Visitor().Post("/login/password", "identifier", "owner", "password", ownerPassword).
		PressWithPasskey("Use a passkey", plain).WantPath("/account")
	plain.Unverified = false // its finder has set a PIN
	afterNumber(plain).WantText("not accepted")
	afterNumber(withPIN).WantPath("/account")
	withPIN.Unverified = true // its finder skips the PIN
	afterNumber(withPIN).WantText("not accepted")
}

func TestKeyThatCouldNeverSignInIsNotAdded(t *testing.T) {
	t.Parallel()
	s := customer(t)
	page := s.byAppAlone(s.Visitor()).Get("/account/passkey")
	page.PressWithPasskey("Create a passkey", &rig.Passkey{Unverified: true}).WantText("Give your security key a PIN")
}

func TestStaffSetAPasswordWhenTheyLiftAFreeze(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.AddOwner()
	s.Run("user", "freeze", "owner", "--reason", "lost laptop")
	s.liftWithApp(s.Visitor().Get(s.Inbox.Next(ownerEmail, "frozen").Link).Press("Continue"), ownerTOTP)
	s.byPassword(s.Visitor().Get("/login"), "owner", laterPassword, ownerTOTP).WantPath("/account")
}
