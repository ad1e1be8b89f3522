//go:build linux

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"time"
)

// tlsSettings makes a certificate, and returns the settings that serve it.
func (in *installation) tlsSettings() ([]string, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(month)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	both = append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(in.dir, "tls.pem")
	settings := []string{"BASE_URL=https://localhost", "TLS_CERT=" + path, "TLS_KEY=" + path}
	return settings, os.WriteFile(path, both, 0o600)
}

// trustingAnyone will do for the benchmark's own server on loopback.
func trustingAnyone(protocol string) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true,
		NextProtos:         []string{protocol},
		CurvePreferences:   []tls.CurveID{tls.X25519},
	}
}
