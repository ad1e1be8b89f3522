package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"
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
