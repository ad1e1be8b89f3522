package tests

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func walkApprovals(w *walk) {
	s := w.start("LIMITS_SHORT_HOLD_AFTER=2", "LIMITS_COOLING_OFF=1h")
	s.AddOwner()
	wallet, id, shop := s.Backend("wallet", "approvals"), s.UserID("owner"), shopAddress(w.t)
	w.signIn("owner")
	w.visit("/approve/invented", "There is nothing to approve")

	paid := wallet.ask(id, "return_url", shop)
	w.visit(paid.URL, "Do you approve?")
	w.press("Approve", "That code is not right", "code", "000000")
	w.press("Text me a code", "We have texted a code")
	w.wait(time.Minute)
	pressThrough(w.Browser, "Approve", "code", s.Inbox.Next(ownerPhone, "approval").Code)
	w.WaitText("Back at the shop")
	w.Eval("setTimeout(() => history.back())", nil)
	w.WaitText("There is nothing more to do")
	w.visit(paid.URL, "Approved")
	paid.redeem()
	w.press("This wasn't me", "already been approved and used")

	w.visit(wallet.ask(id, "text", strings.Repeat("W", 120), "factors", []string{"sms"}).URL, "Approve with a code")
	w.press("Decline", "Declined")
	w.visit(wallet.ask(id, "text", "ادفع 25 درهمًا إلى المخبز").URL, "Do you approve?")
	w.wait(5 * time.Minute)
	w.visit(w.Path(), "This request has expired")

	w.signIn("owner")
	voided := wallet.ask(id, "return_url", shop)
	removeKey := w.AddAuthenticator(true)
	defer removeKey()
	w.Open("/account/passkey")
	w.press("Create a passkey", "Passkey added")
	w.visit(voided.URL, "The cooling-off ends in")
	s.pass(time.Hour)
	w.visit(voided.URL, "This request was cancelled")
	w.visit(wallet.ask(id, "factors", []string{"passkey", "sms"}).URL, "fingerprint")
	w.press("Approve", "There is nothing more to do")

	s.forgetBrowsers()
	for range 2 {
		w.Open(wallet.ask(id).URL)
		pressThrough(w.Browser, "Approve", "code", "000000")
	}
	w.check("Too many attempts")
}

// forgetBrowsers leaves the sessions as they are.
func (s *life) forgetBrowsers() {
	_, err := s.rawDatabase().Exec("DELETE FROM devices")
	fixtureDone(s.t, err)
}

func TestAnApprovalNeedsNoJavaScriptAndSpeaksThePersonsLanguage(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	wallet, id, shop := s.Backend("wallet", "approvals"), s.UserID("owner"), shopAddress(t)
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{NoJavaScript: true, Width: 360})
	declined := wallet.ask(id, "return_url", shop)
	b.Open(declined.URL)
	pressThrough(b, "Continue", "identifier", "owner", "password", ownerPassword)
	pressThrough(b, "Continue", "code", s.TOTP(ownerTOTP))
	b.Press("Decline")
	b.WaitText("Back at the shop")
	b.Open(wallet.ask(id).URL)
	b.Press("This wasn't me")
	b.WaitText("You have reported this request")

	elsewhere := s.Visitor()
	s.SignIn(elsewhere, "owner")
	elsewhere.Post("/account/language", "csrf", csrfOf(elsewhere), "language", "hi")
	paid := wallet.ask(id, "return_url", shop, "factors", []string{"sms"})
	b.Open(paid.URL)
	b.Press("SMS कोड से मंज़ूर करें")
	text := s.Inbox.Next(ownerPhone, "approval")
	if !strings.Contains(text.Text, payment+`" मंज़ूर करने के लिए`) {
		t.Errorf("the text is %q", text.Text)
	}
	b.Fill("code", text.Code)
	b.Press("मंज़ूर करें")
	b.WaitText("Back at the shop")
	paid.wantStatus("approved")
}
