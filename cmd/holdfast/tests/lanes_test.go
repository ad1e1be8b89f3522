package tests

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const paused = "paused for now"

// guessTOTP has an intruder with the password try n wrong codes, five to a browser,
// and returns the last reply.
func (s *server) guessTOTP(name string, n int) (last *rig.Page) {
	s.t.Helper()
	var v *rig.Visitor
	for i := range n {
		if i%5 == 0 {
			v = s.Visitor()
			last = s.GivePassword(v, name)
		}
		s.Clock.Advance(8 * time.Second)
		next := ""
		if last.Has("First code") {
			next = "000000"
		}
		last = v.Post("/login/verify", "factor", "totp", "code", "000000", "next_code", next).
			WantStatus(http.StatusBadRequest)
	}
	return last
}

// holdAddress fails from v's address until it is held.
func (s *server) holdAddress(v *rig.Visitor) {
	for range 50 {
		v.Post("/link/invented").WantStatus(http.StatusGone)
	}
}

func (s *server) beside(v *rig.Visitor) *rig.Visitor {
	neighbour := s.Visitor()
	neighbour.Address = v.Address
	return neighbour
}

// givePair answers a prompt for two codes with the last one and the present one.
func (s *server) givePair(page *rig.Page) *rig.Page {
	s.t.Helper()
	return page.Press("Continue", "code", s.TOTPAt(ownerTOTP, -1), "next_code", s.TOTP(ownerTOTP))
}

var recoveryCodeForm = regexp.MustCompile(`(\w{4}-){5}\w{4}`)

// enrolWithApp sets "owner" up by invitation, and returns the recovery codes.
func (s *server) enrolWithApp() []string {
	s.t.Helper()
	app := s.Visitor().
		Get(linkIn(s.t, s.Run("user", "add", "owner"))).
		Press("Get started").
		Press("Continue", "password", ownerPassword)
	shown := app.Press("Continue", "code", s.TOTP(secretOn(app)))
	shown.Press("I have saved them")
	return recoveryCodeForm.FindAllString(shown.Text, 10)
}

func TestHoldLadder(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.AddUser("admin", "--admin", "--email", "admin@example.com")
	for _, hold := range []time.Duration{15 * time.Minute, time.Hour, 24 * time.Hour} {
		s.guessTOTP("owner", 10).WantText(paused, "its owner has been told", "Text me a code", "Send me a link")
		v := s.Visitor()
		s.GivePassword(v, "owner").WantText(paused)
		wantRetryAfter(t, tryCode(v, s.TOTP(ownerTOTP)), fmt.Sprint(hold.Seconds()))
		s.Clock.Advance(time.Minute)
		wantRetryAfter(t, tryCode(v, "000000"), fmt.Sprint(hold.Seconds()-60))
		if hold == 24*time.Hour {
			s.Inbox.Next("admin@example.com", "alert")
		}
		s.Clock.Advance(hold - time.Minute)
	}
	s.givePair(s.GivePassword(s.Visitor(), "owner")).WantPath("/account")
}

func TestHoldSparesOtherFactorsAndLanesAndCanBeReleased(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	known := s.Visitor()
	s.SignIn(known, "owner")
	s.guessTOTP("owner", 10)
	for _, contact := range []string{ownerEmail, ownerPhone} {
		if notice := s.Inbox.Next(contact, "hold"); !strings.Contains(notice.Text, "password") || notice.Link == "" {
			t.Errorf("the notice does not say that someone has the password, or has no link: %s", notice)
		}
	}
	s.SignIn(known, "owner")
	s.GivePassword(s.Visitor(), "owner").
		WantText(paused).
		Press("Text me a code").
		Press("Continue", "code", s.textedCode()).
		WantPath("/account")

	waiting := s.Visitor()
	s.GivePassword(waiting, "owner").WantText(paused) // those sign-ins forgave nothing
	if listed := s.Run("hold", "list"); !strings.Contains(listed, "owner") {
		t.Errorf("the hold is not listed:\n%s", listed)
	}
	s.Clock.Advance(30 * time.Second)
	s.Run("hold", "release", "1", "--reason", "the owner called")
	rig.Eventually(t, "the release", func() bool { return tryCode(waiting, s.TOTP(ownerTOTP)).Path == "/account" })
}

