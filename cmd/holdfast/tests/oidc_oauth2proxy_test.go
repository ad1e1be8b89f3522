package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestOAuth2ProxySignsInWithChromium(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("oauth2-proxy")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal("oauth2-proxy is not on PATH, and CI may not skip this test")
	} else if err != nil {
		t.Skip("install oauth2-proxy to run this test, as .ci/run does")
	}
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		email := r.Header.Get("X-Forwarded-Email")
		groups := r.Header.Get("X-Forwarded-Groups")
		fmt.Fprintf(w, "%s is open to %s of %s", r.URL, email, groups)
	}))
	t.Cleanup(app.Close)
	address := "127.0.0.1:" + freePort(t)
	front := "http://" + address
	s := install(t, "APP=["+strings.NewReplacer(wikiCallback, front+"/oauth2/callback",
		"http://127.0.0.1/wiki", app.URL+"/wiki", wikiGoodbye, app.URL+"/goodbye").Replace(wikiClient)+"]")
	s.Clock.Set(time.Now()) // the other program has only the real one
	s.Start()
	s.AddOwner("--group", "staff")

	proxy := exec.CommandContext(t.Context(), program,
		"--provider=oidc",
		"--oidc-issuer-url="+s.URL,
		"--client-id=wiki",
		"--client-secret="+wikiSecret,
		"--redirect-url="+front+"/oauth2/callback",
		"--code-challenge-method=S256",
		"--email-domain=*",
		"--insecure-oidc-skip-nonce=false",
		"--skip-provider-button",
		"--cookie-secure=false",
		"--cookie-secret="+strings.Repeat("c", 32),
		"--http-address="+address,
		"--upstream="+app.URL,
	)
	proxy.Env, proxy.Stdout, proxy.Stderr = []string{}, s.Output, s.Output
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = proxy.Wait() }) // the test's context has killed it
	rig.Eventually(t, "oauth2-proxy starts", func() bool {
		reply, err := http.Get(front + "/ping")
		return err == nil && reply.Body.Close() == nil
	})

	b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{})
	b.Open(front + "/reports")
	b.Fill("identifier", "owner")
	b.Fill("password", ownerPassword)
	b.Press("Continue")
	b.WaitPath("/login/verify")
	b.Fill("code", s.TOTP(ownerTOTP))
	b.Press("Continue")
	b.WaitText("/reports is open to " + ownerEmail + " of staff")

	b.Open("/account/apps")
	b.WaitText("Wiki")

	// These forms too end on another site, which the content security policy must allow.
	for button, told := range map[string]string{"Continue": "code=", "Cancel": "error=access_denied"} {
		b.Open(authorizeLink("prompt", "consent", "redirect_uri", app.URL+"/wiki"))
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
