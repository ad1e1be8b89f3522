package tests

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/cmd/holdfast/internal/cli"
)

func contentsOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func putFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// sqliteFile opens the installation's database behind the program's back.
func (s *server) sqliteFile() *sql.DB {
	s.t.Helper()
	store, err := sql.Open("sqlite", "file:"+filepath.Join(s.DataDir, "holdfast.db")+"?_pragma=busy_timeout(10000)")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { store.Close() })
	return store
}

func TestABackupTakenWhileServingIsRestored(t *testing.T) {
	t.Parallel()
	s := start(t, "DATABASE_URL=", "REDIS_URL=", "SECRET_KEY=")
	s.AddOwner()
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	backup, database := filepath.Join(t.TempDir(), "it's a backup?.db"), filepath.Join(s.DataDir, "holdfast.db")
	s.wantExit(0, []string{"backup", backup}, "The secret key is not in it", "secret.key")
	s.wantExit(cli.ExitFailed, []string{"backup", backup}, "exists already")
	if made, _ := os.ReadDir(filepath.Dir(backup)); len(made) != 1 {
		t.Fatalf("the backup left %v", made)
	}
	s.Run("user", "add", "latecomer")
	s.wantExit(cli.ExitFailed, []string{"restore", backup}, "stop it first")

	log := contentsOf(t, database+"-wal")
	s.Stop()
	putFile(t, database+"-wal", log) // as a crash leaves it
	whole := string(contentsOf(t, backup))
	for _, bad := range []string{"", "not a database", whole[:len(whole)/2]} {
		s.wantExit(cli.ExitFailed, []string{"restore", tempFileOf(t, bad)}, "nothing was changed")
	}
	s.wantExit(0, []string{"restore", backup}, "holdfast.db.before-2030-03-04")
	s.Start()
	if users := s.Run("user", "export"); strings.Contains(users, "latecomer") {
		t.Fatal(users)
	}
	owner.Get("/account").WantPath("/login")

	elsewhere := install(t, "DATABASE_URL=", "REDIS_URL=", "SECRET_KEY=")
	elsewhere.wantExit(cli.ExitFailed, []string{"restore", backup}, "needs its secret key")
	putFile(t, filepath.Join(elsewhere.DataDir, "secret.key"), contentsOf(t, filepath.Join(s.DataDir, "secret.key")))
	elsewhere.Run("restore", backup)
	elsewhere.Clock.Set(s.Clock.Now())
	elsewhere.Start()
	elsewhere.SignIn(elsewhere.Visitor(), "owner")
}

func TestRotatingTheKeyLosesNothingAndLeavesNoOldCopy(t *testing.T) {
	t.Parallel()
	s := start(t, "DATABASE_URL=", "REDIS_URL=", "SECRET_KEY=", "LIMITS_SHORT_HOLD_AFTER=1")
	s.AddOwner()
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	s.GivePassword(s.Visitor(), "owner").Press("Continue", "code", s.TOTPAt(ownerTOTP, 9))
	var wrapped []byte
	store := s.sqliteFile()
	if err := store.QueryRow("SELECT value FROM meta WHERE name = 'data key'").Scan(&wrapped); err != nil {
		t.Fatal(err)
	}
	keyFile := filepath.Join(s.DataDir, "secret.key")
	old := contentsOf(t, keyFile)

	s.wantExit(0, []string{"key", "rotate"}, "Earlier backups still need the old one")
	owner.Get("/account").WantPath("/account")
	for _, name := range []string{"holdfast.db-wal", "holdfast.db"} {
		if bytes.Contains(contentsOf(t, filepath.Join(s.DataDir, name)), wrapped) {
			t.Errorf("the old key still opens %s", name)
		}
	}
	retired, _ := filepath.Glob(keyFile + ".*")
	if len(retired) != 1 || !bytes.Equal(contentsOf(t, retired[0]), old) {
		t.Fatalf("the old key was not kept: %v", retired)
	}
	s.Stop()

	current := contentsOf(t, keyFile)
	putFile(t, keyFile, old)
	s.wantExit(cli.ExitFailed, []string{"serve"}, "does not belong to this database")
	if err := os.Remove(keyFile); err != nil {
		t.Fatal(err)
	}
	s.wantExit(cli.ExitFailed, []string{"serve"}, "secret.key is missing")

	// A crash after the commit, and then one before it.
	putFile(t, keyFile, old)
	putFile(t, keyFile+".new", current)
	s.Run("hold", "list")
	putFile(t, keyFile+".new", []byte(strings.Repeat("never committed ", 3)))
	s.Start()
	if !bytes.Equal(contentsOf(t, keyFile), current) {
		t.Fatal("the key file is not the one in force")
	}
	owner.Get("/account").WantPath("/account")
	s.SignIn(owner, "owner")
	s.GivePassword(s.Visitor(), "owner").WantText("Too many attempts")
}

func TestRotatingAKeyThatIsASetting(t *testing.T) {
	t.Parallel()
	old, next := strings.Repeat("old key ", 5), strings.Repeat("new key ", 5)
	s := install(t, "SECRET_KEY="+old)
	s.AddOwner()
	s.wantExit(cli.ExitFailed, []string{"key", "rotate"}, "--new-key-file")
	s.wantExit(cli.ExitFailed, []string{"key", "rotate", "--new-key-file", tempFileOf(t, "")}, "at least 32 characters")
	s.wantExit(cli.ExitFailed, []string{"key", "rotate", "--new-key-file", tempFileOf(t, old)}, "the one in use")
	s.wantExit(0, []string{"key", "rotate", "--new-key-file", tempFileOf(t, next)}, "Set secret_key")
	s.wantExit(cli.ExitFailed, []string{"serve"}, "does not belong to this database")
	s.Set("SECRET_KEY=" + next)
	s.Start()
	s.SignIn(s.Visitor(), "owner")
}
