package tests

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// wantFocus checks the label of what has the focus, and that the focus shows.
func wantFocus(t *testing.T, b *rig.Browser, want string) {
	t.Helper()
	b.WaitFor(`document.activeElement != document.body`)
	var focus struct {
		Label string
		Shows bool
	}
	b.Eval(`(e => ({
		label: (e.labels?.[0] ?? e).innerText,
		shows: getComputedStyle(e).outlineStyle == "solid" &&
			parseFloat(getComputedStyle(e).outlineWidth) >= 2 &&
			e.offsetWidth > 1,
	}))(document.activeElement)`, &focus)
	if !strings.HasPrefix(focus.Label, want) || !focus.Shows {
		t.Fatalf("want a visible focus on %q, got %+v", want, focus)
	}
}

func TestSigningInByKeyboardAlone(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true")
	s.AddOwner()
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{})
	tabThrough := func(labels ...string) {
		t.Helper()
		for _, label := range labels {
			b.Type("\t")
			wantFocus(t, b, label)
		}
	}
	enter := func(keys, focus string) {
		t.Helper()
		leavePage(b, func() { b.Type(keys + "\r") })
		wantFocus(t, b, focus)
	}

	b.Open("/login")
	wantFocus(t, b, "Username")
	tabThrough("Password", "Show", "Stay signed in", "Continue",
		"Sign in with a passkey", "Forgot your password?", "This wasn't me")

	b.Open("/login")
	wantFocus(t, b, "Username")
	enter("owner\t"+thiefPassword, "There is a problem")
	s.Clock.Advance(time.Minute)
	b.SkipAhead(time.Minute)
	b.WaitFor(`!document.querySelector("button:disabled")`)
	tabThrough("Username", "Password")
	enter(ownerPassword, "Code")

	tabThrough("Continue", "Text me a code")
	enter("", "Code")
	enter("12", "There is a problem") // Enter in the box checks the code; it does not send another
	tabThrough("Enter the whole code")
	b.Eval("document.activeElement.click()", nil) // a simulated Enter would also reach the box that takes the focus
	wantFocus(t, b, "Code")
	leavePage(b, func() { b.Type(s.textedCode() + "\r") })
	b.WaitPath("/account")
	tabThrough("Skip to content")
	b.Type("\r")
	tabThrough("Change")
}

func TestTheMainJourneysWithoutJavaScript(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true", "SIGN_UP=true")
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{Width: phoneWidth, NoJavaScript: true})
	press := func(label, words string, fields ...string) {
		t.Helper()
		pressThrough(b, label, fields...)
		b.WaitText(words)
		const scripted = `[...document.querySelectorAll("button[type=button], [data-passkey]")]`
		b.WaitFor(`!` + scripted + `.some(e => e.checkVisibility())`)
	}

	b.Open("/signup")
	press("Continue", "Check your email", "identifier", ownerEmail)
	b.Open(s.Inbox.Next(ownerEmail, "confirm").Link)
	press("Get started", "Username")
	press("Continue", "Scan this", "username", "owner", "password", ownerPassword)
	var secret string
	b.Eval(`document.querySelector(".secret").textContent.replaceAll(" ", "")`, &secret)
	press("Continue", "Save your recovery codes", "code", s.TOTP(secret))
	press("I have saved them", "Ways to sign in")
	press("Sign out", "You have signed out")

	s.Clock.Advance(2 * time.Hour)
	press("Forgot your password?", "Reset your password")
	press("Send a reset link", "Check your messages", "identifier", "owner")
	b.Open(s.Inbox.Next(ownerEmail, "reset").Link)
	press("Continue", "Open your authenticator app")
	press("Continue", "Choose a new password", "code", s.TOTP(secret))
	press("Save the password", "Password changed", "password", laterPassword)
	press("Sign out", "You have signed out")

	s.Clock.Advance(time.Minute)
	press("Continue", "Open your authenticator app", "identifier", "owner", "password", laterPassword)
	press("Continue", "Ways to sign in", "code", s.TOTP(secret))
	b.Open(s.Inbox.Next(ownerEmail, "change").Link)
	press("Undo and freeze", "This account is frozen")
}
