package tests

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
)

func TestUnsafeOrMistakenStartsAreRefused(t *testing.T) {
	t.Parallel()
	const (
		public  = "BASE_URL=https://auth.example.com TRUSTED_PROXIES=127.0.0.1 "
		gateway = "SMS_GATEWAY=webhook SMS_URL=http://127.0.0.1:1 SMS_SECRET=" + webhookSecret

		needsHTTPS = "set tls_cert and tls_key, or list the proxy in trusted_proxies"
	)
	for settings, want := range map[string]string{
		"BASE_URL=http://auth.example.com":                           "base_url uses plain http off loopback",
		"BASE_URL=http://localhost.example.com":                      "base_url uses plain http off loopback",
		"BASE_URL=http://auth.example.com TRUSTED_PROXIES=127.0.0.1": "base_url uses plain http off loopback",
		"LISTEN=0.0.0.0:8080":                                        "would serve plain http off loopback",
		"LISTEN=:8080":                                               "would serve plain http off loopback",
		"BASE_URL=https://auth.example.com":                          needsHTTPS,
		public + "TRUSTED_PROXIES=0.0.0.0/0":                         "trusted_proxies lists every address",
		public + "TRUSTED_PROXIES=::/0":                              "trusted_proxies lists every address",
		"TRUSTED_PROXIES=proxy":                                      "write an address or a network",
		"TLS_CERT=cert.pem":                                          "tls_cert and tls_key go together",
		"TLS_CERT=cert.pem TLS_KEY=key.pem":                          "tls_cert and tls_key: open cert.pem",
		"TLS_CERT=c TLS_KEY=k BASE_URL=http://localhost":             "base_url is http: change it to https",
		"LISTEN=8080":                                                "write an address and a port",
		"LISTEN=127.0.0.1:http":                                      "write an address and a port",
		"LISTEN=127.0.0.1:80800":                                     "write an address and a port",
		"BASE_URL=auth.example.com":                                  "write a scheme and a host with no path",
		"BASE_URL=https://example.com/auth":                          "write a scheme and a host with no path",
		"SIGN_IN=sms":                                                `write "password" or "code"`,
		public + "SIGN_IN=code":                                      "set sms.gateway",
		public + "SIGN_UP=true":                                      "set email.url or sms.gateway",
		gateway:                                                      "sms.gateway needs default_region",
		"SMS_URL=http://127.0.0.1:1":                                 "[sms] has no gateway",
		"SMS_GATEWAY=pigeon DEFAULT_REGION=US":                       "sms.gateway",
		"DEFAULT_REGION=UK":                                          "write a two-letter country code",
		"SMS_COUNTRIES=India":                                        "sms.countries",
		"SMS_DAILY_LIMIT=0":                                          "sms.daily_limit must be at least 1",
		"EMAIL_URL=mail.example.com":                                 "email.url",
		"LIMITS_CODE_TRIES=0":                                        "limits.code_tries must be above zero",
		"LIMITS_CODE_LIFE=soon":                                      "CODE_LIFE",
		"SECRET_KEY=short":                                           "the secret key needs at least 32 characters",
		"LOGO=missing.svg":                                           "logo",
		"ACCENT=greenish":                                            "accent",
		"LISTN=127.0.0.1:8080":                                       "HOLDFAST_LISTEN",

		public + gateway + " DEFAULT_REGION=US SIGN_UP=true SIGN_UP_DOMAINS=example.com": "set email.url",
	} {
		s := &server{t: t}
		s.Set("DATA_DIR="+t.TempDir(), "LISTEN=127.0.0.1:"+freePort(t))
		s.Set(strings.Fields(settings)...)
		var printed bytes.Buffer
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second) // in case it does start
		code := cli.Run(ctx, &cli.World{
			Args:    []string{"serve"},
			Environ: s.environ,
			Stdout:  &printed,
			Stderr:  &printed,
			Clock:   time.Now,
		})
		cancel()
		if code != cli.ExitFailed || !strings.Contains(printed.String(), want) {
			t.Errorf("%s: ended with %d, want %q in:\n%s", settings, code, want, &printed)
		}
	}
}

func TestSecondServerOnOneFileIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, onlySQLite)
	printed, code := s.Try("", "serve")
	if code != cli.ExitFailed || !strings.Contains(printed, "another server is using") {
		t.Errorf("it ended with %d:\n%s", code, printed)
	}
}

func TestEnvironmentOverridesTheSettingsFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "holdfast.toml")
	if err := os.WriteFile(file, []byte("name = \"From the file\"\nsign_in = \"code\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, "CONFIG="+file, "SIGN_IN=password")
	s.Visitor().Get("/login").WantText("From the file", "Password")
}
