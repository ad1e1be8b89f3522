package tests

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const (
	notRight     = "That code is not right"
	justUsed     = "That code has just been used"
	noLongerGood = "That code is no longer valid"
)

// addTextedOwner adds "owner", whose only factor is a phone.
func (s *server) addTextedOwner() { s.AddUser("owner", "--phone", ownerPhone, "--email", ownerEmail) }

func (s *server) textedCode() string { return s.Inbox.Next(ownerPhone, "code").Code }

func tryCode(v *rig.Visitor, code string) *rig.Page { return v.Post("/login/verify", "code", code) }

// rawDatabase opens the server's database behind its back.
func (s *server) rawDatabase() *sql.DB {
	s.t.Helper()
	driver, source := "sqlite", "file:"+filepath.Join(s.DataDir, "holdfast.db")+"?_pragma=busy_timeout(20000)"
	for _, variable := range s.environ {
		if address, ok := strings.CutPrefix(variable, "HOLDFAST_DATABASE_URL="); ok && address != "" {
			driver, source = "pgx", address
		}
	}
	file, err := sql.Open(driver, source)
	if err != nil {
		s.t.Fatal(err)
	}
	if driver == "pgx" { // or a test that polls would use up the connections that all tests share
		file.SetMaxIdleConns(0)
	}
	s.t.Cleanup(func() { file.Close() })
	return file
}

func (s *server) wantRows(want int, from string) {
	s.t.Helper()
	var got int
	if err := s.rawDatabase().QueryRow("SELECT COUNT(*) FROM " + from).Scan(&got); err != nil || got != want {
		s.t.Fatalf("%s: %d rows, want %d (%v)", from, got, want, err)
	}
}

func wantRetryAfter(t testing.TB, page *rig.Page, seconds string) *rig.Page {
	t.Helper()
	if got := page.WantStatus(http.StatusTooManyRequests).Header.Get("Retry-After"); got != seconds {
		t.Fatalf("Retry-After is %q, want %q:\n%s", got, seconds, page)
	}
	return page
}

// countAtOnce makes n requests in parallel, and counts the pages that pass a test.
func countAtOnce(n int, request func(i int) *rig.Page, passes func(*rig.Page) bool) (count int) {
	pages := make([]*rig.Page, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { pages[i] = request(i) })
	}
	all.Wait()
	for _, page := range pages {
		if page != nil && passes(page) {
			count++
		}
	}
	return count
}

func TestCodeWorksOnceInOneBrowserForOnePurpose(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	owner, other := s.Visitor(), s.Visitor()
	s.GivePassword(owner, "owner").WantText("••• 0119").WantNoText(ownerPhone)
	code := s.textedCode()

	tryCode(other, code).WantStatus(http.StatusBadRequest)
	s.Clock.Advance(30 * time.Second)
	s.GivePassword(other, "owner").Press("Continue", "code", code).WantText(notRight)
	signInCode := s.textedCode()

	other.Post("/reset", "identifier", ownerEmail)
	other.Get(s.Inbox.Next(ownerEmail, "reset").Link).
		Press("Continue").
		Press("Continue", "code", signInCode).
		WantText(notRight)
	s.Clock.Advance(time.Second)
	tryCode(other, s.textedCode()).WantPath("/reset/password")
	other.Get("/account").WantPath("/login")

	copied := owner.Clone()
	tryCode(owner, " "+code[:3]+" - "+code[3:]).WantPath("/account")
	tryCode(copied, code).WantStatus(http.StatusBadRequest)
	copied.Get("/account").WantPath("/login")
}

func TestRacingUsesOfACodeMakeOneSession(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	s.GivePassword(v, "owner")
	code := s.textedCode()
	signedIn := countAtOnce(20, func(int) *rig.Page {
		s.Clock.Advance(time.Second)
		return tryCode(v.Clone(), code)
	}, func(p *rig.Page) bool { return p.Path == "/account" })
	if signedIn != 1 {
		t.Errorf("%d browsers were signed in", signedIn)
	}
	s.wantRows(1, "sessions")
}

