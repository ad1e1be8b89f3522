package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/db/dbtest"
)

// mustRefuse runs a command that must fail with these words, and returns what it printed.
func (s *server) mustRefuse(words string, args ...string) string {
	s.t.Helper()
	printed, code := s.Try("", args...)
	if code != cli.ExitFailed || !strings.Contains(printed, words) {
		command := strings.Join(args, " ")
		s.t.Fatalf("holdfast %s ended with %d, and should have said %q:\n%s", command, code, words, printed)
	}
	return printed
}

func TestMovingToPostgresKeepsEverything(t *testing.T) {
	t.Parallel()
	postgres := dbtest.PostgresURL(t)
	s := start(t, onlySQLite, "LIMITS_SHORT_HOLD_AFTER=1")
	s.AddOwner()
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	intruder := s.GivePassword(s.Visitor(), "owner").Form("Continue", "code", s.TOTPAt(ownerTOTP, 100))
	intruder.Send()
	holds := s.Run("hold", "list", "--json")

	s.mustRefuse("set database_url", "copy-to-postgres")
	s.Set("DATABASE_URL="+postgres, "REDIS_URL="+dbtest.RedisURL(t))
	s.mustRefuse("stop it first", "copy-to-postgres")
	s.Stop()
	s.Set("SECRET_KEY=" + sharedKey)
	s.mustRefuse("does not belong to this database", "copy-to-postgres")
	s.Set("SECRET_KEY=")
	printed := strings.Join(strings.Fields(s.Run("copy-to-postgres")), " ")
	if !strings.Contains(printed, " accounts 1 ") {
		t.Errorf("the copy printed: %s", printed)
	}
	s.mustRefuse("already in use", "copy-to-postgres")

	key, err := os.ReadFile(filepath.Join(s.DataDir, "secret.key"))
	if err != nil {
		t.Fatal(err)
	}
	s.Set("DATA_DIR="+t.TempDir(), "SECRET_KEY="+string(key))
	s.mustRefuse("nothing to copy", "copy-to-postgres")
	s.Start()
	owner.Get("/account").WantPath("/account")
	if page := intruder.Send().WantStatus(http.StatusTooManyRequests); page.Header.Get("Retry-After") != "900" {
		t.Errorf("the hold lasts %s seconds", page.Header.Get("Retry-After"))
	}
	if after := s.Run("hold", "list", "--json"); after != holds {
		t.Errorf("the holds were %s and are %s", holds, after)
	}
	s.SignIn(owner, "owner") // as a known browser, which passes the hold
}

func TestServerAddressesAreRefusedWithoutTheirPasswords(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"DATABASE_URL=postgres://holdfast:12/sesame@127.0.0.1/holdfast",
		"DATABASE_URL=postgres://holdfast:open@sesame@127.0.0.1/holdfast",
		"DATABASE_URL=postgres://holdfast:sesame@127.0.0.1:port/holdfast",
		"REDIS_URL=redis://:12#sesame@127.0.0.1",
		"REDIS_URL=redis://:sesame@127.0.0.1:port",
		"REDIS_URL=http://:sesame@127.0.0.1",
	} {
		name, _, _ := strings.Cut(strings.ToLower(setting), "=")
		printed := install(t, "SECRET_KEY="+sharedKey, setting).mustRefuse(name, "user", "add", "owner")
		if strings.Contains(printed, "sesame") {
			t.Errorf("%s: %s", setting, printed)
		}
	}
}
