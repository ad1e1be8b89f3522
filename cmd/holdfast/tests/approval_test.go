package tests

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestAnApprovalIsGivenWithEachFactorAndRedeemedOnce(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	key := withNewPasskey(s.Owner)
	s.pass(lifeDay)
	s.SignIn(s.Owner, "owner")
	back := shopAddress(t) + "/paid?approval=1&order=7"
	for factor, approve := range map[string]func(approval) *rig.Page{
		"totp":    func(a approval) *rig.Page { return s.approve(s.Owner, a) },
		"passkey": func(a approval) *rig.Page { return s.Owner.Get(a.URL).PressWithPasskey("Use a passkey", key) },
		"sms": func(a approval) *rig.Page {
			page, code := s.textedFor(s.Owner, a)
			return page.Press("Approve", "code", code)
		},
	} {
		a := s.ask("return_url", back, "reference", "order-7")
		s.Owner.Get(a.URL).WantText("wallet asks you", payment, "Decline", "This wasn't me").WantNoText("order-7")
		a.redeem().WantProblem(http.StatusConflict, "not_approved")
		approve(a).WantText("Back at the shop with order 7 and " + a.ID)

		got := a.wantStatus("approved")
		now := s.Clock.Now().Format(time.RFC3339)
		if got.Text("factor") != factor || got.Text("answered_at") != now || got.Text("reference") != "order-7" {
			t.Errorf("approved by %s at %s: %s", factor, now, got.Body)
		}
		a.redeem().Want(http.StatusOK)
		a.redeem().WantProblem(http.StatusConflict, "already_redeemed")
		a.wantStatus("redeemed")
		s.Owner.Get(a.URL).WantText("Approved", payment).Follow("Back to wallet").WantText(a.ID)
	}
	if n := strings.Count(s.Owner.Get("/account/export").Body, payment); n != 3 {
		t.Errorf("the owner's export has %d of 3 approvals", n)
	}
	if strings.Contains(s.Output.String()+s.Run("event", "list", "--json"), "Corner Bakery") {
		t.Error("the text is in a log")
	}
}

func TestNoOtherTextUserOrAppGetsAnApproval(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	a := s.ask()
	invented := s.URL + "/approve/" + strings.Repeat("0", len(a.ID))

	s.AddUser("other", "--totp-secret", ownerTOTP)
	other := s.Visitor()
	s.SignIn(other, "other")
	seen := other.Get(a.URL).WantStatus(http.StatusNotFound).WantNoText(payment, "wallet", "owner")
	if nothing := other.Get(invented); nothing.Text != seen.Text || nothing.Status != seen.Status {
		t.Errorf("another's approval shows %s, but an invented one %s", seen, nothing)
	}
	s.Clock.Advance(appStep)
	for _, action := range []string{"", "/text", "/method", "/passkey/options", "/passkey", "/decline", "/report"} {
		fields := []string{"factor", "totp", "code", s.TOTP(ownerTOTP)}
		other.Post(a.URL+action, append(fields, "csrf", csrfOf(other))...).WantStatus(http.StatusNotFound)
		s.Visitor().Post(a.URL+action, fields...).WantPath("/login")
		s.Owner.Post(a.URL+action, fields...).WantText("That form was not accepted")
	}
	s.Owner.Get("/approve/%00%ff").WantStatus(http.StatusNotFound)
	a.wantStatus("pending")

	s.Visitor().Get(invented).WantPath("/login")
	s.Visitor().Get(a.URL).WantPath("/login").WantNoText(payment).
		Press("Continue", "identifier", "owner", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP)).
		WantText(payment).
		Press("Approve", "code", s.TOTP(ownerTOTP)).WantText(justUsed)
	s.approve(s.Owner, a)

	shop := approval{app: s.Backend("shop", "approvals,read,support,users"), ID: a.ID}
	shop.app.Get("/approvals/"+a.ID).WantProblem(http.StatusNotFound, "no_such_approval")
	shop.redeem().WantProblem(http.StatusNotFound, "no_such_approval")
	for _, text := range []string{"Pay $2500 to Corner Bakery", payment + " ", strings.ToUpper(payment), ""} {
		s.Wallet.Post("/approvals/"+a.ID+"/redeem", object{"text": text}).WantProblem(http.StatusConflict, "other_text")
	}
	a.redeem().Want(http.StatusOK)
}

func TestApprovalCodesAndSignInCodesAreKeptApart(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	signingIn := s.GivePassword(s.Owner, "owner").Press("Text me a code")
	signInCode := s.textedCode()
	cookies := cookieNamesOf(s.Owner)

	s.Clock.Advance(30 * time.Second)
	first, second := s.ask(), s.ask("text", "Pay $9.00 to Kiosk")
	page := s.Owner.Get(first.URL).Press("Text me a code")
	text := s.Inbox.Next(ownerPhone, "approval")
	if !strings.Contains(text.Text, `To approve "`+payment+`"`) {
		t.Errorf("the text is %q", text.Text)
	}
	s.Clock.Advance(time.Minute)
	secondPage, _ := s.textedFor(s.Owner, second)

	page.Press("Approve", "code", signInCode).WantText(notRight)
	secondPage.Press("Approve", "code", text.Code).WantText(notRight)
	signingIn.Press("Continue", "code", text.Code).WantText(notRight)
	s.Clock.Advance(time.Second)
	page.Press("Approve", "code", text.Code).WantText("Approved")
	second.wantStatus("pending")
	if now := cookieNamesOf(s.Owner); !slices.Equal(now, cookies) {
		t.Errorf("the cookies were %v, and are %v", cookies, now)
	}
	signingIn.Press("Continue", "code", signInCode).WantPath("/account")
}

