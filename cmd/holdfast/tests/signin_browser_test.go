package tests

import (
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func typePassword(b *rig.Browser, name string) {
	b.Open("/login?again=1")
	b.Fill("identifier", name)
	b.Fill("password", ownerPassword)
	b.Press("Continue")
	b.WaitPath("/login/verify")
}

func typeCode(b *rig.Browser, code string) {
	b.Fill("code", code)
	b.Press("Continue")
}

func TestChromiumSignsInThroughAHold(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true", "LIMITS_WORKLESS_A_MINUTE=1")
	s.AddOwner()
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{Width: 390})

	// With the allowance spent, only a solved proof of work gets the browser through.
	s.guessTOTP("owner", 5)
	s.Clock.Advance(2 * time.Minute)
	s.guessTOTP("owner", 4)
	s.GivePassword(s.Visitor(), "owner").WantStatus(http.StatusTooManyRequests)
	typePassword(b, "owner")
	typeCode(b, "000000")
	b.WaitText(paused)
	b.WaitText("14 minutes 5")

	b.Press("Text me a code")
	b.WaitText("We have texted a code")
	s.textedCode()
	const resend = `document.querySelector("form[action*=resend] button")`
	b.WaitFor(resend + ".disabled")
	s.Clock.Advance(30 * time.Second)
	b.SkipAhead(30 * time.Second)
	b.WaitFor("!" + resend + ".disabled")
	b.Press("Send the code again")
	b.WaitText("Another text is on its way")
	typeCode(b, s.textedCode())
	b.WaitPath("/account")
	s.Inbox.Next(ownerEmail, "hold")

	typePassword(b, "owner") // now known, and past the hold
	typeCode(b, s.TOTP(ownerTOTP))
	b.WaitPath("/account")

	typePassword(b, "admin")
	typeCode(b, s.TOTP(ownerTOTP))
	b.WaitPath("/account")
	b.Open("/admin/holds")
	b.WaitText("owner")
	if faults := b.Errors(); len(faults) > 0 {
		t.Errorf("the pages' scripts failed: %q", faults)
	}
}

func TestChromiumSignsInWithoutJavaScript(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true", "SIGN_IN=code")
	s.addTextedOwner()
	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{NoJavaScript: true})
	b.Open("/login")
	b.Fill("identifier", "202-555-0119")
	b.Press("Continue")
	b.WaitText("Available in 30 seconds")
	b.Press("Send the code again")
	b.WaitText("Try again in 30 seconds.")
	typeCode(b, s.textedCode())
	b.WaitPath("/account")
}
