//go:build linux

package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// ceiling is the most memory, in MiB, that any load from outside may cause.
const ceiling = 256

// strain is a load that tries to use up memory.
type strain struct {
	name     string
	settings []string
	prepare  func(p *process) error // may be nil
	apply    func(p *process) error
}

// memoryCeiling puts a new server under each strain, while honest visitors sign in.
func (r *run) memoryCeiling() error {
	if r.size != small || !r.sqlite {
		return nil
	}
	strains, err := r.strains()
	if err != nil {
		return err
	}
	r.table("", "| load | peak MiB | sign-ins meanwhile | failed | slowest, ms |", "|---|--:|--:|--:|--:|")
	for _, s := range strains {
		if !r.loads.MatchString(s.name) {
			continue
		}
		err := r.serve(func(p *process) error { return r.withstand(p, s) }, s.settings...)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (r *run) strains() (all []strain, err error) {
	overTLS, err := r.tlsSettings()
	if err != nil {
		return nil, err
	}
	bloated, err := r.addBloatedAccount()
	if err != nil {
		return nil, err
	}
	for _, s := range sieges() {
		next := strain{name: s.name, apply: s.lay}
		if s.protocol != "" {
			next.settings = overTLS
		}
		all = append(all, next)
	}
	viewing := func(name string, connections int, paths ...string) strain {
		return strain{name: name, apply: r.views(bloated, connections, paths)}
	}
	return append(all,
		viewing("10 that open an account's largest pages", 10, largest...),
		viewing("5,000 that open the same pages", 5000, largest...),
		viewing("1,000 that download an export of 10,000 events", 1000, "/account/export"),
		strain{
			name:     "every cache full, then 5,000 stalled in a form and 200 guessing passwords",
			settings: fillingSettings,
			prepare:  r.fillCaches,
			apply:    everythingAtOnce,
		},
	), nil
}

func (r *run) withstand(p *process, s strain) error {
	if s.prepare != nil {
		if err := s.prepare(p); err != nil {
			return err
		}
	}
	preparing := p.memory("VmHWM")
	accounts, err := r.take(100)
	if err != nil {
		return err
	}

	var over atomic.Bool
	strained := make(chan error)
	go func() {
		err := s.apply(p)
		over.Store(true)
		strained <- err
	}()
	var slowest time.Duration
	var failed int
	oneByOne := load{connections: 1, count: len(accounts), limit: 2 * time.Minute, over: &over}
	honest, err := oneByOne.run(p, func(v *visit, i int) {
		time.Sleep(250 * time.Millisecond)
		began := time.Now()
		v.signInWithPassword(accounts[i])
		slowest = max(slowest, time.Since(began))
		if v.err != nil { // an overloaded server may make a new browser try again
			failed++
			v.err = nil
		}
		v.close() // the next visitor has to get in afresh
	})
	err = errors.Join(err, <-strained)
	peak := max(preparing, p.memory("VmHWM"))
	r.table(fmt.Sprintf("| %s | %.0f | %d | %d | %.0f |", s.name, peak, honest.count, failed, ms(slowest)))
	r.checkCeiling(s.name, peak)
	return err
}

// checkCeiling fails the run once everything has been printed.
func (r *run) checkCeiling(name string, peak float64) {
	if peak > ceiling {
		r.missed = errors.Join(r.missed, fmt.Errorf("%s: %.0f MiB is over the ceiling of %d", name, peak, ceiling))
	}
}

func everythingAtOnce(p *process) error {
	_, err := duringFlood(p, 200, func() error {
		err := stalledForms.lay(p)
		time.Sleep(5 * time.Second) // for the garbage to build up
		return err
	})
	return err
}
