package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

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

// reportReach says what is wrong with a new user's contacts, and where their invitation has gone.
func (p *Program) reportReach(ctx context.Context, u admin.NewUser, added admin.AddedUser, send bool) {
	reach, err := p.admin.ReachOf(ctx, actor(), u)
	if err != nil {
		return // the user was added, so neither the actor nor the contacts can be at fault
	}
	for _, warning := range reach.Warnings {
		fmt.Fprintln(p.Stderr, "warning:", warning)
	}
	switch {
	case !send:
	case added.Invitation == "" && !added.Welcomed:
		fmt.Fprintln(p.Stderr, "Nothing was sent, since the account needs no invitation. Give them their password.")
	case len(reach.Contacts) == 0:
		fmt.Fprintln(p.Stderr, "warning: the invitation was not sent, since no mail or text can reach this user")
	default:
		fmt.Fprintf(p.Stderr, "Queued the invitation for the server to send to %s.\n",
			strings.Join(reach.Contacts, " and "))
	}
}
