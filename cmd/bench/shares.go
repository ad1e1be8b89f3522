//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"
)

// hog is one account or one address that repeats a costly form on many connections.
type hog struct {
	name        string
	connections int
	// begin returns the job that each connection repeats.
	begin func(p *process) (func(v *visit, n int), error)
}

// fairShares times the sign-ins of others during each hog's flood, with the shares at their defaults.
func (r *run) fairShares() error {
	if r.size != small {
		return nil
	}
	hogs := []hog{
		{"one account posts `/account/password` on 16 connections", 16, r.changingPassword},
		{"one account posts `/account/password` on 300 connections", 300, r.changingPassword},
		{"one address posts `/login/link` on 600 connections", 600, r.askingForLinks},
	}
	r.table("",
		"| meanwhile | its requests a second | new browser p50 ms | slowest | known browser p50 ms | slowest |",
		"|---|--:|--:|--:|--:|--:|")
	for _, h := range hogs {
		err := r.serveWithUsualShares(func(p *process) error { return r.signInBeside(p, h) })
		if err != nil {
			return fmt.Errorf("%s: %w", h.name, err)
		}
	}
	return nil
}

// signInBeside fails unless every sign-in succeeds at its first try.
func (r *run) signInBeside(p *process, h hog) error {
	const each = 20
	accounts, err := r.take(2 * each)
	if err != nil {
		return err
	}
	known, err := r.makeKnown(p, accounts[:each])
	if err != nil {
		return err
	}
	job, err := h.begin(p)
	if err != nil {
		return err
	}

	var over atomic.Bool
	var flood figures
	flooded := make(chan error)
	go func() {
		var err error
		flood, err = load{connections: h.connections, count: mostJobs, limit: 2 * time.Minute, over: &over}.run(p, job)
		flooded <- err
	}()
	var newTimes, knownTimes figures
	inTurn := load{connections: 1, count: 2 * each, limit: 2 * time.Minute}
	_, err = inTurn.run(p, func(v *visit, n int) {
		account, times := accounts[each+n/2], &newTimes
		if n%2 == 1 {
			account, times = accounts[n/2], &knownTimes
			v.browser = known[n/2]
		}
		began := time.Now()
		v.signInWithPassword(account)
		times.latencies = append(times.latencies, time.Since(began))
	})
	over.Store(true)
	err = errors.Join(err, <-flooded)
	r.table(fmt.Sprintf("| %s | %.0f | %.0f | %.0f | %.0f | %.0f |", h.name, flood.rate(),
		ms(newTimes.percentile(50)), ms(newTimes.percentile(100)),
		ms(knownTimes.percentile(50)), ms(knownTimes.percentile(100))))
	return err
}

// makeKnown signs a browser in to each account, and lets it do so again at once.
func (r *run) makeKnown(p *process, accounts []int) ([]*browser, error) {
	browsers := make([]*browser, len(accounts))
	_, err := forEach(p, len(accounts), func(v *visit, i int) {
		browsers[i] = v.browser
		v.signInWithPassword(accounts[i])
	})
	return browsers, errors.Join(err, r.forgiveSteps(accounts))
}

var csrfField = regexp.MustCompile(`name="csrf" value="([^"]+)"`)

func (r *run) changingPassword(p *process) (func(*visit, int), error) {
	account, err := r.addAccount()
	if err != nil {
		return nil, err
	}
	first := &visit{connection: &connection{server: p}, browser: newBrowser()}
	defer first.close()
	r.signedIn(first, account)
	csrf := csrfField.FindSubmatch(first.get(http.StatusOK, "/account/password").body)
	if csrf == nil {
		return nil, errors.Join(first.err, errors.New("the password page has no form"))
	}
	return func(v *visit, n int) {
		v.address = first.address
		r.signedIn(v, account)
		form := formOf("csrf", string(csrf[1]), "password", fmt.Sprintf("yet another phrase, number %d", n))
		v.insist(http.MethodPost, "/account/password", form)
	}, nil
}

func (r *run) askingForLinks(*process) (func(*visit, int), error) {
	address := newBrowser().address
	return func(v *visit, n int) {
		v.address = address
		name := username(n % 4000) // the first are real
		v.insist(http.MethodPost, "/login/link", formOf("identifier", name, "work", v.work(name)))
	}, nil
}
