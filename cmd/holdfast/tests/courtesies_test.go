package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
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
	form.Press("Correct the contacts", "email", laterEmail, "reason", "typo").
		WantText("The contacts are saved", "/link/")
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

func TestNoticesSayWhichFactorAndPasskeysHaveNames(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	withNewPasskey(v)
	form := v.Get("/account").Follow("Rename")
	form.Press("Save", "name", strings.Repeat("x", 101)).WantStatus(http.StatusBadRequest)
	form.Press("Save", "name", `Laptop" see https://evil.example/`).WantText(`Laptop" see`)
	s.pass(time.Second)
	onRow(v, "Laptop", "I lost it", "Suspend")
	wantSays(t, s.Inbox.Next(ownerEmail, "change"), `Concerns: Passkey "Laptop see https evil example"`)
	text := s.Inbox.Next(ownerPhone, "change")
	wantSays(t, text, "suspended. (Passkey, ")
	if strings.Contains(text.Text, "Laptop") {
		t.Errorf("a text carries words that an intruder could choose: %s", text)
	}
	onRow(v, ownerPhone, "I lost it", "Suspend")
	wantSays(t, s.Inbox.Next(ownerEmail, "change"), "Concerns: Mobile number *0119")
}

func TestRemovingTheOnlyContactIsWarnedOf(t *testing.T) {
	t.Parallel()
	const warning = "the only way that we can reach you"
	s := startLife(t)
	v := s.owner()
	v.Get("/account").Within(ownerEmail).Follow("Remove").WantNoText(warning).Press("Remove")
	s.pass(lifeDay)
	s.SignIn(v, "owner").Within(ownerPhone).Follow("Remove").WantText(warning)
}

func TestTheAccountPageListsTheAppsThatOneMayOpen(t *testing.T) {
	t.Parallel()
	s := startLife(t, `APP=[{name = "Wiki", host = "wiki.localhost:8443", groups = ["staff"]},
		{name = "Payroll", host = "pay.localhost", groups = ["finance"]},
		{name = "Board", client_id = "board", redirect_uris = ["https://board.example.com/oauth/done"]},
		{name = "Desktop", client_id = "desktop", redirect_uris = ["http://127.0.0.1/callback"]}]`)
	var links []string
	for _, link := range s.owner("--group", "staff").Get("/account").Within("Your apps").Doc.Find("a").EachIter() {
		links = append(links, link.AttrOr("href", ""))
	}
	if got := strings.Join(links, " "); got != "http://wiki.localhost:8443/ https://board.example.com/" {
		t.Errorf("the apps are %s", got)
	}
}

func TestANewAddressGetsNoticesButNoUndoLink(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	s.moveEmail(v, laterEmail)
	s.pass(time.Second)
	withPassword(v, laterPassword)
	old, newer := s.Inbox.Next(ownerEmail, "change"), s.Inbox.Next(laterEmail, "change")
	wantSays(t, newer, "Password changed")
	if old.Link == "" || newer.Link != "" {
		t.Errorf("only the old address may undo, but it got %q and the new one %q", old.Link, newer.Link)
	}
}

func TestTheAccountPageSaysWhyANewAddressLapsed(t *testing.T) {
	t.Parallel()
	for why, lapse := range map[string]func(*life, *rig.Visitor){
		"while its link worked": func(s *life, _ *rig.Visitor) { s.pass(time.Hour) },
		"started a cooling-off": func(_ *life, v *rig.Visitor) { withNewPasskey(v) },
		"a session was ended": func(s *life, v *rig.Visitor) {
			s.SignIn(s.Visitor(), "owner")
			v.Get("/account/sessions").Press("End all other sessions")
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			s := startLife(t)
			v := s.owner()
			v.Get("/account/email").Press("Send a link", "email", laterEmail).WantNoText("Not changed")
			lapse(s, v)
			v.Get("/account").WantText(laterEmail, "Not changed", why).WantNoText("We have sent a link").
				Press("Dismiss").
				WantNoText(laterEmail)
		})
	}
}

func TestACoolingOffLastsADayFromItsLatestChange(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	withNewPasskey(v)
	s.pass(12 * time.Hour)
	s.SignIn(v, "owner")
	withPassword(v, laterPassword)
	s.pass(lifeDay - time.Minute - time.Second)
	s.Restart()
	s.signInWith(v, laterPassword, ownerTOTP).WantText("in a cooling-off") // which takes a minute
	v.Get("/account/email").WantStatus(http.StatusForbidden).WantText("1 second")
	s.pass(time.Second)
	v.Get("/account").WantNoText("in a cooling-off")
	s.moveEmail(v, laterEmail)
}
