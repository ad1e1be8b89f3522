package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/db"
)

// printer prints a command's result as text or, with --json, as JSON.
type printer struct {
	*World
	asJSON bool
}

func (p *printer) addFlags(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&p.asJSON, "json", false, "print JSON")
	return command
}

// print writes value as JSON, or else lets text lay it out.
func (p *printer) print(value any, text func(sheet)) error {
	if p.asJSON {
		return json.NewEncoder(p.Stdout).Encode(value)
	}
	s := sheet{tabwriter.NewWriter(p.Stdout, 0, 0, 2, ' ', 0)}
	text(s)
	return s.Flush()
}

// sheet lines up columns.
type sheet struct{ *tabwriter.Writer }

func (s sheet) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(cellText(cell), "-")
	}
	fmt.Fprintln(s, strings.Join(texts, "\t"))
}

// cellText writes a value for a table. A time that is not set is empty.
func cellText(cell any) string {
	at, isTime := cell.(time.Time)
	switch {
	case !isTime:
		return fmt.Sprint(cell)
	case at.IsZero():
		return ""
	}
	return at.Format(time.RFC3339)
}

// section prints a titled table, unless it would be empty.
func section[T any](s sheet, title string, items []T, table func(sheet, []T)) {
	if len(items) > 0 {
		fmt.Fprintf(s, "\n%s\n", title)
		table(s, items)
	}
}

// pageSize is a --limit.
type pageSize int

const (
	usualPage   pageSize = 100
	longestPage pageSize = 100_000
)

func (n *pageSize) String() string { return strconv.Itoa(int(*n)) }
func (n *pageSize) Type() string   { return "N" }

func (n *pageSize) Set(text string) error {
	value, err := strconv.Atoi(text)
	*n = pageSize(value)
	if err != nil || *n < 1 || *n > longestPage {
		return fmt.Errorf("write a number from 1 to %d", longestPage)
	}
	return nil
}

// pager is a printer for a numbered list that comes a page at a time.
type pager struct {
	printer
	cursor db.Cursor
}

func newPager(w *World) *pager {
	return &pager{printer: printer{World: w}, cursor: db.Cursor{Most: int(usualPage)}}
}

func (p *pager) addFlags(command *cobra.Command) *cobra.Command {
	command.Flags().Var((*pageSize)(&p.cursor.Most), "limit", "list at most this many")
	command.Flags().Int64Var(&p.cursor.Before, "before", 0, "go on from this `ID`, which the page before names")
	return p.printer.addFlags(command)
}

// printPage says on standard error how to go on, so that a cut list never passes for a whole one.
func printPage[T any](p *pager, page db.Page[T], none string, table func(sheet, []T)) error {
	err := p.print(page.Items, func(s sheet) {
		if len(page.Items) > 0 {
			table(s, page.Items)
		} else if page.Next == 0 {
			s.row(none)
		}
	})
	if page.Next != 0 {
		fmt.Fprintf(p.Stderr, "There is more to look through: add --before %d\n", page.Next)
	}
	return err
}

// numbered accepts one argument, a number, and stores it in id.
func numbered(id *int64) cobra.PositionalArgs {
	return cobra.MatchAll(cobra.ExactArgs(1), func(command *cobra.Command, args []string) (err error) {
		*id, err = strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return fmt.Errorf("%q is not a number: find it with '%s list'", args[0], command.Parent().CommandPath())
		}
		return nil
	})
}

// needsReason gives a command its --reason, and refuses to run without one.
func needsReason(command *cobra.Command, reason *string) *cobra.Command {
	command.Flags().StringVar(reason, "reason", "", "why, for the event log (required)")
	command.PreRunE = func(*cobra.Command, []string) error {
		if strings.TrimSpace(*reason) == "" {
			return errors.New(`give a reason for the event log, such as --reason "the owner called"`)
		}
		return nil
	}
	return command
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
