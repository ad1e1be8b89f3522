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
	"net/http"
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
	only         *regexp.Regexp
}

// scenario measures one or more paths on an installation.
type scenario struct {
	name    string
	measure func(*run) error
}

var scenarios = []scenario{
	{"start", (*run).startUp},
	{"session", (*run).sessionCheck},
	{"page", (*run).signInPage},
	{"refusal", (*run).refusals},
	{"wrong", (*run).wrongCodes},
	{"code", (*run).codeSignIn},
	{"password", (*run).passwordSignIn},
	{"known", (*run).knownUnderFlood},
	{"account", (*run).accountPages},
	{"oidc", (*run).oidc},
	{"console", (*run).console},
	{"import", (*run).importUsers},
	{"flood", (*run).longFlood},
}

func main() {
	var o options
	flag.StringVar(&o.work, "work", ".tools/bench", "the folder for the binary and the databases")
	flag.StringVar(&o.binary, "binary", "", "measure this binary, not a new build")
	flag.DurationVar(&o.each, "each", 4*time.Second, "the longest that one measurement runs")
	flag.DurationVar(&o.flood, "flood", 0, "also flood the small database for this long, such as 10m")
	only := flag.String("only", "", "run only the scenarios that match this pattern")
	on := flag.String("on", "small,large,postgres", "the databases to use")
	bare := flag.String("bare", "", "serve the bare handlers at this address (used by the benchmark itself)")
	flag.Parse()

	var err error
	if *bare != "" {
		err = serveBare(*bare)
	} else if o.only, err = regexp.Compile(*only); err == nil {
		err = benchmark(context.Background(), o, strings.Split(*on, ","))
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
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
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
		if err := errors.Join(r.all(), in.close()); err != nil {
			return err
		}
	}
	return nil
}

// run is the scenarios on one installation.
type run struct {
	options
	*installation
	bare   *process
	sqlite bool
	notes  []string
	used   int // accounts that earlier scenarios have taken
}

func (r *run) all() error {
	fmt.Printf("\n### %s\n\n| path | a second | CPU µs | × bare | p50 ms | p99 ms | peak MiB |\n|---|--:|--:|--:|--:|--:|--:|\n", r.name)
	f, err := r.measureBare(r.each)
	if err != nil {
		return err
	}
	r.print("bare Echo handler", f, f)
	for _, s := range scenarios {
		if r.only.MatchString(s.name) {
			if err := s.measure(r); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	fmt.Println()
	for _, note := range r.notes {
		fmt.Println("-", note)
	}
	return nil
}

const connections = 32

// forAWhile is a load that only its time limit ends.
func forAWhile(limit time.Duration) load {
	return load{connections: connections, count: 5_000_000, limit: limit}
}

func (r *run) measureBare(limit time.Duration) (figures, error) {
	return forAWhile(limit).run(r.bare, func(v *visit, _ int) { v.get(http.StatusOK, "/") })
}

// report measures a path in rounds, each beside a short run of the bare handler, so
// that a machine whose speed wanders moves both alike.
func (r *run) report(name string, round func(limit time.Duration) (figures, error)) (figures, error) {
	const slice = 500 * time.Millisecond
	var total, bare figures
	for total.wall < r.each {
		f, err := round(slice)
		if err != nil {
			return total, fmt.Errorf("%s: %w", name, err)
		}
		if total.add(f); bare.wall < total.wall/2 {
			if f, err = r.measureBare(slice / 2); err != nil {
				return total, err
			}
			bare.add(f)
		}
	}
	r.print(name, total, bare)
	return total, nil
}

// steady reports a job that can be repeated freely.
func (r *run) steady(p *process, name string, job func(v *visit, n int)) error {
	done := 0
	_, err := r.report(name, func(limit time.Duration) (figures, error) {
		f, err := forAWhile(limit).run(p, func(v *visit, n int) { job(v, done+n) })
		done += f.count
		return f, err
	})
	return err
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (r *run) print(name string, f, bare figures) {
	fmt.Printf("| %s | %.0f | %.1f | %.2f | %.1f | %.1f | %.0f |\n", name, f.rate(), ms(f.cpuEach())*1000,
		float64(f.cpuEach())/float64(bare.cpuEach()), ms(f.percentile(50)), ms(f.percentile(99)), f.peak)
}

func (r *run) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// take returns up to most accounts with clean counters: the same hundred, forgiven,
// or on the large database ones that nothing has touched.
func (r *run) take(most int) (accounts []int, err error) {
	for range min(most, r.accounts) {
		accounts = append(accounts, r.pick(r.used))
		r.used++
	}
	if r.size == small {
		err = errors.Join(r.forgive(), r.forgiveSteps(accounts))
	}
	return accounts, err
}

// forEach runs a job once for each of count things.
func forEach(p *process, count int, job func(v *visit, n int)) (figures, error) {
	return load{connections: connections, count: count, limit: 5 * time.Minute}.run(p, job)
}
