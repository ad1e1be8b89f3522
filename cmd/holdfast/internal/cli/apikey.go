package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/auth/admin"
	"holdfast/auth/apikey"
)

func apiKeyCommand(w *World) *cobra.Command {
	return group("api-key", "Make, list and revoke keys for the API",
		apiKeyAddCommand(w), apiKeyListCommand(w), apiKeyRevokeCommand(w))
}

func apiKeyAddCommand(w *World) *cobra.Command {
	var may []string
	var reason string
	command := &cobra.Command{
		Use:     "add NAME --may PERMISSION,…",
		Short:   "Make a key",
		Args:    cobra.ExactArgs(1),
		Long:    "Make a key and print it. It is stored hashed, so it cannot be shown again.",
		Example: "  holdfast api-key add shop --may read,approvals",
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			key, err := p.admin.AddAPIKey(ctx, actor(), args[0], may, reason)
			if err != nil {
				return err
			}
			fmt.Fprintln(w.Stdout, key)
			return nil
		}),
	}
	command.Flags().StringSliceVar(&may, "may", nil, "its `permissions`, out of "+admin.Choices(apikey.Permissions))
	command.Flags().StringVar(&reason, "reason", "", "why, for the event log")
	return command
}

func apiKeyListCommand(w *World) *cobra.Command {
	out := &printer{World: w}
	return out.addFlags(&cobra.Command{
		Use:     "list",
		Short:   "List the keys",
		Args:    cobra.NoArgs,
		Example: "  holdfast api-key list --json",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			keys, err := p.admin.APIKeys(ctx, actor())
			if err != nil {
				return err
			}
			return out.print(keys, func(s sheet) {
				if len(keys) == 0 {
					s.row("No keys.")
					return
				}
				s.row("NAME", "MAY", "MADE", "BY", "LAST USED", "FROM")
				for _, k := range keys {
					s.row(k.Name, k.Allowed(), k.Created, k.CreatedBy, k.Used, k.UsedFrom)
				}
			})
		}),
	})
}

func apiKeyRevokeCommand(w *World) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a key",
		Args:    cobra.ExactArgs(1),
		Long:    "End a key. Every instance refuses it within a second.",
		Example: `  holdfast api-key revoke shop --reason "it was in a build log"`,
		RunE: w.withProgram(func(ctx context.Context, p *Program, args []string) error {
			if err := p.admin.RevokeAPIKey(ctx, actor(), args[0], reason); err != nil {
				return err
			}
			fmt.Fprintf(w.Stdout, "Revoked %s.\n", args[0])
			return nil
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for the event log")
	return command
}
