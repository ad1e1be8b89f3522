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

// attempt posts a stranger's form, and accepts any answer but a fault.
func (v *visit) attempt(shed *atomic.Int64, path string, fields ...string) {
	if v.err != nil {
		return
	}
	r, err := v.do(v.browser, http.MethodPost, path, formOf(fields...))
	switch {
	case err != nil:
		v.err = err
	case r.status == http.StatusServiceUnavailable && r.header.Get("Retry-After") != "" && strings.Contains(string(r.body), "busy"):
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
		browsers := make([]*browser, len(accounts))
		if _, err = forEach(p, len(accounts), func(v *visit, i int) {
			browsers[i] = v.browser
			v.signInWithPassword(accounts[i])
		}); err != nil {
			return err
		}
		known := func() (figures, error) {
			if err := r.forgiveSteps(accounts); err != nil {
				return figures{}, err
			}
			return load{connections: 1, count: len(accounts), limit: time.Minute}.run(p, func(v *visit, i int) {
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
			var over atomic.Bool
			var shed atomic.Int64
			flooded := make(chan error)
			go func() {
				_, err := load{connections: crowd, count: 5_000_000, limit: 2 * time.Minute, over: &over}.run(p, func(v *visit, n int) {
					name := fmt.Sprintf("nobody%d-%d", crowd, n)
					v.attempt(&shed, "/login", "identifier", name, "password", everyPassword, "work", v.work(name))
				})
				flooded <- err
			}()
			time.Sleep(time.Second) // for the queue to fill
			loaded, err := known()
			over.Store(true)
			if err := errors.Join(err, <-flooded); err != nil {
				return err
			}
			r.note("With %d connections of strangers at the password step (%d shed with 503), all %d sign-ins of known browsers succeed, with a p99 of %.0f ms: %.1f times the %.0f ms alone.",
				crowd, shed.Load(), loaded.count, ms(loaded.percentile(99)), float64(loaded.percentile(99))/float64(alone.percentile(99)), ms(alone.percentile(99)))
		}
		return nil
	})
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
		var shed, names atomic.Int64
		for range parts {
			_, err := load{connections: 64, count: 5_000_000, limit: r.flood / parts}.run(p, func(v *visit, _ int) {
				n := int(names.Add(1))
				number := phone(r.accounts + n)
				switch n % 4 {
				case 0:
					v.attempt(&shed, "/login", "identifier", number, "work", v.work(number))
					v.attempt(&shed, "/login/verify", "code", "000000")
				case 1:
					v.attempt(&shed, "/login/link", "identifier", number)
				case 2:
					v.attempt(&shed, "/recover", "identifier", number, "work", v.work(number))
				case 3:
					v.attempt(&shed, "/undo", "identifier", number, "work", v.work(number))
				}
			})
			if err != nil {
				return err
			}
			memory, disk = append(memory, fmt.Sprintf("%.0f", p.memory("VmRSS"))), append(disk, fmt.Sprintf("%.0f", r.diskMiB()))
		}
		r.note("A flood of %s, with %d invented numbers, each from a new address and with its proof of work; 503 %d times. At each tenth, memory in MiB: %s. The database in MiB: %s.",
			r.flood, names.Load(), shed.Load(), strings.Join(memory, ", "), strings.Join(disk, ", "))
		return nil
	}, codeMode)
}
