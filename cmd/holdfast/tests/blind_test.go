package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	operations "holdfast/auth/admin"
	"holdfast/internal/rig"
)

const (
	noMatch   = "The password or the code did not match"
	noVerdict = "we check your password and your code together"
)

// guessPassword gives a wrong password from a new address, and reports whether it was told so.
func (s *server) guessPassword(name string) (verdict bool) {
	s.t.Helper()
	page := s.Visitor().Post("/login", "identifier", name, "password", thiefPassword)
	if page.Status == http.StatusBadRequest {
		return true
	}
	page.WantText(noVerdict)
	return false
}

func (s *server) makeBlind(name string) {
	s.t.Helper()
	for s.guessPassword(name) {
	}
}

func TestANameGetsTenVerdictsADayAndNoMoreThanTheYearAllows(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_VERDICTS_A_YEAR=13")
	known := s.owner()
	verdicts := func(name string) (n int) {
		for s.guessPassword(name) {
			n++
		}
		return n
	}
	for day, want := range []int{10, 3, 0} {
		if day == 0 {
			s.SignIn(s.Visitor(), "owner") // a right password is not counted
		}
		for _, name := range []string{"Owner", "nobody"} {
			if got := verdicts(name); got != want {
				t.Fatalf("day %d: %s got %d verdicts, want %d", day+1, name, got, want)
			}
		}
		s.wantSent(min(day+1, 2), ownerEmail, "hold")
		s.wantSent(0, ownerPhone, "hold")
		s.Restart()
		s.pass(lifeDay + time.Second)
	}
	known.Post("/login", "identifier", "owner", "password", thiefPassword).WantText("Those details are not right")
	s.SignIn(known, "owner")
	withPassword(known, laterPassword)
	if s.guessPassword("owner") {
		t.Error("a sign-in or a new password reset the count")
	}
	known.Get("/account/activity").WantText("Many wrong passwords were tried")
	s.pass(362 * lifeDay)
	if got := verdicts("owner"); got != 10 {
		t.Errorf("a year after the first day it got %d verdicts", got)
	}
}

func TestTheOwnerIsToldOfGuessingAndItsLinkBringsVerdictsBack(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddUser("owner", "--phone", ownerPhone)
	s.makeBlind("owner")
	notice := s.Inbox.Next(ownerPhone, "hold")
	if !strings.Contains(notice.Text, "Many wrong passwords") || strings.Contains(notice.Text, "paused") {
		t.Errorf("the notice reads %q", notice.Text)
	}
	s.Visitor().Get(notice.Link).Press("Continue in this browser").
		Press("Continue", "identifier", "owner", "password", thiefPassword).
		WantText("Those details are not right")
}

