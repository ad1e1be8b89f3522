package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"holdfast/internal/db"
	"holdfast/internal/files"
	"holdfast/internal/secret"
)

func backupCommand(w *World) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database, while the server runs",
		Args:  cobra.ExactArgs(1),
		Long: "Copy the SQLite database to a new file, and verify the copy. The secret key is not in\n" +
			"it, and a restore needs both: keep a copy of the key, apart from the backups.",
		Example: "  holdfast backup /backups/holdfast-$(date +%F).db",
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			s := p.settings
			if s.DatabaseURL != "" {
				return fmt.Errorf("the database is PostgreSQL: back it up with `pg_dump --format=custom`, "+
					"and keep a copy of %s apart from the dumps", s.keyPlace())
			}
			err := writeNew(args[0], func(file *os.File) error {
				if err := p.DB.Snapshot(ctx, file); err != nil {
					return err
				}
				return w.verifyCopy(ctx, s, file.Name())
			})
			if err != nil {
				return err
			}
			fmt.Fprintf(w.Stdout, "Backed up to %s.\n", args[0])
			fmt.Fprintln(w.Stdout, "The secret key is not in it, and it cannot be restored without that key.")
			fmt.Fprintf(w.Stdout, "Keep a copy of %s somewhere safe, apart from the backups.\n", s.keyPlace())
			return nil
		}),
	}
}

// writeNew makes a file, whole or not at all, where there was none.
func writeNew(path string, fill func(*os.File) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: name a new file", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%w: name a file in a folder that exists", err)
	}
	return files.Write(path, fill)
}

// verifyCopy checks that a database file is whole and that the secret key opens it.
func (w *World) verifyCopy(ctx context.Context, s *settings, path string) error {
	store, err := db.Open(ctx, db.Options{Path: path, MustExist: true, Clock: w.Clock})
	if err != nil {
		return fmt.Errorf("the file is not a whole Holdfast backup (%w)", err)
	}
	if err := store.Verify(ctx); err != nil {
		return errors.Join(err, store.Close())
	}
	_, err = secret.Unlock(ctx, store, s.SecretKey, s.keyPath())
	return errors.Join(err, store.Close())
}
