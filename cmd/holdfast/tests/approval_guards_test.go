package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestACoolingOffRefusesAnApprovalAtEveryStep(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	approved, pending := s.approved(), s.ask()
	page, code := s.textedFor(s.Owner, pending)
	withPassword(s.Owner, laterPassword)

	refusal := s.Wallet.tryAsking(s.OwnerID).WantProblem(http.StatusForbidden, "cooling_off")
	if ends := s.Clock.Now().Add(lifeDay).Format(time.RFC3339); !strings.Contains(refusal.Body, ends) {
		t.Errorf("%s does not give the end, %s", refusal.Body, ends)
	}
	s.Owner.Get(pending.URL).WantStatus(http.StatusForbidden).WantText("The cooling-off ends in")
	page.Press("Approve", "code", code).WantText("This request was cancelled")
	page.Press("Send the code again").WantText("This request was cancelled")
	approved.redeem().WantProblem(http.StatusForbidden, "cooling_off")
	approved.wantStatus("voided")
	s.wantSent(1, ownerPhone, "approval")

	s.pass(lifeDay)
	s.signInWith(s.Owner, laterPassword, ownerTOTP)
	s.approved().redeem().Want(http.StatusOK)
}

func TestABrowserThatATextAloneSignedInCannotApprove(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	s.Run("user", "add", "owner", "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	wallet, id := s.Backend("wallet", "approvals"), s.UserID("owner")
	swapper := s.Visitor()
	swapper.Get("/login").Press("Continue", "identifier", ownerPhone).Press("Continue", "code", s.textedCode())
	wallet.tryAsking(id).WantProblem(http.StatusForbidden, "browser_cooling_off")

	owner := s.Visitor()
	s.Clock.Advance(time.Minute)
	s.byAppAlone(owner)
	a := wallet.ask(id)
	swapper.Get(a.URL).WantStatus(http.StatusForbidden).WantText("This browser is new")
	s.Clock.Advance(appStep)
	for _, action := range []string{"", "/text", "/method", "/decline", "/report"} {
		swapper.Post(a.URL+action, "csrf", csrfOf(owner)).WantText("That form was not accepted")
		swapper.Post(a.URL+action, "csrf", csrfOf(swapper), "factor", "totp", "code", s.TOTP(ownerTOTP)).
			WantText("You cannot approve this yet")
	}
	s.wantSent(0, ownerPhone, "approval")
	s.approve(owner, a)
	a.redeem().Want(http.StatusOK)
}

func TestWhateverShutsAnIntruderOutVoidsTheirApprovals(t *testing.T) {
	t.Parallel()
	command := func(name string) func(*paying) {
		return func(s *paying) { s.Run("user", name, "owner", "--reason", "suspicious") }
	}
	for name, c := range map[string]struct {
		shutOut func(*paying)
		refusal string
	}{
		"freeze":   {func(s *paying) { s.Owner.Get("/account/freeze").Press("Freeze my account") }, "account_frozen"},
		"disable":  {command("disable"), "account_disabled"},
		"sign-out": {command("sign-out"), ""},
		"undo": {func(s *paying) {
			s.movePhone(s.Owner, laterPhone)
			s.Visitor().Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze")
		}, "account_frozen"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startPaying(t)
			approved, pending := s.approved(), s.ask()
			page, code := s.textedFor(s.Owner, pending)
			s.Clock.Advance(time.Minute)
			c.shutOut(s)
			page.Press("Approve", "code", code).WantNoText("Approved")
			approved.wantStatus("voided")
			pending.wantStatus("voided")
			if c.refusal == "" {
				approved.redeem().WantProblem(http.StatusConflict, "not_approved")
				return
			}
			approved.redeem().WantProblem(http.StatusForbidden, c.refusal)
			s.Wallet.tryAsking(s.OwnerID).WantProblem(http.StatusForbidden, c.refusal)
		})
	}
}

func TestRevokingAKeyVoidsItsApprovals(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	leaked, kept := s.Backend("leaked", "approvals").ask(s.OwnerID), s.ask()
	s.Run("api-key", "revoke", "leaked")
	s.Owner.Get(leaked.URL).WantText("This request was cancelled")
	kept.wantStatus("pending")
}