func TestAnApprovalsPageSaysWhenItsTextCouldNotGo(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	a := s.ask()
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	s.Owner.Get(a.URL).Press("Text me a code")
	rig.Eventually(t, "the page to say so", func() bool { return s.Owner.Get(a.URL).Has("We could not send the text") })
	s.Owner.Get(a.URL).WantNoText("We have texted").Press("Use an authenticator app")
	s.approve(s.Owner, a).WantText("Approved")
}

func TestAnApprovalIsNoFreshSignIn(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	s.pass(10 * time.Minute)
	s.approved()
	s.Owner.Get("/account/password").WantPath("/login")
}

func TestAPasskeySignsTheApprovalsText(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	key := withNewPasskey(s.Owner)
	s.pass(lifeDay)
	s.SignIn(s.Owner, "owner")
	a, other := s.ask("factors", []string{"passkey"}), s.ask("text", "Pay $9.00 to Kiosk")

	var prompt struct {
		Options struct{ PublicKey struct{ Challenge string } }
	}
	body := s.Owner.Post(a.URL+"/passkey/options", "csrf", csrfOf(s.Owner)).Body
	fixtureDone(t, json.Unmarshal([]byte(body), &prompt))
	challenge, err := base64.RawURLEncoding.DecodeString(prompt.Options.PublicKey.Challenge)
	fixtureDone(t, err)
	sum := sha256.Sum256(slices.Concat(challenge[:16], []byte(a.ID+payment)))
	if !bytes.Equal(challenge[16:], sum[:]) {
		t.Errorf("the challenge %x is not of the text", challenge)
	}

	signed, _ := s.Owner.Get(a.URL).PasskeyForm("Approve", key)
	answer := []string{
		"csrf", csrfOf(s.Owner), "credential", signed.Values.Get("credential"), "state", signed.Values.Get("state"),
	}
	s.Owner.Post(other.URL+"/passkey", answer...).WantText("That passkey was not accepted")
	s.Owner.Post("/login/passkey", answer...).WantText("That passkey was not accepted")
	s.Owner.Get(a.URL).PressWithPasskey("Approve", &rig.Passkey{}).WantText("That passkey was not accepted")
	signed.Send().WantText("Approved")
	other.wantStatus("pending")
}

func TestAnApprovalTakesOnlyTheFactorsThatTheAppAllows(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.Visitor()
	secret, codes := s.invited(owner)
	s.movePhone(owner, ownerPhone)
	wallet, id := s.Backend("wallet", "approvals"), s.UserID("owner")
	wallet.tryAsking(id, "factors", []string{"passkey"}).WantProblem(http.StatusConflict, "no_such_factor")
	s.Clock.Advance(appStep)
	post := func(url string, fields ...string) *rig.Page {
		return owner.Post(url, append(fields, "csrf", csrfOf(owner))...)
	}

	byText := wallet.ask(id, "factors", []string{"sms"})
	owner.Get(byText.URL).WantText("Approve with a code by text").WantNoText("authenticator")
	post(byText.URL, "factor", "totp", "code", s.TOTP(secret)).WantStatus(http.StatusNotFound)
	byText.wantStatus("pending")

	byApp := wallet.ask(id, "factors", []string{"totp"})
	post(byApp.URL + "/text").WantStatus(http.StatusNotFound)
	post(byApp.URL+"/method", "factor", "sms").WantStatus(http.StatusNotFound)
	s.wantSent(0, ownerPhone, "approval")

	byAny := wallet.ask(id)
	post(byAny.URL, "factor", "recovery", "code", codes[0]).WantStatus(http.StatusNotFound)
	post(byAny.URL, "factor", "sms", "code", "000000").WantStatus(http.StatusBadRequest)
	byAny.wantStatus("pending")
}

func TestAnApprovalIsRefusedBadInput(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	for _, address := range []string{
		"javascript:alert(1)", "JavaScript://localhost/%0aalert(1)", "data:text/html,x", "//shop.example/", "/paid",
		"http://shop.example/", "https:///paid", "https://bank.example@shop.example/", `https://shop.example\@x/`,
		"https://shop.example/\r\nSet-Cookie: a=b", "https://shop.example/" + strings.Repeat("a", 2000),
	} {
		s.Wallet.tryAsking(s.OwnerID, "return_url", address).WantProblem(http.StatusBadRequest, "bad_return_url")
	}
	s.Wallet.tryAsking(s.OwnerID, "text", "See example.com").WantProblem(http.StatusBadRequest, "text_has_link")
	s.Wallet.tryAsking(s.OwnerID, "text", "Pay\n5").WantProblem(http.StatusBadRequest, "text_not_one_line")
	s.Wallet.tryAsking(s.OwnerID, "reference", "a\x00").WantProblem(http.StatusBadRequest, "bad_reference")
	s.Wallet.tryAsking(s.OwnerID, "factors", []string{"recovery"}).Want(http.StatusUnprocessableEntity)
	for _, user := range []string{"owner", "", "\x00"} {
		s.Wallet.tryAsking(user).WantProblem(http.StatusNotFound, "unknown_user")
	}
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	s.Wallet.tryAsking(s.UserID("admin")).WantProblem(http.StatusForbidden, "console_user")

	const markup = `<img src=x> & "%s"`
	s.Owner.Get(s.ask("text", markup).URL).WantText(markup)
}

