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
	"time"

	"github.com/mattn/go-isatty"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"holdfast/auth"
	"holdfast/auth/admin"
	"holdfast/internal/db"
	"holdfast/internal/userfile"
)

// importFlags are the options of `user import`.
type importFlags struct {
	dryRun bool
	file   userfile.Options
	plan   admin.ImportOptions
}

func (f *importFlags) check(*cobra.Command, []string) error {
	if !f.file.Format.Known() {
		return fmt.Errorf("--format is %q: write %s", f.file.Format, userfile.FormatNames)
	}
	if !f.plan.Phones.Known() {
		return fmt.Errorf("--phones is %q: write national or international", f.plan.Phones)
	}
	return nil
}

func userImportCommand(w *World) *cobra.Command {
	var f importFlags
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Add users from CSV, Auth0, Authelia, Firebase, htpasswd or Keycloak",
		Args:  cobra.ExactArgs(1),
		Long: "Add the users in a file or, if any line has a fault, nobody. Without --update, accounts\n" +
			"that exist are never changed. It is safe to repeat. FILE may be - for standard input.",
		Example: "  holdfast user import users.csv --dry-run\n" +
			"  holdfast user import users_database.yml --update",
		PreRunE: f.check,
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
			p, discard, err := w.openForImport(ctx, f.dryRun)
			defer discard()
			if err != nil {
				return err
			}
			err = p.importUsers(ctx, in, size, f)
			return errors.Join(err, p.Close())
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "report what would happen, and change nothing")
	flags.StringVar((*string)(&f.file.Format), "format", "",
		userfile.FormatNames+"; unless given, told from the content")
	flags.BoolVar(&f.plan.Update, "update", false,
		"also set the groups and disabled flag of those who are here already")
	flags.StringVar((*string)(&f.plan.Phones), "phones", "",
		"how to read numbers without a +: national, or international if each starts with its country code")
	flags.StringArrayVar(&f.file.Ignore, "ignore-column", nil, "do not read the column with this `heading`")
	flags.BoolVar(&f.file.TrustUnverified, "trust-unverified", false,
		"keep the addresses and numbers that the file marks as unverified")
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

func (p *Program) importUsers(ctx context.Context, in io.Reader, size int64, f importFlags) error {
	// The whole file stays in memory, so the heap need not be left room to double.
	usualPercent := debug.SetGCPercent(50)
	defer debug.SetGCPercent(usualPercent)

	bar := p.progress("Checking", size)
	f.file.Now = p.DB.Now()
	plan, err := p.admin.PlanImport(ctx, actor(), userfile.Read(io.TeeReader(in, bar), f.file), f.plan)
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
	p.printRespellings(plan.Respelt)
	if !f.dryRun {
		if err := p.storeImport(ctx, plan); err != nil {
			return err
		}
	}
	p.printImported(plan, f)
	return nil
}

func (p *Program) storeImport(ctx context.Context, plan *admin.Import) error {
	done, total := 0, plan.New()+plan.Updated()
	bar := p.progress("Adding", int64(max(total, 1)))
	err := p.admin.Import(ctx, actor(), plan, func(users int) {
		done += users
		_ = bar.Add(users)
	})
	_ = bar.Finish()
	if err != nil {
		return fmt.Errorf("%w; stopped after %d of %s, so run the same import again for the rest",
			err, done, counted(total, "user"))
	}
	return nil
}

func (p *Program) printImported(plan *admin.Import, f importFlags) {
	add, update := "Added", "updated"
	if f.dryRun {
		add, update = "Would add", "would be updated"
	}
	summary := fmt.Sprintf("%s %s; %d already here", add, counted(plan.New(), "user"), plan.Present)
	if f.plan.Update {
		summary += fmt.Sprintf("; %d %s", plan.Updated(), update)
	}
	if plan.LeftOut > 0 {
		summary += fmt.Sprintf("; %d left out", plan.LeftOut)
	}
	fmt.Fprintln(p.Stdout, summary+".")
	if plan.Disabled > 0 {
		fmt.Fprintf(p.Stdout, "Arriving disabled, as the file says: %s.\n", counted(plan.Disabled, "user"))
	}
	if plan.NeedsSetUp > 0 {
		lacking := "a password or a second factor"
		if p.settings.SignIn == auth.CodeMode {
			lacking = "a phone that can be texted"
		}
		fmt.Fprintf(p.Stdout, "%d cannot sign in yet, for lack of %s. "+
			"Invite them with: holdfast user invite-all --send\n", plan.NeedsSetUp, lacking)
	}
}

func (p *Program) printRespellings(all []admin.Respelling) {
	if len(all) > 0 {
		fmt.Fprintln(p.Stderr, "note: these usernames change, and apps will be told the new spelling, "+
			"as in Remote-User; rename the user in any app that tells the two apart:")
	}
	for _, name := range all {
		fmt.Fprintf(p.Stderr, "  %q becomes %s\n", name.From, name.To)
	}
}

// printNotes says each thing once, with the first few lines that it is true of.
func (p *Program) printNotes(notes map[string][]int) {
	byFirstLine := func(a, b string) int {
		return cmp.Or(cmp.Compare(notes[a][0], notes[b][0]), cmp.Compare(a, b))
	}
	for _, text := range slices.SortedFunc(maps.Keys(notes), byFirstLine) {
		fmt.Fprintf(p.Stderr, "note: %s (%s)\n", text, admin.NameLines(notes[text]))
	}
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
