package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/files"
	"holdfast/internal/secret"
)

func restoreCommand(w *World) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup in place of the database",
		Args:  cobra.ExactArgs(1),
		Long: "Put a backup in place of the SQLite database, which is kept under another name. Stop the\n" +
			"server first, and put the secret key from the time of the backup in data_dir or secret_key.",
		Example: "  holdfast restore /backups/holdfast-2030-03-04.db",
		RunE: doing(func(ctx context.Context, args []string) error {
			s, err := w.settings()
			if err != nil {
				return err
			}
			if s.DatabaseURL != "" {
				return errors.New("the database is PostgreSQL: stop every instance, and restore it with pg_restore")
			}
			return w.restore(ctx, s, args[0])
		}),
	}
}

func (w *World) restore(ctx context.Context, s *settings, path string) error {
	backup, err := os.Open(path)
	if err != nil {
		return err
	}
	defer backup.Close()
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return fmt.Errorf("%[1]s-wal holds changes that %[1]s lacks: "+
			"stop whatever has it open, and run `sqlite3 %[1]s 'PRAGMA wal_checkpoint(TRUNCATE)'`", path)
	}
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return fmt.Errorf("data_dir: %w", err)
	}
	lock, err := s.lockSQLite("stop it first")
	if err != nil {
		return err
	}
	defer lock.Close()

	var kept string
	err = files.Write(s.databasePath(), func(file *os.File) error {
		if _, err := io.Copy(file, backup); err != nil {
			return err
		}
		if err := w.verifyCopy(ctx, s, file.Name()); err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
		// The server's user must be able to open the file, even if root restores it.
		keyOwnerErr := files.MatchOwner(file, s.keyPath())
		databaseOwnerErr := files.MatchOwner(file, s.databasePath())
		if err := errors.Join(keyOwnerErr, databaseOwnerErr); err != nil {
			return err
		}
		today := w.Clock().UTC().Format(time.DateOnly)
		kept, err = setAside(s.databasePath(), ".before-"+today+"-"+secret.NewID()[:6])
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(w.Stdout, "Restored %s. You can start the server.\n", path)
	if kept != "" {
		fmt.Fprintf(w.Stdout, "The database that it replaced is %s; delete that once all is well.\n", kept)
	}
	return nil
}

// setAside renames a database with its log, which SQLite would otherwise replay over the restored one.
func setAside(path, ending string) (kept string, err error) {
	for _, part := range []string{"", "-wal", "-shm"} {
		err := files.Rename(path+part, path+ending+part)
		switch {
		case err == nil && part == "":
			kept = path + ending
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return "", err
		}
	}
	return kept, nil
}
