package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pquerna/otp/totp"
	"github.com/spf13/cobra"

	"holdfast/auth/apps"
	"holdfast/internal/send"
	"holdfast/templates"
)

// demo is a throwaway installation, and its inbox.
type demo struct {
	*Program
	past       time.Time // the clock while history is being played; zero afterwards
	totpSecret map[string]string

	mu    sync.Mutex
	inbox []templates.DemoMessage // newest first
}

func demoCommand(w *World) *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use: "demo", Short: "Try Holdfast on a throwaway server", Args: cobra.NoArgs,
		Long:    "Start a server that only this machine can reach, with sample accounts, an inbox on a page,\nand a week of simulated attacks. It ignores your settings and data, and keeps nothing.",
		Example: "  holdfast demo\n  holdfast demo --port 9000",
		RunE:    doing(func(ctx context.Context, _ []string) error { return runDemo(ctx, w, int(port)) }),
	}
	command.Flags().Uint16Var(&port, "port", 8080, "the port on localhost")
	return command
}

func runDemo(ctx context.Context, outside *World, port int) error {
	d := &demo{past: outside.Clock().Add(-demoAccountAge), totpSecret: map[string]string{}}
	w := &World{Stdout: outside.Stdout, Stderr: outside.Stderr, Environ: []string{
		"HOLDFAST_LISTEN=127.0.0.1:" + strconv.Itoa(port), "HOLDFAST_DEFAULT_REGION=US", "HOLDFAST_LOG_LEVEL=error", "HOLDFAST_NAME=Holdfast demo",
	}, Clock: func() time.Time { return d.now(outside.Clock) }}
	s, err := w.settings()
	if err != nil {
		return err
	}
	discard, err := w.useScratch(s)
	defer discard()
	if err != nil {
		return err
	}
	if d.Program, err = open(ctx, w, s); err != nil {
		return err
	}
	d.outbox.Senders[send.SMS], d.outbox.Senders[send.Email] = []send.Sender{d}, []send.Sender{d}
	if err = d.playHistory(ctx, outside.Clock()); err == nil {
		d.around, d.welcome = d.withInbox, "Open that address for its accounts and inbox. Press Ctrl+C to throw it all away.\n"
		err = d.serve(ctx)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok && cause.Op == "listen" { // the demo reads no settings
		err = fmt.Errorf("%w: free that port, or choose another with --port", cause)
	}
	return errors.Join(err, d.Close())
}

func (d *demo) now(present func() time.Time) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.past.IsZero() {
		return present()
	}
	return d.past
}

func (d *demo) setClock(to time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.past = to
}

// Send puts a message in the inbox, which keeps the latest few.
func (d *demo) Send(_ context.Context, m send.Message) error {
	arrived := templates.DemoMessage{At: d.DB.Now(), To: m.To, Text: m.Text, Link: m.Vars["link"]}
	if m.Subject != "" {
		arrived.Text = m.Subject
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inbox = slices.Insert(d.inbox[:min(len(d.inbox), 19)], 0, arrived)
	return nil
}

func (d *demo) withInbox(site http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch host, _, _ := net.SplitHostPort(r.Host); {
		case !apps.IsLoopback(host): // another site's name, pointed at this machine
			http.NotFound(w, r)
		case r.URL.Path == "/":
			http.Redirect(w, r, "/demo", http.StatusSeeOther)
		case r.URL.Path == "/demo":
			d.showInbox(w, r)
		default:
			site.ServeHTTP(w, r)
		}
	})
}

func (d *demo) showInbox(w http.ResponseWriter, r *http.Request) {
	page := &templates.Page{Printer: d.languages.Match(), Name: d.settings.Name, Now: d.DB.Now()}
	var accounts []templates.DemoAccount
	for _, u := range demoAccounts {
		code, _ := totp.GenerateCode(d.totpSecret[u.Username], page.Now)
		if d.totpSecret[u.Username] == "" {
			code = ""
		}
		accounts = append(accounts, templates.DemoAccount{Username: u.Username, About: u.Name, Code: code})
	}
	d.mu.Lock()
	inbox := slices.Clone(d.inbox)
	d.mu.Unlock()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	reloading := !r.URL.Query().Has("paused")
	if reloading {
		w.Header().Set("Refresh", "10")
	}
	_ = templates.DemoPage(demoPassword, accounts, inbox, reloading).Render(templates.WithPage(r.Context(), page), w)
}
