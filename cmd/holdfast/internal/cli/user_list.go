package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/auth"
	"holdfast/auth/admin"
)

func userListCommand(w *World) *cobra.Command {
	q := admin.UserSearch{Most: int(usualPage)}
	out := &printer{World: w}
	command := &cobra.Command{
		Use:   "list [WORDS]",
		Short: "List accounts, by username, name, email address, phone number or group",
		Example: "  holdfast user list lee smith\n  holdfast user list @example.com --group staff\n" +
			"  holdfast user list --state recovering --json",
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			q.For = strings.Join(args, " ")
			users, next, err := p.admin.Users(ctx, actor(), q)
			if err != nil {
				return err
			}
			err = out.print(users, func(s sheet) {
				s.row("USERNAME", "EMAIL", "PHONE", "GROUPS", "STATE")
				for _, u := range users {
					s.row(u.Username, u.Email, u.Phone, strings.Join(u.Groups, ","), strings.Join(u.States(), ", "))
				}
			})
			if next != "" && len(users) < q.Most {
				fmt.Fprintf(w.Stderr, "The search stopped part of the way: give --after this value: %s\n", next)
			} else if next != "" {
				fmt.Fprintf(w.Stderr, "There are more: give --after this value: %s\n", next)
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.StringVar(&q.Group, "group", "", "only the members of this `group`")
	flags.StringVar(&q.State, "state", "",
		"only those that are admin, support, cooling, disabled, frozen, leaving or recovering")
	flags.StringVar(&q.After, "after", "", "go on from this `value`, which the page before names")
	flags.Var((*pageSize)(&q.Most), "limit", "list at most this many")
	return out.addFlags(command)
}

// withUser is withProgram, for a command whose argument names an account.
func (w *World) withUser(work func(ctx context.Context, p *Program, id string) error) runFunc {
	return w.withProgram(func(ctx context.Context, p *Program, args []string) error {
		id, err := p.admin.UserID(ctx, actor(), args[0])
		if err != nil {
			return fmt.Errorf("%q: %w", args[0], err)
		}
		return work(ctx, p, id)
	})
}

func userShowCommand(w *World) *cobra.Command {
	out := &printer{World: w}
	return out.addFlags(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show an account, with its holds, sessions and timeline",
		Args:    cobra.ExactArgs(1),
		Example: "  holdfast user show owner\n  holdfast user show owner@example.com --json",
		RunE: w.withUser(func(ctx context.Context, p *Program, id string) error {
			profile, err := p.admin.Profile(ctx, actor(), id)
			if err != nil {
				return err
			}
			return out.print(profile, func(s sheet) { printProfile(s, profile) })
		}),
	})
}

func printProfile(s sheet, p admin.Profile) {
	s.row("ID", p.ID)
	s.row("Username", p.Username)
	s.row("Name", p.Name)
	s.row("Groups", strings.Join(p.Groups, ", "))
	s.row("State", strings.Join(p.States(), ", "))
	s.row("Created", p.Created)
	s.row("Cooling off until", p.CoolingUntil)
	s.row("Recovery ready", p.RecoveryReady)
	s.row("Freeze lifts", p.LiftingReady)
	s.row("To be deleted", p.DeleteAt)
	section(s, "Contacts and factors", p.Credentials, func(s sheet, holdings []admin.Credential) {
		s.row("ID", "KIND", "WHICH", "STATE", "ADDED")
		for _, h := range holdings {
			if h.Removed {
				h.State = "removed"
			}
			s.row(h.ID, h.Kind, h.Label, h.State, h.Added)
		}
	})
	section(s, "Changes that can be undone", p.Changes, func(s sheet, changes []auth.Change) {
		for _, c := range changes {
			s.row(c.At, c.Kind)
		}
	})
	section(s, "Live holds", p.Holds, holdTable)
	section(s, "Open disputes", p.Disputes, disputeTable)
	section(s, "Sessions", p.Sessions, func(s sheet, sessions []auth.SessionEntry) {
		s.row("BROWSER", "ADDRESS", "SIGNED IN", "LAST USED")
		for _, e := range sessions {
			s.row(e.Browser, e.Address, e.Started, e.Seen)
		}
	})
	section(s, "App passwords", p.AppPasswords, func(s sheet, passwords []auth.AppPassword) {
		s.row("HOST", "NAME", "MADE", "LAST USED")
		for _, password := range passwords {
			s.row(password.Host, password.Label, password.Created, password.Used)
		}
	})
	section(s, "Timeline", p.Events, eventTable)
}