func TestParallelGuessesStayWithinTheBudget(t *testing.T) {
	t.Parallel()
	refused400 := func(p *rig.Page) bool { return p.Status == http.StatusBadRequest }
	t.Run("one sign-in meets its delay", func(t *testing.T) {
		t.Parallel()
		s := start(t)
		s.AddOwner()
		v := s.Visitor()
		s.GivePassword(v, "owner")
		countAtOnce(50, func(int) *rig.Page { return tryCode(v, "000000") }, refused400)
		s.wantRows(1, "events WHERE kind = 'wrong_code'")
	})
	t.Run("without the delay, a challenge takes five", func(t *testing.T) {
		t.Parallel()
		s := start(t, "LIMITS_DELAY_FIRST=1ms", "LIMITS_DELAY_LONGEST=1ms")
		s.AddOwner()
		v := s.Visitor()
		s.GivePassword(v, "owner")
		for dead := 0; dead == 0; {
			dead = countAtOnce(50, func(int) *rig.Page {
				s.Clock.Advance(time.Millisecond)
				return tryCode(v, "000000")
			}, func(p *rig.Page) bool { return p.Has(noLongerGood) })
		}
		s.wantRows(5, "events WHERE kind = 'wrong_code'")
	})
	t.Run("fifty browsers meet the hold", func(t *testing.T) {
		t.Parallel()
		s := start(t, "SIGN_IN=code")
		s.AddOwner()
		var browsers []*rig.Visitor
		for i := range 50 {
			browsers = append(browsers, s.Visitor())
			browsers[i].Post("/login", "identifier", ownerPhone, "factor", "totp")
		}
		wrong := countAtOnce(50, func(i int) *rig.Page {
			return browsers[i].Post("/login/verify", "code", "000000", "next_code", "000000")
		}, refused400)
		if wrong != 10 {
			t.Errorf("%d codes got a verdict, want 10", wrong)
		}
		s.wantRows(10, "events WHERE kind = 'wrong_code'")
	})
	t.Run("passwords", func(t *testing.T) {
		t.Parallel()
		s := start(t)
		s.AddOwner()
		v := s.Visitor()
		guess := func(int) *rig.Page { return v.Post("/login", "identifier", "owner", "password", "a guess") }
		if wrong := countAtOnce(50, guess, refused400); wrong != 1 {
			t.Errorf("%d passwords got a verdict, want 1", wrong)
		}
	})
}

func TestDelaysDoubleAndFiveWrongCodesKillAChallenge(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	s.GivePassword(v, "owner")
	code := s.textedCode()
	for _, wait := range []string{"1", "2", "4", "8", "16"} {
		tryCode(v, "12").WantStatus(http.StatusBadRequest).WantText("Enter the whole code") // costs no try
		tryCode(v, "000000").WantStatus(http.StatusBadRequest).WantText(notRight)
		wantRetryAfter(t, tryCode(v, code), wait).WantText("Send me a link")
		length, _ := time.ParseDuration(wait + "s")
		s.Clock.Advance(length)
	}
	tryCode(v, code).
		WantText(noLongerGood).
		Press("Send a new code").
		Press("Continue", "code", s.textedCode()).
		WantPath("/account")
}

func TestResendRepeatsTheLiveCodeAndThenReplacesIt(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	page := s.GivePassword(v, "owner")
	first := s.textedCode()
	if wantRetryAfter(t, page.Press("Send the code again"), "30").Doc.Find("input[name=code]").Length() != 1 {
		t.Error("a refused text took the code field away")
	}

	s.Clock.Advance(time.Minute)
	v.Get("/login/verify")
	s.GivePassword(v, "owner")
	s.wantRows(1, "outbox")
	page.Press("Send the code again").WantText("Another text is on its way", "The code expires in 4 minutes")
	if again := s.textedCode(); again != first {
		t.Errorf("the resend had %s, not %s", again, first)
	}

	s.Clock.Advance(2*time.Minute + time.Second)
	page.Press("Send the code again").WantText("The code expires in 5 minutes")
	tryCode(v, first).WantText("Use the newest text")
	s.Clock.Advance(time.Second)
	tryCode(v, s.textedCode()).WantPath("/account")
}

