package tests

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnOutageInAStepIsNotReportedAsExpiry(t *testing.T) {
	t.Parallel()
	s := startLife(t, onlySQLite)
	v := s.Visitor()
	v.Get(linkIn(t, s.Output.String())).Press("Get started").WantPath("/setup")
	rename := func(from, to string) {
		if _, err := s.rawDatabase().Exec("ALTER TABLE " + from + " RENAME TO " + to); err != nil {
			t.Fatal(err)
		}
	}

	rename("flows", "flows_away")
	for _, path := range []string{
		"/setup", "/setup/phone", "/setup/factor", "/setup/recovery-codes", "/reset/password", "/undo/review",
		"/undo/unfreeze", "/recover/start", "/recover/password", "/login/verify", "/login/verify/method",
	} {
		v.Post(path, "username", "owner", "password", ownerPassword).
			WantStatus(http.StatusServiceUnavailable).
			WantText("Sign-in is unavailable")
	}
	rename("flows_away", "flows")
	v.Post("/setup", "username", "owner", "password", ownerPassword).WantPath("/setup/factor")
}

func TestAPanicInAnyRouteIsLoggedAndAnswered(t *testing.T) {
	t.Parallel()
	s := install(t, `APP=[{host="wiki.localhost"}]`)
	s.AddOwner()
	var broken atomic.Bool // the next request that asks the time panics
	clock := func() time.Time {
		if bytes.Contains(debug.Stack(), []byte("ServeHTTP")) && broken.Swap(false) {
			panic("the clock broke")
		}
		return s.Clock.Now()
	}
	site, err := s.open(s.Output, clock).Site()
	if err != nil {
		t.Fatal(err)
	}
	for route, path := range map[string]string{
		"/link/:token": "/link/sesame", "/forward-auth": "/forward-auth", "/oidc/keys": "/oidc/keys",
	} {
		request := httptest.NewRequest(http.MethodGet, path, nil)
		request.Header.Set("X-Forwarded-Proto", "http")
		request.Header.Set("X-Forwarded-Host", "wiki.localhost")
		request.Header.Set("X-Forwarded-Uri", "/")
		request.Header.Set("Cookie", "holdfast_app=sesame")
		reply := httptest.NewRecorder()
		broken.Store(true)
		site.ServeHTTP(reply, request)
		if reply.Code != http.StatusInternalServerError || !strings.Contains(reply.Body.String(), "went wrong") {
			t.Errorf("%s got %d:\n%s", path, reply.Code, reply.Body)
		}
		if want := `level=ERROR msg="request panicked" route=` + route; !strings.Contains(s.Output.String(), want) {
			t.Errorf("the log lacks %q", want)
		}
	}
	if logged := s.Output.String(); strings.Contains(logged, "sesame") || !strings.Contains(logged, "the clock broke") {
		t.Errorf("the log should have the cause, and no token:\n%s", logged)
	}
}

func TestAUsernameTakenDuringSetUpSaysToStartAgain(t *testing.T) {
	t.Parallel()
	s := start(t)
	factor := s.Visitor().Get(linkIn(t, s.Output.String())).Press("Get started").
		Press("Continue", "username", "owner", "password", ownerPassword)
	s.AddOwner()
	factor.Press("Continue", "code", s.TOTP(secretOn(factor))).
		WantStatus(http.StatusConflict).
		WantText("That username has just been taken")
}