// guessApprovals gives wrong codes, each for an approval of its own, and returns the last page.
func (s *paying) guessApprovals(v *rig.Visitor, guesses int) (page *rig.Page) {
	s.t.Helper()
	csrf := csrfOf(v)
	for range guesses {
		page = v.Post(s.ask().URL, "csrf", csrf, "factor", "totp", "code", "000000", "next_code", "000000")
	}
	return page
}

func TestTwentyWrongCodesForApprovalsEndTheSession(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	elsewhere := s.Visitor()
	s.SignIn(elsewhere, "owner")
	a := s.ask()
	page := s.Owner.Get(a.URL).Press("Approve", "code", "000000").WantStatus(http.StatusBadRequest)
	page.Press("Approve", "code", "000000").WantStatus(http.StatusTooManyRequests)
	s.approve(s.Owner, a).WantText("Approved")

	s.guessApprovals(s.Owner, 18).WantText(notRight)
	s.approved() // which starts no new count
	s.guessApprovals(s.Owner, 1).WantPath("/login")
	s.Owner.Get("/account").WantPath("/login")
	s.approve(elsewhere, s.ask()).WantText("Approved")
}

func TestAStolenSessionGuessesAsAVouchedBrowser(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	thief := s.Owner.Clone()
	thief.SetCookie(&http.Cookie{Name: "holdfast_device", Path: "/", MaxAge: -1})
	s.guessApprovals(thief, 10).WantText("Too many attempts", "Try again in 15 minutes", "Text me a code", "Decline")
	if holds := s.Run("hold", "list"); !strings.Contains(holds, "vouched") {
		t.Errorf("the holds are:\n%s", holds)
	}
	s.Clock.Advance(appStep)
	thief.Post(s.ask().URL, "csrf", csrfOf(thief), "factor", "totp", "code", s.TOTP(ownerTOTP)).
		WantStatus(http.StatusTooManyRequests)
	s.approved()
	s.SignIn(s.Visitor(), "owner")
}

func TestAnApprovalForgivesOnlyItsOwnWrongCodes(t *testing.T) {
	t.Parallel()
	s := startPaying(t, "LIMITS_LONG_CODES_AFTER=2", "LIMITS_LONG_CODES_KNOWN_AFTER=2")
	for range 3 {
		a := s.ask()
		s.Owner.Get(a.URL).Press("Approve", "code", "000000")
		s.approve(s.Owner, a).WantText("Approved")
	}
	s.Owner.Get(s.ask().URL).Press("Approve", "code", "000000")
	s.approved()
	page := s.Owner.Get(s.ask().URL).Press("Approve", "code", "000000").WantText("First code")
	s.Clock.Advance(time.Minute)
	page.Press("Approve", "code", s.TOTPAt(ownerTOTP, -1), "next_code", s.TOTP(ownerTOTP)).WantText("Approved")
}

func TestAKeyThatKeepsAskingHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	s := startPaying(t, "LIMITS_APPROVALS_AN_HOUR=110")
	pest := s.Backend("pest", "approvals")
	for range 110 {
		s.Owner.Get(pest.ask(s.OwnerID, "factors", []string{"sms"}).URL)
	}
	pest.tryAsking(s.OwnerID).WantProblem(http.StatusTooManyRequests, "too_many_attempts")
	s.wantSent(0, ownerPhone, "")
	if n := s.count("SELECT COUNT(*) FROM flows"); n != 0 {
		t.Errorf("looking at approvals stored %d flows", n)
	}
	s.Owner.Get("/account/activity").WantText("Signed in")
	s.approved()
	s.Clock.Advance(time.Hour)
	pest.ask(s.OwnerID)
}

func TestADayOfApprovalsLeavesTheTextsForSigningIn(t *testing.T) {
	t.Parallel()
	for limit, refusal := range map[string]string{
		"LIMITS_ACCOUNT_SENDS_A_DAY=5": "Try again in", "LIMITS_KEY_TEXTS_PERCENT=1": "We cannot send a text",
	} {
		s := startPaying(t, limit)
		for range 5 {
			page, code := s.textedFor(s.Owner, s.ask())
			page.Press("Approve", "code", code).WantText("Approved")
		}
		s.Clock.Advance(appStep)
		s.Owner.Get(s.ask().URL).Press("Text me a code").WantText(refusal).
			Press("Use an authenticator app").Press("Approve", "code", s.TOTP(ownerTOTP)).WantText("Approved")
		s.GivePassword(s.Owner, "owner").Press("Text me a code").
			Press("Continue", "code", s.textedCode()).WantPath("/account")
	}
}

