package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"holdfast/internal/db"
)

func (s *settings) databasePath() string { return filepath.Join(s.DataDir, "holdfast.db") }
func (s *settings) keyPath() string      { return filepath.Join(s.DataDir, "secret.key") }

// keyPlace says where the secret key is kept.
func (s *settings) keyPlace() string {
	if s.SecretKey != "" {
		return "the secret_key setting"
	}
	return s.keyPath()
}

// checkServers refuses an address whose password would be read as part of the host or
// the database's name, since errors quote those.
func (s *settings) checkServers() error {
	if s.DatabaseConnections < db.FewestConnections {
		return fmt.Errorf("database_connections must be at least %d", db.FewestConnections)
	}
	servers := []struct{ setting, address string }{
		{"database_url", s.DatabaseURL},
		{"redis_url", s.RedisURL},
	}
	for _, server := range servers {
		_, rest, _ := strings.Cut(server.address, "://")
		if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
			return fmt.Errorf("%s is ambiguous: "+
				"in a name or a password, write @ as %%40, / as %%2F, ? as %%3F and # as %%23", server.setting)
		}
	}
	return nil
}

// prepareDataDir makes room for SQLite and a new key. With PostgreSQL no key is made:
// it would stay on one instance's disk, where no other could read it.
func (s *settings) prepareDataDir() error {
	if s.DatabaseURL == "" {
		if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
			return fmt.Errorf("data_dir: %w", err)
		}
		return nil
	}
	_, err := os.Stat(s.keyPath())
	if s.SecretKey == "" && errors.Is(err, fs.ErrNotExist) {
		return errors.New("database_url needs secret_key, the same on every instance: " +
			"use the key that the database already has or, for a new one, make it with `openssl rand -hex 32`")
	}
	return nil
}

// lockSQLite keeps any server off the SQLite database until the lock is closed.
func (s *settings) lockSQLite(advice string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.DataDir, "serve.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = fmt.Errorf("another server is using %s: %s", s.databasePath(), advice)
	}
	return lock, err
}

func (w *World) openDatabase(ctx context.Context, s *settings) (*db.DB, error) {
	if !w.mustExist {
		if err := s.prepareDataDir(); err != nil {
			return nil, err
		}
	}
	store, err := db.Open(ctx, db.Options{
		Path:        cmp.Or(s.databaseFile, s.databasePath()),
		URL:         s.DatabaseURL,
		Connections: s.DatabaseConnections,
		Scratch:     s.scratch,
		MustExist:   w.mustExist,
		Clock:       w.Clock,
		Steps:       w.ClockSteps,
	})
	if errors.Is(err, db.ErrEmpty) {
		place := "at database_url"
		if s.DatabaseURL == "" {
			dir, _ := filepath.Abs(s.DataDir)
			place = "in " + dir
		}
		return nil, fmt.Errorf("%w %s: give the server's settings with --config or HOLDFAST_DATA_DIR, "+
			"or start a new one with `holdfast serve`", err, place)
	}
	return store, err
}

// useScratch points the settings at an empty installation in a temporary folder.
func (w *World) useScratch(s *settings) (discard func(), err error) {
	dir, err := os.MkdirTemp("", "holdfast-")
	s.DataDir = dir
	s.DatabaseURL = ""
	s.RedisURL = ""
	s.scratch = true
	w.mustExist = false
	return func() { _ = os.RemoveAll(dir) }, err
}
