package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pquerna/otp/totp"
	"github.com/spf13/cobra"

	"holdfast/auth/apps"
	"holdfast/cmd/holdfast/internal/wallet"
	"holdfast/internal/secret"
	"holdfast/internal/send"
	"holdfast/templates"
)

// inboxSize is how many messages the demo's inbox keeps.
const inboxSize = 20

// demo is a throwaway installation, and its inbox.
type demo struct {
	*Program
	past       time.Time // the clock while history is being played; zero afterwards
	totpSecret map[string]string
	wallet     http.Handler

	mu    sync.Mutex
	inbox []templates.DemoMessage // newest first
}

func demoCommand(w *World) *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "demo",
		Short: "Try Holdfast on a throwaway server",
		Args:  cobra.NoArgs,
		Long: "Start a server that only this machine can reach, with sample accounts, an inbox on a page,\n" +
			"a sample wallet and a week of simulated attacks. It ignores your settings and data, and keeps nothing.",
		Example: "  holdfast demo\n  holdfast demo --port 9000",
		RunE:    doing(func(ctx context.Context, _ []string) error { return runDemo(ctx, w, int(port)) }),
	}
	command.Flags().Uint16Var(&port, "port", 8080, "the port on localhost")
	return command
}

func runDemo(ctx context.Context, outside *World, port int) error {
	d := &demo{past: outside.Clock().Add(-demoAccountAge), totpSecret: map[string]string{}}
	walletSecret := secret.NewToken() + secret.NewToken()
	w := &World{
		Stdout: outside.Stdout,
		Stderr: outside.Stderr,
		Environ: []string{
			"HOLDFAST_LISTEN=127.0.0.1:" + strconv.Itoa(port),
			"HOLDFAST_DEFAULT_REGION=US",
			"HOLDFAST_LOG_LEVEL=error",
			"HOLDFAST_NAME=Holdfast demo",
			"HOLDFAST_APP=" + walletApp(port, walletSecret),
		},
		Clock: func() time.Time { return d.now(outside.Clock) },
	}
	s, err := w.settings()
	if err != nil {
		return err
	}
	discard, err := w.useScratch(s)
	defer discard()
	if err != nil {
		return err
	}
	d.Program, err = open(ctx, w, s)
	if err != nil {
		return err
	}
	d.outbox.Senders[send.SMS] = []send.Sender{d}
	d.outbox.Senders[send.Email] = []send.Sender{d}
	d.around = d.withInbox
	d.welcome = "Open that address for its accounts and inbox. Press Ctrl+C to throw it all away.\n"

	err = d.playHistory(ctx, outside.Clock())
	if err == nil {
		d.wallet, err = d.newWallet(ctx, walletSecret)
	}
	if err == nil {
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
	d.inbox = slices.Insert(d.inbox, 0, arrived)
	if len(d.inbox) > inboxSize {
		d.inbox = d.inbox[:inboxSize]
	}
	return nil
}

func (d *demo) withInbox(site http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		switch {
		case !apps.IsLoopback(host): // another site's name, pointed at this machine
			http.NotFound(w, r)
		case r.URL.Path == "/":
			http.Redirect(w, r, "/demo", http.StatusSeeOther)
		case r.URL.Path == "/demo":
			d.showInbox(w, r)
		case strings.HasPrefix(r.URL.Path, wallet.Path):
			d.wallet.ServeHTTP(w, r)
		default:
			site.ServeHTTP(w, r)
		}
	})
}

func (d *demo) showInbox(w http.ResponseWriter, r *http.Request) {
	page := &templates.Page{Printer: d.languages.Match(), Name: d.settings.Name, Now: d.DB.Now()}
	var accounts []templates.DemoAccount
	for _, u := range demoAccounts {
		var code string
		if key := d.totpSecret[u.Username]; key != "" {
			code, _ = totp.GenerateCode(key, page.Now)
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
	ctx := templates.WithPage(r.Context(), page)
	_ = templates.DemoPage(demoPassword, accounts, inbox, reloading).Render(ctx, w)
}
