package tests

import (
	"net/http"
	"strconv"
	"syscall"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// Each life of the process is in another time zone, so a time stored as local would
// show as a code, hold or session that ends hours early or late.
func TestKillForgivesAndForgetsNothing(t *testing.T) {
	t.Parallel()
	s := install(t, "LIMITS_DELAY_FIRST=1ms", "LIMITS_DELAY_LONGEST=1ms")
	s.Clock.Set(time.Now())
	process := s.StartProcess("TZ=Pacific/Kiritimati")
	s.AddOwner()
	s.AddUser("other", "--totp-secret", ownerTOTP)
	guess := func(v *rig.Visitor) (page *rig.Page) {
		rig.Eventually(t, "the delay to end", func() bool {
			page = tryCode(v, "000000")
			return page.Status == http.StatusBadRequest
		})
		return page
	}
	signedIn, guessing, held, texted := s.Visitor(), s.Visitor(), s.Visitor(), s.Visitor()
	s.Clock.Set(time.Now())
	used := s.TOTPAt(ownerTOTP, 1)
	s.GivePassword(signedIn, "owner").Press("Continue", "code", used).WantPath("/account")
	s.GivePassword(guessing, "owner")
	for range 4 {
		guess(guessing).WantNoText(noLongerGood)
	}
	s.GivePassword(held, "other")
	for range 10 {
		held.Post("/login/verify/method", "factor", "totp")
		guess(held)
	}
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	s.GivePassword(texted, "owner").Press("Text me a code")
	rig.Eventually(t, "the text to fail", func() bool {
		return texted.Get("/login/verify").Has("We could not send the text")
	})

	process.Kill()
	s.Inbox.RestoreSMS()
	process = s.StartProcess("TZ=Pacific/Pago_Pago")

	signedIn.Get("/account").WantPath("/account")
	guess(guessing).WantText(notRight, noLongerGood)
	s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", used).WantText(justUsed)
	refusal := tryCode(held, "000000").WantStatus(http.StatusTooManyRequests)
	if left, _ := strconv.Atoi(refusal.Header.Get("Retry-After")); left < 780 || left > 900 {
		t.Errorf("the 15-minute hold has %d seconds left", left)
	}
	tryCode(texted, s.textedCode()).WantPath("/account")

	if code := process.Signal(syscall.SIGTERM); code != 0 {
		t.Errorf("a request to stop ended with %d:\n%s", code, s.Output)
	}
}
