// Holdfast is a self-hosted sign-in server. This package has its commands and
// settings, and wires the other packages together by hand.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/db"
)

// world is everything that the program takes from outside, the clock included.
type world struct {
	args, environ  []string
	stdin          io.Reader
	stdout, stderr io.Writer
	clock          func() time.Time
	clockSteps     func() time.Duration // see db.Options

	configPath string
	// mustExist keeps a command that is pointed at the wrong place from starting an empty installation there.
	mustExist bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	os.Exit(run(ctx, &world{
		args: os.Args[1:], environ: os.Environ(),
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, clock: time.Now, clockSteps: db.SystemSteps,
	}))
}

// The exit codes.
const (
	exitFailed = 1
	exitUsage  = 2
)

func run(ctx context.Context, w *world) int {
	root := &cobra.Command{
		Use: "holdfast", Short: "A self-hosted sign-in server", Version: version(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(command *cobra.Command, _ []string) {
			path := command.CommandPath()
			w.mustExist = path != "holdfast serve" && path != "holdfast user add" && path != "holdfast user import"
		},
	}
	root.PersistentFlags().StringVar(&w.configPath, "config", "", "read settings from this TOML `FILE`; unless given, the one that HOLDFAST_CONFIG names")
	root.AddCommand(serveCommand(w), userCommand(w), holdCommand(w), oidcCommand(w))
	root.AddCommand(copyCommand(w), messagesCommand(w))
	root.AddCommand(disputeCommand(w), eventCommand(w), statusCommand(w))
	root.AddCommand(backupCommand(w), restoreCommand(w), keyCommand(w), checkCommand(w), simulateCommand(w), demoCommand(w))
	root.SetArgs(w.args)
	root.SetIn(w.stdin)
	root.SetOut(w.stdout)
	root.SetErr(w.stderr)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(w.stderr, "holdfast:", err)
	if _, ran := errors.AsType[failure](err); ran {
		return exitFailed
	}
	if !command.HasSubCommands() {
		fmt.Fprintln(w.stderr, "Usage:", command.UseLine())
	}
	fmt.Fprintf(w.stderr, "Run '%s --help' for more.\n", command.CommandPath())
	return exitUsage
}

// failure is an error from a command that was used correctly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// doing adapts a command's work for cobra.
func doing(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := work(command.Context(), args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// withProgram is doing, for a command that works on the installation.
func (w *world) withProgram(work func(ctx context.Context, p *program, args []string) error) func(*cobra.Command, []string) error {
	return doing(func(ctx context.Context, args []string) error {
		s, err := w.settings()
		if err != nil {
			return err
		}
		p, err := open(ctx, w, s)
		if err != nil {
			return err
		}
		return errors.Join(work(ctx, p, args), p.close())
	})
}

// group is a command that only holds others.
func group(name, about string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: about, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}
