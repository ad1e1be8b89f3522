// Package acme keeps one host's certificate, from Let's Encrypt or another authority that speaks ACME.
// The certificate and the challenges are in the database, so every instance serves the same one, and
// any of them can answer the authority.
package acme

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	protocol "golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

const (
	// firstRetry outlasts the minute for which the library remembers a failure. Doubling it keeps
	// a wrong DNS record from using up the authority's allowance of failed tries for long.
	firstRetry  = 70 * time.Second
	latestRetry = 30 * time.Minute
	watchEvery  = time.Hour
)

var errNotYet = errors.New("there is no certificate yet")

// Options say which certificate to keep.
type Options struct {
	Host      string
	Directory string // the authority's address
	Email     string // may be empty
	DB        *db.DB
	Keys      *secret.Keys
	Log       *slog.Logger
}

// Keeper gets the certificate, and renews it when a third of its life is left.
type Keeper struct {
	host     string
	log      *slog.Logger
	manager  *autocert.Manager
	asked    chan struct{} // closed once the first try has ended
	obtained atomic.Bool
}

// New returns a keeper, which asks for nothing until Run.
func New(o Options) *Keeper {
	return &Keeper{host: o.Host, log: o.Log, asked: make(chan struct{}), manager: &autocert.Manager{
		Prompt: autocert.AcceptTOS,
		Cache:  store{db: o.DB, keys: o.Keys, directory: o.Directory},
		Client: &protocol.Client{DirectoryURL: o.Directory, UserAgent: "Holdfast"},
		Email:  o.Email,
	}}
}

// certificate always asks for the same one. Left to itself, the library orders another for each
// name and each kind of key that a visitor wants.
func (k *Keeper) certificate() (*tls.Certificate, error) {
	return k.manager.GetCertificate(&tls.ClientHelloInfo{
		ServerName:   k.host,
		CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256},
	})
}

// TLSConfig serves the certificate, and answers TLS-ALPN-01 challenges. No visitor can cause an order.
func (k *Keeper) TLSConfig() *tls.Config {
	config := k.manager.TLSConfig()
	config.MinVersion = tls.VersionTLS12
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if slices.Equal(hello.SupportedProtos, []string{protocol.ALPNProto}) {
			return k.manager.GetCertificate(hello)
		}
		select {
		case <-k.asked:
		case <-hello.Context().Done():
		case <-time.After(10 * time.Second):
		}
		if !k.obtained.Load() {
			return nil, errNotYet
		}
		return k.certificate()
	}
	return config
}

// Challenges answers HTTP-01 challenges, and leaves other requests to next.
func (k *Keeper) Challenges(next http.Handler) http.Handler { return k.manager.HTTPHandler(next) }

// Run gets the certificate, and then watches over its renewals until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for retry := firstRetry; ; retry = min(2*retry, latestRetry) {
		pair, err := k.certificate()
		k.obtained.Store(err == nil)
		if retry == firstRetry {
			close(k.asked)
		}
		if err == nil {
			k.log.Info("serving the certificate", "host", k.host, "expires", pair.Leaf.NotAfter)
			k.watch(ctx)
			return
		}
		k.log.Error("cannot get a certificate: see that the host's name leads here, and that port 443 or 80 is open",
			"host", k.host, "next_try_in", retry, "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(retry):
		}
	}
}

// watch speaks up for the library, which retries a failed renewal in silence.
func (k *Keeper) watch(ctx context.Context) {
	for {
		if left, overdue := k.overdue(); overdue {
			k.log.Error("the certificate has not been renewed: see that the host's name still leads here",
				"host", k.host, "expires_in", left.Round(time.Minute))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
	}
}

// overdue goes by the real clock, as browsers and the authority do.
func (k *Keeper) overdue() (left time.Duration, overdue bool) {
	pair, err := k.certificate()
	if err != nil {
		return 0, true
	}
	const latestRenewal = 30 * 24 * time.Hour // before the end, however long the life
	life := pair.Leaf.NotAfter.Sub(pair.Leaf.NotBefore)
	left = time.Until(pair.Leaf.NotAfter)
	return left, left < min(life/3, latestRenewal)*3/4
}
