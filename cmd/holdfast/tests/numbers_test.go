package tests

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
)

func askForCode(s *server, typed string) *rig.Page {
	return s.Visitor().Get("/login").Press("Continue", "identifier", typed)
}

func TestEverySpellingOfANumberHasOneAccountAndOneCounter(t *testing.T) {
	t.Parallel()
	const number = "+5491155550123"
	s := start(t, "SIGN_IN=code", "DEFAULT_REGION=AR")
	s.Run("user", "add", "owner", "--phone", number)
	page := askForCode(s, "11 5555 0123")
	for _, typed := range []string{number, "011 15 5555-0123", "+54 11 5555 0123"} {
		askForCode(s, typed).WantStatus(http.StatusTooManyRequests)
	}
	page.Press("Continue", "code", s.Inbox.Next(number, "code").Code).WantPath("/account")
	s.wantExit(cli.ExitFailed, []string{"user", "add", "other", "--phone", "11 5555 0123"}, "another account has")
}

func TestNumbersThatFormatOneStoredStillFindTheirAccount(t *testing.T) {
	t.Parallel()
	for stored, want := range map[string]string{
		"+541155550123": "+5491155550123", "+24106031234": "+24166031234", "+2417031234": "+24177031234",
		"+24101441234": "+24101441234", "+5491155550123": "+5491155550123",
	} {
		s, _ := fixtureServer(t)
		copyFixture(t, s)
		database, err := sql.Open("sqlite", filepath.Join(s.DataDir, "holdfast.db"))
		fixtureDone(t, err)
		_, err = database.ExecContext(t.Context(), "UPDATE credentials SET value = $1 WHERE value = $2",
			stored, ownerPhone)
		fixtureDone(t, err)
		fixtureDone(t, database.Close())
		s.wantExit(0, []string{"user", "show", stored}, "owner", want)
	}
}

func TestANumberInARangeThatIsNotKnownYet(t *testing.T) {
	t.Parallel()
	const number = "+447700900123"
	s := start(t, "SIGN_IN=code", "DEFAULT_REGION=GB")
	s.wantExit(0, []string{"user", "add", "owner", "--phone", number}, "warning: the number is in no range")
	askForCode(s, "07700 900123").Press("Continue", "code", s.Inbox.Next(number, "code").Code).WantPath("/account")
	askForCode(s, "07700 900124").WantPath("/login/verify") // or the reply would show who has an account
}

func TestUserAddSaysWhatWillNotArrive(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code")
	s.wantExit(0, []string{"user", "add", "abroad", "--phone", "+447400123456"}, "warning: no code", "sms.countries")
	s.wantExit(0, []string{"user", "add", "desk", "--phone", "+18005550119"}, "warning: no code", "not a mobile")
	s.wantExit(0, []string{"user", "add", "nowhere"}, "the invitation was not sent", "/link/")
	if printed := s.Run("user", "add", "owner", "--phone", ownerPhone); printed != "Added owner.\n" {
		t.Fatal(printed)
	}
}

func TestUserAddSendsItsInvitation(t *testing.T) {
	t.Parallel()
	for mode, flags := range map[string][]string{"code": nil, "password": {"--send"}} {
		s := start(t, "SIGN_IN="+mode)
		add := append([]string{"user", "add", "guest", "--email", "guest@example.com"}, flags...)
		printed := s.wantExit(0, add, "send to guest@example.com")
		if link := s.Inbox.Next("guest@example.com", "invite").Link; !strings.Contains(printed, link) {
			t.Fatalf("%s was mailed, and this printed:\n%s", link, printed)
		}
		printed = s.Run("user", "add", "quiet", "--email", "quiet@example.com", "--send=false")
		if strings.Contains(printed, "Queued") {
			t.Fatal(printed)
		}
	}
}

func TestUserEditAddsAndRemovesOneGroup(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.AddOwner("--group", "staff", "--group", "family")
	s.Run("user", "edit", "owner", "--add-group", "finance", "--remove-group", "family", "--reason", "moved")
	s.wantExit(0, []string{"user", "export"}, `"finance, staff"`)
	s.wantExit(cli.ExitFailed, []string{"user", "edit", "owner", "--remove-group", "family", "--reason", "again"})
}
