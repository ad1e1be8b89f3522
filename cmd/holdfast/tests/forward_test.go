package tests

import (
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// showRequest is the protected app. It shows what reached it.
func showRequest(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	text := fmt.Sprintf("%s %s %s\n", r.Method, r.RequestURI, body)
	for name, values := range r.Header {
		text += fmt.Sprintf("%s=%s;\n", name, strings.Join(values, "|"))
	}
	fmt.Fprintf(w, "<!DOCTYPE html><title>App</title><pre>%s</pre>", html.EscapeString(text))
}

func appCookieOn(t testing.TB, page *rig.Page) string {
	t.Helper()
	found := regexp.MustCompile(`holdfast_app=([^;]+)`).FindStringSubmatch(page.Text)
	if found == nil {
		t.Fatalf("the app got no cookie:\n%s", page)
	}
	return found[1]
}

func carried(address string) string { return base64.RawURLEncoding.EncodeToString([]byte(address)) }

// signInFrom signs the owner in on the sign-in page that an app led to.
func (s *server) signInFrom(page *rig.Page) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(30 * time.Second)
	return page.WantPath("/login").
		Press("Continue", "identifier", "owner", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP))
}

const wikiURL, shopURL = "http://wiki.example.com:8000", "http://shop.example.net"

// gated is a server with the two apps of docs/apps.md, behind a few lines that do
// what Caddy and Traefik do. forward_proxies_test.go has the real ones.
type gated struct {
	*server
	proxy  string
	tamper func(reply http.Header) // set before any request
}

func startGated(t testing.TB, ownerFlags ...string) *gated {
	t.Helper()
	return startGatedWith(t, appSettingsInDocs(t), ownerFlags...)
}

func startGatedWith(t testing.TB, settings string, ownerFlags ...string) *gated {
	t.Helper()
	g := &gated{server: start(t, "CONFIG="+saveProxyFile(t, t.TempDir(), "holdfast.toml", settings))}
	g.AddOwner(append([]string{"--group", "customers"}, ownerFlags...)...)
	transport := &http.Transport{}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		question, _ := http.NewRequest(http.MethodGet, g.URL+"/forward-auth", nil)
		question.Header = r.Header.Clone()
		maps.Copy(question.Header, http.Header{
			"X-Forwarded-Method": {r.Method},
			"X-Forwarded-Proto":  {"http"},
			"X-Forwarded-Host":   {r.Host},
			"X-Forwarded-Uri":    {r.RequestURI},
		})
		answer, err := transport.RoundTrip(question)
		if err != nil {
			t.Error(err)
			return
		}
		defer answer.Body.Close()
		if answer.StatusCode == http.StatusOK {
			maps.Copy(r.Header, answer.Header)
			showRequest(w, r)
			return
		}
		maps.Copy(w.Header(), answer.Header)
		if g.tamper != nil {
			g.tamper(w.Header())
		}
		w.WriteHeader(answer.StatusCode)
		_, _ = io.Copy(w, answer.Body)
	}))
	t.Cleanup(func() { proxy.Close(); transport.CloseIdleConnections() })
	g.proxy = proxy.Listener.Addr().String()
	return g
}

func (g *gated) Visitor() *rig.Visitor {
	v := g.server.Visitor()
	v.Hosts = map[string]string{
		"wiki.example.com":     g.proxy,
		"shop.example.net":     g.proxy,
		"unlisted.example.org": g.proxy,
	}
	return v
}

// Owner has signed in and opened both apps.
func (g *gated) Owner() *rig.Visitor {
	v := g.Visitor()
	g.signInFrom(v.Get(wikiURL + "/")).WantText("Remote-User=owner;")
	v.Get(shopURL + "/").WantText("Remote-User=owner;")
	return v
}

// asScript has copies of a visitor's cookies, and asks for JSON.
func asScript(v *rig.Visitor) *rig.Visitor {
	v = v.Clone()
	v.Header.Set("Accept", "application/json")
	return v
}

