package tests

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/auth/admin"
	"holdfast/internal/rig"
)

// startSupport starts a server with an administrator, and a signed-in member of the support staff.
func startSupport(t *testing.T) (*life, *rig.Visitor) {
	t.Helper()
	s := startLife(t)
	s.AddUser("admin", "--admin", "--totp-secret", ownerTOTP)
	s.AddUser("helper", "--support", "--totp-secret", ownerTOTP)
	helper := s.Visitor()
	s.SignIn(helper, "helper")
	return s, helper
}

func TestSupportStaffReleaseSignOutFreezeAndStartARecoveryThatWaits(t *testing.T) {
	t.Parallel()
	s, helper := startSupport(t)
	owner := s.owner()
	guessIntoHold(s.server)
	helper.Get("/account").Follow("Console").WantNoText("API keys").Follow("Users").WantNoText("Invite someone")
	helper.Get("/admin/holds").Press("Release", "reason", "the owner called").WantText("No live holds")

	path := consolePath(s.server, "owner")
	offered := helper.Get(path).Texts(".tiles a")
	if len(offered) != 3 {
		t.Errorf("the page offers %q", offered)
	}
	link := linkIn(t, helper.Get(path+"/recover").Press("Start a recovery", "reason", "saw their ID").Text)
	s.Visitor().Get(link).WantText("The wait ends in")
	helper.Get(path+"/cancel-recovery").Press("Cancel the recovery", "reason", "wrong account")
	withPassword(owner, thiefPassword)
	helper.Get(path+"/sign-out").Press("End all sessions", "reason", "lost a laptop")
	owner.Get("/account").WantPath("/login")
	helper.Get(path+"/freeze").Press("Freeze", "reason", "takeover").WantText("frozen").WantNoText("Lift the freeze")
	helper.Get("/admin/disputes/1").WantText("Only an administrator can settle")
}

func TestSupportStaffStartNoRecoveryThatTheOwnerCouldNotCancel(t *testing.T) {
	t.Parallel()
	s, helper := startSupport(t)
	s.AddOwner()
	s.AddUser("unreachable", "--totp-secret", ownerTOTP)
	s.Run("user", "add", "invited", "--email", laterEmail)
	helper.Get(consolePath(s.server, "owner")+"/freeze").Press("Freeze", "reason", "takeover")
	for _, name := range []string{"owner", "unreachable", "invited"} {
		path := consolePath(s.server, name)
		helper.Get(path).WantNoText("Start a recovery", "start a recovery")
		helper.Get(path + "/recover").WantStatus(http.StatusForbidden)
		helper.Post(path+"/recover", "csrf", csrfOf(helper), "reason", "why").WantStatus(http.StatusForbidden)
	}
	if n := s.count("SELECT COUNT(*) FROM recoveries"); n != 0 {
		t.Errorf("%d recoveries began", n)
	}
	console := s.Visitor()
	s.SignIn(console, "admin")
	for _, name := range []string{"owner", "unreachable"} {
		console.Get(consolePath(s.server, name)).Follow("Start a recovery").
			Press("Start a recovery", "reason", "saw their ID").WantText("The recovery has started")
	}
}

func TestSupportStaffCannotKeepTheOwnerFromCancellingARecovery(t *testing.T) {
	t.Parallel()
	s, helper := startSupport(t)
	s.AddOwner()
	path := consolePath(s.server, "owner")
	start := func() string {
		return linkIn(t, helper.Get(path+"/recover").Press("Start a recovery", "reason", "why").Text)
	}
	link := start()
	helper.Get(path+"/sign-out").Press("End all sessions", "reason", "why")
	s.Visitor().Get(s.Inbox.Next(ownerEmail, "recovery_started").Link).Press("Cancel the recovery")
	wantDeadLinks(s.Visitor(), link)

	link = start()
	helper.Get(path+"/freeze").Press("Freeze", "reason", "why")
	wantDeadLinks(s.Visitor(), link)
}