func TestSendCooldownClimbsToAHold(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	s.GivePassword(v, "owner")
	for _, wait := range []string{"30", "60", "120", "240"} {
		wantRetryAfter(t, v.Post("/login/verify/resend"), wait)
		length, _ := time.ParseDuration(wait + "s")
		s.Clock.Advance(length)
		v.Post("/login/verify/resend").WantStatus(http.StatusOK)
	}
	wantRetryAfter(t, v.Post("/login/verify/resend"), "3150").
		WantText("its owner has been told", "We have texted a code")
	wantRetryAfter(t, s.GivePassword(s.Visitor(), "owner"), "3150").
		WantText("paused for now").
		WantNoText("Check your phone")
	s.Inbox.Next(ownerEmail, "hold")
}

func TestCodeLastsFiveMinutesInAnyZone(t *testing.T) {
	t.Parallel()
	for _, hours := range []int{14, -12} {
		s := install(t)
		s.Clock.Set(s.Clock.Now().In(time.FixedZone("far", hours*3600)))
		s.Start()
		s.addTextedOwner()
		late, prompt := s.Visitor(), s.Visitor()
		s.GivePassword(late, "owner")
		code := s.textedCode()
		s.Clock.Advance(5 * time.Minute)
		tryCode(late, code).WantText(noLongerGood)
		s.GivePassword(prompt, "owner")
		code = s.textedCode()
		s.Clock.Advance(5*time.Minute - time.Millisecond)
		tryCode(prompt, code).WantPath("/account")
	}
}

func TestCodePromisesNoMoreTimeThanItsSignInHas(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	v := s.Visitor()
	s.GivePassword(v, "owner")
	s.Clock.Advance(27 * time.Minute)
	v.Get("/login/verify").Press("Send a new code").WantText("The code expires in 3 minutes")
	s.Clock.Advance(3 * time.Minute)
	tryCode(v, "000000").WantText("Start again")
}

func TestTOTPStepWorksOnceWithOneStepOfDrift(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	for _, try := range []struct {
		step  int
		right bool
	}{{-2, false}, {2, false}, {-1, true}, {-1, false}, {1, true}, {0, false}, {1, false}} {
		page := s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", s.TOTPAt(ownerTOTP, try.step))
		if (page.Path == "/account") != try.right {
			t.Fatalf("step %d: want right = %v:\n%s", try.step, try.right, page)
		}
	}
}

func TestPasswordAloneOpensNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner("--admin")
	v := s.Visitor()
	s.GivePassword(v, "owner")
	cookies := v.Cookies()
	if len(cookies) != 1 {
		t.Fatalf("the password earned %v", cookies)
	}
	for _, name := range []string{"holdfast_session", "holdfast_device", "holdfast_vouch"} {
		v.SetCookie(&http.Cookie{Name: name, Value: cookies[0].Value})
	}
	for _, path := range []string{"/", "/account", "/account/export", "/account/authenticator", "/admin/holds"} {
		v.Get(path).WantPath("/login")
	}
	paths := []string{
		"/setup", "/setup/factor", "/setup/phone", "/setup/recovery-codes", "/reset/password", "/undo/review",
	}
	for _, path := range paths {
		v.Get(path).WantPath("/login/verify")
		v.Post(path, "password", "another long phrase", "code", "123456", "phone", "+12025550120")
		v.Get("/account").WantPath("/login")
	}
	s.SignIn(s.Visitor(), "owner")
}

func TestFirstFactorIsNeverEnrolledOnAPassword(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddUser("owner", "--email", ownerEmail)
	v := s.Visitor()
	s.GivePassword(v, "owner").WantStatus(http.StatusForbidden).WantText("invitation link")
	v.Get("/setup/factor").WantPath("/login")
	app := v.Get(s.Inbox.Next(ownerEmail, "invite").Link).Press("Get started").WantPath("/setup/factor")
	app.Press("Continue", "code", s.TOTP(secretOn(app))).WantText("Save your recovery codes")
}

