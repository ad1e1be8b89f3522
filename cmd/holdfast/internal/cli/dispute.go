package cli

import (
	"context"
	"fmt"

	"holdfast/auth/admin"

	"github.com/spf13/cobra"
)

func disputeCommand(w *World) *cobra.Command {
	return group("dispute", "List and settle undone changes and cancelled recoveries",
		disputeListCommand(w), disputeShowCommand(w), disputeSettleCommand(w))
}

func disputeTable(s sheet, cases []admin.Dispute) {
	s.row("ID", "ACCOUNT", "KIND", "OPENED", "SETTLED", "BY", "REASON")
	for _, d := range cases {
		s.row(d.ID, d.Username, d.Kind, d.At, d.Settled, d.SettledBy, d.Reason)
	}
}

func disputeListCommand(w *World) *cobra.Command {
	var settled bool
	out := newPager(w)
	command := &cobra.Command{
		Use:     "list",
		Short:   "List open disputes, newest first",
		Args:    cobra.NoArgs,
		Example: "  holdfast dispute list\n  holdfast dispute list --settled --json",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			page, err := p.admin.Disputes(ctx, actor(), settled, out.cursor)
			if err != nil {
				return err
			}
			return printPage(out, page, "No disputes.", disputeTable)
		}),
	}
	command.Flags().BoolVar(&settled, "settled", false, "list the settled ones")
	return out.addFlags(command)
}

func disputeShowCommand(w *World) *cobra.Command {
	var id int64
	out := &printer{World: w}
	return out.addFlags(&cobra.Command{
		Use:     "show ID",
		Short:   "Show a dispute, with the account's contacts, factors and timeline",
		Args:    numbered(&id),
		Example: "  holdfast dispute show 7",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			file, err := p.admin.Dispute(ctx, actor(), id)
			if err != nil {
				return err
			}
			return out.print(file, func(s sheet) {
				disputeTable(s, []admin.Dispute{file.Dispute})
				section(s, "In dispute", file.Values, func(s sheet, values []admin.Disputed) {
					for _, v := range values {
						s.row(v.Role, v.Kind, v.Value)
					}
				})
				s.row()
				printProfile(s, file.Profile)
			})
		}),
	})
}

func disputeSettleCommand(w *World) *cobra.Command {
	var id int64
	var reason string
	var stolen []string
	command := &cobra.Command{
		Use:   "settle ID --reason R",
		Short: "Close a dispute, and take stolen contacts or factors off the account",
		Args:  numbered(&id),
		Long: "Close a dispute, and the account's other open ones. What --remove names is taken off\n" +
			"for good, with its links, so that its holder cannot freeze the account again.\n" +
			"A freeze stays until you run 'holdfast user unfreeze'.",
		Example: "  holdfast dispute settle 7 --reason \"the owner undid it by mistake\"\n" +
			"  holdfast dispute settle 7 --remove 3f9c… --reason \"the old mailbox was stolen\"",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			if err := p.admin.Settle(ctx, actor(), id, stolen, reason); err != nil {
				return err
			}
			fmt.Fprintf(w.Stdout, "Settled dispute %d.\n", id)
			return nil
		}),
	}
	command.Flags().StringSliceVar(&stolen, "remove", nil,
		"the `ID` of a stolen contact or factor, from 'dispute show'; repeat it for more")
	return needsReason(command, &reason)
}