func TestEveryNameGoesBlindWhileWrongPasswordsOutnumberSignIns(t *testing.T) {
	t.Parallel()
	metrics := "127.0.0.1:" + freePort(t)
	s := start(t, "LIMITS_VERDICTS_AN_HOUR=2", "METRICS_LISTEN="+metrics)
	names := 0
	verdicts := func() (n int) {
		for ; s.guessPassword(fmt.Sprint("name", names)); n++ {
			names++
		}
		return n
	}
	if got := verdicts(); got != 3 {
		t.Fatalf("a quiet server gave %d verdicts, want one over its limit", got)
	}
	s.Clock.Advance(62 * time.Minute)
	for i := range 5 {
		name := fmt.Sprint("user", i)
		s.AddUser(name, "--totp-secret", ownerTOTP, "--admin")
		s.SignIn(s.Visitor(), name)
	}
	console := s.Visitor()
	s.SignIn(console, "user0") // an account counts once
	if got := verdicts(); got != 6 {
		t.Fatalf("after five accounts signed in it gave %d verdicts", got)
	}

	hours := printedJSON[operations.Status](s, "status").Passwords
	if len(hours) != 2 || hours[0].Wrong != 3 || hours[1].Wrong != 6 || hours[1].Blind != 1 {
		t.Errorf("the hours are %+v", hours)
	}
	console.Get("/admin").WantText("Wrong passwords per hour", "Wrong 9", "Blind 2")
	s.Clock.Advance(time.Hour)
	scraped := rig.NewVisitor(t, "http://"+metrics).Get("/metrics").Body
	for _, want := range []string{
		`holdfast_wrong_passwords{hour="last"} 6`, `holdfast_blind_passwords{hour="last"} 1`,
		`holdfast_wrong_passwords{hour="this"} 0`,
	} {
		if !strings.Contains(scraped, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestTheOwnerSignsInBlindByEveryFactorWithNoWait(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	known := s.Visitor()
	secret, codes := s.invited(known, "--email", ownerEmail)
	key := withNewPasskey(known)
	s.movePhone(known, ownerPhone)
	s.AddUser("texter", "--phone", laterPhone)
	s.makeBlind("owner")
	s.makeBlind("texter")
	for range 6 { // none of this may cost the owner a text or a try
		for _, name := range []string{"owner", "texter"} {
			guesser := s.Visitor().Post("/login", "identifier", name, "password", thiefPassword)
			guesser.Press("Continue", "code", "000000").WantText(noMatch).Press("Text me a code")
		}
	}
	s.pass(30 * time.Second)

	home := s.Visitor()
	begin := func(name string) *rig.Page { return s.GivePassword(s.beside(home), name).WantText(noVerdict) }
	begin("owner").Press("Continue", "code", s.TOTP(secret)).WantPath("/account")
	s.wantSent(1, ownerPhone, "code") // the one that proved the number; it has an app
	begin("owner").Press("Text me a code").Press("Continue", "code", s.textedCode()).WantPath("/account")
	begin("owner").PressWithPasskey("Use a passkey", key).WantPath("/account")
	begin("owner").Press("Use a recovery code").Press("Continue", "code", codes[0]).WantText("9 codes left")
	begin("texter").Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).WantPath("/account")

	// A second tab starts a new flow, which takes the code that is already on its way.
	twice := s.Visitor()
	s.GivePassword(twice, "texter")
	s.Clock.Advance(time.Second)
	s.GivePassword(twice, "texter").
		Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).
		WantPath("/account")
}

func TestNothingCompletesABlindSignInWhosePasswordWasWrong(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	known := s.Visitor()
	secret, codes := s.invited(known, "--email", ownerEmail)
	key := withNewPasskey(known)
	s.movePhone(known, ownerPhone)
	s.makeBlind("owner")
	s.pass(time.Minute)
	begin := func(v *rig.Visitor) *rig.Page { return s.tryPassword(v, thiefPassword).WantText(noVerdict) }

	begin(s.Visitor()).Press("Continue", "code", s.TOTP(secret)).WantText(noMatch)
	s.givePair(begin(s.Visitor()), secret).WantText(noMatch)
	begin(s.Visitor()).Press("Use a recovery code").Press("Continue", "code", codes[0]).WantText(noMatch)
	begin(s.Visitor()).PressWithPasskey("Use a passkey", key).WantText("The password or the passkey did not match")
	begin(s.Visitor()).Press("Text me a code").Press("Continue", "code", "blind").WantText("Enter the whole code")
	s.wantSent(1, ownerPhone, "code") // the one that proved the number
	known.Get("/account").WantText("10 codes left")
	known.Get("/account/activity").WantNoText("Wrong code entered")

	byLink := s.Visitor()
	begin(byLink).Press("Send me a link")
	byLink.Get(s.Inbox.Next(ownerEmail, "link").Link).Press("Continue in this browser").WantPath("/login")
	tryCode(byLink, s.TOTP(secret)).WantText(noMatch)

	byCode := s.Visitor()
	begin(byCode).Follow("Skip it with a recovery code").
		Press("Use the recovery code", "identifier", "owner", "code", codes[0]).
		WantPath("/login").
		Press("Continue", "identifier", "owner", "password", ownerPassword).
		WantNoText(noVerdict).
		Press("Continue", "code", s.TOTP(secret)). // and no step of the app was used up above
		WantPath("/account")
}

func TestCodesBehindTheBlindStepAreHeldAndGrowLongAsEver(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_LONG_CODES_AFTER=10")
	s.AddOwner()
	s.makeBlind("owner")
	s.pass(time.Second)
	s.guessTOTP("owner", 10).WantText(noMatch).WantNoText(paused)
	if notice := s.Inbox.Next(ownerEmail, "hold"); !strings.Contains(notice.Text, "correct password") {
		t.Errorf("the notice reads %q", notice.Text)
	}
	s.givePair(s.GivePassword(s.Visitor(), "owner"), ownerTOTP).WantText(noMatch, "Send me a link")

	s.pass(15 * time.Minute)
	page := s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", s.TOTP(ownerTOTP)).WantText(noMatch)
	s.Clock.Advance(time.Second)
	s.givePair(page, ownerTOTP).WantPath("/account")

	s.Run("user", "add", "texter", "--password-stdin", "--phone", laterPhone)
	s.makeBlind("texter")
	for range 10 {
		s.pass(16 * time.Minute)
		s.GivePassword(s.Visitor(), "texter").Press("Continue", "code", "000000").WantText(noMatch)
	}
	s.pass(2 * time.Hour)
	page = s.GivePassword(s.Visitor(), "texter")
	long := s.Inbox.Next(laterPhone, "code").Code
	if len(long) != 10 {
		t.Errorf("the code is %s", long)
	}
	page.Press("Continue", "code", long).WantPath("/account")
}

func TestEndingAnAccountsSignInsEndsABlindOneUnseen(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.makeBlind("owner")
	page := s.GivePassword(s.Visitor(), "owner")
	s.Run("user", "sign-out", "owner", "--reason", "a lost laptop")
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantText(noMatch)
}

func TestBlindTriesCountAgainstTheirSourceAsUnansweredSends(t *testing.T) {
	t.Parallel()
	s := start(t, "LIMITS_SOURCE_UNANSWERED=3", "LIMITS_SOURCE_FAILURES=2")
	s.AddOwner()
	s.makeBlind("owner")
	v := s.Visitor()
	s.SignIn(s.beside(v), "owner") // one that is answered costs nothing
	for i, wait := range []string{"1", "2", "4"} {
		password := []string{ownerPassword, thiefPassword}[i%2]
		v.Post("/login", "identifier", "owner", "password", password).WantText(noVerdict)
		wantRetryAfter(t, v.Post("/login", "identifier", "owner", "password", password), wait)
		s.Clock.Advance(4 * time.Second)
	}
	s.GivePassword(v, "owner").WantStatus(http.StatusTooManyRequests).WantNoText("has been told")
}

func TestChromiumSignsInThroughTheBlindStep(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true")
	s.AddOwner()
	s.makeBlind("owner")
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{Width: 390})
	typePassword(b, "owner")
	b.WaitText(noVerdict)
	typeCode(b, s.TOTP(ownerTOTP))
	b.WaitPath("/account")
}

func TestABlindCodeProvesOnlyTheNumberThatItWentTo(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone)
	owner := s.Visitor()
	s.signInByText(owner)
	s.makeBlind("owner")
	s.pass(time.Minute)
	s.GivePassword(owner, "owner").Press("Continue", "code", s.textedCode())
	page, code := s.GivePassword(s.Visitor(), "owner"), s.textedCode()
	s.movePhone(owner, laterPhone)
	page.Press("Continue", "code", code).WantStatus(http.StatusBadRequest).Get("/account").WantPath("/login")
}

func TestABlindPageOffersATextOnlyWhenOneWouldGo(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone)
	s.makeBlind("owner")
	s.pass(time.Minute)
	v := s.Visitor()
	page := s.GivePassword(v, "owner")
	s.Clock.Advance(31 * time.Second)
	page.Press("Text me a code")
	s.Clock.Advance(31 * time.Second)
	v.Post("/login/verify/resend").WantStatus(http.StatusTooManyRequests)
	s.Clock.Advance(30 * time.Second)
	v.Post("/login/verify/resend").WantStatus(http.StatusOK)
	s.wantSent(3, ownerPhone, "code")
}