// oneHop follows no redirect, and returns where the reply leads.
func oneHop(v *rig.Visitor, address string) string {
	v.NoRedirects = true
	defer func() { v.NoRedirects = false }()
	return v.Get(address).Header.Get("Location")
}

func TestAnAppLearnsWhoAsks(t *testing.T) {
	t.Parallel()
	s := startGated(t, "--group", "équipe")
	v := s.Visitor()
	v.Get(shopURL+"/health").WantText(
		"Remote-User=-;", "Remote-Email=-;", "Remote-Name=-;", "Remote-Groups=-;", "Remote-Cooling-Off-Until=-;")
	const target = "/a%2Fb//c;d?x=%26&y=+&to=elsewhere"
	s.signInFrom(v.Get(wikiURL+target)).WantText("GET "+target,
		"Remote-User=owner;", "Remote-Email="+ownerEmail+";", "Remote-Name=owner;",
		"Remote-Groups=customers,%C3%A9quipe;", "Remote-Cooling-Off-Until=-;")
	v.Get("/account/name").Press("Save", "name", "Zoë 100%")
	v.Get(wikiURL + "/").WantText("Remote-Name=Zoë 100%;")

	s.AddUser("guest", "--totp-secret", ownerTOTP)
	guest := s.Visitor()
	s.SignIn(guest, "guest")
	guest.Get(wikiURL+"/").WantText("Remote-User=guest;", "@no-email.invalid;", "Remote-Groups=-;")
	refusal := guest.Get(shopURL + "/basket").WantStatus(http.StatusForbidden).WantText("Shop is for other groups")
	s.signInFrom(refusal.Press("Use another account")).WantText("GET /basket", "Remote-User=owner;")
}

func TestOnlyPageLoadsAreRedirected(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	for _, c := range []struct {
		method string
		header http.Header
		want   int
	}{
		{"GET", nil, 302},
		{"POST", nil, 302},
		{"GET", http.Header{"Sec-Fetch-Mode": {"navigate"}, "Accept": {"*/*"}}, 302},
		{"GET", http.Header{"Sec-Fetch-Mode": {"cors"}}, 401},
		{"GET", http.Header{"X-Requested-With": {"XMLHttpRequest"}}, 401},
		{"GET", http.Header{"Accept": {"*/*"}}, 401},
		{"DELETE", nil, 401},
		{"OPTIONS", nil, 401},
	} {
		v := s.Visitor()
		v.NoRedirects = true
		maps.Copy(v.Header, c.header)
		if got := v.Do(c.method, wikiURL+"/", nil).Status; got != c.want {
			t.Errorf("%s with %v got %d, want %d", c.method, c.header, got, c.want)
		}
	}
}

func TestEachCheckReadsOnlyItsOwnHeaders(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	forwarded := func(host string, uri ...string) http.Header {
		return http.Header{"X-Forwarded-Proto": {"http"}, "X-Forwarded-Host": {host}, "X-Forwarded-Uri": uri}
	}
	for _, c := range []struct {
		endpoint string
		header   http.Header
		want     int
	}{
		{"/forward-auth", forwarded("SHOP.example.net.:81", "/health"), 200},
		{"/forward-auth?uri=/health", forwarded("shop.example.net", "/"), 302},
		{"/forward-auth", forwarded("shop.example.net", "/health", "/"), 400},
		{"/forward-auth", forwarded("shop.example.net, wiki.example.com", "/health"), 400},
		{"/forward-auth", forwarded("shop.example.net", "/health/%zz"), 400},
		{"/forward-auth", forwarded("unlisted.example.org", "/health"), 403},
		{"/forward-auth", http.Header{"X-Original-Url": {shopURL + "/health"}}, 400},
		{"/auth-request", http.Header{"X-Original-Url": {shopURL + "/health"}}, 200},
		{"/auth-request", http.Header{"X-Original-Url": {shopURL + "/health"}, "Remote_user": {"admin"}}, 403},
		{"/auth-request", http.Header{"X-Original-Url": {shopURL + "/"}}, 401},
		{"/auth-request", http.Header{"X-Original-Url": {shopURL + "?/health"}}, 403},
		{"/auth-request", forwarded("shop.example.net", "/health"), 403},
	} {
		v := s.Visitor()
		v.NoRedirects, v.Header = true, c.header
		if got := v.Get(c.endpoint).Status; got != c.want {
			t.Errorf("%s with %v got %d, want %d", c.endpoint, c.header, got, c.want)
		}
	}
}

