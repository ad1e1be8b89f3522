// Package cli has Holdfast's commands and settings, and wires the other packages
// together by hand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// World is everything that the program takes from outside, the clock included.
type World struct {
	Args, Environ  []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Clock          func() time.Time
	ClockSteps     func() time.Duration // see db.Options
	// Hangups, unless nil, starts catching the signal that asks the server to reload.
	Hangups func() <-chan os.Signal

	configPath string
	// mustExist keeps a command that is pointed at the wrong place from starting an empty installation there.
	mustExist bool
	// ignoresListen is set for the commands that neither serve nor check the server.
	ignoresListen bool
	// cheapHashing is set only in the worlds that the simulator makes for itself.
	cheapHashing bool
}

// The exit codes.
const (
	ExitFailed = 1
	ExitUsage  = 2
)

// installingCommands may start a new installation. The others need one that exists.
var installingCommands = []string{"holdfast serve", "holdfast user add", "holdfast user import"}

var listeningCommands = []string{"holdfast serve", "holdfast check"}

// Run carries out the command that w.Args names, and returns the exit code.
func Run(ctx context.Context, w *World) int {
	root := &cobra.Command{
		Use:           "holdfast",
		Short:         "A self-hosted sign-in server",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(command *cobra.Command, _ []string) {
			w.mustExist = !slices.Contains(installingCommands, command.CommandPath())
			w.ignoresListen = !slices.Contains(listeningCommands, command.CommandPath())
		},
	}
	root.PersistentFlags().StringVar(&w.configPath, "config", "",
		"read settings from this TOML `FILE`; unless given, the one that HOLDFAST_CONFIG names")
	root.AddCommand(
		serveCommand(w),
		userCommand(w),
		holdCommand(w),
		apiKeyCommand(w),
		oidcCommand(w),
		copyCommand(w),
		messagesCommand(w),
		templatesCommand(w),
		disputeCommand(w),
		eventCommand(w),
		statusCommand(w),
		backupCommand(w),
		restoreCommand(w),
		keyCommand(w),
		checkCommand(w),
		simulateCommand(w),
		demoCommand(w),
	)
	root.SetArgs(w.Args)
	root.SetIn(w.Stdin)
	root.SetOut(w.Stdout)
	root.SetErr(w.Stderr)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(w.Stderr, "holdfast:", err)
	if _, ran := errors.AsType[failure](err); ran {
		return ExitFailed
	}
	if !command.HasSubCommands() {
		fmt.Fprintln(w.Stderr, "Usage:", command.UseLine())
	}
	fmt.Fprintf(w.Stderr, "Run '%s --help' for more.\n", command.CommandPath())
	return ExitUsage
}

// failure is an error from a command that was used correctly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// runFunc is what cobra calls to run a command.
type runFunc = func(*cobra.Command, []string) error

// doing adapts a command's work for cobra.
func doing(work func(ctx context.Context, args []string) error) runFunc {
	return func(command *cobra.Command, args []string) error {
		if err := work(command.Context(), args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// withProgram is doing, for a command that works on the installation.
func (w *World) withProgram(work func(ctx context.Context, p *Program, args []string) error) runFunc {
	return doing(func(ctx context.Context, args []string) error {
		p, err := Open(ctx, w)
		if err != nil {
			return err
		}
		err = work(ctx, p, args)
		return errors.Join(err, p.Close())
	})
}

// group is a command that only holds others.
func group(name, about string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use:   name,
		Short: about,
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}