func TestDeclineAndThisWasNotMe(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	elsewhere := s.Visitor()
	s.SignIn(elsewhere, "owner")

	declined := s.ask("return_url", shopAddress(t))
	stale := s.Owner.Get(declined.URL)
	s.Owner.Get(declined.URL).Press("Decline").WantText("Back at the shop", declined.ID)
	s.Clock.Advance(appStep)
	stale.Press("Approve", "code", s.TOTP(ownerTOTP)).WantText("Declined")
	declined.redeem().WantProblem(http.StatusConflict, "not_approved")

	takenBack, used := s.ask(), s.ask()
	takenBackPage, usedPage := s.Owner.Get(takenBack.URL), s.Owner.Get(used.URL)
	s.approve(s.Owner, takenBack)
	s.approve(s.Owner, used)
	used.redeem().Want(http.StatusOK)
	takenBackPage.Press("Decline").WantText("Declined")
	takenBack.redeem().WantProblem(http.StatusConflict, "not_approved")
	usedPage.Press("Decline").WantText("Approved")
	elsewhere.Get("/account").WantPath("/account")

	reported, another := s.ask("return_url", shopAddress(t)), s.approved()
	page := s.Owner.Get(reported.URL).Press("This wasn't me").WantText("You have reported this request")
	if got := reported.wantStatus("declined"); got.JSON["reported"] != true {
		t.Errorf("it is not marked as reported: %s", got.Body)
	}
	another.wantStatus("voided")
	elsewhere.Get("/account").WantPath("/login")
	s.Owner.Get(used.URL).Press("This wasn't me").WantText("already been approved and used")
	used.wantStatus("redeemed")
	s.Owner.Get("/account/activity").WantText("Request from an app reported").WantNoText("Account updated")
	page.Follow("Freeze my account").Press("Freeze my account").WantText("Your account is frozen")
}

func TestApprovalsExpireAndAreForgotten(t *testing.T) {
	t.Parallel()
	s := startPaying(t)
	unanswered, late := s.ask(), s.ask()
	page, code := s.textedFor(s.Owner, unanswered)
	s.Clock.Advance(4 * time.Minute)
	s.approve(s.Owner, late)
	s.Clock.Advance(30 * time.Second)
	page.Press("Approve", "code", code).WantText("This request has expired")
	unanswered.wantStatus("expired")
	late.wantStatus("approved")
	s.Clock.Advance(4*time.Minute + 30*time.Second)
	late.redeem().WantProblem(http.StatusConflict, "not_approved")

	s.pass(8 * lifeDay)
	s.Wallet.Get("/approvals/" + late.ID).Want(http.StatusNotFound)
	_, err := s.rawDatabase().Exec("UPDATE approvals SET id = '00' || id") // where the sweep begins
	fixtureDone(t, err)
	s.Restart()
	rig.Eventually(t, "they are swept", func() bool { return s.count("SELECT COUNT(*) FROM approvals") == 0 })
	s.ask()
	s.Run("user", "delete", "owner", "--reason", "left")
	if n := s.count("SELECT COUNT(*) FROM approvals"); n != 0 {
		t.Errorf("%d approvals are left", n)
	}
}

func TestTheWebhookTellsHowAnApprovalEnded(t *testing.T) {
	t.Parallel()
	posted := &output{}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(posted, r.Body)
	}))
	t.Cleanup(hook.Close)
	s := startPaying(t, "WEBHOOK_URL="+hook.URL, "WEBHOOK_SECRET="+webhookSecret)
	paid, declined, expired := s.approved(), s.ask(), s.ask()
	paid.redeem().Want(http.StatusOK)
	s.Owner.Get(declined.URL).Press("Decline")
	s.Clock.Advance(5 * time.Minute)
	for _, want := range []string{
		`"approval":{"id":"` + paid.ID + `","status":"approved","factor":"totp"}`,
		`"approval":{"id":"` + paid.ID + `","status":"redeemed","factor":"totp"}`,
		`"approval":{"id":"` + declined.ID + `","status":"declined"}`,
		`"approval":{"id":"` + expired.ID + `","status":"expired"}`,
		`"timestamp":"2030-03-04T09:01:00Z","type":"approval_approved"`,
		`"actor":"key (wallet)"`,
	} {
		rig.Eventually(t, "the webhook gets "+want, func() bool { return strings.Contains(posted.String(), want) })
	}
}
