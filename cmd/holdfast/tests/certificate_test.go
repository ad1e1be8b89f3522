package tests

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func selfSigned(t testing.TB) (cert, key []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{"example.com"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err = x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, err = x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	return certPEM, keyPEM
}

func TestRenewedCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	certPath, keyPath := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	s := install(t, "BASE_URL=https://example.com", "TLS_CERT="+certPath, "TLS_KEY="+keyPath)
	put := func(path string, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantServed := func(cert []byte) {
		t.Helper()
		s.Clock.Advance(10 * time.Second)
		only := x509.NewCertPool()
		only.AppendCertsFromPEM(cert)
		config := &tls.Config{ServerName: "example.com", RootCAs: only}
		conn, err := tls.Dial("tcp", strings.TrimPrefix(s.URL, "http://"), config)
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
	}
	first, firstKey := selfSigned(t)
	put(certPath, first)
	put(keyPath, firstKey)
	s.Start()
	wantServed(first)

	renewed, renewedKey := selfSigned(t)
	put(certPath, renewed)
	wantServed(first)
	wantServed(first)
	if n := strings.Count(s.Output.String(), "still serving the earlier certificate"); n != 1 {
		t.Errorf("the mismatch was logged %d times", n)
	}
	put(keyPath, renewedKey)
	wantServed(renewed)
}
