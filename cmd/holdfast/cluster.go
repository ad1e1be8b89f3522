package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// checkServers refuses an address whose password would be read as part of the host or
// the database's name, since errors quote those.
func (s *settings) checkServers() error {
	for _, server := range []struct{ setting, address string }{{"database_url", s.DatabaseURL}, {"redis_url", s.RedisURL}} {
		_, rest, _ := strings.Cut(server.address, "://")
		if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
			return fmt.Errorf("%s is ambiguous: in a name or a password, write @ as %%40, / as %%2F, ? as %%3F and # as %%23", server.setting)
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
	} else if _, err := os.Stat(s.keyPath()); s.SecretKey == "" && errors.Is(err, fs.ErrNotExist) {
		return errors.New("database_url needs secret_key, the same on every instance: use the key that the database already has or, for a new one, make it with `openssl rand -hex 32`")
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

func copyCommand(w *world) *cobra.Command {
	return &cobra.Command{
		Use: "copy-to-postgres", Short: "Copy the SQLite database into PostgreSQL", Args: cobra.NoArgs,
		Long: "Copy the SQLite database in data_dir into the unused PostgreSQL database that database_url names.\n" +
			"Stop the server first. Either everything is copied or nothing is, and the SQLite database is kept.",
		Example: "  HOLDFAST_DATABASE_URL=postgres://holdfast@db.example.com/holdfast holdfast copy-to-postgres",
		RunE:    doing(func(ctx context.Context, _ []string) error { return w.copyToPostgres(ctx) }),
	}
}

func (w *world) copyToPostgres(ctx context.Context) error {
	s, err := w.settings()
	if err != nil {
		return err
	}
	if s.DatabaseURL == "" {
		return errors.New("there is nowhere to copy to: set database_url to an empty PostgreSQL database")
	}
	if _, err := os.Stat(s.databasePath()); err != nil {
		return fmt.Errorf("there is nothing to copy (%w): set data_dir to the folder that holds the SQLite database", err)
	}
	lock, err := s.lockSQLite("stop it first, or its later changes would be left behind")
	if err != nil {
		return err
	}
	defer lock.Close()
	source, err := db.Open(ctx, db.Options{Path: s.databasePath(), Clock: w.clock})
	if err != nil {
		return err
	}
	defer source.Close()
	// A copy is of no use without its key.
	if _, err := secret.Unlock(ctx, source, s.SecretKey, s.keyPath()); err != nil {
		return err
	}
	target, err := db.Open(ctx, db.Options{URL: s.DatabaseURL, Clock: w.clock})
	if err != nil {
		return err
	}
	defer target.Close()

	copied, err := source.CopyTo(ctx, target)
	if errors.Is(err, db.ErrUsed) {
		return fmt.Errorf("%w, so nothing was copied: name a new one, and run no other command on it first", err)
	} else if err != nil {
		return fmt.Errorf("the copy failed, and can be run again: %w", err)
	}
	table := tabwriter.NewWriter(w.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TABLE\tROWS")
	for _, c := range copied {
		fmt.Fprintf(table, "%s\t%d\n", c.Table, c.Rows)
	}
	key := "the same secret_key"
	if s.SecretKey == "" {
		key = "secret_key set to the text in " + s.keyPath()
	}
	fmt.Fprintf(table, "\nCopied. Start every instance with this database_url and %s.\n", key)
	return table.Flush()
}
