package tests

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRotatingAndRestoringKeepTheFilesOwner(t *testing.T) {
	t.Parallel()
	s := install(t, onlySQLite)
	s.AddOwner()
	server := os.Geteuid()
	if server == 0 { // as with sudo, where the server is another user
		server = 990
	}
	paths := []string{filepath.Join(s.DataDir, "secret.key"), filepath.Join(s.DataDir, "holdfast.db")}
	for _, path := range paths {
		if err := os.Chown(path, server, -1); err != nil {
			t.Fatal(err)
		}
	}
	backup := filepath.Join(t.TempDir(), "backup.db")
	s.Run("key", "rotate")
	s.Run("backup", backup)
	s.Run("restore", backup)
	for _, path := range paths {
		var info syscall.Stat_t
		if err := syscall.Stat(path, &info); err != nil || int(info.Uid) != server {
			t.Errorf("%s belongs to user %d, want %d (%v)", path, info.Uid, server, err)
		}
	}
}
