package tests

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"holdfast/auth"
	operations "holdfast/auth/admin"
	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
)

// startConsole starts a server with an owner, and a signed-in administrator.
func startConsole(t *testing.T, settings ...string) (*server, *rig.Visitor) {
	t.Helper()
	s := start(t, settings...)
	s.AddOwner()
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	admin := s.Visitor()
	s.SignIn(admin, "admin")
	return s, admin
}

func printedJSON[T any](s *server, args ...string) (value T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.Run(append(args, "--json")...)), &value); err != nil {
		s.t.Fatal(err)
	}
	return value
}

func consolePath(s *server, name string) string {
	return "/admin/users/" + printedJSON[operations.Profile](s, "user", "show", name).ID
}

func guessIntoHold(s *server) {
	for range 10 {
		s.Clock.Advance(time.Second)
		s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", s.TOTPAt(ownerTOTP, 9))
	}
}

func TestConsoleExplainsAndReleasesAHold(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	guessIntoHold(s)
	admin.Get("/admin/holds?q=Owner@example.com&lane=stranger").WantText("No live holds")
	admin.Get("/admin/holds?q=nobody").WantStatus(http.StatusBadRequest)
	story := printedJSON[operations.HoldStory](s, "hold", "show", "1")
	if story.Username != "owner" || len(story.Events) != 11 {
		t.Errorf("want ten wrong codes and the hold's start, got %+v", story)
	}
	admin.Get("/admin/holds?q="+story.Source).Press("Release", "reason", " ").WantStatus(http.StatusBadRequest).
		Press("Release", "reason", "=the owner called").WantText("No live holds", "=the owner called")
	s.SignIn(s.Visitor(), "owner")
	st := printedJSON[operations.Status](s, "status")
	if st.Holds != 1 || st.Followed != 1 || st.LiveHolds != 0 || st.Targets[0].Name != "owner" {
		t.Errorf("status is %+v", st)
	}
	admin.Get("/admin?period=30d").WantText("Wrong codes 1", "100% of 1")
	export := admin.Get("/admin/events?admins=yes&kind=hold_released&from=2030-03-04&to=2030-03-04").
		Follow("Export as CSV").Body
	hasRelease := strings.Contains(export, ",hold_released,owner,admin,")
	quotesFormula := strings.Contains(export, ",'=the owner called")
	if strings.Count(export, "\n") != 2 || !hasRelease || !quotesFormula {
		t.Errorf("the export is:\n%s", export)
	}
	if later := printedJSON[[]operations.Event](s, "event", "list", "--from", "2030-03-05"); len(later) != 0 {
		t.Errorf("found %v", later)
	}
}

func TestConsoleRefusesWeakerSessions(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	s.AddUser("texted", "--admin", "--phone", "+12025550120")
	owner, texted, path := s.Visitor(), s.Visitor(), consolePath(s, "owner")
	s.SignIn(owner, "owner")
	s.GivePassword(texted, "texted").
		Press("Continue", "code", s.Inbox.Next("+12025550120", "code").Code).
		WantPath("/account")
	for _, v := range []*rig.Visitor{owner, texted} {
		pages := []string{"/admin", "/admin/holds", "/admin/users", path, "/admin/disputes", "/admin/events/export"}
		for _, page := range pages {
			v.Get(page).WantStatus(http.StatusForbidden)
		}
		csrf, _ := v.Get("/account").Doc.Find("[name=csrf]").Attr("value")
		v.Post(path+"/disable", "csrf", csrf, "reason", "trying").WantStatus(http.StatusForbidden)
	}
	s.Visitor().Get("/admin/users").WantPath("/login")

	// A rescued administrator has only a new factor, so may look but not act until the cooling-off ends.
	app := admin.Get(linkIn(t, s.Run("user", "recover", "admin", "--now", "--reason", "lost phone"))).Press("Finish").
		Press("Continue", "password", "other unrelated words")
	app.Press("Continue", "code", s.TOTP(secretOn(app))).WantText("Save your recovery codes")
	admin.Get(path+"/disable").Press("Disable", "reason", "trying").WantStatus(http.StatusForbidden)
}