func TestSigningInForgivesOnlyItsOwnWrongCodes(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.guessTOTP("owner", 5)
	v := s.Visitor()
	s.GivePassword(v, "owner")
	for range 4 {
		tryCode(v, "000000").WantText(notRight)
		s.Clock.Advance(8 * time.Second)
	}
	tryCode(v, s.TOTP(ownerTOTP)).WantPath("/account")
	s.guessTOTP("owner", 4).WantNoText(paused)
	s.guessTOTP("owner", 1).WantText(paused)
}

func TestHoldLinkVouchesForADayAndSignsNobodyIn(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.guessTOTP("owner", 10)
	link := s.Inbox.Next(ownerEmail, "hold").Link

	v := s.Visitor()
	s.GivePassword(v, "owner").WantText(paused)
	shown := v.Get(link)
	v.Get("/login/verify").WantText(paused) // looking does nothing
	prompt := shown.Press("Continue in this browser").WantPath("/login/verify").WantNoText(paused)
	v.Get("/account").WantPath("/login")
	prompt.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")

	second := s.Visitor()
	second.Post(link).WantText("can now skip the wait")
	s.GivePassword(second, "owner").WantNoText(paused)
	s.Clock.Advance(time.Hour)
	s.guessTOTP("owner", 10)
	s.GivePassword(second, "owner").WantText(paused) // a vouching lasts an hour
	s.Clock.Advance(23 * time.Hour)
	second.Post(link).WantStatus(http.StatusGone)
}

func TestVouchingIsForOneAccountAndSharesTenPasswords(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.AddUser("other", "--totp-secret", ownerTOTP)
	s.guessTOTP("other", 10)
	s.Visitor().Post("/login/link", "identifier", "owner")
	link := s.Inbox.Next(ownerEmail, "link").Link
	vouched := func() *rig.Visitor {
		v := s.Visitor()
		v.Post(link)
		return v
	}
	s.GivePassword(vouched(), "other").WantText(paused)
	for range 10 {
		vouched().Post("/login", "identifier", "owner", "password", "a guess").WantStatus(http.StatusBadRequest)
	}
	wantRetryAfter(t, s.GivePassword(vouched(), "owner"), "3600")
	s.SignIn(s.Visitor(), "owner")
}

func TestOwnerAtTheAttackersAddressGetsIn(t *testing.T) {
	t.Parallel()
	t.Run("password", func(t *testing.T) {
		t.Parallel()
		s := start(t)
		s.AddOwner()
		known := s.Visitor()
		s.SignIn(known, "owner")
		s.guessTOTP("owner", 10)
		s.holdAddress(s.beside(known))

		s.SignIn(known, "owner")
		fresh := s.beside(known)
		refused := fresh.Get("/login?next=/account/sessions").
			Press("Continue", "identifier", "owner", "password", ownerPassword)
		wantRetryAfter(t, refused, "870").Press("Send me a link").WantText("Check your messages")
		s.Clock.Advance(30 * time.Second)
		fresh.Get(s.Inbox.Next(ownerEmail, "link").Link).Press("Continue in this browser").
			Press("Continue", "identifier", "owner", "password", ownerPassword).
			Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account/sessions")
	})
	t.Run("code", func(t *testing.T) {
		t.Parallel()
		s := start(t, "SIGN_IN=code")
		s.AddUser("owner", "--phone", ownerPhone)
		known := s.Visitor()
		known.Post("/login", "identifier", ownerPhone).Press("Continue", "code", s.textedCode()).WantPath("/account")
		for range 4 {
			s.Clock.Advance(4 * time.Minute)
			s.beside(known).Post("/login", "identifier", ownerPhone).WantStatus(http.StatusOK)
			s.textedCode()
		}
		s.holdAddress(s.beside(known))

		known.Post("/login", "identifier", ownerPhone).Press("Continue", "code", s.textedCode()).WantPath("/account")
		fresh := s.beside(known)
		fresh.Post("/login", "identifier", ownerPhone).WantStatus(http.StatusTooManyRequests).Press("Send me a link")
		fresh.Get(s.Inbox.Next(ownerPhone, "link").Link).Press("Continue in this browser").
			Press("Continue", "identifier", ownerPhone).Press("Continue", "code", s.textedCode()).WantPath("/account")
	})
}

