package tests

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	operations "holdfast/auth/admin"
	"holdfast/internal/rig"
)

func wantFound(s *server, want string, search ...string) {
	s.t.Helper()
	var names []string
	for _, u := range printedJSON[[]operations.User](s, append([]string{"user", "list"}, search...)...) {
		names = append(names, u.Username)
	}
	slices.Sort(names)
	if got := strings.Join(names, " "); got != want {
		s.t.Errorf("%q finds %q, want %q", search, got, want)
	}
}

func TestUsersAreFoundByNameAddressAndGroup(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	s.Run("user", "add", "ls", "--name", "Lee Smith-Leeds", "--email", "lee.smith@shop.example.net", "--group", "staff")
	s.Run("user", "add", "leela", "--name", "José Rao", "--email", "jrao@example.org", "--group", "Staff team")
	s.Run("user", "add", "a_b", "--name", "आशा वर्मा", "--email", "100%@example.org", "--group", "équipe_notes")
	for search, want := range map[string]string{
		"smith": "ls", "SMITH lee": "ls", "lee": "leela ls", "l lee": "leela ls", "jose": "leela", "वर्मा": "a_b",
		"@example.org": "a_b leela", "shop.example": "ls", "lee.smith@shop.example.net": "ls", "rao@ex": "leela",
		"mith@": "ls", "%": "a_b", "a_": "a_b", "0119": "owner", "(202) 555-0119": "owner", "+1202": "owner",
		"staff": "leela ls", "equipe": "a_b", "lee owner": "", "nobody": "",
	} {
		wantFound(s, want, search)
	}
	wantFound(s, "ls", "--group", "staff")
	wantFound(s, "leela", "lee", "--group", "staff team")
	wantFound(s, "", "lee", "--state", "admin")
	admin.Get("/admin/users?q=smith").Follow("staff").WantText("Lee Smith").WantNoText("leela")
	admin.Get("/admin/users?q=a+b+c+d+e+f+g+h+i").WantStatus(http.StatusBadRequest)

	s.Run("user", "edit", "ls", "--name", "Lee Jones", "--group", "finance", "--reason", "moved")
	wantFound(s, "ls", "jones", "--group", "finance")
	wantFound(s, "", "leeds")
	wantFound(s, "", "--group", "staff")
}

func TestSearchFollowsAnAddressThroughAChangeAndItsUndo(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.moveEmail(s.owner(), thiefEmail)
	wantFound(s.server, "owner", "net intruder")
	s.Run("user", "freeze", "owner", "--reason", "taken over")
	wantFound(s.server, "", "net intruder")
	wantFound(s.server, "owner", "com example")
}

func TestPagesOfASearchListEachImportedUserOnce(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	file := "username,name,groups\n"
	for n := range 120 {
		file += fmt.Sprintf("u%03d,Lee Leeds,%s\n", n, []string{"even", "odd"}[n%2])
	}
	path := filepath.Join(t.TempDir(), "users.csv")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Run("user", "import", path)
	for search, want := range map[string]int{"q=lee": 120, "q=lee&group=odd": 60, "group=even": 60} {
		page := admin.Get("/admin/users?" + search)
		names := page.Texts("[data-label=Account] a")
		for page.Has("Next page") {
			page = page.Follow("Next page")
			names = append(names, page.Texts("[data-label=Account] a")...)
		}
		if !slices.IsSorted(names) || len(names) != want || len(slices.Compact(names)) != want {
			t.Errorf("%s lists %v, want %d users in order", search, names, want)
		}
	}
}

func TestFormatOnesAccountsAreFoundByTheirWords(t *testing.T) {
	t.Parallel()
	s, _ := fixtureServer(t)
	copyFixture(t, s)
	wantFound(s, "owner", "com example own")
}

func TestHoldsAreCountedByPeriodAndAReleaseKeepsTheSearch(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	guessIntoHold(s)
	s.Clock.Advance(2 * lifeDay)
	guessIntoHold(s)
	s.SignIn(admin, "admin")
	admin.Get("/admin").Within("Most-targeted").Follow("owner").WantText("Live: 1", "Past: 0")
	week := admin.Get("/admin?period=7d").Within("Most-targeted").Follow("owner").WantText("Live: 1", "Past: 1")
	admin.Get("/admin/holds?period=1y").WantStatus(http.StatusBadRequest)

	released := week.Follow("Wrong codes").Press("Release", "reason", " ").Press("Release", "reason", "called").
		WantText("The hold is released", "Live: 0", "Past: 2")
	if released.URL.String() != week.URL.String() {
		t.Errorf("the release led to %s, want %s", released.URL, week.URL)
	}
	admin.Get(released.URL.String()).WantNoText("The hold is released")
	if today := printedJSON[[]operations.Hold](s, "hold", "list", "--past", "--period", "24h"); len(today) != 1 {
		t.Errorf("the last day has %v", today)
	}
}

