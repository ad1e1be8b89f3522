//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// saysBusy tells a request that was shed on purpose from a fault.
func (r reply) saysBusy() bool {
	return r.status == http.StatusServiceUnavailable &&
		r.header.Get("Retry-After") != "" &&
		strings.Contains(string(r.body), "busy")
}

// attempt posts a stranger's form, and accepts any answer but a fault.
func (v *visit) attempt(shed *atomic.Int64, path string, fields ...string) {
	if v.err != nil {
		return
	}
	r, err := v.do(v.browser, http.MethodPost, path, formOf(fields...))
	switch {
	case err != nil:
		v.err = err
	case r.saysBusy():
		shed.Add(1)
	case r.status >= 500:
		v.err = fmt.Errorf("%s: status %d: %.1500s", path, r.status, r.body)
	}
}

// knownUnderFlood times whole sign-ins of known browsers, alone and then while
// strangers fill the password step.
func (r *run) knownUnderFlood() error {
	return r.serve(func(p *process) error {
		accounts, err := r.take(100)
		if err != nil {
			return err
		}
		browsers, err := r.makeKnown(p, accounts)
		if err != nil {
			return err
		}
		known := func() (figures, error) {
			if err := r.forgiveSteps(accounts); err != nil {
				return figures{}, err
			}
			oneByOne := load{connections: 1, count: len(accounts), limit: time.Minute}
			return oneByOne.run(p, func(v *visit, i int) {
				v.browser = browsers[i]
				v.signInWithPassword(accounts[i])
			})
		}
		alone, err := known()
		if err != nil {
			return err
		}

		// The queue for hashing takes the first crowd, and sheds part of the second.
		for _, crowd := range []int{200, 400} {
			loaded, shed, err := duringFlood(p, crowd, known)
			if err != nil {
				return err
			}
			p99Loaded := loaded.percentile(99)
			p99Alone := alone.percentile(99)
			r.note("With %d connections of strangers at the password step (%d shed with 503), "+
				"all %d sign-ins of known browsers succeed, with a p99 of %.0f ms: %.1f times the %.0f ms alone.",
				crowd, shed, loaded.count, ms(p99Loaded), float64(p99Loaded)/float64(p99Alone), ms(p99Alone))
		}
		return nil
	})
}

// duringFlood measures while a crowd of strangers posts passwords, and counts the posts that were shed.
func duringFlood(p *process, crowd int, measure func() (figures, error)) (figures, int64, error) {
	var over atomic.Bool
	var shed atomic.Int64
	flooded := make(chan error)
	go func() {
		strangers := load{connections: crowd, count: mostJobs, limit: 2 * time.Minute, over: &over}
		_, err := strangers.run(p, func(v *visit, n int) {
			name := fmt.Sprintf("nobody%d-%d", crowd, n)
			v.attempt(&shed, "/login", "identifier", name, "password", everyPassword, "work", v.work(name))
		})
		flooded <- err
	}()
	time.Sleep(time.Second) // for the queue to fill
	f, err := measure()
	over.Store(true)
	floodErr := <-flooded
	return f, shed.Load(), errors.Join(err, floodErr)
}

// longFlood throws every form that a stranger can send, with invented names from
// ever-new addresses, and watches memory and the database.
func (r *run) longFlood() error {
	if r.flood == 0 || r.size != small || !r.sqlite {
		return nil
	}
	return r.serve(func(p *process) error {
		const parts = 10
		var memory, disk []string
		var peak float64
		var shed, names atomic.Int64
		part := load{connections: 64, count: mostJobs, limit: r.flood / parts}
		for range parts {
			f, err := part.run(p, func(v *visit, _ int) {
				n := int(names.Add(1))
				number := phone(r.accounts + n)
				switch n % 4 {
				case 0:
					v.attempt(&shed, "/login", "identifier", number, "work", v.work(number))
					v.attempt(&shed, "/login/verify", "code", "000000")
				case 1:
					v.attempt(&shed, "/login/link", "identifier", number, "work", v.work(number))
				case 2:
					v.attempt(&shed, "/recover", "identifier", number, "work", v.work(number))
				case 3:
					v.attempt(&shed, "/undo", "identifier", number, "work", v.work(number))
				}
			})
			if err != nil {
				return err
			}
			peak = max(peak, f.peak)
			memory = append(memory, fmt.Sprintf("%.0f", p.memory("VmRSS")))
			disk = append(disk, fmt.Sprintf("%.0f", r.diskMiB()))
		}
		r.checkCeiling("the flood", peak)
		r.note("A flood of %s, with %d invented numbers, each from a new address and with its proof of work; "+
			"503 %d times. Memory peaks at %.0f MiB. At each tenth, memory in MiB: %s. The database in MiB: %s.",
			r.flood, names.Load(), shed.Load(), peak, strings.Join(memory, ", "), strings.Join(disk, ", "))
		return nil
	}, codeMode)
}
