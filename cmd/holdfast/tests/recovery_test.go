package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func wantSays(t *testing.T, m rig.Message, all ...string) {
	t.Helper()
	for _, words := range all {
		if !strings.Contains(m.String(), words) {
			t.Errorf("want %q in: %s", words, m)
		}
	}
}

func TestATypedPasswordMakesTheWaitThreeDays(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	v := s.Visitor()
	refused := s.openRecovery(v, ownerEmail).WantText("You then have 7 days to finish").
		Press("Start the wait", "password", thiefPassword).
		WantText("That password is not right")
	s.wantSent(0, "", "recovery_started")
	s.pass(time.Minute)

	const deadline = "14 March 2030, 09:01 UTC"
	countdown := refused.Press("Start the wait", "password", ownerPassword).WantText("3 days", deadline)
	wantSays(t, s.Inbox.Next(ownerEmail, "recovery_ready"), "You can finish on 7 March", deadline)
	countdown.Follow("Cancel the recovery").WantText("wait the whole time").Follow("Keep the recovery")
	s.pass(2 * lifeDay)
	s.Inbox.Next(ownerPhone, "recovery_reminder")
	s.pass(lifeDay - time.Second)
	v.Post(countdown.Path).WantStatus(http.StatusTooManyRequests).WantText("under way")
	s.pass(time.Second)
	wantSays(t, s.Inbox.Next(ownerEmail, "recovery_ready"), "The wait is over", deadline)

	s.pass(7*lifeDay - time.Second)
	v.Get(countdown.Path).WantText("Finish the recovery", deadline).WantNoText("mobile number stays")
	s.pass(time.Second)
	wantDeadLinks(v, countdown.Path)
}

func TestTheCountdownSaysThatAProvedNumberStays(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	v := s.Visitor()
	countdown := s.openRecovery(v, ownerPhone).Press("Start the wait").Path
	s.pass(7 * lifeDay)
	wantSays(t, s.Inbox.Next(ownerPhone, "recovery_ready"), "Deadline: 18 March 2030")
	v.Get(countdown).WantText("Your mobile number stays")
}

func TestARecoveryFromTheConsoleSendsWordButNoLink(t *testing.T) {
	t.Parallel()
	server, admin := startConsole(t)
	s := lifeOf(server)
	started := admin.Get(consolePath(server, "owner")+"/recover").Press("Start a recovery", "reason", "saw ID")
	link := linkIn(t, started.Text)
	v := s.Visitor()
	v.Get(link).WantText("Keep the link that your administrator gave you").WantNoText("send you", "have sent")
	wantSays(t, s.Inbox.Next(ownerEmail, "recovery_started"), "An administrator started it")
	s.pass(3*lifeDay - time.Second)
	v.Post(link).WantStatus(http.StatusTooManyRequests)
	s.pass(time.Second)
	for _, contact := range []string{ownerEmail, ownerPhone} {
		m := s.Inbox.Next(contact, "administered")
		wantSays(t, m, "can now finish your recovery")
		if m.Link != "" {
			t.Errorf("a contact that nobody proved was sent a link: %s", m)
		}
	}
	s.enrolApp(v.Get(link).Press("Finish the recovery").Press("Continue", "password", laterPassword))
}

func TestAskingToRecoverAFrozenAccountLeadsToLiftingTheFreeze(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	s.Run("user", "freeze", "owner", "--reason", "taken over")
	v := s.Visitor()
	v.Get("/recover").Press("Send a recovery link", "identifier", ownerEmail).WantText("Check your messages")
	m := s.Inbox.Next(ownerEmail, "link")
	wantSays(t, m, "Your account is frozen")
	s.liftWithApp(v.Get(m.Link).Press("Continue"), ownerTOTP)
}

func TestADoubleClickWithoutTheScriptStartsOneRecovery(t *testing.T) {
	t.Parallel()
	server, admin := startConsole(t)
	s := lifeOf(server)
	s.openRecovery(s.Visitor(), ownerEmail).Form("Start the wait", "password", ownerPassword).DoubleClick().
		WantText("under way").
		Follow("Cancel the recovery").Form("Cancel the recovery").DoubleClick().
		WantText("is cancelled")
	s.wantSent(1, ownerEmail, "recovery_started")

	admin.Get(consolePath(server, "owner")+"/recover").Form("Start a recovery", "reason", "saw ID").DoubleClick().
		WantText("The recovery has started", "/link/")
	s.wantSent(2, ownerEmail, "recovery_started")
}
