package tests

import (
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestFaultHangingGatewayHoldsUpNeitherMailNorShutdown(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	owner := s.owner()
	s.Inbox.HangSMS()
	withPassword(owner, laterPassword)
	rig.Eventually(t, "the text to hang", func() bool { return s.Inbox.SMSAttempts() == 1 })
	s.Inbox.Next(ownerEmail, "change")
	withNewPasskey(owner)
	s.Inbox.Next(ownerEmail, "change")
	rig.Eventually(t, "the second text to hang", func() bool { return s.Inbox.SMSAttempts() == 2 })

	// A send that was left to run into its own time limit would be put off, not due at once.
	s.Stop()
	if due := s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND due <= $1", s.Clock.Now()); due != 2 {
		t.Errorf("%d of the 2 hanging texts were cut off and handed back", due)
	}
	s.Inbox.RestoreSMS()
	s.Start()
	s.wantSent(2, ownerPhone, "change")
	s.Visitor().Get(s.Inbox.Next(ownerPhone, "change").Link).Press("Undo and freeze").WantText("frozen")
}

func TestFaultFailingGatewayStaysInBudgetAndNoticesFollow(t *testing.T) {
	t.Parallel()
	const budget = 10
	s := startLife(t, "SMS_DAILY_LIMIT=10")
	s.AddOwner()
	s.pass(8 * lifeDay) // so that its notices may use the whole budget
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	withPassword(owner, laterPassword)
	s.Inbox.Next(ownerEmail, "change")
	for hour := 1; hour <= budget+2; hour++ {
		rig.Eventually(t, "the text to be put off", func() bool {
			// A lease is 30 seconds, and no wait is.
			return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND due > $1 AND due <> $2",
				s.Clock.Now(), s.Clock.Now().Add(30*time.Second)) == 1
		})
		if tried := s.Inbox.SMSAttempts(); tried != min(hour, budget) {
			t.Fatalf("%d texts were tried in %d hours, on a budget of %d", tried, hour, budget)
		}
		s.Clock.Advance(time.Hour)
	}
	s.Inbox.RestoreSMS()
	s.Clock.Advance(lifeDay)
	s.wantSent(1, ownerPhone, "change")
}