func TestLinkCarriesASignInOverAndSendsItsText(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.addTextedOwner()
	s.GivePassword(s.Visitor(), "owner")
	s.textedCode()
	v := s.Visitor()
	wantRetryAfter(t, s.GivePassword(v, "owner"), "30").WantNoText("Check your phone").Press("Send me a link")
	v.Post(s.Inbox.Next(ownerEmail, "link").Link).Press("Continue", "code", s.textedCode()).WantPath("/account")
}

func TestOwnerWithNoChannelGetsInByRecoveryCode(t *testing.T) {
	t.Parallel()
	s := start(t)
	codes := s.enrolWithApp()
	v := s.Visitor()
	s.holdAddress(s.beside(v))
	ask := s.GivePassword(v, "owner").WantText(paused).Follow("Skip it with a recovery code")
	ask.Press("Use the recovery code", "identifier", "owner", "code", strings.Repeat("0", 24)).WantText(notRight)
	ask.Press("Use the recovery code", "identifier", "owner", "code", strings.ToLower(codes[0])).
		WantText("can now skip the wait")
	v.Get("/account").WantPath("/login")
	s.GivePassword(v, "owner").
		Press("Use a recovery code").
		Press("Continue", "code", codes[0]).
		WantPath("/account").
		WantText("9 codes left")

	again := s.Visitor()
	s.GivePassword(again, "owner").Press("Continue", "code", codes[0]).WantText(notRight)
	s.guessTOTP("owner", 10)
	tryCode(again, codes[1]).WantPath("/account") // no hold covers it
}

func TestAskingForLinksCannotFloodOrLeaveTheOwnerWithout(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddUser("owner", "--email", ownerEmail, "--totp-secret", ownerTOTP)
	v := s.Visitor()
	for range 40 {
		v.Post("/login/link", "identifier", "owner").WantText("Check your messages")
		s.Clock.Advance(time.Minute)
	}
	s.wantRows(5, "outbox")
	for range 50 {
		s.Clock.Advance(time.Hour)
		v.Post("/login/link", "identifier", ownerEmail)
		var live int
		err := s.rawDatabase().QueryRow("SELECT COUNT(*) FROM links WHERE purpose = 'vouch' AND expires > $1",
			s.Clock.Now().Add(10*time.Minute).UnixMilli()).Scan(&live)
		if err != nil || live == 0 {
			t.Fatalf("no link is live at %s (%v)", s.Clock.Now(), err)
		}
	}
}

