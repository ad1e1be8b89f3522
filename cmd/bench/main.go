//go:build linux

// Bench drives the real binary over loopback and prints what each path costs, beside
// a bare Echo handler and bare Argon2id measured in the same run. It needs Linux.
// Every run is bounded in count and time. docs/performance.md explains the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

type options struct {
	work, binary string
	each, flood  time.Duration
	only, loads  *regexp.Regexp
}

// scenario measures one or more paths on an installation.
type scenario struct {
	name    string
	measure func(*run) error
}

var scenarios = []scenario{
	{"start", (*run).startUp},
	{"session", (*run).sessionCheck},
	{"app-password", (*run).appPasswordCheck},
	{"page", (*run).signInPage},
	{"refusal", (*run).refusals},
	{"wrong", (*run).wrongCodes},
	{"code", (*run).codeSignIn},
	{"password", (*run).passwordSignIn},
	{"known", (*run).knownUnderFlood},
	{"shares", (*run).fairShares},
	{"account", (*run).accountPages},
	{"oidc", (*run).oidc},
	{"api-user", (*run).readUser},
	{"verification", (*run).verification},
	{"console", (*run).console},
	{"import", (*run).importUsers},
	{"memory", (*run).memoryCeiling},
	{"flood", (*run).longFlood},
	{"distance", (*run).distance}, // last, since it leaves 100,000 more accounts
}

func main() {
	var o options
	flag.StringVar(&o.work, "work", ".tools/bench", "the folder for the binary and the databases")
	flag.StringVar(&o.binary, "binary", "", "measure this binary, not a new build")
	flag.DurationVar(&o.each, "each", 4*time.Second, "the longest that one measurement runs")
	flag.DurationVar(&o.flood, "flood", 0, "also flood the small database for this long, such as 10m")
	only := flag.String("only", "", "run only the scenarios that match this pattern")
	loads := flag.String("loads", "", "in the memory scenario, apply only the loads that match this pattern")
	on := flag.String("on", "small,large,postgres", "the databases to use")
	bare := flag.String("bare", "", "serve the bare handlers at this address (used by the benchmark itself)")
	flag.Parse()

	var err error
	if *bare != "" {
		err = serveBare(*bare)
	} else {
		o.only, err = regexp.Compile(*only)
		if err == nil {
			o.loads, err = regexp.Compile(*loads)
		}
		if err == nil {
			err = benchmark(context.Background(), o, strings.Split(*on, ","))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(ctx context.Context, o options, databases []string) (err error) {
	if err := os.MkdirAll(o.work, 0o700); err != nil {
		return err
	}
	if o.binary == "" {
		o.binary = filepath.Join(o.work, "holdfast")
		build := exec.Command("go", "build", "-trimpath", "-o", o.binary, "./cmd/holdfast")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		build.Stderr = os.Stderr
		if err := build.Run(); err != nil {
			return err
		}
	}
	bare, err := launchBare()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bare.stop()) }()

	for _, database := range databases {
		var in *installation
		switch database {
		case "small":
			in, err = newInstallation(ctx, o, "SQLite, 100 accounts", small, false)
		case "large":
			in, err = newInstallation(ctx, o, "SQLite, 1,000,000 accounts and sessions, 5,000,000 events", large, false)
		case "postgres":
			if os.Getenv("TEST_POSTGRES_URL") == "" {
				fmt.Fprintln(os.Stderr, "skipping PostgreSQL: run this under scripts/with-servers")
				continue
			}
			in, err = newInstallation(ctx, o, "PostgreSQL and Redis, 100 accounts", small, true)
		default:
			err = fmt.Errorf("-on has %q: write small, large or postgres", database)
		}
		if err != nil {
			return err
		}
		r := &run{options: o, installation: in, bare: bare, sqlite: database != "postgres"}
		runErr := r.all()
		closeErr := in.close()
		if err := errors.Join(runErr, closeErr); err != nil {
			return err
		}
	}
	return nil
}
