package cli

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"holdfast/limits/simulate"
)

func simulateCommand(w *World) *cobra.Command {
	var asJSON bool
	var seed uint64
	command := &cobra.Command{
		Use:   "simulate",
		Short: "Play attacks against your limits",
		Args:  cobra.NoArgs,
		Long: "Play attackers and honest users against your [limits] on a virtual clock, and fail if a\n" +
			"promise is broken. It needs no installation, and sends nothing.",
		Example: "  holdfast simulate --config holdfast.toml\n  holdfast simulate --seed 7 --json",
		RunE: doing(func(ctx context.Context, _ []string) error {
			s, err := w.settings()
			if err != nil {
				return err
			}
			report, err := simulate.Run(ctx, s.limitOptions(), seed)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(w.Stdout).Encode(report)
			} else {
				err = report.WriteTable(w.Stdout)
			}
			if err == nil && !report.Passed() {
				err = errors.New("these limits break a promise: move them back towards the defaults")
			}
			return err
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().Uint64Var(&seed, "seed", 1, "the same seed gives the same report")
	return command
}
