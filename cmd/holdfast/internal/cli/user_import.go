package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"holdfast/auth"
	"holdfast/internal/db"
	"holdfast/internal/userfile"
)

func userImportCommand(w *World) *cobra.Command {
	var dryRun bool
	var format string
	command := &cobra.Command{
		Use: "import FILE", Short: "Add users from CSV, Authelia, htpasswd or Keycloak", Args: cobra.ExactArgs(1),
		Long: "Add the users in a file: all of them or, if any line has a fault, none. Accounts\n" +
			"that exist are never changed, so it is safe to repeat. FILE may be - for standard input.",
		Example: "  holdfast user import users.csv --dry-run\n  holdfast user import users_database.yml --format authelia",
		PreRunE: func(*cobra.Command, []string) error {
			if !userfile.Format(format).Known() {
				return fmt.Errorf("--format is %q: write csv, authelia, htpasswd or keycloak", format)
			}
			return nil
		},
		RunE: doing(func(ctx context.Context, args []string) error {
			in, size := w.Stdin, int64(-1)
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
					size = info.Size()
				}
				in = file
			}
			p, discard, err := w.openForImport(ctx, dryRun)
			defer discard()
			if err != nil {
				return err
			}
			return errors.Join(p.importUsers(ctx, in, size, userfile.Format(format), dryRun), p.Close())
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "report what would happen, and change nothing")
	command.Flags().StringVar(&format, "format", "", "csv, authelia, htpasswd or keycloak; unless given, told from the content")
	return command
}

// openForImport tries a dry run on a throwaway installation where there is none yet.
func (w *World) openForImport(ctx context.Context, dryRun bool) (p *Program, discard func(), err error) {
	discard = func() {}
	s, err := w.settings()
	if err != nil {
		return nil, discard, err
	}
	w.mustExist = dryRun
	if p, err = open(ctx, w, s); !errors.Is(err, db.ErrEmpty) {
		return p, discard, err
	}
	if discard, err = w.useScratch(s); err != nil {
		return nil, discard, err
	}
	p, err = open(ctx, w, s)
	return p, discard, err
}

func (p *Program) importUsers(ctx context.Context, in io.Reader, size int64, format userfile.Format, dryRun bool) error {
	// The whole file stays in memory, so the heap need not be left room to double.
	defer debug.SetGCPercent(debug.SetGCPercent(25))

	bar := p.progress("Checking", size)
	plan, err := p.auth.PlanImport(ctx, userfile.Read(io.TeeReader(in, bar), format))
	if _ = bar.Finish(); err != nil {
		return err
	}
	p.printNotes(plan.Notes)
	for _, fault := range plan.Faults {
		fmt.Fprintln(p.Stderr, fault)
	}
	if len(plan.Faults) > 0 {
		return fmt.Errorf("the file has %s, so nobody was added", counted(len(plan.Faults), "fault"))
	}
	verb := "Would add"
	if !dryRun {
		verb, bar = "Added", p.progress("Adding", int64(max(plan.New(), 1)))
		err = p.auth.Import(ctx, actor(), plan, func() { _ = bar.Add(1) })
		if _ = bar.Finish(); err != nil {
			return fmt.Errorf("%w; nobody was added", err)
		}
	}
	fmt.Fprintf(p.Stdout, "%s %s; %d already here.\n", verb, counted(plan.New(), "user"), plan.Present)
	if plan.NeedsSetUp > 0 {
		lacking := "a password or a second factor"
		if p.settings.SignIn == auth.CodeMode {
			lacking = "a phone"
		}
		fmt.Fprintf(p.Stdout, "%d cannot sign in yet, for lack of %s. Invite them with: holdfast user invite-all --send\n", plan.NeedsSetUp, lacking)
	}
	return nil
}

// printNotes says each thing once, with the first few lines that it is true of.
func (p *Program) printNotes(notes map[string][]int) {
	const shown = 5
	for _, text := range slices.SortedFunc(maps.Keys(notes), func(a, b string) int {
		return cmp.Or(cmp.Compare(notes[a][0], notes[b][0]), cmp.Compare(a, b))
	}) {
		lines := notes[text]
		where := "line " + fmt.Sprint(lines[0])
		if len(lines) > 1 {
			where = "lines " + strings.ReplaceAll(strings.Trim(fmt.Sprint(lines[:min(len(lines), shown)]), "[]"), " ", ", ")
		}
		if len(lines) > shown {
			where += fmt.Sprintf(" and %d more", len(lines)-shown)
		}
		fmt.Fprintf(p.Stderr, "note: %s (%s)\n", text, where)
	}
}

// progress returns a bar that shows only on a terminal. An unknown total is -1.
func (w *World) progress(doing string, total int64) *progressbar.ProgressBar {
	file, isFile := w.Stderr.(*os.File)
	return progressbar.NewOptions64(total,
		progressbar.OptionSetVisibility(isFile && isatty.IsTerminal(file.Fd())), progressbar.OptionSetWriter(w.Stderr),
		progressbar.OptionSetDescription(doing), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
}
