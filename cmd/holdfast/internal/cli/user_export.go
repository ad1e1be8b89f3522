package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/userfile"
)

func userExportCommand(w *World) *cobra.Command {
	return &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write every user as CSV that import reads back",
		Args:  cobra.MaximumNArgs(1),
		Long: "Write every user as CSV, to a new file that only you can read or to standard output.\n" +
			"It holds password hashes and authenticator secrets, so guard it like the database.",
		Example: "  holdfast user export users.csv",
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			if len(args) == 0 || args[0] == "-" {
				return p.exportUsers(ctx, w.Stdout)
			}
			return writeNew(args[0], func(file *os.File) error { return p.exportUsers(ctx, file) })
		}),
	}
}

func (p *Program) exportUsers(ctx context.Context, to io.Writer) error {
	notes := map[string]int{}
	err := userfile.WriteCSV(to, func(yield func(userfile.Record, error) bool) {
		for user, err := range p.admin.ExportUsers(ctx, actor()) {
			for _, text := range slices.Compact(user.Notes) {
				notes[text]++
			}
			if !yield(user, err) {
				return
			}
		}
	})
	for _, text := range slices.Sorted(maps.Keys(notes)) {
		fmt.Fprintf(p.Stderr, "note: %s (%s)\n", text, counted(notes[text], "user"))
	}
	return err
}
