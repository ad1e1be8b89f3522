package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestChromiumLearnsOfAFailedTextByItself(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.addTextedOwner()
	b := s.tab()
	s.Inbox.HangSMS()
	b.Open("/login")
	b.step("Continue", texted, "identifier", "owner", "password", ownerPassword)
	b.Fill("code", "12")
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	b.WaitText(stillTrying)
	if strings.Contains(b.Text(), texted) {
		t.Errorf("the page still claims the text: %s", b.Text())
	}
	b.WaitFor(`document.getElementById("code").value == "12"`)

	s.Inbox.RestoreSMS()
	s.drain()
	b.WaitText(texted)
	b.step("Continue", "Ways to sign in", "code", s.textedCode())
}

func TestChromiumKeepsAFragmentAndStaysSignedInWithAPasskey(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	b := s.tab()
	const deepLink = "/account/sessions?a=b#part/2?c=d"
	arrived := `location.href == "` + s.URL + deepLink + `"`
	b.Open(deepLink)
	b.step("Continue", "not right", "identifier", "owner", "password", "a slip")
	s.Clock.Advance(time.Second)
	b.SkipAhead(time.Second)
	b.step("Continue", "Open your authenticator app", "password", ownerPassword)
	b.step("Text me a code", texted)
	typeCode(b.Browser, s.textedCode())
	b.WaitFor(arrived)

	// Chromium's test key would answer autofill before the box could be ticked.
	b.AddAuthenticator(true)
	b.Open("/account/passkey")
	b.step("Create a passkey", "Added to your account")
	b.WithoutAutofill()
	b.step("Sign out", "You have signed out")
	b.Open(deepLink)
	b.Press("Stay signed in")
	b.Press("Sign in with a passkey")
	b.WaitFor(arrived)
	s.Clock.Advance(29 * lifeDay)
	b.Open("/account")
	b.WaitPath("/account")
}

func TestChromiumDoubleClicksWithoutJavaScript(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{NoJavaScript: true})
	s.addTextedOwner()
	b.Open("/login")
	b.Fill("identifier", "owner")
	b.Fill("password", ownerPassword)
	b.DoubleClick("Continue")
	b.WaitText(texted)
	b.WaitText("reload this page")
	s.wantSent(1, ownerPhone, "code")

	b.Open(linkIn(t, s.Run("user", "add", "lee")))
	b.Press("Get started")
	b.Fill("password", ownerPassword)
	b.DoubleClick("Continue")
	b.WaitText("Set up an authenticator app")
}

func walkFailedSends(w *walk) {
	s := w.start("SIGN_UP=true")
	s.AddOwner()
	s.AddUser("texted", "--phone", laterPhone, "--email", "texted@example.com")
	w.visit("/reset", "link in your invitation")
	w.press("Send a reset link", "Check your messages", "identifier", laterPhone)
	w.Open(s.Inbox.Next(laterPhone, "reset").Link)
	w.press("Continue", "Email me a reset link")

	s.Inbox.FailSMS(http.StatusBadRequest)
	s.Inbox.FailMail(550)
	w.press("Email me a reset link", "We could not send the link")
	w.Open("/signup")
	w.press("Continue", "We could not send the link", "identifier", laterEmail)
	w.Open("/signup")
	w.press("Continue", "We could not send the text", "identifier", "202 555 0142")
	w.Eval("setTimeout(() => history.back())", nil)
	w.WaitText("Create an account")
	w.press("Continue", "We could not send the text", "identifier", "202 555 0142")

	w.givePassword("owner")
	w.press("Text me a code", "We could not send the text")
	w.visit("/login/verify", "We could not send the text")
	w.press("Cancel", "Forgot your password?")
	w.signIn("owner")
	w.Open("/account/email")
	w.press("Send a link", "We could not send the link", "email", laterEmail)
}
