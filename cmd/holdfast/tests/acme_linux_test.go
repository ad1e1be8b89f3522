package tests

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/rig"
)

// These tests run Pebble, Let's Encrypt's test authority, and its DNS server, all on loopback.

const certifiedHost = "auth.example.test"

type authority struct {
	directory string
	trust     string // a variable that makes a program trust Pebble's own https, and no other server's
	roots     *x509.CertPool
	log       *output
}

func runBeside(t *testing.T, log io.Writer, variables []string, name string, args ...string) {
	t.Helper()
	command := exec.Command(outsideProgram(t, name), args...)
	command.Env, command.Stdout, command.Stderr = variables, log, log
	fixtureDone(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// startPebble starts an authority that checks challenges on these ports, in place of 443 and 80.
func startPebble(t *testing.T, tlsPort, httpPort string, life time.Duration) authority {
	t.Helper()
	a, dir := authority{log: &output{}, roots: x509.NewCertPool()}, t.TempDir()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	t.Cleanup(lender.Close)
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	fixtureDone(t, err)
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	putFile(t, certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	putFile(t, keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))

	local := func() string { return "127.0.0.1:" + freePort(t) }
	dns, listen, management := local(), local(), local()
	runBeside(t, a.log, []string{}, "pebble-challtestsrv", "-dns01", dns, "-management", local(),
		"-defaultIPv6", "", "-http01", "", "-https01", "", "-tlsalpn01", "")
	config, err := json.Marshal(map[string]any{"pebble": map[string]any{
		"listenAddress": listen, "managementListenAddress": management, "certificate": certFile, "privateKey": keyFile,
		"tlsPort": json.Number(tlsPort), "httpPort": json.Number(httpPort), "certificateValidityPeriod": life.Seconds(),
	}})
	fixtureDone(t, err)
	runBeside(t, a.log, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_AUTHZREUSE=0"},
		"pebble", "-config", tempFileOf(t, string(config)), "-dnsserver", dns)
	a.directory, a.trust = "https://"+listen+"/dir", "SSL_CERT_FILE="+certFile

	fetch := func(address string) []byte {
		reply, err := lender.Client().Get(address)
		if err != nil {
			return nil
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body) // a cut one fails below
		return body
	}
	rig.Eventually(t, "Pebble to start", func() bool {
		return fetch(a.directory) != nil && a.roots.AppendCertsFromPEM(fetch("https://"+management+"/roots/0"))
	})
	return a
}

func (a authority) serve(s *server, httpListen string) *process {
	s.Set("BASE_URL=https://"+certifiedHost, "TRUSTED_PROXIES=", "TLS_ACME=true", "TLS_ACME_DIRECTORY="+a.directory,
		"TLS_ACME_HTTP="+httpListen)
	return s.StartProcess(a.trust)
}

func (s *server) port() string { return s.URL[strings.LastIndex(s.URL, ":")+1:] }

// served visits as a browser that trusts the authority, and returns the certificate's serial number.
func (a authority) served(s *server) (serial string) {
	s.t.Helper()
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{ServerName: certifiedHost, RootCAs: a.roots},
		ForceAttemptHTTP2: true,
	}
	defer transport.CloseIdleConnections()
	rig.Eventually(s.t, "a trusted certificate", func() bool {
		reply, err := (&http.Client{Transport: transport}).Get("https://127.0.0.1:" + s.port() + "/login")
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		serial = reply.TLS.PeerCertificates[0].SerialNumber.String()
		return reply.StatusCode == http.StatusOK && reply.ProtoMajor == 2
	})
	return serial
}

func (a authority) issued() int { return strings.Count(a.log.String(), "Issued certificate serial") }

func TestACertificateIsObtainedAndRenewedOnPort443Alone(t *testing.T) {
	t.Parallel()
	s := install(t)
	pebble := startPebble(t, s.port(), freePort(t), 20*time.Second) // the library renews by the real clock
	pebble.serve(s, "off")
	first := pebble.served(s)
	rig.Eventually(t, "a renewal", func() bool { return pebble.issued() > 1 })
	rig.Eventually(t, "the new certificate", func() bool { return pebble.served(s) != first })
}

func TestACertificateIsObtainedOnPort80AndKept(t *testing.T) {
	t.Parallel()
	s, plain := install(t), freePort(t)
	pebble := startPebble(t, freePort(t), plain, time.Hour)
	running := pebble.serve(s, "127.0.0.1:"+plain)
	first := pebble.served(s)

	v := rig.NewVisitor(t, "http://127.0.0.1:"+plain)
	v.NoRedirects = true
	v.Header.Set("Host", "other.example.test")
	if to := v.Get("/l?ABC").Header.Get("Location"); to != "https://"+certifiedHost+"/l?ABC" {
		t.Errorf("plain http leads to %q", to)
	}
	wantsRSA := []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256}
	for _, odd := range []*tls.Config{
		{ServerName: "other.example.test", RootCAs: pebble.roots},
		{ServerName: certifiedHost, RootCAs: pebble.roots, MaxVersion: tls.VersionTLS12, CipherSuites: wantsRSA},
	} {
		if conn, err := tls.Dial("tcp", "127.0.0.1:"+s.port(), odd); err == nil {
			conn.Close()
			t.Errorf("a certificate was made for %+v", odd)
		}
	}

	running.Kill()
	pebble.serve(s, "off")
	if again := pebble.served(s); again != first || pebble.issued() != 1 {
		t.Errorf("after a restart the serial is %s, not %s, and %d were issued", again, first, pebble.issued())
	}
	for _, file := range []string{"holdfast.db", "holdfast.db-wal"} {
		if stored, _ := os.ReadFile(filepath.Join(s.DataDir, file)); strings.Contains(string(stored), "PRIVATE KEY") {
			t.Errorf("%s has a key in the clear", file)
		}
	}
}

