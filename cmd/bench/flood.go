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

// knownUnderFlood times known browsers' whole sign-ins and a proxy's session checks, alone
// and then while strangers fill the password step.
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
		var inApp map[string]string
		_, err = forEach(p, 1, func(v *visit, _ int) { inApp = r.enterApp(v, accounts[0]) })
		if err != nil {
			return err
		}
		r.table("", "| connections of strangers | turned away | known browser's sign-in, p99 ms | "+
			"session check, p99 ms | honest requests cut off |", "|--:|--:|--:|--:|--:|")
		// The queue for hashing takes the first crowd and sheds part of the second. The third is
		// more than there is room for, so connections are closed.
		for _, crowd := range []int{0, 200, 400, 2000} {
			var signIns, checks figures
			var cutOff int
			oneByOne := func(count int, job func(v *visit, i int)) (figures, error) {
				return load{connections: 1, count: count, limit: 20 * time.Second}.run(p, func(v *visit, i int) {
					job(v, i)
					if v.hungUp() {
						cutOff++
					}
				})
			}
			if err := r.forgiveSteps(accounts); err != nil {
				return err
			}
			shed, err := duringFlood(p, crowd, func() (err error) {
				signIns, err = oneByOne(len(accounts), func(v *visit, i int) {
					v.browser = browsers[i]
					v.signInWithPassword(accounts[i])
				})
				if err != nil {
					return err
				}
				checks, err = oneByOne(500, func(v *visit, _ int) {
					v.cookies = inApp
					v.ask(http.StatusOK, "/")
				})
				return err
			})
			if err != nil {
				return err
			}
			r.table(fmt.Sprintf("| %d | %d | %.0f | %.1f | %d |",
				crowd, shed, ms(signIns.percentile(99)), ms(checks.percentile(99)), cutOff))
		}
		return nil
	})
}

// duringFlood measures while a crowd of strangers posts passwords, and counts the posts that were shed.
func duringFlood(p *process, crowd int, measure func() error) (int64, error) {
	var over atomic.Bool
	var shed atomic.Int64
	flooded := make(chan error)
	go func() {
		strangers := load{connections: crowd, count: mostJobs, limit: 2 * time.Minute, over: &over}
		_, err := strangers.run(p, func(v *visit, n int) {
			name := fmt.Sprintf("nobody%d-%d", crowd, n)
			v.attempt(&shed, "/login", "identifier", name, "password", everyPassword, "work", v.work(name))
			if v.hungUp() {
				shed.Add(1)
			}
		})
		flooded <- err
	}()
	time.Sleep(time.Second) // for the queue to fill
	err := measure()
	over.Store(true)
	floodErr := <-flooded
	return shed.Load(), errors.Join(err, floodErr)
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
