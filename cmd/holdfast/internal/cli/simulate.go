package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"holdfast/cmd/holdfast/internal/simulate"
	"holdfast/internal/fair"
	"holdfast/internal/send"
	"holdfast/web/site"
)

func simulateCommand(w *World) *cobra.Command {
	var asJSON bool
	var seed uint64
	command := &cobra.Command{
		Use:   "simulate",
		Short: "Play attacks against your limits",
		Args:  cobra.NoArgs,
		Long: "Play attackers and honest users against a scratch server with your [limits], on a virtual clock,\n" +
			"and fail if a promise is broken. It needs no installation, sends nothing and takes about a minute.",
		Example: "  holdfast simulate --config holdfast.toml\n  holdfast simulate --seed 7 --json",
		RunE: doing(func(ctx context.Context, _ []string) error {
			s, err := w.settings()
			if err != nil {
				return err
			}
			// Little stays in memory, so the collector would otherwise run all the time.
			usual := debug.SetGCPercent(400)
			defer debug.SetGCPercent(usual)
			report, err := simulate.Run(ctx, simulate.Options{
				Policy: s.Limits, DailyTexts: s.SMS.DailyLimit, Seed: seed, Open: OpenScratch,
			})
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

// OpenScratch opens an empty installation for the simulator, wired as a server's is.
// It reads none of the operator's settings, so it can reach no real database or gateway.
func OpenScratch(ctx context.Context, setup simulate.Setup) (*simulate.Installation, error) {
	w := &World{Stdout: io.Discard, Stderr: setup.Log, Clock: setup.Clock, cheapHashing: true}
	w.Environ = []string{
		"HOLDFAST_DEFAULT_REGION=" + simulate.Region,
		"HOLDFAST_LOG_LEVEL=error",
		"HOLDFAST_PROOF_OF_WORK=false",
		"HOLDFAST_SIGN_IN=" + string(setup.Mode),
		"HOLDFAST_SIGN_UP=true",
	}
	s, err := w.settings()
	if err != nil {
		return nil, err
	}
	s.Limits = setup.Policy
	s.SMS.DailyLimit = setup.DailyTexts
	s.Apps = setup.Apps
	if err := s.check(); err != nil {
		return nil, err
	}
	discard, err := w.useScratch(s)
	if err != nil {
		return nil, err
	}
	p, err := open(ctx, w, s)
	if err != nil {
		discard()
		return nil, err
	}
	closeAndDiscard := func() error {
		defer discard()
		return p.Close()
	}
	p.outbox.Senders[send.SMS] = []send.Sender{setup.Gateway}
	p.outbox.Senders[send.Email] = []send.Sender{setup.Gateway}
	router, err := p.Site()
	if err != nil {
		return nil, errors.Join(err, closeAndDiscard())
	}
	var routes []simulate.Route
	for _, r := range router.Routes() {
		routes = append(routes, simulate.Route{
			Methods: r.Methods, Path: r.Path, Costly: r.Cost != fair.Reads, TakesKey: r.Payer == site.ByKey,
		})
	}
	return &simulate.Installation{
		Site: router, Routes: routes, Admin: p.admin, DB: p.DB, Outbox: p.outbox,
		Upkeep: p.accounts.Upkeep, Close: closeAndDiscard,
	}, nil
}
