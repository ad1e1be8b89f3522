//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"holdfast/internal/db"
)

// farAway is about the round trip between two zones of one region.
const farAway = 2 * time.Millisecond

// distance measures what PostgreSQL's distance costs, and what one instance can do to another.
func (r *run) distance() error {
	if r.sqlite {
		return nil
	}
	link, err := newRelay(os.Getenv("TEST_POSTGRES_URL"))
	if err != nil {
		return err
	}
	defer link.listener.Close()
	r.table("", "| through a relay | a second | with 2 ms added | share | round trips each |", "|---|--:|--:|--:|--:|")
	viaRelay := append([]string{"DATABASE_URL=" + link.url, noSendWaits, "LIMITS_CODE_TRIES=100000"}, noDelays...)
	err = r.serve(func(p *process) error {
		return errors.Join(
			r.nearAndFar(link, "whole sign-in, password mode", r.signInRound(p, (*visit).signInWithPassword)),
			r.nearAndFar(link, "wrong code", r.wrongCodeRound(p)),
		)
	}, viaRelay...)
	if err != nil {
		return err
	}
	err = r.serve(func(p *process) error {
		return r.nearAndFar(link, "whole sign-in, code mode", r.signInRound(p, r.signInByText))
	}, append(viaRelay, codeMode)...)
	if err != nil {
		return err
	}
	return r.serve(func(p *process) error {
		if err := r.besideAFrozenInstance(p); err != nil {
			return err
		}
		return r.besideAnImport(p)
	}, codeMode, noSendWaits)
}

// round prepares a load, and returns it ready to run.
type round func() (func() (figures, error), error)

func (r *run) signInRound(p *process, signIn func(v *visit, account int)) round {
	return func() (func() (figures, error), error) {
		accounts, err := r.take(100)
		return func() (figures, error) {
			allAtOnce := load{connections: len(accounts), count: len(accounts), limit: time.Minute}
			return allAtOnce.run(p, func(v *visit, i int) { signIn(v, accounts[i]) })
		}, err
	}
}

func (r *run) wrongCodeRound(p *process) round {
	var browsers []*browser
	return func() (func() (figures, error), error) {
		accounts, err := r.take(100)
		if err == nil && browsers == nil {
			browsers, err = r.halfway(p, accounts, false)
		}
		return func() (figures, error) { return guessAll(p, browsers, false) }, err
	}
}

// nearAndFar runs rounds with and without the delay in turn. The first two only prepare statements.
func (r *run) nearAndFar(link *relay, name string, prepare round) error {
	var near, far figures
	var trips int64
	for n := 0; far.wall < r.each; n++ {
		link.delay.Store(0)
		run, err := prepare()
		if err != nil {
			return err
		}
		isFar := n%2 == 1
		if isFar {
			link.delay.Store(int64(farAway))
		}
		before := link.trips.Load()
		f, err := run()
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", name, err)
		case n < 2:
		case isFar:
			far.add(f)
		default:
			near.add(f)
			trips += link.trips.Load() - before
		}
	}
	r.table(fmt.Sprintf("| %s | %.0f | %.0f | %.0f%% | %.1f |",
		name, near.rate(), far.rate(), 100*far.rate()/near.rate(), float64(trips)/float64(near.count)))
	return nil
}

// besideAFrozenInstance stops a second instance in the middle of a write about one account,
// and times other accounts' sign-ins at the first.
func (r *run) besideAFrozenInstance(p *process) error {
	accounts, err := r.take(21)
	if err != nil {
		return err
	}
	stuck, others := accounts[0], accounts[1:]
	return r.serve(func(second *process) error {
		var over atomic.Bool
		busy := make(chan error)
		go func() {
			_, err := load{connections: 1, count: mostJobs, limit: time.Minute, over: &over}.run(second,
				func(v *visit, _ int) {
					v.post(http.StatusSeeOther, "/login", "identifier", phone(stuck), "factor", "totp",
						"work", v.work(phone(stuck)))
					v.post(http.StatusBadRequest, "/login/verify", "factor", "recovery", "code", wrongRecoveryCode)
				})
			busy <- err
		}()
		err := r.freezeInAWrite(second)
		var f figures
		if err == nil {
			f, err = forEach(p, len(others), func(v *visit, i int) { r.signInByText(v, others[i]) })
		}
		over.Store(true)
		err = errors.Join(err, second.command.Process.Signal(syscall.SIGCONT), <-busy)
		r.note("With another instance frozen in a write, the slowest of %d other accounts' sign-ins takes %.0f ms.",
			f.count, ms(f.percentile(100)))
		return err
	}, codeMode)
}

const wrongRecoveryCode = "AAAA-AAAA-AAAA-AAAA-AAAA-AAAA"

// freezeInAWrite stops a process again and again, until it is caught holding a key's lock.
func (r *run) freezeInAWrite(p *process) error {
	const holdsAKey = `SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND state = 'idle in transaction'
		AND state_change < clock_timestamp() - interval '40 ms'`
	for range 200 {
		time.Sleep(20 * time.Millisecond)
		if err := p.command.Process.Signal(syscall.SIGSTOP); err != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
		var caught bool
		err := r.store.Read(context.Background(), func(tx db.ReadTx) error {
			caught = tx.Exists(holdsAKey)
			return nil
		})
		if err != nil || caught {
			return err
		}
		if err := p.command.Process.Signal(syscall.SIGCONT); err != nil {
			return err
		}
	}
	return errors.New("the second instance was never caught in a write")
}

// besideAnImport signs people in for as long as an import runs. Any reply but the expected one fails it.
func (r *run) besideAnImport(p *process) error {
	path, err := r.writeImportFile(1_000_000)
	if err != nil {
		return err
	}
	imported := make(chan error, 1)
	began := time.Now()
	go func() {
		printed, err := r.command(nil, "user", "import", path).CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%w: %.1000s", err, printed)
		}
		imported <- err
	}()
	var all figures
	for len(imported) == 0 && err == nil {
		var accounts []int
		accounts, err = r.take(20)
		if err == nil {
			var f figures
			f, err = forEach(p, len(accounts), func(v *visit, i int) { r.signInByText(v, accounts[i]) })
			all.add(f)
		}
	}
	err = errors.Join(err, <-imported)
	r.note("While %d users are imported, in %.0f s, all of %d sign-ins succeed. The slowest takes %.0f ms.",
		importedUsers, time.Since(began).Seconds(), all.count, ms(all.percentile(100)))
	return err
}