func TestConsoleLooksAfterUsers(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	invited := admin.Get("/admin/users/new").
		Press("Invite", "username", "guest", "email", "visitor@example.com", "reason", "new hire")
	admin.Get("/admin/users?q=VISI").Follow("guest").Follow("Invite again").Press("Invite again", "reason", "lost it")
	s.Visitor().Get(linkIn(t, invited.Text)).WantStatus(http.StatusGone)
	page := printedJSON[[]operations.User](s, "user", "list", "--after", "guest")
	if len(page) != 1 || page[0].Username != "owner" {
		t.Errorf("after guest come %v", page)
	}
	owner, path := s.Visitor(), consolePath(s, "owner")
	s.SignIn(owner, "owner")
	admin.Get(path+"/edit").
		Press("Change details", "groups", "staff, finance", "reason", "moved").
		WantText("groups set to finance, staff: moved")
	admin.Get(path+"/disable").Press("Disable", "reason", "on leave")
	owner.Get("/account").WantPath("/login")
	admin.Get("/admin/users?state=disabled").WantText("owner").WantNoText("guest")
	admin.Get("/admin/users?state=disabled&q=owner@").WantText(ownerPhone)
	admin.Get(path+"/delete").Press("Delete", "username", "owner", "reason", "left").WantText("The account is deleted")
	s.Inbox.Next(ownerEmail, "administered")

	for command, want := range map[string]int{
		"user delete admin --reason r":             cli.ExitFailed,
		"user disable admin --reason r":            cli.ExitFailed,
		"user edit admin --admin=false --reason r": cli.ExitFailed,
		"user show owner":                          cli.ExitFailed,
		"user disable guest":                       cli.ExitUsage,
		"hold release x --reason r":                cli.ExitUsage,
		"oidc rotate-key":                          cli.ExitUsage,
	} {
		if printed, code := s.Try("", strings.Fields(command)...); code != want {
			t.Errorf("%s ended with %d: %s", command, code, printed)
		}
	}
}

func TestAssistedRecoveryWaitsAndSettlingRemovesAStolenContact(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	path := consolePath(s, "owner")
	admin.Get(consolePath(s, "admin")+"/recover").
		Press("Start a recovery", "reason", "asked").
		WantStatus(http.StatusConflict)
	link := linkIn(t, admin.Get(path+"/recover").Press("Start a recovery", "reason", "saw their ID").Text)
	s.Visitor().Post(link).WantStatus(http.StatusTooManyRequests)
	s.Inbox.Next(ownerPhone, "recovery_started")
	s.Visitor().Post(s.Inbox.Next(ownerEmail, "recovery_started").Link)
	admin.Get("/admin/disputes").Follow("Review").WantText(ownerEmail)

	// Lifting a freeze is a change, which the stolen mailbox could undo.
	s.Run("user", "freeze", "owner", "--reason", "takeover")
	s.Run("user", "unfreeze", "owner", "--reason", "saw their ID")
	undo := s.Inbox.Next(ownerEmail, "change").Link
	file := printedJSON[operations.DisputeDetails](s, "dispute", "show", "1")
	for _, h := range file.Profile.Credentials {
		if h.Kind == auth.Email {
			s.Run("dispute", "settle", strconv.FormatInt(file.ID, 10), "--remove", h.ID, "--reason", "stolen")
		}
	}
	s.Visitor().Get(undo).WantStatus(http.StatusGone)
	admin.Get("/admin/disputes?show=settled").WantText("took off email: stolen")
	reset := linkIn(t, admin.Get(path+"/reset").Press("Make a reset link", "reason", "after the freeze").Text)
	s.Visitor().
		Post(reset).
		WantPath("/login/verify").
		Press("Continue", "code", s.TOTP(ownerTOTP)).
		WantPath("/reset/password")
}

func TestOldHistoryIsSwept(t *testing.T) {
	t.Parallel()
	s, _ := startConsole(t, "RETENTION_KEEP_FOR=2d")
	guessIntoHold(s)
	s.Clock.Advance(72 * time.Hour)
	s.Run("user", "sign-out", "owner", "--reason", "recent")
	s.Restart()
	rig.Eventually(t, "only the recent event is left", func() bool {
		return len(printedJSON[[]operations.Event](s, "event", "list")) == 1
	})
	if past := printedJSON[[]operations.Hold](s, "hold", "list", "--past"); len(past) != 0 {
		t.Errorf("still kept: %v", past)
	}
}

