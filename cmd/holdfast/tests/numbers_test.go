package tests

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
	if printed := s.Run("user", "add", "owner", "--phone", ownerPhone, "--send=false"); printed != "Added owner.\n" {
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

func TestUserAddTellsSomeoneWhoNeedsNoSetUpHowToSignIn(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code")
	s.wantExit(0, []string{"user", "add", "owner", "--phone", ownerPhone, "--email", ownerEmail},
		"send to "+ownerEmail+" and "+ownerPhone, "with their mobile number")
	s.Inbox.Next(ownerEmail, "welcome")
	s.Inbox.Next(ownerPhone, "welcome")
	askForCode(s, ownerPhone).Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/account")
	printed := s.Run("user", "add", "guest", "--phone", laterPhone, "--password-stdin")
	if !strings.Contains(printed, "Nothing was sent") {
		t.Fatal(printed)
	}
}

func TestSomeoneWhoseNumberCannotBeTextedIsInvited(t *testing.T) {
	t.Parallel()
	const abroad = "+447400123456"
	s := startLife(t, "SIGN_IN=code")
	s.wantExit(0, []string{"user", "add", "owner", "--phone", abroad, "--email", ownerEmail}, "send to "+ownerEmail+".")
	page := s.Visitor().Get(s.Inbox.Next(ownerEmail, "invite").Link).Press("Get started")
	secret := secretOn(page)
	codesFrom(page.Press("Continue", "code", s.TOTP(secret)))
	s.pass(time.Minute)
	s.givePair(s.Visitor().Post("/login", "identifier", abroad).Press("Use an authenticator app"), secret).
		WantPath("/account")

	s.wantExit(0, importOf(t, "email,phone\nguest@example.com,+447400123457\n"), "1 cannot sign in yet")
	s.wantExit(0, []string{"user", "invite-all", "--send"}, "Queued 1 invitation ")
	s.Inbox.Next("guest@example.com", "invite")
}

func TestNewSettingsMakeNoAccountClaimable(t *testing.T) {
	t.Parallel()
	const early, late = "+447400123456", "+447400123457"
	s := start(t, "SIGN_IN=code")
	s.wantExit(0, []string{"user", "add", "early", "--phone", early}, "/link/")
	s.Set("SMS_COUNTRIES=US,GB")
	s.Restart()
	s.Run("user", "add", "late", "--phone", late)
	askForCode(s, early).Press("Continue", "code", s.Inbox.Next(early, "code").Code).WantPath("/account")
	s.Set("SMS_COUNTRIES=US")
	s.Restart()
	s.wantExit(0, []string{"user", "invite-all"}, "printed 0 links")
}

func TestUserEditAddsAndRemovesOneGroup(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.AddOwner("--group", "staff", "--group", "family")
	s.Run("user", "edit", "owner", "--add-group", "finance", "--remove-group", "family", "--reason", "moved")
	s.wantExit(0, []string{"user", "export"}, `"finance, staff"`)
	s.wantExit(cli.ExitFailed, []string{"user", "edit", "owner", "--remove-group", "family", "--reason", "again"})
}