func TestLongCodes(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	known, early := s.Visitor(), s.Visitor()
	s.SignIn(known, "owner")
	s.guessTOTP("owner", 10)
	s.Clock.Advance(15 * time.Minute)
	s.GivePassword(early, "owner").Press("Text me a code")
	short := s.textedCode()
	s.guessTOTP("owner", 10)

	page := tryCode(early, short).WantText(noLongerGood).Press("Send a new code")
	long := s.textedCode()
	if len(short) != 6 || len(long) != 10 {
		t.Fatalf("the codes were %s and then %s", short, long)
	}
	page.Press("Continue", "code", long).WantPath("/account")

	s.Clock.Advance(time.Hour)
	v := s.Visitor()
	page = s.GivePassword(v, "owner").WantText("Next code")
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("Enter two codes")
	for _, steps := range [][2]int{{0, -1}, {-1, 1}, {0, 0}} {
		page.Press("Continue", "code", s.TOTPAt(ownerTOTP, steps[0]), "next_code", s.TOTPAt(ownerTOTP, steps[1])).
			WantText(notRight)
		s.Clock.Advance(time.Minute)
	}
	s.givePair(page).WantPath("/account")

	s.SignIn(known, "owner")
	s.GivePassword(known, "owner")
	for range 5 {
		tryCode(known, "000000").WantText(notRight)
		s.Clock.Advance(16 * time.Second)
	}
	known.Get("/login/verify").Press("Enter a new code").WantText("Next code")

	s.Clock.Advance(365 * 24 * time.Hour)
	s.SignIn(s.Visitor(), "owner")
}

func TestCodeMode(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code", "LIMITS_LONG_CODES_AFTER=2")
	s.AddOwner()
	page := s.Visitor().
		Get("/login").
		WantNoText("Password").
		Press("Continue", "identifier", "२०२ ५५५ ०११९").
		WantText("If "+ownerPhone+" has an account", "Use an authenticator app", "Use a recovery code").
		WantNoText("digit")
	s.textedCode()
	app := page.Press("Use an authenticator app")
	app.Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("Enter two codes")
	s.givePair(app).WantPath("/account")

	s.Clock.Advance(30 * time.Second)
	v := s.Visitor()
	v.Post("/login", "identifier", ownerPhone)
	short := s.textedCode()
	for _, code := range []string{"000000", "000000", short} { // the short code stops matching
		tryCode(v, code).WantText(notRight)
		s.Clock.Advance(20 * time.Second)
	}
	v.Post("/login/verify/resend").Press("Continue", "code", s.textedCode()).WantPath("/account")

	s.Visitor().Post("/login", "identifier", "+12025550120").WantText("If +12025550120 has an account")
	s.Stop()
	if sent := s.Inbox.All("+12025550120", ""); len(sent) > 0 {
		t.Errorf("a number with no account got %v", sent)
	}
}

func TestSMSBudgetKeepsSharesForOwnersAndNotices(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code", "SIGN_UP=true", "SMS_DAILY_LIMIT=10")
	s.AddOwner()
	known := s.Visitor()
	s.givePair(known.Post("/login", "identifier", ownerPhone, "factor", "totp")).WantPath("/account")
	s.Clock.Advance(7 * 24 * time.Hour)

	for i := range 12 {
		staff := fmt.Sprintf("+1303555%04d", i) // who get no codes by text, and no alerts
		s.Run("user", "add", fmt.Sprint("staff", i), "--support", "--phone", staff, "--send=false")
		s.Visitor().Post("/login", "identifier", staff).WantStatus(http.StatusOK) // pretend, and free
		s.Visitor().Post("/signup", "identifier", fmt.Sprintf("+12022%02d0119", 20+i)).WantStatus(http.StatusOK)
	}
	rig.Eventually(t, "the queue to empty", func() bool {
		var queued int
		err := s.rawDatabase().QueryRow("SELECT COUNT(*) FROM outbox WHERE state = 'queued'").Scan(&queued)
		return err == nil && queued == 0
	})
	if sent := len(s.Inbox.All("", "code")); sent != 6 {
		t.Fatalf("strangers caused %d of 10 texts, want 6", sent)
	}
	for range 3 {
		known.Post("/login", "identifier", ownerPhone).Press("Continue", "code", s.textedCode()).WantPath("/account")
	}
	s.Clock.Advance(time.Minute)
	app := known.Post("/login", "identifier", ownerPhone).
		WantText("We cannot send a text right now").
		Press("Use an authenticator app")
	app.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account")

	form := known.Get("/account/recovery-codes").Doc.Find("input[name=csrf]").AttrOr("value", "")
	codesFrom(known.Post("/account/recovery-codes", "csrf", form))
	rig.Eventually(t, "the reserve to carry a notice", func() bool { return s.Inbox.SMSAttempts() == 10 })
}

