package tests

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"holdfast/internal/rig"
)

var oneScreen = []string{"SIGN_IN=code", "SIGN_UP=true"}

// byText gives a number on the one screen, and then the code that is texted to it.
func (s *life) byText(v *rig.Visitor, number string) *rig.Page {
	s.t.Helper()
	return v.Post("/login", "identifier", number).Press("Continue", "code", s.Inbox.Next(number, "code").Code)
}

func TestNewNumberBecomesAnAccountWithNothingMoreToFillIn(t *testing.T) {
	t.Parallel()
	s := startLife(t, oneScreen...)
	v := s.Visitor()
	page := v.Get("/signup").WantPath("/login").WantText("Sign in or sign up").WantNoText("Create an account").
		Press("Continue", "identifier", laterPhone).
		Follow("Use a different number").
		Press("Continue", "identifier", "(202) 555-0119")
	page.Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).WantStatus(http.StatusBadRequest)
	if n := s.count("SELECT COUNT(*) FROM accounts"); n != 0 {
		t.Fatalf("%d accounts before any number was proved", n)
	}
	s.Clock.Advance(time.Second)
	account := page.Press("Continue", "code", s.textedCode()).
		WantPath("/account").WantText(ownerPhone).WantNoText("cooling-off", "This browser is new")
	username := regexp.MustCompile(`user-[0-9a-f]{12}`).FindString(account.Text)
	s.Run("user", "show", username)

	codesFrom(account.Follow("Get recovery codes").Press("Get new codes"))
	v.Get("/account").WantText("10 codes left").WantNoText("cooling-off", "Get recovery codes")
	s.wantSent(0, ownerPhone, "new_browser")

	s.pass(time.Minute)
	s.byText(s.Visitor(), ownerPhone).WantText(username, "This browser is new")

	s.Run("user", "delete", username, "--reason", "asked")
	s.pass(time.Hour)
	s.byText(s.Visitor(), ownerPhone).WantPath("/account").WantNoText(username)
}

func TestNewcomerGoesStraightOnToWhereTheyWereHeading(t *testing.T) {
	t.Parallel()
	s := startLife(t, oneScreen...)
	v := s.Visitor()
	v.Get("/signup?next=/account/sessions").Press("Continue", "identifier", ownerPhone).
		Press("Continue", "code", s.textedCode()).WantPath("/account/sessions")
	v.Get("/signup").Press("Continue", "identifier", laterPhone).
		Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).WantText(laterPhone)
}

func TestTwoBrowsersMakeOneAccountOfANumber(t *testing.T) {
	t.Parallel()
	s := startLife(t, oneScreen...)
	first := s.Visitor().Post("/login", "identifier", ownerPhone)
	firstCode := s.textedCode()
	s.pass(30 * time.Second)
	s.byText(s.Visitor(), ownerPhone).WantPath("/account")
	first.Press("Continue", "code", firstCode).WantStatus(http.StatusConflict).Get("/account").WantPath("/login")
}

func TestFullRangeDropsTextsToNewNumbersOnlyAndInSilence(t *testing.T) {
	t.Parallel()
	s := startLife(t, append(oneScreen, "LIMITS_RANGE_UNANSWERED=3")...)
	s.AddUser("owner", "--phone", ownerPhone)
	s.AddUser("neighbour", "--phone", "+12025550120")
	ask := func(number string) string {
		v := s.Visitor()
		page := v.Post("/login", "identifier", number).WantStatus(http.StatusOK)
		return regexp.MustCompile(`\+1202555\d{4}`).ReplaceAllString(observed(page), "NUMBER")
	}
	sent := ask("+12025550101")
	ask("+12025550102")
	ask("+12025550120") // it fills the range as a new number would, or the next text would give it away
	dropped, existing := ask(laterPhone), ask(ownerPhone)
	if dropped != sent || existing != sent {
		t.Errorf("the pages differ:\n%s\n%s\n%s", sent, dropped, existing)
	}
	s.wantSent(1, "+12025550102", "code")
	s.wantSent(0, laterPhone, "")
	s.wantSent(1, ownerPhone, "code")

	s.pass(time.Hour)
	s.byText(s.Visitor(), laterPhone).WantPath("/account")
}

func TestNumberThatCannotBeTextedIsOfferedTheOtherFactors(t *testing.T) {
	t.Parallel()
	const abroad = "+447400123456"
	s := startLife(t, append(oneScreen, "SMS_COUNTRIES=US,GB")...)
	s.AddUser("owner", "--phone", abroad, "--totp-secret", ownerTOTP)
	s.Set("SMS_COUNTRIES=US")
	s.Restart()
	s.Visitor().Post("/login", "identifier", "+447400123457").WantText("We cannot text that number")
	app := s.Visitor().Post("/login", "identifier", abroad).WantText("We cannot text that number").
		Press("Use an authenticator app").WantNoText("Text me a code")
	s.givePair(app, ownerTOTP).WantPath("/account")
	s.wantSent(0, "", "")
}

