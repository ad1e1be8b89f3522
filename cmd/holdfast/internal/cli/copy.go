package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

func copyCommand(w *World) *cobra.Command {
	return &cobra.Command{
		Use:   "copy-to-postgres",
		Short: "Copy the SQLite database into PostgreSQL",
		Args:  cobra.NoArgs,
		Long: "Copy the SQLite database in data_dir into the unused PostgreSQL database that database_url names.\n" +
			"Stop the server first. Either everything is copied or nothing is, and the SQLite database is kept.",
		Example: "  HOLDFAST_DATABASE_URL=postgres://holdfast@db.example.com/holdfast holdfast copy-to-postgres",
		RunE:    doing(func(ctx context.Context, _ []string) error { return w.copyToPostgres(ctx) }),
	}
}

func (w *World) copyToPostgres(ctx context.Context) error {
	s, err := w.settings()
	if err != nil {
		return err
	}
	if s.DatabaseURL == "" {
		return errors.New("there is nowhere to copy to: set database_url to an empty PostgreSQL database")
	}
	if _, err := os.Stat(s.databasePath()); err != nil {
		return fmt.Errorf("there is nothing to copy (%w): "+
			"set data_dir to the folder that holds the SQLite database", err)
	}
	lock, err := s.lockSQLite("stop it first, or its later changes would be left behind")
	if err != nil {
		return err
	}
	defer lock.Close()
	source, err := db.Open(ctx, db.Options{Path: s.databasePath(), Clock: w.Clock})
	if err != nil {
		return err
	}
	defer source.Close()
	// A copy is of no use without its key.
	if _, err := secret.Unlock(ctx, source, s.SecretKey, s.keyPath()); err != nil {
		return err
	}
	target, err := db.Open(ctx, db.Options{URL: s.DatabaseURL, Clock: w.Clock})
	if err != nil {
		return err
	}
	defer target.Close()

	copied, err := source.CopyTo(ctx, target)
	if errors.Is(err, db.ErrUsed) {
		return fmt.Errorf("%w, so nothing was copied: name a new one, and run no other command on it first", err)
	}
	if err != nil {
		return fmt.Errorf("the copy failed, and can be run again: %w", err)
	}
	table := tabwriter.NewWriter(w.Stdout, 0, 0, 2, ' ', 0)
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
