package cli

import (
	"context"
	"fmt"

	"holdfast/auth/admin"

	"github.com/spf13/cobra"
)

// userAction describes a command that acts on one account, for a reason.
type userAction struct {
	name, short, long, example, done string
}

// linkOperation is an operation on an account that may end in a link.
type linkOperation func(
	s *admin.Service, ctx context.Context, by admin.Actor, id, reason string,
) (admin.OwnerLink, error)

// linkless adapts an operation that never ends in a link.
func linkless(act func(*admin.Service, context.Context, admin.Actor, string, string) error) linkOperation {
	return func(s *admin.Service, ctx context.Context, by admin.Actor, id, reason string) (admin.OwnerLink, error) {
		return admin.OwnerLink{}, act(s, ctx, by, id, reason)
	}
}

func (a userAction) command(w *World, act linkOperation) *cobra.Command {
	var reason string
	return needsReason(&cobra.Command{
		Use:     a.name + " NAME --reason R",
		Short:   a.short,
		Long:    a.long,
		Args:    cobra.ExactArgs(1),
		Example: "  holdfast user " + a.name + " " + a.example,
		RunE: w.withUser(func(ctx context.Context, p *Program, id string) error {
			h, err := act(p.admin, ctx, actor(), id, reason)
			if err != nil {
				return err
			}
			fmt.Fprintln(w.Stdout, a.done)
			if h.Lacking != nil {
				fmt.Fprintf(w.Stdout, "But the owner cannot sign in yet, since %s.\n", h.Lacking)
			}
			if h.Link == "" {
				return nil
			}
			words := p.languages.Match()
			when := "until " + words.Time(h.Until)
			if !h.From.IsZero() {
				when = "from " + words.Time(h.From) + " " + when
			}
			fmt.Fprintf(w.Stdout, "Give the owner this link, which works %s:\n\n  %s\n", when, h.Link)
			return nil
		}),
	}, &reason)
}

func userActionCommands(w *World) []*cobra.Command {
	return []*cobra.Command{
		userEditCommand(w), userContactsCommand(w),
		userUnfreezeCommand(w), userRecoverCommand(w), userSignOutAllCommand(w),
		userAction{
			name:    "invite",
			short:   "Replace the invitation of an account that is not set up yet",
			example: `owner --reason "the first link expired"`,
			done:    "Invited again.",
		}.command(w, (*admin.Service).Reinvite),
		userAction{
			name:    "reset",
			short:   "Make a link that, with one of the account's factors, sets a new password",
			example: `owner --reason "forgot the password; asked in person"`,
			done:    "Made a reset link. It still needs one of the account's factors.",
		}.command(w, (*admin.Service).MakeResetLink),
		userAction{
			name:    "disable",
			short:   "Sign an account out and keep it out",
			example: `owner --reason "left the company"`,
			done:    "Disabled.",
		}.command(w, linkless((*admin.Service).DisableUser)),
		userAction{
			name:    "enable",
			short:   "Let a disabled account sign in again",
			example: `owner --reason "back from leave"`,
			done:    "Enabled.",
		}.command(w, linkless((*admin.Service).EnableUser)),
		userAction{
			name:    "sign-out",
			short:   "End all of an account's sessions and app passwords",
			example: `owner --reason "lost a laptop"`,
			done:    "Signed out everywhere.",
		}.command(w, linkless((*admin.Service).SignOutUser)),
		userAction{
			name:    "freeze",
			short:   "Void the password, end all sessions and undo a running cooling-off's changes",
			example: `owner --reason "reported a takeover"`,
			done:    "Frozen.",
		}.command(w, linkless((*admin.Service).FreezeUser)),
		userAction{
			name:    "cancel-recovery",
			short:   "Cancel a pending recovery",
			example: `owner --reason "the owner did not ask for it"`,
			done:    "Cancelled the recovery.",
		}.command(w, linkless((*admin.Service).CancelUserRecovery)),
		userAction{
			name:    "cancel-deletion",
			short:   "Keep an account whose deletion is waiting",
			example: `owner --reason "a leaked key asked for it"`,
			done:    "Cancelled the deletion.",
		}.command(w, linkless((*admin.Service).CancelUserDeletion)),
		userAction{
			name:    "delete",
			short:   "Delete an account, at once and for good",
			example: `owner --reason "asked to be erased"`,
			done:    "Deleted.",
		}.command(w, linkless((*admin.Service).DeleteUser)),
	}
}

