package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"holdfast/auth"
	"holdfast/auth/admin"

	"github.com/spf13/cobra"
)

func userCommand(w *World) *cobra.Command {
	command := group("user", "Add and look after accounts", userAddCommand(w))
	command.AddCommand(userListCommand(w), userShowCommand(w))
	command.AddCommand(userActionCommands(w)...)
	command.AddCommand(userImportCommand(w), userExportCommand(w), userInviteAllCommand(w))
	return command
}

func userAddCommand(w *World) *cobra.Command {
	var u admin.NewUser
	out := &printer{World: w}
	var passwordOnStdin, send bool
	var command *cobra.Command
	command = &cobra.Command{
		Use:   "add NAME",
		Short: "Create an account",
		Args:  cobra.ExactArgs(1),
		Long: "Create an account. Its contacts count as verified. If it still lacks a password\n" +
			"or a second factor, an invitation link is printed for you to hand over. If its number\n" +
			"is all that it needs, the invitation has no link, and says where to sign in.",
		Example: "  holdfast user add owner --email owner@example.com --group staff\n" +
			"  holdfast user add owner --phone +12025550119 --password-stdin < password.txt",
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			u.Username = args[0]
			if passwordOnStdin {
				typed, err := io.ReadAll(io.LimitReader(w.Stdin, 4096))
				u.Password = strings.TrimRight(string(typed), "\r\n")
				if err != nil || u.Password == "" {
					return errors.Join(err, errors.New("--password-stdin found no password on standard input"))
				}
			}
			if !command.Flags().Changed("send") {
				send = p.settings.SignIn == auth.CodeMode
			}
			added, err := p.admin.AddUser(ctx, actor(), u, send)
			if errors.Is(err, admin.ErrFormerUsername) {
				return fmt.Errorf("%w: choose another, or add --reuse-username", err)
			}
			if err != nil {
				return err
			}
			p.reportReach(ctx, u, added, send)
			if out.asJSON {
				return out.print(added, nil)
			}
			fmt.Fprintf(w.Stdout, "Added %s.\n", u.Username)
			if added.Welcomed {
				fmt.Fprintf(w.Stdout, "They sign in at %s with their mobile number.\n", p.settings.BaseURL)
			}
			if added.Invitation != "" {
				linkLife := p.languages.Match().Duration(p.settings.Limits.InviteLinkLife)
				fmt.Fprintf(w.Stdout, "Give them this link, which works for %s:\n\n  %s\n", linkLife, added.Invitation)
			}
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringVar(&u.Name, "name", "", "the name that apps show")
	flags.StringVar(&u.Email, "email", "", "an email `address`")
	flags.StringVar(&u.Phone, "phone", "", "a mobile `number`")
	flags.StringVar(&u.TOTP, "totp-secret", "", "an authenticator app's secret, in `base32`")
	flags.StringSliceVar(&u.Groups, "group", nil, "a `group` to join; repeat it for more")
	flags.StringVar(&u.Reason, "reason", "", "why, for the event log")
	flags.BoolVar(&u.Admin, "admin", false, "make an administrator")
	flags.BoolVar(&u.Support, "support", false, "make support staff, who may use a part of the console")
	flags.BoolVar(&u.ReuseUsername, "reuse-username", false,
		"allow a deleted account's username, and so whatever apps keep under it")
	flags.BoolVar(&send, "send", false, `also send the invitation by mail and text; the default if sign_in is "code"`)
	flags.BoolVar(&passwordOnStdin, "password-stdin", false, "read the password from standard input")
	return out.addFlags(command)
}
