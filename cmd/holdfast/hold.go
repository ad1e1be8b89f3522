package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

func holdCommand(w *world) *cobra.Command {
	return group("hold", "List and release holds", holdListCommand(w), holdReleaseCommand(w))
}

func holdListCommand(w *world) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "list", Short: "List live holds", Args: cobra.NoArgs,
		RunE: w.withProgram(func(ctx context.Context, p *program, _ []string) error {
			live, _, err := p.auth.Holds(ctx, 100)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(w.stdout).Encode(live)
			}
			table := tabwriter.NewWriter(w.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tACCOUNT\tREASON\tLANE\tENDS")
			for _, h := range live {
				fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", h.ID, cmp.Or(h.Username, "-"), h.Reason, h.Lane, h.Ends.Format(time.RFC3339))
			}
			return table.Flush()
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func holdReleaseCommand(w *world) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: "release ID --reason R", Short: "End a hold early", Args: cobra.ExactArgs(1),
		RunE: w.withProgram(func(ctx context.Context, p *program, args []string) error {
			id, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fmt.Errorf("%q is not a hold's number: see holdfast hold list", args[0])
			}
			if err := p.auth.ReleaseHold(ctx, actor(), id, reason); err != nil {
				return err
			}
			fmt.Fprintf(w.stdout, "Released hold %d.\n", id)
			return nil
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for the event log")
	return command
}
