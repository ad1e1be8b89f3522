package tests

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestAFloodOfInventedNumbersStopsBeingStoredAndTheOwnerStillGetsIn(t *testing.T) {
	t.Parallel()
	s := start(t, "SIGN_IN=code", "LIMITS_STRANGERS_AN_HOUR=5")
	s.AddOwner()
	signIn := func(byLink bool) {
		v := s.Visitor()
		if byLink {
			v.Get("/login/link").Press("Send me a link", "identifier", ownerPhone)
			v.Get(s.Inbox.Next(ownerEmail, "link").Link).Press("Continue")
		}
		v.Get("/login").Press("Continue", "identifier", ownerPhone).
			Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/account")
	}
	signIn(false) // an answered send takes no room

	invent := func(n int) int {
		page := s.Visitor().Post("/login", "identifier", fmt.Sprintf("+1303555%04d", n))
		if page.Status == http.StatusServiceUnavailable && page.Header.Get("Retry-After") == "" {
			t.Error("a 503 has no Retry-After")
		}
		return page.Status
	}
	for n := range 8 {
		want := http.StatusOK
		if n >= 5 {
			want = http.StatusServiceUnavailable
		}
		if got := invent(n); got != want {
			t.Fatalf("invented number %d got %d, want %d", n+1, got, want)
		}
	}
	s.Visitor().Post("/undo", "identifier", "nobody").WantStatus(http.StatusServiceUnavailable)
	signIn(true)

	s.Clock.Advance(62 * time.Minute)
	if got := invent(9); got != http.StatusOK {
		t.Errorf("an hour later a stranger got %d", got)
	}
}
