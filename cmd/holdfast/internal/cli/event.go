package cli

import (
	"context"

	"holdfast/auth/admin"

	"github.com/spf13/cobra"
)

func eventCommand(w *World) *cobra.Command {
	return group("event", "Search and export the event log", eventListCommand(w), eventExportCommand(w))
}

func eventTable(s sheet, events []admin.Event) {
	s.row("ID", "TIME", "KIND", "ACCOUNT", "BY", "ADDRESS", "DETAIL")
	for _, e := range events {
		s.row(e.ID, e.At, e.Kind, e.Username, e.Actor, e.Address, e.Detail)
	}
}

func addEventFilters(command *cobra.Command, q *admin.EventSearch) {
	flags := command.Flags()
	flags.StringVar(&q.Account, "account", "", "only this account's events")
	flags.StringVar(&q.Kind, "kind", "", "only this kind, such as signed_in or wrong_code")
	flags.StringVar(&q.Address, "address", "", "only events from this IP address")
	flags.StringVar(&q.From, "from", "", "the first `day` in UTC, such as 2030-03-04, or an RFC 3339 time")
	flags.StringVar(&q.To, "to", "", "the last `day`, or a time to stop before")
	flags.StringVar(&q.By, "by", "", `only what this administrator did, or "command" for what commands did`)
	flags.BoolVar(&q.Administered, "by-admins", false, "only what administrators and commands did")
}

func eventListCommand(w *World) *cobra.Command {
	var q admin.EventSearch
	out := newPager(w)
	command := &cobra.Command{
		Use:   "list",
		Short: "List events, newest first",
		Args:  cobra.NoArgs,
		Example: "  holdfast event list --account owner\n" +
			"  holdfast event list --by-admins --from 2030-03-04 --json",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			page, err := p.admin.Events(ctx, actor(), q, out.cursor)
			if err != nil {
				return err
			}
			return printPage(out, page, "No events.", eventTable)
		}),
	}
	addEventFilters(command, &q)
	return out.addFlags(command)
}

func eventExportCommand(w *World) *cobra.Command {
	var q admin.EventSearch
	command := &cobra.Command{
		Use:     "export",
		Short:   "Print every matching event as CSV that is safe to open in a spreadsheet",
		Args:    cobra.NoArgs,
		Example: "  holdfast event export --from 2030-03-01 --to 2030-03-31 > march.csv",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			return p.admin.ExportEvents(ctx, actor(), q, w.Stdout)
		}),
	}
	addEventFilters(command, &q)
	return command
}