func TestAnAddressHoldIsFoundFromWhoeverUsesTheAddress(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"198.18.200.1", "2001:db8::7"} {
		s, admin := startConsole(t)
		owner := s.Visitor()
		owner.Address = address
		s.SignIn(owner, "owner")
		s.holdAddress(s.beside(owner))
		s.GivePassword(s.beside(owner), "owner").WantStatus(http.StatusTooManyRequests)

		admin.Get("/admin/holds?q=admin").WantText("Live: 0").Follow("every address on hold").WantText("Live: 1")
		admin.Get("/admin/holds?q=owner").WantText("Live: 1", "Anyone at the address")
		path := consolePath(s, "owner")
		admin.Get(path).Press("Release", "reason", "called").WantPath(path).WantText("The hold is released")
		s.SignIn(s.beside(owner), "owner")
	}
}

func TestEventsAreFoundByWhoActed(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	admin.Get(consolePath(s, "owner")+"/sign-out").Press("End all sessions", "reason", "équipe_notes asked")
	s.Run("user", "disable", "owner", "--reason", "on leave")
	admin.Get("/admin/events?by=Admin").WantText("équipe_notes asked").WantNoText("on leave")
	admin.Get("/admin/events?by=command&q=owner").WantText("on leave").WantNoText("équipe_notes").
		Follow("command (").WantText("on leave")
	admin.Get("/admin/events?by=owner").WantText("No events")
	if local := admin.Get("/admin/events").Doc.Find("time[data-local]"); local.Length() > 0 {
		t.Error("the filters go by UTC, but the times will be shown in the browser's zone")
	}
}

func TestADeletionNamesTheAccountAndHidesNoAdministratorsAction(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t, "RETENTION_KEEP_FOR=2d")
	guessIntoHold(s)
	path := consolePath(s, "owner")
	admin.Get(path+"/reset").Press("Make a reset link", "reason", "said that they forgot")
	admin.Get(path+"/delete").Press("Delete", "username", "owner", "reason", "left").WantText("Its username was owner")
	admin.Get("/admin/users?done=delete").WantNoText("is deleted")
	admin.Get("/admin/events?q=owner").Within("Newest first").
		WantText("Account deleted", "owner deleted", "said that they forgot").
		WantNoText("Wrong code")
	admin.Get("/admin").WantText("No holds in this period")
	admin.Get("/admin/holds").WantText("Live: 0", "Past: 0")

	s.Clock.Advance(3 * lifeDay)
	s.Restart()
	inside := lifeOf(s)
	rig.Eventually(t, "the username goes with the events", func() bool {
		return inside.count("SELECT COUNT(*) FROM deleted_accounts") == 0
	})
}

func TestAFormOutlivesTheFreshSignInThatItNeeds(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	for path, button := range map[string]string{
		"/admin/users/new": "Invite", consolePath(s, "owner") + "/edit": "Change details",
	} {
		s.Clock.Advance(5 * time.Minute)
		form := admin.Get(path).Form(button, "name", "Lee Smith", "groups", "on call", "reason", "joins the rota")
		form.Values.Set("admin", "yes")
		form.Values.Set("username", "lee")
		signIn := form.Send().WantPath("/login")
		if strings.Contains(signIn.URL.String(), "Smith") {
			t.Errorf("the address shows the form: %s", signIn.URL)
		}
		signIn.Press("Continue", "identifier", "admin", "password", ownerPassword).
			Press("Continue", "code", s.TOTP(ownerTOTP)).
			WantPath(path).
			WantText("what you had entered").
			Press(button).
			WantStatus(http.StatusOK)
	}
	wantFound(s, "lee owner", "smith", "--group", "on call", "--state", "admin")
}

func TestALinkToHandOverOutlivesAReloadButNoMore(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	shown := admin.Get("/admin/users/new").Press("Invite", "username", "guest", "reason", "new hire")
	link := linkIn(t, shown.Text)
	admin.Get(shown.URL.String()).WantText(link)
	s.Visitor().Get(link).WantText("You have been invited")

	elsewhere := s.Visitor()
	s.SignIn(elsewhere, "admin")
	elsewhere.Get(shown.URL.String()).WantStatus(http.StatusGone).WantNoText(link)

	again := shown.Follow("Back to the account").Follow("Invite again").Press("Invite again", "reason", "lost")
	admin.Get(shown.URL.String()).WantText("It no longer works").WantNoText(link)
	s.Clock.Advance(30 * time.Minute)
	admin.Get(again.URL.String()).WantText("it works as before").WantNoText("/link/")
}
