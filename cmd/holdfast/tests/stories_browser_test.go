package tests

import (
	"testing"
	"time"

	"holdfast/internal/rig"
)

// lifeTab is a phone-sized Chromium that fails the test on any script error.
type lifeTab struct {
	*rig.Browser
	s *life
}

func (s *life) tab() lifeTab {
	b := rig.NewBrowser(s.t, s.URL, rig.BrowserOptions{Width: 360})
	s.t.Cleanup(func() {
		if errors := b.Errors(); len(errors) > 0 {
			s.t.Errorf("the browser reported %q", errors)
		}
	})
	return lifeTab{b, s}
}

// step fills in fields, presses a button and waits for what follows.
func (b lifeTab) step(button, then string, fields ...string) {
	b.s.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		b.Fill(fields[i], fields[i+1])
	}
	b.Press(button)
	b.WaitText(then)
}

func (b lifeTab) signIn(password string) {
	b.s.t.Helper()
	b.s.Clock.Advance(time.Minute)
	b.Open("/login")
	b.step("Continue", "Open your authenticator app", "identifier", "owner", "password", password)
	b.step("Continue", "Ways to sign in", "code", b.s.TOTP(ownerTOTP))
}

func TestOwnerUndoesAPhishedSessionInChromium(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	b := s.tab()
	b.signIn(ownerPassword)
	b.Open("/account/email")
	b.step("Send a link", "Nothing changes until", "email", thiefEmail)
	b.Open(s.Inbox.Next(thiefEmail, "confirm").Link)
	b.step("Confirm this address", "is confirmed")
	b.Open("/account/password")
	b.step("Save the password", "Password changed", "password", thiefPassword)
	removeKey := b.AddAuthenticator(true)
	b.Open("/account/passkey")
	b.step("Create a passkey", "Passkey added")
	b.step("Remove", "You cannot do this yet")

	b.Open(s.Inbox.Next(ownerEmail, "change").Link)
	b.step("Undo and freeze", "This account is frozen")
	b.Open("/account")
	b.WaitText("That passkey was not accepted") // autofill offered the intruder's
	removeKey()
	b.Open("/undo/review")
	b.step("Use an authenticator app", "First code")
	s.Clock.Advance(time.Minute)
	b.step("Continue", "You have shown", "code", s.TOTPAt(ownerTOTP, -1), "next_code", s.TOTP(ownerTOTP))
	b.step("Lift the freeze", ownerEmail, "password", laterPassword)
}

func TestSIMSwapInChromium(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	b := s.tab()
	b.Open("/login")
	b.step("Forgot your password?", "Reset your password")
	b.step("Send a reset link", "Check your messages", "identifier", ownerPhone)
	b.Open(s.Inbox.Next(ownerPhone, "reset").Link)
	b.step("Continue", "Open your authenticator app")
	b.step("I have lost my ways to sign in", "Recover your account")
	b.step("Send a recovery link", "Check your messages", "identifier", ownerPhone)
	b.Open(s.Inbox.Next(ownerPhone, "recover").Link)
	b.step("Continue", "a wait of 7 days")
	b.step("Start the wait", "The wait ends in")
	countdown := b.Path()
	s.pass(4 * lifeDay)
	b.signIn(ownerPassword)
	b.Open(countdown)
	b.WaitText("This link no longer works")
}

func TestRecoveryToAPasskeyInChromium(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	b := s.tab()
	b.AddAuthenticator(true)
	b.Open("/recover")
	b.step("Send a recovery link", "Check your messages", "identifier", "owner")
	b.Open(s.Inbox.Next(ownerEmail, "recover").Link)
	b.step("Continue", "Start the recovery")
	b.step("Start the wait", "The wait ends in")
	s.pass(7 * lifeDay)
	s.Restart()
	b.Open(s.Inbox.Next(ownerEmail, "recovery_ready").Link)
	b.step("Finish the recovery", "Choose a password")
	b.step("Continue", "Set up an authenticator app", "password", laterPassword)
	b.step("Create a passkey", "Save your recovery codes")
	b.step("I have saved them", "Account recovered")
	b.Press("Sign out")
	rig.Eventually(t, "autofill signs in with the new passkey", func() bool {
		return s.count("SELECT COUNT(*) FROM sessions WHERE methods = 'passkey'") == 1
	})
	b.WaitPath("/account")
	s.tryPassword(s.Visitor(), laterPassword).
		WantText("Use your passkey").
		WantNoText("authenticator app", "Text me a code")
}
