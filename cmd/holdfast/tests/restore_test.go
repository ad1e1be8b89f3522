package tests

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/db/dbtest"
)

// backUpAndRestore takes a backup, lets meanwhile happen, and goes back to it. With PostgreSQL,
// whose own tools do that, the database as it stands is the backup.
func (s *server) backUpAndRestore(meanwhile func()) (printed string) {
	s.t.Helper()
	args := []string{"restore", "--finish"}
	if !dbtest.OnPostgres() {
		args[1] = filepath.Join(s.t.TempDir(), "backup.db")
		s.Run("backup", args[1])
		meanwhile()
	}
	s.Stop()
	printed = s.Run(args...)
	s.Start()
	return printed
}

func TestARestoreEndsSessionsSignInsAndLinks(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	owner, halfway := s.Visitor(), s.Visitor()
	s.SignIn(owner, "owner")
	s.GivePassword(halfway, "owner")
	reset := s.resetLink(s.Visitor(), ownerEmail)
	invitation := linkIn(t, s.Run("user", "add", "guest"))

	shop, path := s.Backend("shop", "read"), "/users/"+s.UserID("owner")
	shop.Get(path).Want(http.StatusOK)

	s.backUpAndRestore(func() { s.Run("user", "sign-out", "owner", "--reason", "a lost laptop") })
	s.Clock.Advance(30 * time.Second)
	owner.Get("/account").WantPath("/login")
	halfway.Post("/login/verify", "code", s.TOTP(ownerTOTP))
	halfway.Get("/account").WantPath("/login")
	for _, link := range []string{reset, invitation} {
		s.Visitor().Get(link).WantStatus(http.StatusGone)
	}
	shop.Get(path).Want(http.StatusUnauthorized)
	s.wantExit(0, []string{"event", "list"}, "restored")

	s.guessTOTP("owner", 10) // which holds every browser but a known one
	s.SignIn(owner, "owner")
	s.wantExit(cli.ExitUsage, []string{"restore"}, "--finish")
	s.wantExit(cli.ExitUsage, []string{"restore", "backup.db", "--finish"}, "--finish")
}

func TestARestoreCallsOffWaitsThatMayHaveBeenCalledOff(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	s.AddUser("leaver", "--email", "leaver@example.com", "--totp-secret", ownerTOTP)
	leaver := s.Visitor()
	s.SignIn(leaver, "leaver")
	leaver.Get("/account/delete").Press("Delete my account")
	s.openRecovery(s.Visitor(), ownerEmail).Press("Start the wait")
	s.wantRows(1, "recoveries")

	printed := s.backUpAndRestore(func() { s.SignIn(s.Visitor(), "owner") })
	if !strings.Contains(printed, "called off: leaver") {
		t.Error(printed)
	}
	s.Inbox.Next("leaver@example.com", "deletion_cancelled")
	s.wantRows(0, "recoveries")
	s.wantRows(0, "accounts WHERE delete_at > 0")
}

func TestARestoreEndsAppCookiesAndAppPasswords(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords)
	owner := s.Owner()
	wiki := wikiURL + "/"
	program := asProgram(s.Visitor(), basic("owner", makeAppPassword(owner, "laptop")))
	program.Get(wiki).WantStatus(http.StatusOK)
	owner.Get(wiki).WantPath("/")

	s.backUpAndRestore(func() {})
	program.Get(wiki).WantStatus(http.StatusUnauthorized)
	owner.Get(wiki).WantPath("/login")
}