func TestOnlyAListedAppIsARedirectTarget(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Owner()
	v.NoRedirects = true
	for _, address := range []string{
		"http://unlisted.example.org/",
		"http://wiki.example.com@unlisted.example.org/",
		"http://wiki.example.com.example.org/",
		"//wiki.example.com/",
		`http://unlisted.example.org\@wiki.example.com/`,
		"http://wiki.example.com:80@unlisted.example.org/",
		"javascript://wiki.example.com/",
		"",
	} {
		v.Get("/app/enter?browser=x&to=" + carried(address)).WantStatus(http.StatusBadRequest)
		v.Get("/app/sign-out?to=" + carried(address)).WantStatus(http.StatusBadRequest)
	}
	v.Get(wikiURL + "/.holdfast/arrive?to=" + carried("@unlisted.example.org/")).WantStatus(http.StatusBadRequest)
	got := oneHop(v, wikiURL+"/.holdfast/arrive?to="+carried("//unlisted.example.org/"))
	want := wikiURL + "//unlisted.example.org/"
	if got != want {
		t.Errorf("went to %s, want %s", got, want)
	}
}

func TestAHandOffWorksOnceInOneBrowserOnOneHost(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	owner := s.Visitor()
	s.SignIn(owner, "owner")
	arrival := func() string { return oneHop(owner, oneHop(owner, wikiURL+"/")) }
	opens := func(v *rig.Visitor, address string) bool {
		v = v.Clone()
		v.NoRedirects = true
		return strings.Contains(v.Get(address).Header.Get("Set-Cookie"), "holdfast_app=")
	}

	address := arrival()
	if !opens(owner, address) || opens(owner, address) {
		t.Error("a code must work exactly once")
	}
	if opens(s.Visitor(), arrival()) {
		t.Error("a code worked in another browser")
	}
	sameBinding := s.Visitor()
	sameBinding.Header.Set("Cookie", "holdfast_binding=same")
	address = oneHop(owner, oneHop(sameBinding, wikiURL+"/"))
	if opens(sameBinding, strings.Replace(address, wikiURL, shopURL, 1)) {
		t.Error("a code worked on another host")
	}
	intruder := s.Visitor()
	lured := oneHop(owner, oneHop(intruder, wikiURL+"/"))
	if opens(owner, lured) || opens(intruder, lured) {
		t.Error("a code for the intruder's browser outlived the owner's visit")
	}
	address = arrival()
	s.Clock.Advance(time.Minute)
	if opens(owner, address) {
		t.Error("a code worked after a minute")
	}
	owner.Get(address).WantText("Remote-User=owner;")
}

func TestParallelTabsAllArrive(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Visitor()
	s.SignIn(v, "owner")
	// Each of these set out before any had a binding, and the last one's was kept.
	var waiting []string
	for i := range 5 {
		waiting = append(waiting, oneHop(v, oneHop(s.Visitor(), fmt.Sprintf("%s/%d", wikiURL, i))))
	}
	waiting = append(waiting, oneHop(v, wikiURL+"/5"))
	for i := 6; i < 20; i++ {
		waiting = append(waiting, fmt.Sprintf("%s/%d", wikiURL, i))
	}
	var tabs sync.WaitGroup
	for i, address := range waiting {
		tabs.Go(func() {
			if page := v.Get(address); page.Path != fmt.Sprint("/", i) || !page.Has("Remote-User=owner;") {
				t.Errorf("tab %d ended on:\n%s", i, page)
			}
		})
	}
	tabs.Wait()
}

