package tests

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// signInByText signs the owner in with the password and a texted code.
func (s *server) signInByText(v *rig.Visitor) {
	s.t.Helper()
	s.GivePassword(v, "owner").
		Press("Text me a code").
		Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).
		WantPath("/account")
}

func TestAnAppOrAPathCanDemandAFactor(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords+"factors = [\"totp\"]\napp_passwords = true\npublic = [\"/open\"]\n")
	v := s.Visitor()
	s.SignIn(v, "owner") // so that the browser is known
	s.signInByText(v)
	v.Get(wikiURL + "/").WantText("Remote-User=owner;")
	copied := asScript(v)
	copied.Get(wikiURL + "/vault").WantStatus(http.StatusUnauthorized).WantText("stronger sign-in")
	v.Get(shopURL + "/open").WantText("Remote-User=-;")
	v.Get(shopURL + "/").WantStatus(http.StatusForbidden).WantText("again with a code from an authenticator app")
	v.Get("/account/app-passwords/new").
		Press("Make the password", "host", "shop.example.net", "name", "a").
		WantText("stronger sign-in")

	asked := v.Get(wikiURL + "/vault/1").WantStatus(http.StatusForbidden).WantText("a passkey or a code from")
	s.signInFrom(asked.Follow("Sign in again")).WantText("GET /vault/1")
	v.Get(shopURL + "/").WantText("Remote-User=owner;")
	copied.Get(wikiURL + "/").WantStatus(http.StatusOK)
	copied.Get(wikiURL + "/vault").WantStatus(http.StatusUnauthorized) // a copy gains nothing from the later sign-in
	password := makeAppPassword(v, "a", "host", "shop.example.net")
	asProgram(s.Visitor(), "Bearer "+password).Get(shopURL + "/").WantText("Remote-User=owner;")
}

func TestAFactorAddedInTheCoolingOffSatisfiesNoApp(t *testing.T) {
	t.Parallel()
	client := "client_id = 'wiki'\nclient_secret = '" + wikiSecret + "'\nredirect_uris = ['" + wikiCallback + "']\n"
	s := startGatedWith(t, appsWithPasswords+"factors = ['totp']\n"+client)
	s.Clock.Advance(2 * time.Hour) // past setting up
	v := s.Visitor()
	s.signInByText(v)
	setUp := v.Get("/account/authenticator").Press("Continue")
	key := secretOn(setUp)
	setUp.Press("Continue", "code", s.TOTP(key))
	signIn := func() {
		s.Clock.Advance(time.Minute)
		s.GivePassword(v, "owner").Press("Continue", "code", s.TOTP(key)).WantPath("/account")
	}
	signIn()
	v.Get(shopURL + "/").WantStatus(http.StatusForbidden).WantText("only once that has ended")
	openOnSite(v, authorizeLink()).WantStatus(http.StatusForbidden)
	v.Get(wikiURL + "/").WantText("Remote-User=owner;")
	s.signInByText(v) // an older factor, which must not vouch for the cookie that the newer one earned
	asScript(v).Get(wikiURL + "/vault").WantStatus(http.StatusUnauthorized)

	s.Clock.Advance(24 * time.Hour)
	signIn()
	v.Get(shopURL + "/").WantText("Remote-User=owner;")
}

func TestEnteringAnAppLeavesOneEventForEachSession(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Owner()
	entries := func() int { return strings.Count(v.Get("/account/activity").Text, "Signed in to Shop") }
	s.Clock.Advance(6 * time.Minute)
	s.signInFrom(v.Get(shopURL + "/payees")).WantText("GET /payees") // a second hand-off
	if got := entries(); got != 1 {
		t.Errorf("one session left %d events", got)
	}
	s.Owner()
	if got := entries(); got != 2 {
		t.Errorf("two sessions left %d events", got)
	}
}

func TestSIGHUPReloadsTheApps(t *testing.T) {
	t.Parallel()
	const wiki = "[[app]]\nhost = \"wiki.example.com\"\npublic = [\"/\"]\n"
	const shop = "[[app]]\nhost = \"shop.example.net\"\npublic = [\"/\"]\ngroups = [\"staff\"]\n"
	dir := t.TempDir()
	s := install(t, "SIGN_UP=true", "CONFIG="+saveProxyFile(t, dir, "holdfast.toml", wiki))
	running := s.StartProcess()
	ask := func(host string) int {
		v := s.Visitor()
		v.Header.Set("X-Original-URL", "http://"+host+"/")
		return v.Get("/auth-request").Status
	}
	reload := func(settings, logged string) {
		t.Helper()
		saveProxyFile(t, dir, "holdfast.toml", settings)
		before := strings.Count(s.Output.String(), logged)
		if err := running.command.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
		rig.Eventually(t, "the log to say "+logged, func() bool {
			return strings.Count(s.Output.String(), logged) > before
		})
	}

	var done atomic.Bool
	var asking sync.WaitGroup
	defer asking.Wait()
	defer done.Store(true)
	asking.Go(func() {
		v := s.Visitor()
		v.Header.Set("X-Original-URL", "http://wiki.example.com/")
		for i := 0; i < 20_000 && !done.Load(); i++ {
			if status := v.Get("/auth-request").Status; status != http.StatusOK {
				t.Errorf("a request during a reload got %d", status)
				return
			}
		}
	})
	reload(wiki+shop, "reloaded the apps")
	reload(wiki+"[[app]]\nhots = \"a\"\n", "unknown setting app.hots")
	reload(wiki+wiki, "is listed twice")
	if got := ask("shop.example.net"); got != http.StatusOK {
		t.Errorf("after a good file and two bad ones, the shop gets %d", got)
	}
	reload("name = \"Other\"\n"+wiki, "take a restart\" keys=name")
	if got := ask("shop.example.net"); got != http.StatusForbidden {
		t.Errorf("an app that was removed gets %d", got)
	}
	done.Store(true)
	asking.Wait()

	saveProxyFile(t, dir, "holdfast.toml", wiki+shop)
	s.Clock.Set(time.Now())
	if printed, code := s.Try("", "check"); code == 0 || !strings.Contains(printed, "FAIL  apps in force") {
		t.Errorf("before a reload, check says:\n%s", printed)
	}
	reload(wiki+shop, "reloaded the apps")
	printed := s.Run("check")
	if !strings.Contains(printed, "anyone can sign up and open wiki.example.com") || strings.Contains(printed, "shop") {
		t.Errorf("with sign-up on, check says:\n%s", printed)
	}
	if code := running.Signal(os.Interrupt); code != 0 {
		t.Errorf("the server ended with %d", code)
	}
}
