package tests

import (
	"encoding/csv"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"holdfast/cmd/holdfast/internal/cli"
)

// wantExit runs a command, and checks its exit code and some of what it printed.
func (s *server) wantExit(code int, args []string, words ...string) string {
	s.t.Helper()
	printed, got := s.Try("", args...)
	if got != code {
		s.t.Fatalf("holdfast %q ended with %d, want %d:\n%s", args, got, code, printed)
	}
	for _, want := range words {
		if !strings.Contains(printed, want) {
			s.t.Fatalf("holdfast %q did not say %q:\n%s", args, want, printed)
		}
	}
	return printed
}

func tempFileOf(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// importOf is the command that imports text, in which HASH is a bcrypt hash of the owner's password.
func importOf(t *testing.T, text string, flags ...string) []string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(ownerPassword), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	return append([]string{"user", "import", tempFileOf(t, strings.ReplaceAll(text, "HASH", string(hash)))}, flags...)
}

func TestImportedUsersSignInAndARepeatUndoesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	command := importOf(t, "username,name,email,phone,password_hash,totp_secret\n"+
		"Owner,The Owner,"+ownerEmail+",,HASH,"+ownerTOTP+"\n"+
		",,member@example.com,,HASH,"+ownerTOTP+"\n"+
		",,,(202) 555-0120,HASH,\n")
	s.wantExit(0, append(command, "--dry-run"), "Would add 3 users; 0 already here")
	s.wantExit(0, command, "Added 3 users; 0 already here")

	s.SignIn(s.Visitor(), "owner").WantText("The Owner")
	s.SignIn(s.Visitor(), "member@example.com")
	s.GivePassword(s.Visitor(), "+12025550120").
		Press("Continue", "code", s.Inbox.Next("+12025550120", "code").Code).
		WantPath("/account")
	rehashed := s.Run("user", "export")
	if strings.Count(rehashed, "$argon2id$") != 3 {
		t.Fatalf("not every hash was replaced:\n%s", rehashed)
	}
	s.wantExit(0, command, "Added 0 users; 3 already here")
	if again := s.Run("user", "export"); again != rehashed {
		t.Fatalf("a repeat changed the accounts:\n%s", again)
	}
}

func TestImportListsEveryFaultAndAddsNobody(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.AddOwner()
	before := s.Run("user", "export")
	printed := s.wantExit(cli.ExitFailed, importOf(t, "username,email,phone,password,totp\n"+
		"fine,fine@example.com,,HASH,\nFINE,,,,\nother,Fine@Example.com,,,\nowner,namesake@example.com,,HASH,\n"+
		"intruder,,202-555-0119,,\nplain,,,a plain password,\nshort,,,,ABC\n,not an address,,,\n"),
		"line 3: the user on line 2 has the same username\n"+
			"line 4: the user on line 2 has the same email address\n"+
			"line 5: another account has that username\n"+
			"line 6: another account has that phone number\nline 7: the password is plain text",
		"line 8: a TOTP secret", "line 9: not an email address", "7 faults, so nobody was added")
	if strings.Contains(printed, "a plain password") || s.Run("user", "export") != before {
		t.Fatalf("a password was shown or a user added:\n%s", printed)
	}
	s.wantExit(cli.ExitUsage, importOf(t, "", "--format", "ldif"), "write csv, authelia")
}

func TestAnExportRoundTrips(t *testing.T) {
	t.Parallel()
	from, to := install(t), install(t)
	from.AddOwner("--admin", "--group", "staff", "--group", "a;b", "--name", "=Owner, The")
	from.Run("user", "add", "guest")
	const unusualTOTP = "otpauth://totp/x?secret=" + ownerTOTP + "&digits=8&period=60&algorithm=SHA256"
	from.wantExit(0, importOf(t, "user,totp,disabled\nformer,"+unusualTOTP+",yes\n"))
	path := filepath.Join(t.TempDir(), "users.csv")
	from.Run("user", "export", path)
	from.wantExit(cli.ExitFailed, []string{"user", "export", path}, "exists already")

	if printed := from.Run("user", "import", path); printed != "Added 0 users; 3 already here.\n" {
		t.Fatal(printed)
	}
	to.Run("user", "import", path)
	got := to.Run("user", "export")
	want := from.Run("user", "export")
	if got != want || !strings.Contains(got, "algorithm=SHA256&digits=8&period=60") {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
	to.Start()
	to.SignIn(to.Visitor(), "owner")
}

func TestImportedUsersWithoutAFactorAreInvited(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.wantExit(0, importOf(t, "username,email,email_verified,password_hash,totp_secret\n"+
		"early,early@example.com,yes,HASH,\nmember,member@example.com,yes,HASH,\n"+
		"guest,guest@example.com,no,HASH,\nowner,owner@example.com,no,HASH,"+ownerTOTP+"\n"),
		"note: the email is not verified and was left out (lines 4, 5)", "3 cannot sign in yet")

	early := s.Visitor()
	s.GivePassword(early, "early")
	early.Get("/account").WantPath("/login")
	app := early.Get(s.Inbox.Next("early@example.com", "invite").Link).Press("Get started").WantPath("/setup/factor")
	app.Press("Continue", "code", s.TOTP(secretOn(app))).WantText("Save your recovery codes")

	printed := s.wantExit(0, []string{"user", "invite-all", "--send"},
		"Queued 1 invitation for the server to send, and printed 1 link")
	s.Visitor().Get(s.Inbox.Next("member@example.com", "invite").Link).WantStatus(http.StatusOK)
	table, _, _ := strings.Cut(printed, "Queued")
	rows, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil || len(rows) != 2 || rows[1][0] != "guest" {
		t.Fatal(rows, err)
	}
	s.Visitor().Get(rows[1][3]).Press("Get started").WantPath("/setup/factor")
	s.wantExit(0, []string{"user", "invite-all", "--send"}, "Queued 0 invitations")
}

func TestCommandsStartNoInstallationByMistake(t *testing.T) {
	t.Parallel()
	wrong := filepath.Join(t.TempDir(), "wrong")
	s := install(t, "DATA_DIR="+wrong, "DATABASE_URL=", "REDIS_URL=")
	commands := [][]string{{"hold", "list"}, {"user", "export"}, {"key", "rotate"}, {"backup", wrong + ".db"}}
	for _, args := range commands {
		s.wantExit(cli.ExitFailed, args, "no Holdfast installation in "+wrong)
	}
	s.wantExit(0, importOf(t, "owner:HASH\n", "--dry-run"), "Would add 1 user;")
	s.wantExit(cli.ExitFailed, []string{"user", "import", wrong + ".csv"}, "wrong.csv")
	if _, err := os.Stat(wrong); err == nil {
		t.Fatal("the folder was made")
	}
}
