package tests

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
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
	s := install(t)
	s.AddOwner()
	inside := s.open(s.Output)
	site, err := inside.Site()
	if err != nil {
		t.Fatal(err)
	}
	// A bare handler, as those of forward-auth and the OpenID Connect back channel are.
	site.(*echo.Echo).GET("/broken/:token", func(c echo.Context) error {
		c.Response().Header().Set("Remote-User", "owner")
		panic("out of range")
	})

	reply := httptest.NewRecorder()
	site.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/broken/sesame", nil))
	if reply.Code != http.StatusInternalServerError || !strings.Contains(reply.Body.String(), "Something went wrong") {
		t.Errorf("got %d:\n%s", reply.Code, reply.Body)
	}
	if user := reply.Header().Get("Remote-User"); user != "" {
		t.Errorf("the reply still names %q", user)
	}
	logged := s.Output.String()
	for _, want := range []string{"ERROR", "/broken/:token", "out of range", "seams_test.go"} {
		if !strings.Contains(logged, want) {
			t.Errorf("the log lacks %q:\n%s", want, logged)
		}
	}
	if strings.Contains(logged, "sesame") {
		t.Errorf("the log has the path's token:\n%s", logged)
	}
}