func TestDisablingATakenOverAccountStopsItsDeletion(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	s.AddUser("leaver", "--totp-secret", ownerTOTP)
	for _, name := range []string{"owner", "leaver"} {
		s.SignIn(s.Visitor(), name).Follow("Delete your account").Press("Delete my account").WantText("will be deleted")
	}
	s.Run("user", "disable", "owner", "--reason", "takeover")
	s.Clock.Advance(8 * 24 * time.Hour)
	rig.Eventually(t, "the other account goes", func() bool {
		return len(printedJSON[[]operations.User](s, "user", "list", "leaver")) == 0
	})
	s.Run("user", "enable", "owner", "--reason", "saw their ID")
	s.SignIn(s.Visitor(), "owner").WantNoText("will be deleted")
}

func TestMakingAnAdministratorNeedsAFreshSignIn(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	promote := func() *rig.Page {
		form := admin.Get(consolePath(s, "owner") + "/edit").Form("Change details")
		form.Values.Set("admin", "yes")
		form.Values.Set("reason", "joins the on-call rota")
		return form.Send()
	}
	isAdmin := func() bool { return printedJSON[operations.Profile](s, "user", "show", "owner").Admin }
	s.Clock.Advance(5 * time.Minute)
	promote().WantPath("/login")
	if isAdmin() {
		t.Fatal("an old session made an administrator")
	}
	s.SignIn(admin, "admin")
	promote()
	if !isAdmin() {
		t.Error("a fresh sign-in could not make an administrator")
	}
}

func TestAStaleDetailsFormGivesNothingBack(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	s.Run("user", "edit", "owner", "--admin", "--group", "finance", "--reason", "promoted")
	var refused *rig.Page
	for _, taken := range []string{"--admin=false", "--group=staff"} {
		opened := admin.Get(consolePath(s, "owner") + "/edit")
		s.Run("user", "edit", "owner", taken, "--reason", "moved")
		refused = opened.Press("Change details", "name", "Olive", "reason", "typo").
			WantStatus(http.StatusConflict).
			WantText("changed after you opened the form")
	}
	refused.Press("Change details", "name", "Olive").WantText("The details are saved")
	u := printedJSON[operations.Profile](s, "user", "show", "owner")
	if u.Admin || strings.Join(u.Groups, ",") != "staff" || u.Name != "Olive" {
		t.Errorf("the account is now %+v", u.User)
	}
}

func TestOnlyAWorkingAdministratorCanSucceedTheLast(t *testing.T) {
	t.Parallel()
	working := []string{"--admin", "--totp-secret", ownerTOTP}
	seconds := map[string]func(*server){
		"invited": func(s *server) { s.Run("user", "add", "second", "--admin") },
		"frozen": func(s *server) {
			s.AddUser("second", working...)
			s.Run("user", "freeze", "second", "--reason", "taken over")
		},
		"leaving": func(s *server) {
			s.AddUser("second", working...)
			s.SignIn(s.Visitor(), "second").Get("/account/delete").Press("Delete my account")
		},
	}
	for name, addSecond := range seconds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, admin := startConsole(t)
			addSecond(s)
			path := consolePath(s, "admin")
			const refusal = "the last administrator"
			admin.Get(path+"/delete").Press("Delete", "username", "admin", "reason", "r").WantText(refusal)
			admin.Get(path+"/disable").Press("Disable", "reason", "r").WantText(refusal)
			admin.Get(path+"/freeze").Press("Freeze", "reason", "r").WantText(refusal)
			admin.Get("/account/delete").Press("Delete my account").WantText(refusal)
			s.wantExit(cli.ExitFailed, strings.Fields("user edit admin --admin=false --reason r"), refusal)

			s.Run("user", "delete", "second", "--reason", "not needed")
			s.AddUser("third", working...)
			s.Run("user", "delete", "admin", "--reason", "left")
		})
	}
}

func TestADeletionIsCalledOffIfNoWorkingAdministratorWouldBeLeft(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("second", "--admin", "--totp-secret", ownerTOTP)
	s.owner("--admin").Get("/account/delete").Press("Delete my account")
	s.Run("user", "freeze", "second", "--reason", "taken over")
	s.pass(8 * lifeDay)
	rig.Eventually(t, "the deletion falls due", func() bool {
		return s.count("SELECT COUNT(*) FROM accounts WHERE delete_at > 0") == 0
	})
	s.SignIn(s.Visitor(), "owner")
}
