package tests

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/internal/rig"
)

// ownCertificate saves the standard library's test certificate, which is for
// example.com, and returns its settings and a client that trusts it.
func ownCertificate(t testing.TB) (settings []string, client *http.Client) {
	t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	for name, block := range map[string]*pem.Block{
		"TLS_CERT": {Type: "CERTIFICATE", Bytes: pair.Certificate[0]}, "TLS_KEY": {Type: "PRIVATE KEY", Bytes: key},
	} {
		file := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(file, pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
		settings = append(settings, name+"="+file)
	}
	return settings, lender.Client()
}

// startAtExampleCom serves https://example.com on loopback, and returns a visitor to it.
func startAtExampleCom(t *testing.T, settings ...string) (*server, *rig.Visitor) {
	t.Helper()
	certificate, client := ownCertificate(t)
	s := install(t, append(certificate, "BASE_URL=https://example.com", "TRUSTED_PROXIES=")...)
	s.Set(settings...)
	address := strings.Replace(s.URL, "http://localhost", "127.0.0.1", 1)
	s.URL = "https://example.com"
	s.Start()
	v := s.Visitor()
	v.Hosts["example.com"] = address
	v.Trust(client)
	return s, v
}

func TestHTTPSUsesHostOnlyCookies(t *testing.T) {
	t.Parallel()
	s, v := startAtExampleCom(t)
	s.AddOwner()
	s.GivePassword(v, "owner")
	v.NoRedirects = true
	reply := tryCode(v, s.TOTP(ownerTOTP))
	set := reply.Header.Values("Set-Cookie")
	for _, line := range set {
		c, err := http.ParseSetCookie(line)
		if err != nil {
			t.Errorf("a cookie is open to others: %s", line)
			continue
		}
		hostOnly := strings.HasPrefix(c.Name, "__Host-") && c.Domain == "" && c.Path == "/"
		guarded := c.Secure && c.HttpOnly && c.SameSite == http.SameSiteLaxMode
		if !hostOnly || !guarded {
			t.Errorf("a cookie is open to others: %s", line)
		}
	}
	if len(set) != 3 || reply.Header.Get("Strict-Transport-Security") == "" {
		t.Errorf("the headers are %v", reply.Header)
	}
	v.Get("/account").WantStatus(http.StatusOK)

	// A sibling host can plant a cookie only without the prefix.
	v.SetCookie(&http.Cookie{Name: "holdfast_session", Value: heldCookie(t, v, "__Host-holdfast_session")})
	v.SetCookie(&http.Cookie{Name: "__Host-holdfast_session", MaxAge: -1})
	v.Get("/account").WantStatus(http.StatusSeeOther)
}

func TestMessagesPrintOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	noGateways := []string{"SMS_GATEWAY=", "SMS_URL=", "SMS_SECRET=", "EMAIL_URL=", "EMAIL_FROM="}
	local := start(t, noGateways...)
	local.AddOwner()
	local.GivePassword(local.Visitor(), "owner").Press("Text me a code")
	rig.Eventually(t, "the text to print", func() bool {
		return strings.Contains(local.Output.String(), "@localhost #")
	})

	public, v := startAtExampleCom(t, noGateways...)
	public.AddOwner()
	public.GivePassword(v, "owner").WantNoText("Text me a code")
	v.Post("/login/verify/resend").WantStatus(http.StatusNotFound)
	v.Post("/login/link", "identifier", "owner").WantStatus(http.StatusNotFound)
	tryCode(v, public.TOTP(ownerTOTP)).WantPath("/account")
	public.Stop()
	if strings.Contains(public.Output.String(), "Message to") {
		t.Errorf("a public server printed a message:\n%s", public.Output)
	}
}

func TestFormsFromOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	v := s.Visitor()
	signOut := s.SignIn(v, "owner").Form("Sign out")
	for _, from := range []http.Header{
		{"Sec-Fetch-Site": {"cross-site"}, "Origin": {"https://elsewhere.example"}},
		{"Sec-Fetch-Site": {"same-site"}, "Origin": {"http://app.localhost"}},
		{"Sec-Fetch-Site": nil, "Origin": {"https://elsewhere.example"}},
		{"Sec-Fetch-Site": nil, "Origin": {"null"}},
	} {
		other := v.Clone()
		other.Header = from
		for _, path := range []string{"/login", "/login/verify", "/login/link", "/link/invented", "/reset", "/logout"} {
			other.Do(http.MethodPost, path, signOut.Values).WantStatus(http.StatusForbidden)
		}
	}
	othersToken := s.SignIn(s.Visitor(), "owner").Form("Sign out").Values.Get("csrf")
	v.Post("/logout", "csrf", othersToken).WantStatus(http.StatusForbidden)
	v.Post("/logout?" + signOut.Values.Encode()).WantStatus(http.StatusForbidden)
	v.Get("/logout").WantStatus(http.StatusMethodNotAllowed)
	v.Get("/account").WantPath("/account")
}

