package tests

import (
	"strings"
	"testing"
	"time"
)

func TestADisputeShowsTheValuesInDispute(t *testing.T) {
	t.Parallel()
	server, admin := startConsole(t)
	s := lifeOf(server)
	thief := s.Visitor()
	s.SignIn(thief, "owner").Get("/account/name").Press("Save", "name", "Someone Else")
	s.moveEmail(thief, thiefEmail)
	owner := s.Visitor()
	s.liftWithApp(owner.Get(s.Inbox.Next(ownerEmail, "change").Link).Press("Undo and freeze"), ownerTOTP)
	owner.Get("/account/activity").WantText("Changes undone").WantNoText("skipped the wait")

	admin.Get("/admin/disputes").Follow("Review").Within("In dispute").WantText(
		"Change undone New email address set",
		"Taken off by the undo Email "+thiefEmail,
		"Taken off by the undo Name Someone Else",
		"Put back by the undo Email "+ownerEmail,
		"The undo was asked for with Email "+ownerEmail,
	)
	if shown := s.Run("dispute", "show", "1"); !strings.Contains(shown, thiefEmail) {
		t.Errorf("the command shows:\n%s", shown)
	}

	s.pass(time.Hour)
	s.openRecovery(s.Visitor(), ownerPhone).Press("Start the wait")
	owner.Get("/account").Press("Cancel the recovery")
	admin.Get("/admin/disputes/2").WantText("The wait was begun with Phone " + ownerPhone)
}

func TestAnAdministratorsLiftingSaysWhoDidIt(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	s.Run("user", "freeze", "owner", "--reason", "takeover")
	admin.Get(consolePath(s, "owner")+"/unfreeze").WantNoText("no working factor").
		Press("Lift the freeze", "reason", "saw their ID").
		WantText("The freeze is lifted", "/link/")
	for _, contact := range []string{ownerEmail, ownerPhone} {
		m := s.Inbox.Next(contact, "change")
		wantSays(t, m, "An administrator lifted the freeze", "Freeze it again")
		if strings.Contains(m.Text, "not you") || strings.Contains(m.Text, "Not you") {
			t.Errorf("the owner is asked whether they did it: %s", m)
		}
	}
}

func TestLiftingAFreezeIsNoSuccessIfNoFactorIsLeft(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	s.AddUser("guest", "--email", laterEmail, "--totp-secret", ownerTOTP)
	thief := s.Visitor()
	s.SignIn(thief, "guest")
	withPassword(thief, thiefPassword)
	s.Visitor().Get(s.Inbox.Next(laterEmail, "change").Link).Press("Undo and freeze")
	dispute := admin.Get("/admin/disputes/1")
	app := dispute.Doc.Find("label:contains('Authenticator app')").AttrOr("for", "")
	lifted := dispute.Press("Settle", "stolen", strings.TrimPrefix(app, "stolen-"), "reason", "phone stolen").
		Follow("Lift the freeze").WantText("Lifting the freeze is not enough").
		Press("Lift the freeze", "reason", "saw their ID").
		WantText("The freeze is lifted. The account has no working factor").
		WantNoText("Make a reset link")
	if lifted.Doc.Find(".banner.success").Length() > 0 {
		t.Error("the page shows a success")
	}
	lifted.Follow("start a recovery").WantText("Check who is asking")

	s.Run("user", "freeze", "guest", "--reason", "again")
	if printed := s.Run("user", "unfreeze", "guest", "--reason", "r"); !strings.Contains(printed, "start a recovery") {
		t.Errorf("the command says: %s", printed)
	}
}
