package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// These tests are of people who have done nothing wrong.

const (
	tooMany = "Too many attempts"
	texted  = "We have texted a code"
)

func (s *server) answerText(v *rig.Visitor) {
	s.t.Helper()
	s.GivePassword(v, "owner").WantNoText(tooMany).Press("Continue", "code", s.textedCode()).WantPath("/account")
}

func (s *server) wantNoHolds() {
	s.t.Helper()
	if holds := s.Run("hold", "list", "--json"); strings.Contains(holds, "too_many_sends") {
		s.t.Fatalf("there is a hold:\n%s", holds)
	}
}

func TestAnsweredTextsCountOnlyTowardsTheAccountsDay(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_ACCOUNT_SENDS_A_DAY=12")
	s.addTextedOwner()
	var known *rig.Visitor
	for range 12 {
		known = s.Visitor()
		s.answerText(known)
	}
	wantRetryAfter(t, s.GivePassword(s.Visitor(), "owner"), "86400").
		WantText("Send me a link").WantNoText("has been told")
	for range 12 {
		s.answerText(known)
	}
	s.GivePassword(known, "owner").WantStatus(http.StatusTooManyRequests).WantNoText("Send me a link")
	s.wantNoHolds()
	s.wantSent(0, "", "hold")
	s.pass(lifeDay)
	s.answerText(s.Visitor())
}

func TestAnsweredTextsBehindTheBlindStepAreNeverHeld(t *testing.T) {
	t.Parallel()
	s := blindServer(t, "text")
	for range 6 {
		s.answerText(s.Visitor())
	}
	s.wantNoHolds()
}

func TestAnsweringEndsTheHoldThatItsOwnTextsBegan(t *testing.T) {
	t.Parallel()
	s := start(t, "LIMITS_SENDS_AN_HOUR=2")
	s.addTextedOwner()
	page := s.GivePassword(s.Visitor(), "owner")
	s.textedCode()
	s.Clock.Advance(30 * time.Second)
	page = page.Press("Send the code again")
	if holds := s.Run("hold", "list", "--json"); !strings.Contains(holds, "too_many_sends") {
		t.Fatalf("two unanswered texts began no hold:\n%s", holds)
	}
	page.Press("Continue", "code", s.textedCode()).WantPath("/account")
	s.wantNoHolds()
	s.answerText(s.Visitor())
}

func TestANewCodeShowsTheDelayThatIsStillRunning(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	page := s.GivePassword(v, "owner")
	s.textedCode()
	for range 5 {
		s.Clock.Advance(8 * time.Second)
		page = page.Press("Continue", "code", "0000000000")
	}
	page.WantText(notRight, noLongerGood).WantNoText("Check it and try again")
	if links := page.Texts(".problems a"); len(links) > 0 {
		t.Errorf("the summary links to a box that is gone: %q", links)
	}
	page = page.Press("Send a new code").WantText("Available in 16 seconds")
	s.Clock.Advance(16 * time.Second)
	page.Press("Continue", "code", s.textedCode()).WantPath("/account")
}

func TestAResetsMailSpendsNoWaitBetweenTexts(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.addTextedOwner()
	usual := s.Visitor()
	s.answerText(usual)
	usual.Get(s.resetLink(usual, "owner@example.com")).Press("Continue").WantNoText(tooMany).
		Press("Continue", "code", s.textedCode()).WantPath("/reset/password")
}