func TestTwoTabsBothFinish(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"password", "code"} {
		s := start(t, "SIGN_IN="+mode)
		s.addTextedOwner()
		v := s.Visitor()
		first := v.Post("/login?next=/account/sessions",
			"identifier", ownerPhone, "password", ownerPassword, "remember", "yes")
		second := v.Post("/login?next=/account/activity", "identifier", "(202) 555-0119", "password", ownerPassword)
		code := s.textedCode()
		first.Press("Continue", "code", code).WantPath("/account/sessions")
		second.Press("Continue", "code", code).WantPath("/account/activity")
		s.wantRows(1, "outbox WHERE kind = 'code'")
		s.wantRows(1, "sessions WHERE remember = 0") // the latest form decides
	}
}

func TestSecondTabCatchesUpWithAnEnrolment(t *testing.T) {
	t.Parallel()
	s := start(t)
	invitation := linkIn(t, s.Run("user", "add", "owner", "--phone", ownerPhone))
	tab := s.Visitor().Get(invitation).Press("Get started").Press("Continue", "password", ownerPassword)
	code := s.textedCode()
	tab.Press("Continue", "code", code).WantPath("/setup/recovery-codes")
	tab.Press("Continue", "code", code).WantPath("/setup/recovery-codes")
	tab.Press("Send the code again").WantPath("/setup/recovery-codes")
}

func TestInvalidRequestsSpendNoAllowance(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code", "SIGN_UP=true", "PROOF_OF_WORK=true", "LIMITS_WORKLESS_A_MINUTE=1",
		"LIMITS_SOURCE_SENDS=1", "LIMITS_SOURCE_FAILURES=1")
	s.addTextedOwner()
	v := s.Visitor()
	for _, number := range []string{"", "owner", "+1202", "+15550119", strings.Repeat("1", 5000)} {
		v.Post("/login", "identifier", number).WantStatus(http.StatusBadRequest)
		v.Post("/signup", "identifier", number).WantStatus(http.StatusBadRequest)
	}
	for _, number := range []string{"+447911123456", "+18005550119", "+19005550119"} {
		v.Post("/signup", "identifier", number).WantText("We cannot text that number")
	}
	v.Post("/login", "identifier", ownerPhone, "factor", "pigeon").WantStatus(http.StatusNotFound)
	v.Post("/login/verify/resend").WantStatus(http.StatusBadRequest)
	elsewhere := v.Clone()
	elsewhere.Header.Set("Sec-Fetch-Site", "cross-site")
	elsewhere.Header.Set("Origin", "https://elsewhere.example")
	elsewhere.Post("/login", "identifier", ownerPhone).WantStatus(http.StatusForbidden)

	s.wantRows(0, "counters")
	v.Post("/login", "identifier", ownerPhone).Press("Continue", "code", s.textedCode()).WantPath("/account")
}

func TestTwentyRacingUsesMakeOneAdministrator(t *testing.T) {
	t.Parallel()
	s := start(t)
	link := linkIn(t, s.Output.String())
	var forms []*rig.Form
	for i := range 20 {
		app := s.Visitor().
			Get(link).
			Press("Get started").
			Press("Continue", "username", "admin"+string(rune('a'+i)), "password", ownerPassword)
		forms = append(forms, app.Form("Continue", "code", s.TOTP(secretOn(app))))
	}
	submit := func(i int) *rig.Page { return forms[i].Send() }
	gone := func(p *rig.Page) bool { return p.Status == http.StatusGone }
	if turnedAway := countAtOnce(20, submit, gone); turnedAway != 19 {
		t.Errorf("%d were turned away, want 19", turnedAway)
	}
	s.wantRows(1, "accounts")
	s.Visitor().Get(link).WantStatus(http.StatusGone)
	s.Restart()
	if strings.Count(s.Output.String(), "/link/") != 1 {
		t.Error("a second link was printed")
	}
}

func TestFirstAdministratorLinkExpires(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Clock.Advance(time.Hour)
	s.Visitor().Post(linkIn(t, s.Output.String())).WantStatus(http.StatusGone)
}
