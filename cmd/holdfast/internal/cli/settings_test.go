package cli

import "testing"

func TestBaseURLIsSpeltAsBrowsersSpellIt(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		" HTTPS://Auth.Example.com:443/ ": "https://auth.example.com",
		"https://auth.example.com:":       "https://auth.example.com",
		"https://пример.рф:8443":          "https://xn--e1afmkfd.xn--p1ai:8443",
		"http://[::1]:80":                 "http://[::1]",
		"http://localhost:8080":           "http://localhost:8080",
	} {
		if got, err := parseOrigin(typed); err != nil || got.String() != want {
			t.Errorf("%q became %v (%v), want %s", typed, got, err, want)
		}
	}
}
