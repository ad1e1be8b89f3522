package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/auth/admin"
	"holdfast/internal/secret"
	"holdfast/internal/send"
	"holdfast/web"
)

// checkup prints each finding, and counts the failures.
type checkup struct {
	out    io.Writer
	failed int
}

func (c *checkup) report(what string, err error) {
	if err != nil {
		c.failed++
		fmt.Fprintf(c.out, "FAIL  %s: %v\n", what, err)
		return
	}
	fmt.Fprintf(c.out, "ok    %s\n", what)
}

func checkCommand(w *World) *cobra.Command {
	var offline bool
	var text, mail string
	command := &cobra.Command{
		Use:   "check",
		Short: "Test the settings, database, key, console, proxy and gateways",
		Args:  cobra.NoArgs,
		Example: "  holdfast check --config holdfast.toml\n" +
			"  holdfast check --text +12025550119 --mail admin@example.com",
		RunE: doing(func(ctx context.Context, _ []string) error {
			c := &checkup{out: w.Stdout}
			if p := c.installation(ctx, w); p != nil {
				defer p.Close()
				c.console(ctx, p)
				if !offline {
					c.server(ctx, p)
				}
				c.openApps(p.settings)
				c.delivery(ctx, p, send.SMS, text)
				c.delivery(ctx, p, send.Email, mail)
			}
			if c.failed > 0 {
				return fmt.Errorf("%s failed", counted(c.failed, "check"))
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&offline, "offline", false, "do not visit base_url, as when the server is stopped")
	command.Flags().StringVar(&text, "text", "", "send a test text to this `number`, through each gateway")
	command.Flags().StringVar(&mail, "mail", "", "send a test mail to this `address`")
	return command
}

// installation returns nil if a failure leaves nothing more to check.
func (c *checkup) installation(ctx context.Context, w *World) *Program {
	s, err := w.settings()
	c.report("settings", err)
	if err != nil {
		return nil
	}
	p, err := open(ctx, w, s)
	if _, isKey := errors.AsType[secret.KeyError](err); isKey || err == nil {
		c.report("secret key", err)
	} else {
		c.report("installation", err)
	}
	if err != nil {
		return nil
	}
	err = p.DB.Verify(ctx)
	if err != nil {
		err = fmt.Errorf("%w: stop the server, and restore a backup", err)
	}
	c.report("database", err)
	c.report("file permissions", errors.Join(private(s.keyPath()), private(s.databasePath())))
	_, err = p.Site()
	c.report("pages", err)
	return p
}

func (c *checkup) console(ctx context.Context, p *Program) {
	err := p.admin.CheckConsoleReachable(ctx, actor())
	if errors.Is(err, admin.ErrNoAdministrator) {
		c.report("console: holdfast serve prints a link that creates the first administrator", nil)
		return
	}
	c.report("console", err)
}

// private refuses a file that other users of this machine may use.
func private(path string) error {
	info, err := os.Stat(path)
	if err != nil || runtime.GOOS == "windows" {
		return nil
	}
	if info.Mode().Perm()&0o007 != 0 {
		return fmt.Errorf("%[1]s is open to every user of this machine: run chmod 600 %[1]s", path)
	}
	return nil
}

func (c *checkup) server(ctx context.Context, p *Program) {
	seen, err := p.visitServer(ctx)
	if err != nil {
		c.report("server and proxy", err)
		return
	}
	c.report("server and proxy", p.settings.checkProxy(seen))
	c.reloaded(p, seen.Apps)
}

// forged is an address that no visitor has.
const forged = "192.0.2.1"

// visitServer visits base_url under a forged address, and asks the server what reached it.
func (p *Program) visitServer(ctx context.Context) (seen web.Arrival, err error) {
	s := p.settings
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base.String()+web.ArrivalPath, nil)
	if err != nil {
		return seen, err
	}
	request.Header.Set("X-Forwarded-For", forged)
	client := http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialAsBrowsers},
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer client.CloseIdleConnections()
	reply, err := client.Do(request)
	if err != nil {
		return seen, fmt.Errorf("%w: start the server, and see that base_url leads to it with a valid certificate", err)
	}
	defer reply.Body.Close()
	sealed, err := io.ReadAll(io.LimitReader(reply.Body, 8<<10))
	if err == nil {
		err = p.keys.OpenJSON(web.ArrivalPath, sealed, &seen)
	}
	if err != nil {
		return seen, fmt.Errorf("%s answered %d, but not from this installation: make the proxy pass every path to %s",
			s.base, reply.StatusCode, s.Listen)
	}
	return seen, nil
}

// dialAsBrowsers takes every name under localhost for this machine, which many resolvers do not.
func dialAsBrowsers(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil && strings.HasSuffix(host, ".localhost") {
		address = net.JoinHostPort("localhost", port)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (s *settings) checkProxy(seen web.Arrival) error {
	headerChanged := seen.Forwarded != forged
	httpsEndsElsewhere := s.base.Scheme == "https" && !s.servesTLS()
	proxied := headerChanged || httpsEndsElsewhere
	switch {
	case !proxied:
		return nil
	case !seen.Trusted:
		return fmt.Errorf("every visitor is counted as the proxy at %s: add that address to trusted_proxies", seen.Peer)
	case seen.Forwarded == "" || seen.Forwarded == forged:
		return errors.New("the proxy does not report visitors' addresses: make it set X-Forwarded-For")
	}
	return nil
}

func (c *checkup) delivery(ctx context.Context, p *Program, channel send.Channel, typed string) {
	if typed == "" {
		return
	}
	section := "[" + string(channel) + "]"
	noGateway := channel == send.SMS && p.settings.SMS.Gateway == ""
	noMailServer := channel == send.Email && p.settings.Email.URL == ""
	if noGateway || noMailServer {
		c.report("test through "+section, fmt.Errorf("nothing is set up to send it: fill in %s", section))
		return
	}
	senders := p.outbox.Senders[channel]
	to, err := p.admin.ChargeTest(ctx, actor(), channel, typed, len(senders))
	if err != nil {
		c.report("test through "+section, err)
		return
	}
	for i, sender := range senders {
		m := send.Message{ID: "msg_" + secret.NewID(), To: to, Kind: "test", TTL: time.Hour}
		if i > 0 && p.settings.SMS.Fallback.CodesOnly {
			m.Kind, m.Vars = "code", map[string]string{"code": "123456"} // it opens nothing
		}
		err := p.render(&m, "")
		if err == nil {
			err = sender.Send(ctx, m)
		}
		if err != nil {
			err = fmt.Errorf("%w; check the address, credentials and credit behind %s", err, section)
		}
		c.report("test through "+section, err)
		section = "[sms.fallback]"
	}
}