func TestEveryKindOfReplyHasItsHeaders(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	v := s.Visitor()
	account := s.SignIn(s.Visitor(), "owner")
	v.NoRedirects = true
	for _, page := range []*rig.Page{
		account,
		v.Get("/login"),
		v.Get("/account"),
		v.Get("/missing"),
		v.Get("/link/invented"),
		v.Do(http.MethodPut, "/login", nil),
		v.Post("/login"),
		v.Post("/login", "identifier", "owner", "password", ownerPassword),
		v.Get("/login/verify"),
		v.Post("/login", "identifier", "owner", "password", strings.Repeat("x", 70_000)).
			WantStatus(http.StatusRequestEntityTooLarge),
	} {
		policy := page.Header.Get("Content-Security-Policy")
		rules := []string{"default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'self'"}
		for _, rule := range rules {
			if !strings.Contains(policy, rule) || strings.Contains(policy, "unsafe") {
				t.Errorf("the policy %q lacks %s on %s", policy, rule, page)
			}
		}
		if page.Header.Get("Cache-Control") != "no-store" || page.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("the headers are %v on %s", page.Header, page)
		}
	}
}

func TestOddInputStaysTextAndOnThisSite(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	inputs := []string{`"><b id=planted>`, "a\x00b", "\xff\xfe", "' OR 1=1 --", strings.Repeat("é", 5000), "@", "+"}
	for _, typed := range inputs {
		paths := []string{
			"/login",
			"/login/link",
			"/login/link/recovery-code",
			"/reset",
			"/recover",
			"/undo",
			"/login/verify",
			"/login/passkey",
		}
		for _, path := range paths {
			page := s.Visitor().
				Post(path, "identifier", typed, "password", typed, "code", typed, "factor", typed, "state", typed)
			if page.Status >= http.StatusInternalServerError || page.Doc.Find("#planted").Length() > 0 {
				t.Errorf("%q on %s", typed, page)
			}
		}
	}
	v := s.Visitor()
	v.Header.Set("Host", "elsewhere.example")
	v.Header.Set("X-Forwarded-Host", "elsewhere.example")
	v.Post("/login/link", "identifier", "owner")
	if link := s.Inbox.Next(ownerEmail, "link").Link; !strings.HasPrefix(link, s.URL+"/link/") {
		t.Errorf("the link is %s", link)
	}
	v = s.Visitor()
	s.SignIn(v, "owner")
	destinations := []string{
		"https://elsewhere.example", "//elsewhere.example", "/%5Celsewhere.example", "/%09/elsewhere.example",
	}
	for _, next := range destinations {
		v.Get("/login?next=" + next).WantPath("/account")
	}
}

func TestForwardedAddressesCountOnlyFromTrustedProxies(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ proxies, forwarded, want string }{
		{"", "203.0.113.9", "127.0.0.1"},
		{"10.0.0.0/8", "203.0.113.9", "127.0.0.1"},
		{"127.0.0.1", "198.51.100.1, 203.0.113.9", "203.0.113.9"},
		{"127.0.0.1", "198.51.100.1, 192.168.0.7", "192.168.0.7"},
		{"127.0.0.1,10.0.0.0/8", "nonsense, 203.0.113.9, 10.1.2.3", "203.0.113.9"},
		{"127.0.0.1", "::ffff:203.0.113.9", "203.0.113.9"},
		{"127.0.0.1", "2001:db8:1:2::9", "2001:db8:1:2::/64"},
		{"127.0.0.1", "203.0.113.9:50123", "203.0.113.9"},
		{"127.0.0.1", "[2001:db8:1:2::9]:50123", "2001:db8:1:2::/64"},
		{"127.0.0.1", "203.0.113.9, nonsense", "127.0.0.1"},
		{"127.0.0.1", "", "127.0.0.1"},
	} {
		s := start(t, "TRUSTED_PROXIES="+c.proxies, "LIMITS_SOURCE_FAILURES=1")
		v := s.Visitor()
		v.Address = c.forwarded
		v.Header.Set("X-Real-Ip", "192.0.2.1")
		v.Post("/link/invented")
		if holds := s.Run("hold", "list", "--json"); !strings.Contains(holds, `"`+c.want+`"`) {
			t.Errorf("%q through %q is not counted as %s: %s", c.forwarded, c.proxies, c.want, holds)
		}
		s.Stop()
	}
}