func TestInstancesShareOneCertificate(t *testing.T) {
	if !dbtest.OnPostgres() {
		t.Skip("several instances need PostgreSQL")
	}
	t.Parallel()
	first, second := install(t), install(t)
	second.environ = first.environ
	second.Set("LISTEN=127.0.0.1:" + second.port())
	pebble := startPebble(t, first.port(), freePort(t), time.Hour)
	pebble.serve(first, "off")
	serial := pebble.served(first)
	pebble.serve(second, "off")
	if other := pebble.served(second); other != serial || pebble.issued() != 1 {
		t.Errorf("the serials are %s and %s, and %d were issued", serial, other, pebble.issued())
	}
}

func TestAFailedOrderIsLoggedAndVisitorsCauseNoOther(t *testing.T) {
	t.Parallel()
	s := install(t)
	pebble := startPebble(t, freePort(t), freePort(t), time.Hour) // where nothing listens
	pebble.serve(s, "off")
	rig.Eventually(t, "the advice", func() bool { return strings.Contains(s.Output.String(), "443 or 80 is open") })
	orders := strings.Count(pebble.log.String(), "Added order")
	config := &tls.Config{ServerName: certifiedHost, RootCAs: pebble.roots}
	if conn, err := tls.Dial("tcp", net.JoinHostPort("127.0.0.1", s.port()), config); err == nil {
		conn.Close()
		t.Error("a certificate was served")
	}
	if now := strings.Count(pebble.log.String(), "Added order"); orders == 0 || now != orders {
		t.Errorf("there were %d orders, and then %d", orders, now)
	}
}

func TestTLSACMERefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	for setting, advice := range map[string]string{
		"BASE_URL=":                           "public host name",
		"BASE_URL=https://192.0.2.1":          "public host name",
		"BASE_URL=https://auth.localhost":     "public host name",
		"BASE_URL=http://" + certifiedHost:    "public host name",
		"TLS_ACME_HTTP=80":                    "tls_acme_http",
		"TLS_ACME_DIRECTORY=http://127.0.0.1": "tls_acme_directory",
	} {
		s := install(t, "TLS_ACME=true", "BASE_URL=https://"+certifiedHost, setting)
		s.wantExit(cli.ExitFailed, []string{"check", "--offline"}, advice)
	}
}