// hideTables makes any request that runs a query fail.
func (s *server) hideTables() {
	file := s.rawDatabase()
	tables := []string{
		"accounts", "credentials", "sessions", "devices", "flows", "links", "counters", "holds", "events",
	}
	for _, table := range tables {
		if _, err := file.Exec("ALTER TABLE " + table + " RENAME TO hidden_" + table); err != nil {
			s.t.Fatal(err)
		}
	}
}

func TestRefusalsCostNoQuery(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.AddUser("other", "--totp-secret", ownerTOTP)
	signedIn := s.Visitor()
	s.SignIn(signedIn, "other")
	s.Restart() // so that no change to the account is still on its way to the caches
	signedIn.Get("/account")
	held, delayed, texted, guessing, blocked := s.Visitor(), s.Visitor(), s.Visitor(), s.Visitor(), s.Visitor()
	s.GivePassword(held, "owner")
	s.guessTOTP("owner", 10)
	s.GivePassword(delayed, "other").Press("Continue", "code", "000000")
	s.GivePassword(texted, "owner").Press("Text me a code")
	texted.Post("/login/verify/resend")
	guessing.Post("/login", "identifier", "owner", "password", "a guess")
	s.holdAddress(blocked)

	s.hideTables()
	wantRetryAfter(t, tryCode(held, "000000"), "900")
	wantRetryAfter(t, tryCode(delayed, "000000"), "1")
	wantRetryAfter(t, texted.Post("/login/verify/resend"), "30")
	wantRetryAfter(t, s.GivePassword(guessing, "owner"), "1")
	wantRetryAfter(t, s.GivePassword(blocked, "invented"), "900")
	wantRetryAfter(t, blocked.Post("/reset", "identifier", "invented"), "900")
	signedIn.NoRedirects = true
	signedIn.Get("/login").WantStatus(http.StatusSeeOther) // nor does a session check
	s.GivePassword(s.Visitor(), "owner").WantStatus(http.StatusServiceUnavailable)
}

func TestTextDuringAHoldIsRefusedWithoutAQuery(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code", "LIMITS_SHORT_HOLD_AFTER=1")
	v := s.Visitor()
	v.Post("/login", "identifier", ownerPhone).Press("Continue", "code", "000000").WantText(paused)
	s.Clock.Advance(time.Minute)
	s.hideTables()
	wantRetryAfter(t, v.Post("/login/verify/resend"), "840")
	wantRetryAfter(t, s.Visitor().Post("/login", "identifier", ownerPhone), "840").WantText("Use an authenticator app")
}

func TestProofOfWorkIsUsedOnceAndSparesKnownBrowsers(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true", "LIMITS_WORKLESS_A_MINUTE=2", "LIMITS_WORK_EASIEST=4")
	s.AddOwner()
	known := s.Visitor()
	s.SignIn(known, "owner")
	s.GivePassword(s.Visitor(), "owner").WantPath("/login/verify")
	s.GivePassword(s.Visitor(), "owner").WantStatus(http.StatusTooManyRequests).WantText("Send me a link")

	known.Get("/login/work?identifier=owner").WantStatus(http.StatusNoContent)
	known.Get("/login/work?identifier=other").WantStatus(http.StatusOK)
	s.GivePassword(known, "owner").WantPath("/login/verify")

	scripted := s.Visitor()
	scripted.SolveWork = true
	form := scripted.Get("/login").Form("Continue", "identifier", "owner", "password", ownerPassword)
	form.Send().WantPath("/login/verify")
	form.Send().WantStatus(http.StatusTooManyRequests)

	s.Clock.Advance(time.Minute + time.Second)
	s.GivePassword(s.Visitor(), "owner").WantPath("/login/verify")
}
