package tests

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// shellCommand runs commands from the docs.
func shellCommand(script string) *exec.Cmd {
	command := exec.Command("sh", "-ec", script)
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	return command
}

func mustRun(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, printed)
	}
	return string(printed)
}

func awaitServer(t testing.TB, address string) {
	t.Helper()
	rig.Eventually(t, address+" to answer", func() bool {
		reply, err := http.Get(address)
		return err == nil && reply.Body.Close() == nil
	})
}

// startOAuth2Proxy follows docs/oidc.md, changing only its addresses and its folder of secrets.
// Flags are added to the command. It returns oauth2-proxy's address.
func startOAuth2Proxy(t *testing.T, flags string) (s *server, front string) {
	t.Helper()
	outsideProgram(t, "oauth2-proxy")
	outsideProgram(t, "openssl")
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		email := r.Header.Get("X-Forwarded-Email")
		groups := r.Header.Get("X-Forwarded-Groups")
		fmt.Fprintf(w, "%s is open to %s of %s", r.URL, email, groups)
	}))
	t.Cleanup(app.Close)
	s = install(t)
	address := "127.0.0.1:" + freePort(t)
	front = "http://" + address
	here := strings.NewReplacer(
		"/etc/secrets", t.TempDir(), "https://auth.example.com", s.URL, "https://wiki.example.com", front,
		"127.0.0.1:4180", address, "http://127.0.0.1:3000", app.URL,
		"\noauth2-proxy ", "\nexec oauth2-proxy ", // so that ending the shell ends it
	)
	commands := docBlocks(t, "oidc.md", "sh")
	mustRun(t, shellCommand(here.Replace(commands[0])))
	s.Set("CONFIG=" + saveProxyFile(t, t.TempDir(), "holdfast.toml", here.Replace(docBlocks(t, "oidc.md", "toml")[0])))
	s.Clock.Set(time.Now()) // the other program has only the real one
	s.Start()
	keepRunning(t, shellCommand(strings.TrimSpace(here.Replace(commands[1]))+" "+flags))
	awaitServer(t, front+"/ping")
	return s, front
}

func TestOAuth2ProxySignsInWithChromium(t *testing.T) {
	t.Parallel()
	s, front := startOAuth2Proxy(t, "")
	s.AddUser("admin", "--totp-secret", ownerTOTP, "--group", "staff") // with no email address

	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{})
	b.Open(front + "/reports")
	b.Fill("identifier", "admin")
	b.Fill("password", ownerPassword)
	b.Press("Continue")
	b.WaitPath("/login/verify")
	b.Fill("code", s.TOTP(ownerTOTP))
	b.Press("Continue")
	b.WaitText("/reports is open to ")
	b.WaitText("@no-email.invalid of staff")
	b.Open("/account/apps")
	b.WaitText("Wiki")
	if problems := b.Errors(); len(problems) > 0 {
		t.Errorf("the browser reported %q", problems)
	}
}

func TestOAuth2ProxyRefreshesForParallelRequests(t *testing.T) {
	t.Parallel()
	s, front := startOAuth2Proxy(t, "--cookie-refresh=1s") // its clock cannot be moved
	s.AddOwner("--group", "staff")
	v := s.Visitor()
	page := v.Get(front+"/").Press("Continue", "identifier", "owner", "password", ownerPassword)
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantText(ownerEmail)

	// Each request of a round has the same cookie, so those that refresh all spend one token.
	var repeated int
	rig.Eventually(t, "two rounds in which several requests refresh", func() bool {
		var refreshed atomic.Int32
		var requests sync.WaitGroup
		tabs := []*rig.Visitor{v.Clone(), v.Clone(), v.Clone(), v.Clone()}
		for _, tab := range tabs {
			requests.Go(func() {
				tab.NoRedirects = true
				page := tab.Get(front + "/")
				if !page.Has(ownerEmail) {
					t.Errorf("a request was not let in:\n%s", page)
				}
				if page.Header.Get("Set-Cookie") != "" {
					refreshed.Add(1)
				}
			})
		}
		requests.Wait()
		v = tabs[0]
		if refreshed.Load() > 1 {
			repeated++
		}
		return repeated == 2 || t.Failed()
	})
	v.Get(s.URL + "/account/activity").WantText("Signed in to Wiki").WantNoText("used twice")
	if said := s.Output.String(); strings.Contains(said, "refused") {
		t.Errorf("the log says:\n%s", said)
	}
}

// These forms end on another site, which the content security policy must allow.
func TestOIDCFormsLeadBackToTheAppInChromium(t *testing.T) {
	t.Parallel()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s", r.Method, r.URL, body)
	}))
	t.Cleanup(app.Close)
	here := strings.NewReplacer(wikiCallback, app.URL+"/wiki", wikiGoodbye, app.URL+"/goodbye")
	s := start(t, "APP=["+here.Replace(wikiClient)+"]")
	s.AddOwner("--group", "staff")
	link := func(changes ...string) string {
		return authorizeLink(append(changes, "redirect_uri", app.URL+"/wiki")...)
	}

	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{})
	b.Open(link("response_mode", "form_post", "login_hint", "owner"))
	b.Fill("password", ownerPassword)
	b.Press("Continue")
	b.WaitPath("/login/verify")
	b.Fill("code", s.TOTP(ownerTOTP))
	b.Press("Continue")
	b.WaitText("POST /wiki code=")
	for button, told := range map[string]string{"Continue": "code=", "Cancel": "error=access_denied"} {
		b.Open(link("prompt", "consent"))
		b.Press(button)
		b.WaitText("/wiki?" + told)
	}
	b.Open("/oidc/logout?client_id=wiki&post_logout_redirect_uri=" + app.URL + "/goodbye")
	b.Press("Sign out")
	b.WaitText("/goodbye")
	if problems := b.Errors(); len(problems) > 0 {
		t.Errorf("the browser reported %q", problems)
	}
}
