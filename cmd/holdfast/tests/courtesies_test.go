package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
)

func TestEveryPageLinksToSupportTermsAndPrivacy(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SUPPORT_URL=mailto:help@example.com", "PRIVACY_URL=https://example.com/privacy")
	v := s.owner()
	for _, path := range []string{"/login?again=1", "/account", "/nowhere"} {
		links := v.Get(path).WantText("Get help", "Privacy").WantNoText("Terms").Doc.Find("footer a")
		if help := links.AttrOr("href", ""); help != "mailto:help@example.com" {
			t.Errorf("%s leads to %q for help", path, help)
		}
	}
	for _, wrong := range []string{"example.com/terms", "javascript:alert(1)", "mailto:help@example.com"} {
		s.Set("TERMS_URL=" + wrong)
		s.wantExit(cli.ExitFailed, []string{"user", "list"}, "terms_url")
	}
}

func TestRecoveryCodesNameTheirAccount(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.owner().Get("/account/recovery-codes").Press("Get new codes").
		WantText("Recovery codes for owner at " + strings.TrimPrefix(s.URL, "http://"))
}

func TestADeletionIsToldWhenCalledOffAndWhenDone(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	v.Get("/account/delete").Press("Delete my account").WantText("Account deletion requested").
		Press("Keep my account").
		WantText("Account deletion called off").
		WantNoText("Account deletion requested")
	v.Get("/account/activity").WantText("Deletion cancelled")
	s.wantSent(2, "", "deletion_cancelled")

	s.pass(lifeDay)
	s.SignIn(v, "owner").Follow("Delete your account").Press("Delete my account")
	s.pass(7*lifeDay - time.Second)
	s.Restart()
	wantFound(s.server, "owner", "--state", "leaving")
	s.wantSent(0, "", "deleted")
	s.pass(time.Second)
	wantSays(t, s.Inbox.Next(ownerEmail, "deleted"), "Your account is deleted", "owner")
	s.Inbox.Next(ownerPhone, "deleted")
	wantFound(s.server, "")
}

func TestTheContactsOfAnInviteeCanBeCorrected(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	const mistyped = "gust@example.com"
	admin.Get("/admin/users/new").
		Press("Invite", "username", "guest", "email", mistyped, "phone", "+12025550177", "reason", "new hire")
	stranger, first := s.Visitor(), s.Inbox.Next(mistyped, "invite").Link
	begun := stranger.Get(first).Press("Get started")

	form := admin.Get(consolePath(s, "guest")).Follow("Correct the contacts")
	form.Press("Correct the contacts", "reason", "typo").WantText("would change nothing")
	form.Press("Correct the contacts", "email", ownerEmail, "reason", "typo").WantStatus(http.StatusConflict)
	form.Press("Correct the contacts", "email", laterEmail, "reason", "typo").WantText("The contacts are saved", "/link/")
	wantDeadLinks(stranger, first)
	begun.Press("Continue", "password", thiefPassword).WantText("Start again")
	s.Inbox.Next(mistyped, "administered")
	wantFound(s, "", "gust")

	link := linkIn(t, s.Run("user", "contacts", "guest", "--phone", laterPhone, "--reason", "typo"))
	s.Visitor().Get(link).Press("Get started").Press("Continue", "password", ownerPassword).
		Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).
		WantText("Save your recovery codes")
	wantFound(s, "guest", laterEmail)
	s.wantExit(cli.ExitFailed, strings.Fields("user contacts guest --phone= --reason r"), "already set up")
}