func TestASessionStoresFewHandOffs(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Owner()
	for range 120 {
		oneHop(v, "/app/enter?browser=x&to="+carried(wikiURL+"/"))
	}
	var stored int
	if err := s.rawDatabase().QueryRow("SELECT COUNT(*) FROM handoffs").Scan(&stored); err != nil || stored != 100 {
		t.Errorf("%d codes are stored (%v), want 100", stored, err)
	}
}

func TestAPassingCheckDoesNotUseTheDatabase(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	script, database := asScript(s.Owner()), s.rawDatabase()
	rename := func(from, to string) {
		if _, err := database.Exec("ALTER TABLE " + from + " RENAME TO " + to); err != nil {
			t.Fatal(err)
		}
	}
	// The server reloads the session once more when its poll reaches the sign-in's own signal.
	rig.Eventually(t, "a check that passes without the table of sessions", func() bool {
		script.Get(wikiURL + "/").WantText("Remote-User=owner;")
		rename("sessions", "hidden")
		defer rename("hidden", "sessions")
		return strings.Contains(script.Get(wikiURL+"/").Text, "Remote-User=owner;")
	})
}

func TestAppCookiesEndWithTheSession(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*gated, *rig.Visitor){
		"signing out": func(_ *gated, v *rig.Visitor) { v.Get("/account").Press("Sign out") },
		"signing out from app": func(_ *gated, v *rig.Visitor) {
			v.Get(wikiURL + "/.holdfast/sign-out").Press("Sign out").WantPath("/login")
		},
		"a freeze": func(_ *gated, v *rig.Visitor) { v.Get("/account/freeze").Press("Freeze my account") },
		"idleness": func(s *gated, _ *rig.Visitor) { s.Clock.Advance(2 * time.Hour) },
		"a new password": func(_ *gated, v *rig.Visitor) {
			v.Get("/account/password").Press("Save the password", "password", "four more unrelated words")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startGated(t)
			v := s.Owner()
			copied := asScript(v)
			copied.Get(shopURL + "/").WantStatus(http.StatusOK)
			end(s, v)
			copied.Get(wikiURL + "/").WantStatus(http.StatusUnauthorized)
			copied.Get(shopURL + "/").WantStatus(http.StatusUnauthorized)
		})
	}
}

func TestUsingAnAppKeepsTheSessionAlive(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Owner()
	script := asScript(v)
	s.Restart()
	for range 23 {
		s.Clock.Advance(time.Hour)
		script.Get(wikiURL + "/").WantStatus(http.StatusOK)
	}
	v.Get("/account").WantPath("/account")
	s.SignIn(v, "owner")
	script.Get(wikiURL + "/").WantStatus(http.StatusOK)
	s.Clock.Advance(time.Hour)
	script.Get(wikiURL + "/").WantStatus(http.StatusUnauthorized) // a copy gains no life from a later sign-in
	v.Get(wikiURL + "/").WantText("Remote-User=owner;")
}

func TestSensitivePathsWaitForTheCoolingOff(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Visitor()
	page := v.Get(shopURL+"/withdraw").
		Press("Continue", "identifier", "owner", "password", ownerPassword, "remember", "1")
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("GET /withdraw")
	v.Get("/account/password").Press("Save the password", "password", "four more unrelated words")

	v.Get(shopURL + "/basket").WantText("Remote-Cooling-Off-Until=2030-03-05T09:00:00Z;")
	asScript(v).
		Post(shopURL+"/withdraw", "amount", "all").
		WantStatus(http.StatusForbidden).
		WantText("2030-03-05T09:00:00Z")
	refusal := v.Post(shopURL+"/Withdraw.json", "amount", "all").
		WantStatus(http.StatusForbidden).
		WantText("this part of Shop has to wait")
	s.Clock.Advance(24 * time.Hour)
	v.Get(refusal.URL.String()).WantText("GET /Withdraw.json", "Remote-Cooling-Off-Until=-;")
}

