package tests

import (
	"net/http"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/rig"
)

const wrongBy = 2 * 365 * lifeDay

// upkeepPasses waits for a whole round of the server's upkeep. Each round drops a
// change that is older than any can be.
func (s *life) upkeepPasses() {
	s.t.Helper()
	if err := s.inside.DB.Write(s.t.Context(), func(tx *db.WriteTx) error {
		tx.Exec("INSERT INTO changes (account_id, version, undo_to, kind, at) VALUES ('', 0, 0, '', 1)")
		return nil
	}); err != nil {
		s.t.Fatal(err)
	}
	rig.Eventually(s.t, "a round of upkeep", func() bool {
		return s.count("SELECT COUNT(*) FROM changes WHERE at = 1") == 0
	})
}

func (s *life) textPutOff() {
	s.t.Helper()
	rig.Eventually(s.t, "the text to fail", func() bool {
		return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued' AND problem <> ''") == 1
	})
}

func TestFaultClockStepForwardDestroysNothing(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("held", "--totp-secret", ownerTOTP)
	s.AddUser("lost", "--totp-secret", ownerTOTP, "--email", laterEmail)
	countdown := s.openRecovery(s.Visitor(), laterEmail).Press("Start the wait").Path
	owner := s.owner()
	s.guessTOTP("held", 10).WantText("Too many attempts")
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	owner.Get("/account/delete").Press("Delete my account")
	s.textPutOff()
	s.Inbox.RestoreSMS()

	s.Clock.Step(wrongBy)
	s.upkeepPasses()
	undo := s.Inbox.Next(ownerPhone, "change").Link
	s.guessTOTP("held", 1) // which stores its counters again
	s.Clock.Step(-wrongBy)

	owner.Get("/account").WantText("will be deleted", "cooling-off")
	s.GivePassword(s.Visitor(), "held").WantText("Too many attempts")
	s.Visitor().Get(countdown).WantText("Cancel the recovery").WantNoText("Finish the recovery")
	s.wantSent(1, laterEmail, "recovery_ready") // the one from its start
	s.Visitor().Get(undo).Press("Undo and freeze").WantText("frozen")
	s.Clock.Advance(15 * time.Minute)
	s.guessTOTP("held", 9).WantText("Too many attempts") // the twentieth
}

func TestFaultClockStepForwardIsBelievedAfterADay(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("lost", "--totp-secret", ownerTOTP, "--email", laterEmail)
	countdown := s.openRecovery(s.Visitor(), laterEmail).Press("Start the wait").Path
	s.owner().Get("/account/delete").Press("Delete my account")
	s.delivered()

	s.Clock.Step(8 * lifeDay)
	s.SignIn(s.Visitor(), "owner") // authenticator apps go by the new time at once
	s.Clock.Advance(23 * time.Hour)
	s.upkeepPasses()
	s.Visitor().Post(countdown).WantStatus(http.StatusTooManyRequests)
	s.wantRows(2, "accounts")

	s.Clock.Advance(2 * time.Hour)
	s.upkeepPasses()
	s.wantRows(1, "accounts")
	s.Visitor().Get(countdown).Press("Finish the recovery").WantPath("/setup")
}

func TestFaultClockStepBackStallsNothingAndForgivesNothing(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("held", "--totp-secret", ownerTOTP)
	s.AddUser("texted", "--phone", laterPhone)
	owner, guesser := s.owner(), s.Visitor()
	used := s.TOTP(ownerTOTP)
	s.guessTOTP("held", 10)
	s.GivePassword(s.Visitor(), "texted")
	s.resetLink(s.Visitor(), ownerEmail)
	s.GivePassword(guesser, "owner").Press("Continue", "code", "0000000").WantText(notRight)
	s.delivered().Skip()
	s.Inbox.FailSMS(http.StatusServiceUnavailable)
	withNewPasskey(owner)
	s.textPutOff()
	s.Inbox.RestoreSMS()

	s.Clock.Step(-wrongBy)
	s.Inbox.Next(ownerPhone, "change")
	s.GivePassword(s.Visitor(), "held").WantText("Too many attempts")
	tryCode(guesser, used).WantText(notRight)
	s.GivePassword(s.Visitor(), "texted").
		Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).
		WantPath("/account")
	s.resetLink(s.Visitor(), ownerEmail)
	owner.Get("/account").WantText("cooling-off")
	owner.Get("/account/password").WantText("Confirm it is you")

	// A step of an authenticator app stays used, so its codes work again only once the clock is right.
	s.signInWith(s.Visitor(), ownerPassword, ownerTOTP).WantText(justUsed)
	s.Clock.Step(wrongBy)
	s.SignIn(s.Visitor(), "owner")
}