func TestStartingAgainKeepsTheTextThatJustCame(t *testing.T) {
	t.Parallel()
	password := func(s *life, v *rig.Visitor) *rig.Page { return s.GivePassword(v, "owner") }
	number := func(path, number string) func(*life, *rig.Visitor) *rig.Page {
		return func(_ *life, v *rig.Visitor) *rig.Page { return v.Get(path).Press("Continue", "identifier", number) }
	}
	for name, c := range map[string]struct {
		setting, ends string
		begin         func(*life, *rig.Visitor) *rig.Page
	}{
		"password": {"SIGN_IN=password", "/account", password},
		"blind":    {"LIMITS_VERDICTS_A_YEAR=1", "/account", password},
		"code":     {"SIGN_IN=code", "/account", number("/login", ownerPhone)},
		"sign-up":  {"SIGN_UP=true", "/setup", number("/signup", laterPhone)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startLife(t, c.setting)
			s.addTextedOwner()
			if name == "blind" {
				s.makeBlind("owner")
			}
			v := s.Visitor()
			c.begin(s, v).Press("Cancel").WantPath("/login")
			code := s.Inbox.Next("", "code").Code
			v.Get("/login/verify").WantPath("/login")
			tryCode(v, code).WantText("Start again")

			s.Clock.Advance(5 * time.Second)
			c.begin(s, v).WantStatus(http.StatusOK).WantNoText(tooMany).Press("Continue", "code", code).WantPath(c.ends)
			s.wantSent(1, "", "code")
		})
	}
}

func TestAKeptCodeKeepsItsTriesAndItsAccount(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_CODE_TRIES=2")
	s.addTextedOwner()
	s.AddUser("other", "--phone", laterPhone)
	v := s.Visitor()
	s.GivePassword(v, "owner").Press("Continue", "code", "0000000000").Press("Cancel")
	code := s.textedCode()
	s.GivePassword(v, "owner").Press("Continue", "code", "0000000000").WantText(noLongerGood)

	s.Clock.Advance(30 * time.Second)
	s.GivePassword(s.Visitor(), "other") // so that its next text must wait
	s.GivePassword(v, "owner").Press("Cancel")
	s.GivePassword(v, "other").WantStatus(http.StatusTooManyRequests).WantNoText(texted)
	tryCode(v, code).WantStatus(http.StatusBadRequest)
}

func TestAnAppCodeThatWasJustUsedSaysToWait(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_VERDICTS_A_YEAR=1")
	s.owner()
	page := s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", s.TOTP(ownerTOTP)).
		WantStatus(http.StatusBadRequest).WantText(justUsed)
	s.Clock.Advance(30 * time.Second)
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")

	used := s.TOTP(ownerTOTP)
	disputeAs(s.Visitor(), "owner").Press("Continue", "code", s.TOTPAt(ownerTOTP, -1), "next_code", used).
		WantText(notRight).WantNoText(justUsed)
	s.makeBlind("owner")
	s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", used).WantText("did not match").WantNoText(justUsed)
}

func TestAnAppsPageCanBeLeftOpen(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	page := s.GivePassword(s.Visitor(), "owner")
	s.Clock.Advance(29 * time.Minute)
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")
}

func TestEnteringTheSameAgainIsNoChange(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v, elsewhere := s.owner(), s.Visitor()
	s.SignIn(elsewhere, "owner")
	v.Get("/account/password").Press("Save the password", "password", ownerPassword).WantText("already your password")
	v.Get("/account/phone").Press("Send a code", "phone", "202-555-0119").WantText("already your number")
	v.Get("/account/email").Press("Send a link", "email", "Owner@example.com").WantText("already your email")
	s.wantSent(0, "", "code")
	s.wantSent(0, "", "confirm")

	s.Clock.Advance(time.Minute)
	link := s.resetLink(v, ownerEmail)
	v.Get(link).Press("Continue").Press("Continue", "code", s.TOTP(ownerTOTP)).
		Press("Save the password", "password", ownerPassword).WantPath("/account")
	elsewhere.Get("/account").WantPath("/login")
	wantDeadLinks(v, link)
	s.wantRows(0, "changes")
	s.wantSent(0, "", "change")
}

func TestTheTextFromBeforeCancelIsCalledOldAndNotWrong(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone)
	v := s.Visitor()
	s.GivePassword(v, "owner").Press("Cancel")
	first := s.textedCode()
	s.Clock.Advance(31 * time.Second)
	s.GivePassword(v, "owner").Press("Continue", "code", first).WantText("Use the newest text")
}

func TestAnInviteeWithAWrongNumberIsNotSentToARecovery(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	link := linkIn(t, s.Run("user", "add", "owner", "--phone", laterPhone))
	s.Visitor().Get(link).Press("Get started").Press("Continue", "password", ownerPassword).
		WantText("ask whoever invited you").WantNoText("I have lost my ways")
}
