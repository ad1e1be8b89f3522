package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"holdfast/static"
	"holdfast/templates"
	"holdfast/web"
	"holdfast/web/api"
	"holdfast/web/oidc"
	"holdfast/web/site"
)

const shutdownGrace = 15 * time.Second

func serveCommand(w *World) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Args:  cobra.NoArgs,
		Long: "Run the server. With no settings it serves http://localhost:8080, keeps its data in ./data and\n" +
			"prints texts and mail. Until there is an administrator, it prints a link that creates one.\n" +
			"SIGHUP makes it read the [[app]] blocks again.",
		Example: "  holdfast serve\n" +
			"  holdfast serve --config holdfast.toml\n" +
			"  HOLDFAST_LISTEN=127.0.0.1:9000 holdfast serve",
		RunE: func(command *cobra.Command, args []string) error {
			var reloads <-chan os.Signal
			if w.Hangups != nil {
				reloads = w.Hangups() // first, so that one during a long start does not end the program
			}
			serve := w.withProgram(func(ctx context.Context, p *Program, _ []string) error {
				p.reloads = reloads
				return p.serve(ctx)
			})
			return serve(command, args)
		},
	}
}

func (p *Program) serve(ctx context.Context) error {
	s := p.settings
	if s.DatabaseURL == "" {
		// Each server would keep its own transient counts, and so double the limits.
		lock, err := s.lockSQLite("stop it, or set database_url and redis_url to run several")
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	stopMonitoring, err := p.startMonitoring(ctx)
	defer stopMonitoring()
	if err != nil {
		return err
	}
	var handler http.Handler
	handler, err = p.Site()
	if err != nil {
		return err
	}
	if p.around != nil {
		handler = web.Guarded(p.log, p.around(handler))
	}
	server := p.HTTPServer(handler)
	keeper := p.certificateKeeper()
	if keeper != nil {
		server.TLSConfig = keeper.TLSConfig()
	}
	stopRedirects, err := p.startRedirects(ctx, keeper)
	if err != nil {
		return err
	}
	defer stopRedirects()
	listener, err := p.listen(ctx, server)
	if err != nil {
		return err
	}
	firstAdmin, err := p.auth.FirstAdmin(ctx)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if firstAdmin != "" {
		linkLife := p.languages.Match().Duration(s.Limits.ProofLinkLife)
		p.welcome = fmt.Sprintf("\nCreate the first administrator within %s:\n\n  %s\n\n", linkLife, firstAdmin)
	}
	fmt.Fprintf(p.Stdout, "%s is running at %s\n%s", s.Name, s.base, p.welcome)

	// The workers stop last, so that they see what the last requests queued.
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { p.outbox.Run(working) })
	workers.Go(func() { p.accounts.Run(working) })
	logouts := &oidc.LogoutSender{SSO: p.sso, Apps: p.apps, Issuer: s.base.String(), Clock: p.DB.Now, Log: p.log}
	workers.Go(func() { logouts.Run(working) })
	workers.Go(func() { p.reloadOn(working, p.reloads) })
	workers.Go(func() { tendMemory(working) })
	if p.redis != nil {
		workers.Go(p.redis.Check)
	}
	if keeper != nil {
		go keeper.Run(working) // an order cannot be cancelled, so a stop does not wait for it
	}
	defer workers.Wait()
	defer stopWorking()
	return serveUntil(ctx, server, listener)
}

// HTTPServer bounds how long and how large a request to handler may be.
func (p *Program) HTTPServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       20 * time.Second,
		WriteTimeout:      40 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// These are mostly scanners' failed handshakes.
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
	}
}

func (p *Program) listen(ctx context.Context, server *http.Server) (net.Listener, error) {
	s := p.settings
	if s.TLSCert != "" {
		served := &certificate{program: p}
		if err := served.load(); err != nil {
			return nil, err
		}
		server.TLSConfig = &tls.Config{GetCertificate: served.get, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: %s, or set listen (HOLDFAST_LISTEN) to another", err, bindAdvice(err))
	}
	return p.boundConnections(server, listener, connectionRoom), nil
}

// bindAdvice says what to do about a port that could not be opened.
func bindAdvice(err error) string {
	if errors.Is(err, os.ErrPermission) {
		return "give the program CAP_NET_BIND_SERVICE for that port, as the systemd unit does"
	}
	return "free that port"
}

// serveUntil serves until ctx ends, and then lets the requests in hand finish.
func serveUntil(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() {
		if server.TLSConfig != nil {
			failed <- server.ServeTLS(listener, "", "")
		} else {
			failed <- server.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		return server.Close()
	}
	return nil
}

// Site returns the handler of every route.
func (p *Program) Site() (*site.Router, error) {
	s := p.settings
	o := web.Options{Admin: p.admin, SSO: p.sso, Apps: p.apps, Site: site.Options{
		Auth: p.auth, Clock: p.DB.Now, CookieKey: p.keys.Derive("cookies"), Languages: p.languages, Log: p.log,
	}}
	o.API = api.Options{Keys: p.accounts.APIKeys, Admin: p.admin}
	o.Health = web.Health{
		Answering: p.DB.Answering, Storing: p.accounts.Storing,
		Seal: p.keys.SealJSON, Count: p.countReply, Apps: p.appsDigest,
	}
	for _, proxy := range s.TrustedProxies {
		o.Site.TrustedProxies = append(o.Site.TrustedProxies, proxy.Prefix)
	}
	o.Site.Footer = templates.Footer{Support: s.SupportURL, Terms: s.TermsURL, Privacy: s.PrivacyURL}
	if s.Logo != "" {
		logo, err := readLogo(s.Logo)
		if err != nil {
			return nil, fmt.Errorf("logo: %w", err)
		}
		o.Files = append(o.Files, logo)
		o.Site.LogoURL = logo.URL
	}
	if s.Accent != "" {
		theme, err := static.Theme(s.Accent)
		if err != nil {
			return nil, fmt.Errorf("accent: %w", err)
		}
		o.Files = append(o.Files, theme)
		o.Site.ThemeURL = theme.URL
	}
	return web.New(o)
}
