package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/auth/admin"
	"holdfast/limits"
)

func holdCommand(w *World) *cobra.Command {
	return group("hold", "List, explain and release holds",
		holdListCommand(w), holdShowCommand(w), holdReleaseCommand(w))
}

func holdTable(s sheet, holds []admin.Hold) {
	s.row("ID", "ACCOUNT", "REASON", "LANE", "SOURCE", "STARTED", "ENDS", "RELEASED")
	for _, h := range holds {
		s.row(h.ID, cmp.Or(h.Username, h.Verification()), h.Reason, h.Lane, h.Source, h.Started, h.Ends, h.Released)
	}
}

func holdListCommand(w *World) *cobra.Command {
	var q admin.HoldSearch
	out := newPager(w)
	command := &cobra.Command{
		Use:   "list [ACCOUNT, PHONE or ADDRESS]",
		Short: "List live holds, the longest to run first",
		Args:  cobra.MaximumNArgs(1),
		Example: "  holdfast hold list\n" +
			"  holdfast hold list owner --past\n" +
			"  holdfast hold list --lane password --json",
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			if len(args) > 0 {
				q.For = args[0]
			}
			page, err := p.admin.Holds(ctx, actor(), q, out.cursor)
			if err != nil {
				return err
			}
			return printPage(out, page, "No holds.", holdTable)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&q.Past, "past", false, "list those that have ended, newest first")
	flags.StringVar(&q.Reason, "reason", "", "only this reason: "+admin.Choices(limits.Reasons))
	flags.StringVar(&q.Period, "period", "", "only those that began in the last 24h, 7d or 30d")
	flags.StringVar(&q.Lane, "lane", "", "only this lane: "+admin.Choices(limits.Lanes))
	return out.addFlags(command)
}

func holdShowCommand(w *World) *cobra.Command {
	var id int64
	out := &printer{World: w}
	return out.addFlags(&cobra.Command{
		Use:     "show ID",
		Short:   "Show a hold and the events that led to it",
		Args:    numbered(&id),
		Example: "  holdfast hold show 42",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			h, err := p.admin.Hold(ctx, actor(), id)
			if err != nil {
				return err
			}
			return out.print(h, func(s sheet) {
				s.row("Account", h.Username)
				if h.APIKey != "" {
					s.row("Verification", h.Verification())
				}
				s.row("Reason", h.Reason)
				s.row("Lane", h.Lane)
				s.row("Factor", h.Factor)
				s.row("Source", h.Source)
				s.row("Key", h.Key)
				s.row("Started", h.Started)
				s.row("Ends", h.Ends)
				s.row("Owner signed in", h.Followed)
				if !h.Released.IsZero() {
					s.row("Released", h.Released, h.ReleasedBy, h.ReleaseWhy)
				}
				section(s, "What led to it", h.Events, eventTable)
			})
		}),
	})
}

func holdReleaseCommand(w *World) *cobra.Command {
	var id int64
	var reason string
	return needsReason(&cobra.Command{
		Use:     "release ID --reason R",
		Short:   "End a hold early",
		Args:    numbered(&id),
		Long:    "End a hold early, and empty the count behind it. Whoever caused it may try again too.",
		Example: `  holdfast hold release 42 --reason "the owner called; it was their own typing"`,
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			if err := p.admin.ReleaseHold(ctx, actor(), id, reason); err != nil {
				return err
			}
			fmt.Fprintf(w.Stdout, "Released hold %d.\n", id)
			return nil
		}),
	}, &reason)
}
