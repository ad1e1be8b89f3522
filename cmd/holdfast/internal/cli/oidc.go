package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func oidcCommand(w *World) *cobra.Command {
	var reason string
	var withdraw bool
	rotate := &cobra.Command{
		Use:     "rotate-key --reason R",
		Short:   "Sign ID tokens with a new key from now on",
		Args:    cobra.NoArgs,
		Example: "  holdfast oidc rotate-key --withdraw --reason 'the old key leaked'",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			id, err := p.admin.RotateSigningKey(ctx, actor(), reason, withdraw)
			if err != nil {
				return err
			}
			fmt.Fprintf(w.Stdout, "ID tokens are now signed with key %s.\n", id)
			return nil
		}),
	}
	rotate.Flags().BoolVar(&withdraw, "withdraw", false, "stop publishing the older keys at once")
	return group("oidc", "Look after the OpenID Connect provider", needsReason(rotate, &reason))
}