func userEditCommand(w *World) (command *cobra.Command) {
	var name string
	var groups, join, leave []string
	var isAdmin, isSupport bool
	command = userAction{
		name:  "edit",
		short: "Change an account's name, groups or role",
		done:  "Saved.",
		example: "owner --group staff --group finance --reason \"moved teams\"\n" +
			"  holdfast user edit owner --admin=false --reason \"handed over\"",
	}.command(w, linkless(func(s *admin.Service, ctx context.Context, by admin.Actor, id, reason string) error {
		e := admin.Edit{Join: join, Leave: leave}
		if command.Flags().Changed("name") {
			e.Name = &name
		}
		if command.Flags().Changed("group") {
			e.Groups = &groups
		}
		if command.Flags().Changed("admin") {
			e.Admin = &isAdmin
		}
		if command.Flags().Changed("support") {
			e.Support = &isSupport
		}
		return s.EditUser(ctx, by, id, e, reason)
	}))
	flags := command.Flags()
	flags.StringVar(&name, "name", "", "the name that apps show")
	flags.StringSliceVar(&groups, "group", nil, "replace the groups: repeat it for each `group`, or give \"\" for none")
	flags.StringSliceVar(&join, "add-group", nil, "join a `group`, and keep the others")
	flags.StringSliceVar(&leave, "remove-group", nil, "leave a `group`, and keep the others")
	flags.BoolVar(&isAdmin, "admin", false, "make an administrator; --admin=false takes that away")
	flags.BoolVar(&isSupport, "support", false, "make support staff; --support=false takes that away")
	command.MarkFlagsOneRequired("name", "group", "add-group", "remove-group", "admin", "support")
	return command
}

func userContactsCommand(w *World) (command *cobra.Command) {
	var email, phone string
	command = userAction{
		name:    "contacts",
		short:   "Correct the contacts of an account that is not set up yet, and invite it again",
		example: `guest --phone +12025550123 --reason "mistyped"`,
		done:    "Saved.",
	}.command(w, func(
		s *admin.Service, ctx context.Context, by admin.Actor, id, reason string,
	) (admin.OwnerLink, error) {
		var typed admin.Contacts
		if command.Flags().Changed("email") {
			typed.Email = &email
		}
		if command.Flags().Changed("phone") {
			typed.Phone = &phone
		}
		return s.CorrectContacts(ctx, by, id, typed, reason)
	})
	command.Flags().StringVar(&email, "email", "", `the email address, or "" for none`)
	command.Flags().StringVar(&phone, "phone", "", `the mobile number, or "" for none`)
	command.MarkFlagsOneRequired("email", "phone")
	return command
}

func userUnfreezeCommand(w *World) *cobra.Command {
	var trustPhone bool
	command := userAction{
		name:    "unfreeze",
		short:   "Lift a freeze, so that the owner can set a new password",
		example: `owner --reason "checked their identity in person"`,
		done:    "Lifted the freeze.",
	}.command(w, func(
		s *admin.Service, ctx context.Context, by admin.Actor, id, reason string,
	) (admin.OwnerLink, error) {
		return s.UnfreezeUser(ctx, by, id, trustPhone, reason)
	})
	command.Flags().BoolVar(&trustPhone, "trust-phone", false, "send codes again to a number that an undo put back")
	return command
}

func userRecoverCommand(w *World) *cobra.Command {
	var now bool
	command := userAction{
		name:  "recover",
		short: "Make a link that replaces an account's password and factors",
		done:  "Started a recovery.",
		long: "Make a link that replaces an account's password and factors. Check who is asking first.\n" +
			"Every contact is told, and can cancel it while it waits. With --now it does not wait,\n" +
			"which is how a locked-out administrator gets back in, even from a hold or a freeze.",
		example: "owner --reason \"lost their phone; checked their ID card\"\n" +
			"  holdfast user recover admin --now --reason \"sole administrator lost their phone\"",
	}.command(w, func(
		s *admin.Service, ctx context.Context, by admin.Actor, id, reason string,
	) (admin.OwnerLink, error) {
		return s.RecoverUser(ctx, by, id, now, reason)
	})
	command.Flags().BoolVar(&now, "now", false, "skip the wait")
	return command
}

func userSignOutAllCommand(w *World) *cobra.Command {
	var reason string
	return needsReason(&cobra.Command{
		Use:     "sign-out-all --reason R",
		Short:   "End every account's sessions and app passwords",
		Args:    cobra.NoArgs,
		Example: `  holdfast user sign-out-all --reason "the proxy logged cookies"`,
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			if err := p.admin.SignOutAll(ctx, actor(), reason); err != nil {
				return err
			}
			fmt.Fprintln(w.Stdout, "Signed everyone out.")
			return nil
		}),
	}, &reason)
}