// replaceNumber has somebody who holds the owner's phone for a moment move the account to laterPhone.
func (s *life) replaceNumber() {
	s.t.Helper()
	s.AddUser("owner", "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	intruder := s.Visitor()
	s.givePair(intruder.Post("/login", "identifier", ownerPhone, "factor", "totp"), ownerTOTP)
	s.movePhone(intruder, laterPhone).WantText("cooling-off")
	s.pass(time.Minute)
}

func TestReplacedNumberLeadsToTheUndoPageWhileItCanUndo(t *testing.T) {
	t.Parallel()
	s := startLife(t, oneScreen...)
	s.replaceNumber()
	v := s.Visitor()
	s.givePair(v.Post("/login", "identifier", ownerPhone, "factor", "totp"), ownerTOTP).
		WantStatus(http.StatusBadRequest) // the number no longer names the account
	review := s.byText(s.Visitor(), ownerPhone).WantPath("/undo/review").WantText("Undo these changes?")
	review.Get("/account").WantPath("/login")
	review.Press("Undo and freeze")
	if !s.anyFrozen() || s.count("SELECT COUNT(*) FROM accounts") != 1 {
		t.Error("want the one account, frozen")
	}
}

func TestReplacedNumberIsNewOnceItCannotUndo(t *testing.T) {
	t.Parallel()
	s := startLife(t, oneScreen...)
	s.replaceNumber()
	s.pass(7 * lifeDay)
	s.byText(s.Visitor(), ownerPhone).WantPath("/account").WantText("user-").WantNoText(laterPhone)
}

func TestGuessesAtAReplacedNumberCountTowardsItsAccountsLongCodes(t *testing.T) {
	t.Parallel()
	s := startLife(t, append(oneScreen, "LIMITS_LONG_CODES_AFTER=2")...)
	s.replaceNumber()
	for range 2 { // a day apart, which a number that guards nothing would forget
		page := s.Visitor().Post("/login", "identifier", ownerPhone)
		page.Press("Continue", "code", "000000").WantStatus(http.StatusBadRequest)
		s.pass(lifeDay + time.Hour)
	}
	s.Visitor().Post("/login", "identifier", ownerPhone)
	if code := s.textedCode(); len(code) != 10 {
		t.Errorf("the code has %d digits", len(code))
	}
}

func TestGuessesAtANewNumberMakeItsCodesLongForAYear(t *testing.T) {
	t.Parallel()
	for path, mode := range map[string]string{"/login": "SIGN_IN=code", "/signup": "SIGN_IN=password"} {
		s := startLife(t, mode, "SIGN_UP=true", "LIMITS_LONG_CODES_AFTER=2")
		ask := func(digits int) *rig.Page {
			page := s.Visitor().Post(path, "identifier", ownerPhone)
			if code := s.textedCode(); len(code) != digits {
				t.Errorf("at %s the code has %d digits, want %d", path, len(code), digits)
			}
			return page
		}
		for range 2 {
			ask(6).Press("Continue", "code", wrongShort).WantStatus(http.StatusBadRequest)
			s.pass(180 * lifeDay)
		}
		ask(10)
		s.pass(6 * lifeDay)
		ask(6)
	}
}

func TestGuessesAtNumbersThatGotNoTextAreNotKept(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"LIMITS_RANGE_UNANSWERED=3", "SMS_DAILY_LIMIT=5"} {
		s := startLife(t, append(oneScreen, limit)...)
		for i := range 6 {
			number := fmt.Sprint("+1202555010", i)
			page := s.Visitor().Post("/login", "identifier", number)
			if i < 3 {
				s.Inbox.Next(number, "code")
			}
			page.Press("Continue", "code", wrongShort).WantStatus(http.StatusBadRequest)
		}
		s.givePair(s.Visitor().Post("/login", "identifier", laterPhone, "factor", "totp"), ownerTOTP)
		later := s.Clock.Now().Add(3 * lifeDay).UnixMilli()
		if n := s.count(fmt.Sprint("SELECT COUNT(*) FROM counters WHERE expires > ", later)); n != 3 {
			t.Errorf("with %s, %d counts are kept for 3 texts", limit, n)
		}
	}
}

// Only phones have WebOTP, so the walk gives the page the same interface.
const webOTP = `window.OTPCredential = class {};
navigator.credentials.get = (request) => new Promise((resolve) => {
	if (request.otp?.transport[0] === "sms") window.textArrives = (code) => resolve({ code });
});`

func walkOneScreen(w *walk) {
	s := w.start(oneScreen...)
	defer w.OnEveryPage(webOTP)()
	w.visit("/signup", "Sign in or sign up")
	w.press("Continue", "We cannot text that number", "identifier", "+447400123456")
	w.press("Continue", "should arrive shortly", "identifier", ownerPhone)
	w.WaitFor("Boolean(window.textArrives)")
	w.Eval(fmt.Sprintf("textArrives(%q)", s.Inbox.Next(ownerPhone, "code").Code), nil)
	w.WaitPath("/account")
	w.visit("/account", "Be ready for a lost phone")
	w.press("Get recovery codes", "Get new recovery codes?")
	w.press("Get new codes", "Save your recovery codes")
	w.press("I have saved them", "10 codes left")
}