func TestSupportStaffAreRefusedEveryOtherFormOfTheConsole(t *testing.T) {
	t.Parallel()
	s, helper := startSupport(t)
	withPassword(s.owner(), thiefPassword)
	s.Run("user", "freeze", "owner", "--reason", "takeover")
	s.Run("user", "edit", "owner", "--support", "--reason", "hired")
	s.AddUser("guest")
	s.Backend("shop", "read")
	allowedOnUsers := []string{"sign-out", "freeze", "recover", "cancel-recovery"}
	fields := []string{"csrf", csrfOf(helper), "reason", "why", "admin", "yes", "username", "eve", "name", "eve"}
	for _, route := range s.router().Routes() {
		if route.Method != http.MethodPost || !strings.HasPrefix(route.Path, "/admin/") {
			continue
		}
		action, onUser := strings.CutPrefix(route.Path, "/admin/users/:id/")
		var paths []string
		switch {
		case strings.HasPrefix(route.Path, "/admin/holds/"):
		case !onUser:
			paths = []string{strings.NewReplacer(":id", "1", ":name", "shop").Replace(route.Path)}
		case !slices.Contains(allowedOnUsers, action):
			paths = []string{consolePath(s.server, "guest") + "/" + action}
		}
		for _, staff := range []string{"admin", "helper", "owner"} {
			if onUser {
				paths = append(paths, consolePath(s.server, staff)+"/"+action)
			}
		}
		for _, path := range paths {
			helper.Post(path, fields...).WantStatus(http.StatusForbidden).WantText("This needs an administrator")
			helper.Get(path).WantNoText("It goes in the event log")
		}
	}
	helper.Get("/admin/keys").WantStatus(http.StatusForbidden)
	helper.Get(consolePath(s.server, "admin")).WantText("Only an administrator can act")
	if n := s.count("SELECT COUNT(*) FROM events WHERE actor = 'helper'"); n != 0 {
		t.Errorf("the refused forms left %d events", n)
	}
}

func TestSupportStaffReleaseNoHoldOnAnAdministrator(t *testing.T) {
	t.Parallel()
	s, helper := startSupport(t)
	s.AddOwner("--admin")
	guessIntoHold(s.server)
	helper.Get("/admin/holds").WantText("Needs an administrator").WantNoText("Release")
	helper.Get("/admin/holds/1").WantNoText("End it early")
	helper.Post("/admin/holds/1/release", "csrf", csrfOf(helper), "reason", "why").WantStatus(http.StatusForbidden)
}

func TestAnAdministratorGivesAndTakesTheSupportRole(t *testing.T) {
	t.Parallel()
	s, console := startConsole(t)
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	s.Run("user", "recover", "owner", "--reason", "lost phone")
	edit := consolePath(s, "owner") + "/edit"
	console.Get(edit).Press("Change details", "admin", "yes", "support", "yes", "reason", "hired").WantText("not both")
	console.Get(edit).Press("Change details", "support", "yes", "reason", "hired").
		WantText("made support staff").WantNoText("Recovery ready", "Start a recovery")
	console.Post(consolePath(s, "owner")+"/recover", "csrf", csrfOf(console), "reason", "why").WantText("by command")
	console.Get("/admin/users?state=support").WantText(ownerEmail)
	owner.Get("/admin").WantText("Overview")

	if printed, code := s.Try("", "user", "edit", "admin", "--support", "--reason", "why"); code == 0 {
		t.Errorf("the last administrator was demoted: %s", printed)
	}
	s.Run("user", "edit", "owner", "--admin", "--reason", "promoted")
	if u := printedJSON[admin.User](s, "user", "show", "owner"); !u.Admin || u.Support {
		t.Errorf("got %+v", u)
	}
	s.Run("user", "edit", "owner", "--support", "--reason", "moved back")
	s.Run("user", "edit", "owner", "--support=false", "--reason", "moved on")
	rig.Eventually(t, "the console shuts", func() bool { return owner.Get("/admin").Status == http.StatusForbidden })

	s.Clock.Advance(6 * time.Minute)
	console.Get(edit).Press("Change details", "support", "yes", "reason", "hired").WantPath("/login")
}

func TestSupportStaffNeverGetInOnOneFactor(t *testing.T) {
	t.Parallel()
	s := customer(t)
	v := s.Visitor()
	page := v.Get("/login").Press("Continue", "identifier", ownerPhone)
	s.Run("user", "edit", "owner", "--support", "--reason", "hired")
	page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantStatus(http.StatusForbidden)
	s.pass(time.Hour)
	s.Visitor().Get("/login").Press("Continue", "identifier", ownerPhone)
	s.wantSent(1, ownerPhone, "code")

	s.pass(time.Hour)
	s.byAppAlone(v)
	for _, path := range []string{"/account/password", "/account/passkey", "/admin/holds"} {
		v.Get(path).WantStatus(http.StatusForbidden).WantText("one code is not enough")
	}
	s.Visitor().Get("/recover").Press("Send a recovery link", "identifier", ownerEmail)
	s.wantSent(0, ownerEmail, "recover")

	invitation := linkIn(t, s.Run("user", "add", "invited", "--support", "--phone", laterPhone))
	s.Visitor().Get(invitation).Press("Get started").Press("Continue", "password", ownerPassword).WantText("Scan this")
}