func TestAPathCanDemandARecentSignIn(t *testing.T) {
	t.Parallel()
	s := startGated(t)
	v := s.Owner()
	copied := asScript(v)
	copied.Get(shopURL + "/payees").WantStatus(http.StatusOK)
	s.Clock.Advance(6 * time.Minute)
	copied.Get(shopURL + "/payees").WantStatus(http.StatusUnauthorized)
	s.signInFrom(v.Get(shopURL + "/payees/new?a=b")).WantText("GET /payees/new?a=b")
	copied.Get(shopURL + "/basket").WantStatus(http.StatusOK)
	copied.Get(shopURL + "/payees").WantStatus(http.StatusUnauthorized)
}

func TestARedirectLoopNamesItsCause(t *testing.T) {
	t.Parallel()
	const lostCookies = "The cookies for wiki.example.com are not coming back"
	for name, c := range map[string]struct {
		tamper func(http.Header)
		want   string
	}{
		"no cookies": {func(h http.Header) { h.Del("Set-Cookie") }, lostCookies},
		"no app cookie": {func(h http.Header) {
			if strings.HasPrefix(h.Get("Set-Cookie"), "holdfast_app") {
				h.Del("Set-Cookie")
			}
		}, lostCookies},
		"another server's binding": {func(h http.Header) {
			h.Set("Location", strings.Replace(h.Get("Location"), "browser=", "browser=0", 1))
		}, "asks a different sign-in server"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startGated(t)
			s.tamper = c.tamper
			v := s.Visitor()
			s.SignIn(v, "owner")
			v.NoRedirects = true
			page := v.Get(wikiURL + "/")
			for hops := 0; hops < 12 && page.Header.Get("Location") != ""; hops++ {
				page = v.Get(page.Header.Get("Location"))
			}
			page.WantStatus(http.StatusLoopDetected).WantText(c.want)
		})
	}
}

func TestAppCookiesNeedHTTPSIfHoldfastHasIt(t *testing.T) {
	t.Parallel()
	s := start(t, "BASE_URL=https://auth.example.com", `APP=[{host="wiki.example.com"}]`)
	v := s.Visitor()
	v.NoRedirects = true
	v.Header.Set("X-Original-URL", "https://wiki.example.com/")
	cookie := v.Get("/auth-request").Header.Get("Set-Cookie")
	if !regexp.MustCompile(`^__Host-\S+; Path=/; HttpOnly; Secure; SameSite=Lax$`).MatchString(cookie) {
		t.Errorf("over https the cookie is %q", cookie)
	}
	v.Header.Set("X-Original-URL", "http://wiki.example.com/")
	reply := v.Get("/auth-request").Header
	next, err := url.Parse(reply.Get("Location"))
	if err != nil || reply.Get("Set-Cookie") != "" {
		t.Fatalf("over http the reply is %v", reply)
	}
	v.Get(next.RequestURI()).WantStatus(http.StatusForbidden).WantText("This app needs https")
}

func TestCommandsReachApps(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]int{
		"edit --group others": http.StatusForbidden,
		"disable":             http.StatusUnauthorized,
		"freeze":              http.StatusUnauthorized,
		"sign-out":            http.StatusUnauthorized,
		"delete":              http.StatusUnauthorized,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			s := startGated(t)
			script := asScript(s.Owner())
			script.Get(shopURL + "/").WantStatus(http.StatusOK)
			s.Run(strings.Fields("user " + command + " owner --reason asked")...)
			rig.Eventually(t, "the app to refuse", func() bool { return script.Get(shopURL+"/").Status == want })
		})
	}
}
