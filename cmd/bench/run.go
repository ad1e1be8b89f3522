//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// run is the scenarios on one installation.
type run struct {
	options
	*installation
	bare   *process
	sqlite bool
	notes  []string
	tables []string // the lines of further tables
	missed error    // the loads that passed the memory ceiling
	used   int      // accounts that earlier scenarios have taken
}

func (r *run) all() error {
	fmt.Printf("\n### %s\n\n", r.name)
	fmt.Println("| path | a second | CPU µs | × bare | p50 ms | p99 ms | peak MiB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	f, err := r.measureBare(r.each)
	if err != nil {
		return err
	}
	r.print("bare Echo handler", f, f)
	defer r.printRest()
	for _, s := range scenarios {
		if r.only.MatchString(s.name) {
			if err := s.measure(r); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return r.missed
}

func (r *run) printRest() {
	fmt.Println()
	for _, note := range r.notes {
		fmt.Println("-", note)
	}
	for _, line := range r.tables {
		fmt.Println(line)
	}
}

func (r *run) table(lines ...string) { r.tables = append(r.tables, lines...) }

const connections = 32

// forAWhile is a load that only its time limit ends.
func forAWhile(limit time.Duration) load {
	return load{connections: connections, count: mostJobs, limit: limit}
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
		total.add(f)
		if bare.wall < total.wall/2 {
			f, err = r.measureBare(slice / 2)
			if err != nil {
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
	cpuMicroseconds := ms(f.cpuEach()) * 1000
	timesBare := float64(f.cpuEach()) / float64(bare.cpuEach())
	fmt.Printf("| %s | %.0f | %.1f | %.2f | %.1f | %.1f | %.0f |\n",
		name, f.rate(), cpuMicroseconds, timesBare, ms(f.percentile(50)), ms(f.percentile(99)), f.peak)
}

func (r *run) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// take returns up to most accounts with clean counters: the same hundred, forgiven,
// or on the large database ones that nothing has touched.
func (r *run) take(most int) (accounts []int, err error) {
	for len(accounts) < min(most, r.accounts-1) {
		if n := r.pick(r.used); n != 0 { // the administrator cannot sign in by text alone
			accounts = append(accounts, n)
		}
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
