//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// console times every console page, search and listing command, and names the slowest.
func (r *run) console() error {
	someone := username(r.accounts / 2)
	lastWeek := time.Now().AddDate(0, 0, -7).Format(time.DateOnly)
	pages := []string{
		"", "?period=7d", "?period=30d",
		"/holds", "/holds?q=" + someone, "/holds?q=198.18.3.3",
		"/holds?cause=source_failures", "/holds?lane=vouched", "/holds?period=30d", "/holds/1",
		"/users", "/users?q=user00", "/users?q=nobody", "/users?q=%2B9198000",
		"/users?q=example.com", "/users?q=example+staff+user00001", "/users?q=0001%40ex", "/users?group=staff",
		"/users?q=example&state=frozen", "/users?q=%2B9198000&group=nobody",
		"/users?state=admin", "/users?state=disabled", "/users?state=frozen", "/users?state=cooling",
		"/users/" + r.id(r.accounts/2),
		"/disputes",
		"/events", "/events?q=" + someone, "/events?kind=frozen", "/events?address=192.0.2.9",
		"/events?admins=yes", "/events?by=command", "/events?from=" + lastWeek + "&to=" + lastWeek,
	}
	commands := []string{
		"status", "status --period 30d",
		"hold list", "hold list " + someone, "hold show 1",
		"user list", "user list user00", "user show " + someone,
		"dispute list",
		"event list", "event list --kind frozen",
	}
	return r.serve(func(p *process) error {
		v := &visit{connection: &connection{server: p}, browser: newBrowser()}
		defer v.close()
		r.signedIn(v, 0)
		page, pageTook, pageErr := slowest(pages, func(page string) error {
			v.get(http.StatusOK, "/admin"+page)
			return v.err
		})
		command, commandTook, err := slowest(commands, func(command string) error {
			if printed, err := r.command(nil, strings.Fields(command)...).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, printed)
			}
			return nil
		})
		r.note("The slowest of %d console pages and searches takes %.0f ms (`/admin%s`), "+
			"and of %d commands %.0f ms (`%s`), each the median of 3.",
			len(pages), ms(pageTook), page, len(commands), ms(commandTook), command)
		return errors.Join(pageErr, err)
	})
}

// slowest does each thing three times, and names the one with the longest median.
func slowest(things []string, do func(string) error) (which string, took time.Duration, err error) {
	for _, thing := range things {
		var f figures
		for range 3 {
			began := time.Now()
			if err := do(thing); err != nil {
				return thing, 0, fmt.Errorf("%s: %w", thing, err)
			}
			f.latencies = append(f.latencies, time.Since(began))
		}
		if median := f.percentile(50); median > took {
			which = thing
			took = median
		}
	}
	return which, took, nil
}