// wantOneOfFifty sends 50 right codes at once, and then 50 redemptions. It keeps moving the
// clock, so that the delay between codes is not all that stops them.
func wantOneOfFifty(s *server, count func(string) int) {
	s.AddOwner()
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	a := s.Backend("wallet", "approvals").ask(s.UserID("owner"), "return_url", "https://shop.example/paid")
	_, code := s.textedFor(owner, a)
	csrf := csrfOf(owner)
	owner.NoRedirects = true
	const sentToApp = -1
	answers := fiftyAtOnce(func(int) int {
		s.Clock.Advance(time.Second)
		reply := owner.Post(a.URL, "csrf", csrf, "factor", "sms", "code", code)
		if strings.HasPrefix(reply.Header.Get("Location"), "https://shop.example/") {
			return sentToApp
		}
		return reply.Status
	})
	overtaken := answers[http.StatusSeeOther] + answers[http.StatusTooManyRequests]
	approvals := count("SELECT COUNT(*) FROM events WHERE kind = 'approval_approved'")
	if answers[sentToApp] != 1 || overtaken != 49 || approvals != 1 {
		s.t.Errorf("50 right codes got %v, and approved %d times", answers, approvals)
	}
	redemptions := fiftyAtOnce(func(int) int { return a.redeem().Status })
	if redemptions[http.StatusOK] != 1 || redemptions[http.StatusConflict] != 49 {
		s.t.Errorf("50 redemptions got %v", redemptions)
	}
}

func TestOneOfFiftyCodesApprovesAndOneOfFiftyRedeems(t *testing.T) {
	t.Parallel()
	s := startLife(t, noDelays...)
	wantOneOfFifty(s.server, func(query string) int { return s.count(query) })
}

func TestOneOfFiftyApprovesAndRedeemsAcrossInstances(t *testing.T) {
	t.Parallel()
	c := startCluster(t, noDelays...)
	wantOneOfFifty(c.server, c.count)
}

func TestKillLosesNoApproval(t *testing.T) {
	t.Parallel()
	s := install(t, slices.Concat(noDelays, []string{"LIMITS_APPROVAL_FAILURES=2", "LIMITS_SEND_WAITS=1ms"})...)
	s.Clock.Set(time.Now())
	process := s.StartProcess()
	s.AddOwner()
	owner := s.Visitor()
	s.GivePassword(owner, "owner").Press("Text me a code").Press("Continue", "code", s.textedCode())
	wallet, id := s.Backend("wallet", "approvals"), s.UserID("owner")
	texted, approved, redeemed, guessed := wallet.ask(id), wallet.ask(id), wallet.ask(id), wallet.ask(id)
	for _, a := range []approval{approved, redeemed} {
		page, code := s.textedFor(owner, a)
		page.Press("Approve", "code", code)
	}
	page, code := s.textedFor(owner, texted)
	owner.Get(guessed.URL).Press("Approve", "code", "000000").WantText(notRight)
	first := redeemed.redeem("Idempotency-Key", "order-7").Want(http.StatusOK)

	process.Kill()
	s.StartProcess()

	redeemed.redeem().WantProblem(http.StatusConflict, "already_redeemed")
	if again := redeemed.redeem("Idempotency-Key", "order-7"); again.Body != first.Body {
		t.Errorf("a repeat got %s, want %s", again.Body, first.Body)
	}
	approved.redeem().Want(http.StatusOK)
	page.Press("Approve", "code", code).WantText("Approved")
	rig.Eventually(t, "the second wrong code to end the session", func() bool {
		reply := owner.Get(guessed.URL).Press("Approve", "code", "000000")
		if reply.Status == http.StatusBadRequest {
			t.Fatal("the first wrong code was forgotten")
		}
		return reply.Path == "/login"
	})
}
