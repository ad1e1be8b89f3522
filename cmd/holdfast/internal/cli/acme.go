package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"holdfast/auth/apps"
	"holdfast/internal/acme"
	"holdfast/web"
)

// noRedirects is the tls_acme_http that leaves port 80 alone.
const noRedirects = "off"

// checkACME refuses a name that no authority would certify. It needs s.base.
func (s *settings) checkACME() error {
	if !s.TLSACME {
		return nil
	}
	host := s.base.Hostname()
	_, addressErr := netip.ParseAddr(host)
	isPublicName := strings.Contains(host, ".") && addressErr != nil && !apps.IsLoopback(host)
	directory, directoryErr := url.Parse(s.ACMEDirectory)
	_, port, _ := net.SplitHostPort(s.ACMEHTTP)
	switch {
	case s.TLSCert != "":
		return errors.New("tls_acme and tls_cert both give a certificate: set only one")
	case s.base.Scheme != "https" || !isPublicName:
		return errors.New("tls_acme needs a base_url with https and a public host name, " +
			"such as https://auth.example.com")
	case directoryErr != nil || directory.Scheme != "https" || directory.Host == "":
		return fmt.Errorf("tls_acme_directory is %q: write the https address of an ACME directory", s.ACMEDirectory)
	case s.ACMEHTTP != noRedirects && !isPort(port):
		return fmt.Errorf(`tls_acme_http is %q: write an address and a port, such as :80, or "off"`, s.ACMEHTTP)
	}
	return nil
}

// certificateKeeper returns nil without tls_acme.
func (p *Program) certificateKeeper() *acme.Keeper {
	s := p.settings
	if !s.TLSACME {
		return nil
	}
	return acme.New(acme.Options{
		Host: s.base.Hostname(), Directory: s.ACMEDirectory, Email: s.ACMEEmail, DB: p.DB, Keys: p.keys, Log: p.log,
	})
}

// startRedirects serves plain http, where it answers the authority and sends everyone else to base_url.
func (p *Program) startRedirects(ctx context.Context, keeper *acme.Keeper) (stop func(), err error) {
	s := p.settings
	if keeper == nil || s.ACMEHTTP == noRedirects {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.ACMEHTTP)
	if err != nil {
		return nil, fmt.Errorf(`%w: %s, or set tls_acme_http to another or to "off"`, err, bindAdvice(err))
	}
	redirect := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		target := *s.base
		target.Path, target.RawPath, target.RawQuery = r.URL.Path, r.URL.RawPath, r.URL.RawQuery
		http.Redirect(w, r, target.String(), http.StatusMovedPermanently)
	})
	server := p.HTTPServer(web.Guarded(p.log, keeper.Challenges(redirect)))
	listener = p.boundConnections(server, listener, redirectRoom)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.log.Error("plain http stopped", "error", err)
		}
	}()
	return func() { _ = server.Close() }, nil
}
