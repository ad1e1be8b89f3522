package tests

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestOnlyABarePreflightPassesRealProxies(t *testing.T) {
	t.Parallel()
	for _, proxy := range realProxies {
		t.Run(proxy.name, func(t *testing.T) {
			s := proxy.startWith(t, appsWithPasswords)
			passes := func(path string, body io.Reader, header ...string) bool {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodOptions, s.wiki+path, body)
				if err != nil {
					t.Fatal(err)
				}
				request.Header.Set("Origin", "https://notes.example.com")
				request.Header.Set("Access-Control-Request-Method", "PUT")
				if len(header) > 0 {
					request.Header.Set(header[0], header[1])
				}
				reply, err := s.client.Do(request)
				if err != nil {
					t.Fatal(err)
				}
				_ = reply.Body.Close() // only the status matters
				return reply.StatusCode == http.StatusOK
			}
			if !passes("/api", nil) {
				t.Error("a real preflight was refused")
			}
			for _, path := range []string{"/admin/users", "/ADMIN", "/pay", "/keys", "/vault"} {
				if passes(path, nil) {
					t.Errorf("a preflight reached %s", path)
				}
			}
			for _, name := range []string{"Cookie", "Authorization", "Content-Type"} {
				if passes("/api", nil, name, "a=b") {
					t.Errorf("a preflight passed with %s", name)
				}
			}
			if passes("/api", strings.NewReader("amount=5")) {
				t.Error("a preflight passed with a body")
			}
			if passes("/api", io.MultiReader(strings.NewReader("amount=5"))) {
				t.Error("a preflight passed with a body of no stated length")
			}
		})
	}
}
