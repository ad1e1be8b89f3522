package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/auth/admin"
	"holdfast/internal/userfile"
)

func userInviteAllCommand(w *World) *cobra.Command {
	var send bool
	command := &cobra.Command{
		Use:   "invite-all",
		Short: "Invite everyone who cannot sign in yet",
		Args:  cobra.NoArgs,
		Long: "Invite every account that lacks a password or a second factor, as after an import.\n" +
			"Links that are not sent are printed as CSV. Each sets up an account, so hand it only to its owner.",
		Example: "  holdfast user invite-all --send\n  holdfast user invite-all > links.csv",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			out := csv.NewWriter(w.Stdout)
			var sent, printed int
			err := p.admin.InviteAll(ctx, actor(), send, func(i admin.Invitee) error {
				if i.Link == "" {
					sent++
					return nil
				}
				printed++
				if printed == 1 {
					_ = out.Write([]string{"username", "email", "phone", "link"}) // the next write reports a failure
				}
				row := []string{userfile.Cell(i.Username), userfile.Cell(i.Email), userfile.Cell(i.Phone), i.Link}
				return out.Write(row)
			})
			out.Flush()
			fmt.Fprintf(w.Stderr, "Queued %s for the server to send, and printed %s for you to hand over.\n",
				counted(sent, "invitation"), counted(printed, "link"))
			return errors.Join(err, out.Error())
		}),
	}
	command.Flags().BoolVar(&send, "send", false,
		"send each link by mail, or else by text, where the account can be reached")
	return command
}
