package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"holdfast/internal/secret"
)

func keyCommand(w *World) *cobra.Command {
	var newKeyFile string
	rotate := &cobra.Command{
		Use:   "rotate",
		Short: "Replace the secret key",
		Args:  cobra.NoArgs,
		Long: "Replace the secret key. The server can keep running, and nobody is signed out.\n" +
			"This makes a leaked key useless, unless whoever has it also has an earlier copy of the database.",
		Example: "  holdfast key rotate\n" +
			"  openssl rand -hex 32 > new.key && holdfast key rotate --new-key-file new.key",
		RunE: w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
			var next string
			if newKeyFile != "" {
				text, err := os.ReadFile(newKeyFile)
				if err != nil {
					return err
				}
				next = string(text) + "\n" // an empty file is a short key, not a missing one
			}
			s := p.settings
			retired, err := secret.Rotate(ctx, p.DB, s.SecretKey, s.keyPath(), next, actor().String())
			if err != nil {
				return err
			}
			if retired == "" {
				fmt.Fprintf(w.Stdout, "Rotated the key. Set secret_key to the key in %s now, on every instance:\n"+
					"no command or restart works until you do. Earlier backups still need the old key.\n", newKeyFile)
			} else {
				fmt.Fprintf(w.Stdout, "Rotated the key. The new one is in %s.\n"+
					"Earlier backups still need the old one, now in %s.\n", s.keyPath(), retired)
			}
			fmt.Fprintln(w.Stdout, "Make a new backup, and keep a copy of the new key apart from it.")
			return nil
		}),
	}
	rotate.Flags().StringVar(&newKeyFile, "new-key-file", "",
		"take the new key from this `FILE`; needed when secret_key is set")
	return group("key", "Look after the secret key", rotate)
}
