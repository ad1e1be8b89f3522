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
	"strconv"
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
		Use:   "import FILE",
		Short: "Add users from CSV, Authelia, htpasswd or Keycloak",
		Args:  cobra.ExactArgs(1),
		Long: "Add the users in a file: all of them or, if any line has a fault, none. Accounts\n" +
			"that exist are never changed, so it is safe to repeat. FILE may be - for standard input.",
		Example: "  holdfast user import users.csv --dry-run\n" +
			"  holdfast user import users_database.yml --format authelia",
		PreRunE: func(*cobra.Command, []string) error {
			if !userfile.Format(format).Known() {
				return fmt.Errorf("--format is %q: write csv, authelia, htpasswd or keycloak", format)
			}
			return nil
		},
		RunE: doing(func(ctx context.Context, args []string) error {
			in := w.Stdin
			size := int64(-1) // unknown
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
			err = p.importUsers(ctx, in, size, userfile.Format(format), dryRun)
			return errors.Join(err, p.Close())
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "report what would happen, and change nothing")
	command.Flags().StringVar(&format, "format", "",
		"csv, authelia, htpasswd or keycloak; unless given, told from the content")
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
	p, err = open(ctx, w, s)
	if !errors.Is(err, db.ErrEmpty) {
		return p, discard, err
	}
	discard, err = w.useScratch(s)
	if err != nil {
		return nil, discard, err
	}
	p, err = open(ctx, w, s)
	return p, discard, err
}

func (p *Program) importUsers(
	ctx context.Context, in io.Reader, size int64, format userfile.Format, dryRun bool,
) error {
	// The whole file stays in memory, so the heap need not be left room to double.
	usualPercent := debug.SetGCPercent(25)
	defer debug.SetGCPercent(usualPercent)

	bar := p.progress("Checking", size)
	plan, err := p.admin.PlanImport(ctx, actor(), userfile.Read(io.TeeReader(in, bar), userfile.Options{Format: format}))
	_ = bar.Finish()
	if err != nil {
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
		verb = "Added"
		bar = p.progress("Adding", int64(max(plan.New(), 1)))
		err = p.admin.Import(ctx, actor(), plan, func() { _ = bar.Add(1) })
		_ = bar.Finish()
		if err != nil {
			return fmt.Errorf("%w; nobody was added", err)
		}
	}
	fmt.Fprintf(p.Stdout, "%s %s; %d already here.\n", verb, counted(plan.New(), "user"), plan.Present)
	if plan.NeedsSetUp > 0 {
		lacking := "a password or a second factor"
		if p.settings.SignIn == auth.CodeMode {
			lacking = "a phone"
		}
		fmt.Fprintf(p.Stdout, "%d cannot sign in yet, for lack of %s. "+
			"Invite them with: holdfast user invite-all --send\n", plan.NeedsSetUp, lacking)
	}
	return nil
}

// printNotes says each thing once, with the first few lines that it is true of.
func (p *Program) printNotes(notes map[string][]int) {
	byFirstLine := func(a, b string) int {
		return cmp.Or(cmp.Compare(notes[a][0], notes[b][0]), cmp.Compare(a, b))
	}
	for _, text := range slices.SortedFunc(maps.Keys(notes), byFirstLine) {
		fmt.Fprintf(p.Stderr, "note: %s (%s)\n", text, nameLines(notes[text]))
	}
}

// nameLines writes "line 3", "lines 3, 4" or "lines 3, 4, 5, 6, 7 and 2 more".
func nameLines(lines []int) string {
	const shown = 5
	if len(lines) == 1 {
		return "line " + strconv.Itoa(lines[0])
	}
	var numbers []string
	for _, line := range lines[:min(len(lines), shown)] {
		numbers = append(numbers, strconv.Itoa(line))
	}
	named := "lines " + strings.Join(numbers, ", ")
	if len(lines) > shown {
		named += fmt.Sprintf(" and %d more", len(lines)-shown)
	}
	return named
}

// progress returns a bar that shows only on a terminal. An unknown total is -1.
func (w *World) progress(doing string, total int64) *progressbar.ProgressBar {
	file, isFile := w.Stderr.(*os.File)
	onTerminal := isFile && isatty.IsTerminal(file.Fd())
	return progressbar.NewOptions64(total,
		progressbar.OptionSetVisibility(onTerminal),
		progressbar.OptionSetWriter(w.Stderr),
		progressbar.OptionSetDescription(doing),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
}
