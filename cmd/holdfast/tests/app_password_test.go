package tests

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const appsWithPasswords = `
[[app]]
host = "wiki.example.com"
name = "Wiki"
groups = ["customers"]
app_passwords = true
cors_preflight = true
public = ["/open"]
sensitive = ["/pay"]
rule = [
  {paths = ["/admin"], groups = ["staff"]},
  {paths = ["/keys"], recent_sign_in = "5m"},
  {paths = ["/vault"], factors = ["totp", "passkey"]},
]

[[app]]
host = "shop.example.net"
name = "Shop"
`

// makeAppPassword makes one for the first app that is offered, unless fields name another.
func makeAppPassword(v *rig.Visitor, name string, fields ...string) string {
	form := v.Get("/account").Follow("Manage: App passwords").Follow("Make an app password")
	return secretOn(form.Press("Make the password", append(fields, "name", name)...).WantText("not shown again"))
}

// asProgram is a client with no cookies, such as git. authorization may be "".
func asProgram(v *rig.Visitor, authorization string) *rig.Visitor {
	v.Header = http.Header{"Accept": {"*/*"}}
	if authorization != "" {
		v.Header.Set("Authorization", authorization)
	}
	return v
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func TestAnAppPasswordOpensOneApp(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords+"app_passwords = true\n")
	owner := s.Owner()
	password := makeAppPassword(owner, "<b>laptop</b>")
	owner.Get("/account/app-passwords").
		WantText("Wiki", "<b>laptop</b>", "Never used").
		WantNoText(password, "cooling-off")
	if shown := s.Run("user", "show", "owner"); !strings.Contains(shown, "<b>laptop</b>") {
		t.Errorf("user show lists no app password:\n%s", shown)
	}

	for _, authorization := range []string{basic("owner", password), basic("", password), "bearer " + password} {
		asProgram(s.Visitor(), authorization).Do("PROPFIND", wikiURL+"/dav", nil).
			WantText("Remote-User=owner;", "Remote-Groups=customers;", "Remote-Cooling-Off-Until=-;")
	}
	script := asProgram(s.Visitor(), "Bearer "+password)
	for _, path := range []string{"/pay", "/PAY/x", "/keys", "/vault", "/admin"} {
		script.Get(wikiURL + path).WantStatus(http.StatusForbidden)
	}
	script.Get(shopURL + "/").WantStatus(http.StatusUnauthorized)
	script.Get("/account").WantPath("/login")
	script.Get("/oidc/userinfo").WantStatus(http.StatusUnauthorized)
	wrongs := []string{"", basic("owner", ownerPassword), "Bearer " + password + "0", "Bearer hfap_", "Basic !"}
	for _, wrong := range wrongs {
		refusal := asProgram(s.Visitor(), wrong).Get(wikiURL + "/").WantStatus(http.StatusUnauthorized)
		if challenge := refusal.Header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic realm=") {
			t.Errorf("%q is challenged with %q", wrong, challenge)
		}
	}
	pageScript := asProgram(s.Visitor(), "")
	pageScript.Header.Set("Sec-Fetch-Dest", "empty")
	if challenge := pageScript.Get(wikiURL + "/").Header.Get("WWW-Authenticate"); challenge != "" {
		t.Errorf("a page's script is challenged with %q", challenge)
	}
	owner.Header.Set("Authorization", "Bearer the-apps-own")
	owner.Get(wikiURL + "/").WantText("Remote-User=owner;")

	owner.Get("/account/app-passwords").WantText("Last used").WantNoText("Never used")
	owner.Get("/account/activity").WantText("App password made for Wiki")
	owner.Get("/account/export").WantText("laptop", "wiki.example.com").WantNoText(password)
	s.Restart()
	owner.Get("/account/app-passwords").WantText("Last used").WantNoText("Never used")
	owner.Get("/account").Press("Sign out")
	s.Clock.Advance(400 * 24 * time.Hour)
	script.Get(wikiURL + "/").WantText("Remote-User=owner;")
	if strings.Contains(s.Output.String(), password) {
		t.Error("an app password was logged")
	}
}

func TestAppPasswordsEnd(t *testing.T) {
	t.Parallel()
	command := func(words string) func(*gated, *rig.Visitor) {
		return func(s *gated, _ *rig.Visitor) { s.Run(strings.Fields("user " + words + " owner --reason asked")...) }
	}
	for name, end := range map[string]func(*gated, *rig.Visitor){
		"revoked": func(_ *gated, v *rig.Visitor) {
			v.Get("/account/app-passwords").Press("Revoke").WantText("You have no app passwords")
		},
		"the notice's link": func(s *gated, _ *rig.Visitor) {
			link := s.Inbox.Next(ownerEmail, "app_password").Link
			page := s.Visitor().Get(link)
			page.Press(page.Texts("button.danger")[0]).WantText("frozen")
		},
		"a new password": func(_ *gated, v *rig.Visitor) {
			v.Get("/account/password").Press("Save the password", "password", "four more unrelated words")
		},
		"disabled, though enabled again": func(s *gated, v *rig.Visitor) {
			command("disable")(s, v)
			command("enable")(s, v)
		},
		"a reset to the same password": func(s *gated, _ *rig.Visitor) {
			s.Clock.Advance(time.Minute)
			v := s.Visitor()
			v.Get("/reset").Press("Send a reset link", "identifier", ownerEmail)
			v.Get(s.Inbox.Next(ownerEmail, "reset").Link).
				Press("Continue").
				Press("Continue", "code", s.TOTP(ownerTOTP)).
				Press("Save the password", "password", ownerPassword)
		},
		"everyone signed out": func(s *gated, _ *rig.Visitor) { s.Run("user", "sign-out-all", "--reason", "leak") },
		"signed out":          command("sign-out"),
		"frozen":              command("freeze"),
		"deleted":             command("delete"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startGatedWith(t, appsWithPasswords)
			owner := s.Owner()
			script := asProgram(s.Visitor(), "Bearer "+makeAppPassword(owner, "laptop"))
			script.Get(wikiURL + "/").WantStatus(http.StatusOK)
			end(s, owner)
			rig.Eventually(t, "the app to refuse", func() bool {
				return script.Get(wikiURL+"/").Status == http.StatusUnauthorized
			})
		})
	}
}

func TestAProgramThatAcceptsHTMLIsAskedForAnAppPassword(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords)
	v := asProgram(s.Visitor(), "")
	v.Header.Set("Accept", "text/html, image/gif, image/jpeg, */*; q=0.2")
	v.Header.Set("User-Agent", "Java/17.0.2")
	if v.Get(wikiURL+"/").WantStatus(http.StatusUnauthorized).Header.Get("WWW-Authenticate") == "" {
		t.Error("there is no challenge")
	}
	v.Header.Set("User-Agent", "Mozilla/5.0") // a browser on plain http, which sends no Sec-Fetch headers
	v.Get(wikiURL + "/").WantPath("/login")
}

func TestMakingAnAppPasswordIsGuarded(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords)
	owner := s.Owner()
	form := owner.Get("/account/app-passwords/new").WantNoText("Shop")
	post := func(v *rig.Visitor, path string, fields ...string) *rig.Page {
		return v.Post(path, append(fields, "csrf", v.Get("/account").Form("Sign out").Values.Get("csrf"))...)
	}
	post(owner, "/account/app-passwords/new", "host", "shop.example.net", "name", "a").WantStatus(http.StatusNotFound)
	for _, name := range []string{" ", strings.Repeat("a", 101), "two\nlines"} {
		form.Press("Make the password", "name", name).WantStatus(http.StatusBadRequest).WantText("Enter a name")
	}
	password := secretOn(form.Press("Make the password", "name", "laptop"))
	form.Press("Make the password", "name", "laptop").WantText("You already have a password of that name")
	for _, contact := range []string{ownerEmail, ownerPhone} {
		if told := s.Inbox.Next(contact, "app_password"); told.Link == "" || strings.Contains(told.Text, password) {
			t.Errorf("the notice is %s", told)
		}
	}

	s.AddUser("guest", "--totp-secret", ownerTOTP)
	guest := s.Visitor()
	s.SignIn(guest, "guest").WantNoText("App passwords")
	post(guest, "/account/app-passwords/new", "host", "wiki.example.com", "name", "a").WantStatus(http.StatusNotFound)
	id := owner.Get("/account/app-passwords").Form("Revoke").Values.Get("id")
	post(guest, "/account/app-passwords/revoke", "id", id)
	script := asProgram(s.Visitor(), "Bearer "+password)
	script.Get(wikiURL + "/").WantStatus(http.StatusOK)

	s.Clock.Advance(5 * time.Minute)
	form.Press("Make the password", "name", "late").WantPath("/login")
	s.SignIn(owner, "owner")
	codesFrom(owner.Get("/account/recovery-codes").Press("Get new codes"))
	owner.Get("/account/app-passwords").WantText("after the cooling-off").WantNoText("Make an app password")
	form.Press("Make the password", "name", "cooling").WantStatus(http.StatusForbidden)
	script.Get(wikiURL + "/").WantText("Remote-Cooling-Off-Until=2030-")
	s.Run("user", "edit", "owner", "--group", "others", "--reason", "moved")
	rig.Eventually(t, "the app to refuse", func() bool {
		return script.Get(wikiURL+"/").Status == http.StatusForbidden
	})
}

func TestANewBrowserThatATextSignedInMakesNoAppPassword(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, "sign_in = 'code'\n"+appsWithPasswords)
	v := s.Visitor()
	account := v.Get("/login").
		Press("Continue", "identifier", ownerPhone).
		Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code)
	v.Get("/account/app-passwords").WantText("after the cooling-off")
	csrf := account.Form("Sign out").Values.Get("csrf")
	v.Post("/account/app-passwords/new", "csrf", csrf, "host", "wiki.example.com", "name", "a").
		WantStatus(http.StatusForbidden)
}

func TestAnAccountHasFewAppPasswords(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, "[limits]\nbrowser_changes = 99\naccount_changes = 99\n"+appsWithPasswords)
	form := s.Owner().Get("/account/app-passwords/new")
	for i := range 50 {
		form.Press("Make the password", "name", fmt.Sprint(i)).WantStatus(http.StatusOK)
	}
	form.Press("Make the password", "name", "one more").WantText("There is no room for another")
}

func TestAnEndedAppPasswordDoesNotHoldItsOwnersAddress(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords)
	owner := s.Owner()
	script := asProgram(s.Visitor(), "Bearer "+makeAppPassword(owner, "monitor"))
	owner.Get("/account/app-passwords").Press("Revoke")
	guesser := asProgram(s.Visitor(), "Bearer hfap_invented")
	for range 60 {
		script.Get(wikiURL + "/").WantStatus(http.StatusUnauthorized)
		guesser.Get(wikiURL + "/").WantStatus(http.StatusUnauthorized)
	}
	wants := map[string]int{script.Address: http.StatusOK, guesser.Address: http.StatusTooManyRequests}
	for address, want := range wants {
		neighbour := s.Visitor()
		neighbour.Address = address
		s.GivePassword(neighbour, "owner").WantStatus(want)
	}
}

func TestACheckWithAnAppPasswordDoesNotUseTheDatabase(t *testing.T) {
	t.Parallel()
	s := startGatedWith(t, appsWithPasswords)
	script, database := asProgram(s.Visitor(), "Bearer "+makeAppPassword(s.Owner(), "laptop")), s.rawDatabase()
	rename := func(from, to string) {
		if _, err := database.Exec("ALTER TABLE " + from + " RENAME TO " + to); err != nil {
			t.Fatal(err)
		}
	}
	rig.Eventually(t, "a check that passes without the table of app passwords", func() bool {
		script.Get(wikiURL + "/").WantText("Remote-User=owner;")
		rename("app_passwords", "hidden")
		defer rename("hidden", "app_passwords")
		return script.Get(wikiURL + "/").Has("Remote-User=owner;")
	})
}

func TestProgramsPassRealProxies(t *testing.T) {
	t.Parallel()
	for _, proxy := range realProxies {
		t.Run(proxy.name, func(t *testing.T) {
			s := proxy.startWith(t, appsWithPasswords)
			s.AddOwner("--group", "customers")
			owner := s.Visitor()
			s.SignIn(owner, "owner")
			owner.Get("/account/name").Press("Save", "name", "Zoë Müller")
			password := makeAppPassword(owner, "laptop")

			refusal := asProgram(s.Visitor(), "").Get(s.wiki + "/dav").WantStatus(http.StatusUnauthorized)
			if challenge := refusal.Header.Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic realm=") {
				t.Errorf("the challenge is %q", challenge)
			}
			for _, method := range []string{"PROPFIND", "MKCOL", "LOCK", "PUT"} {
				asProgram(s.Visitor(), basic("owner", password)).Do(method, s.wiki+"/dav", nil).
					WantText(method+" /dav", "Remote-User=owner;", "Remote-Name=Zoë Müller;")
			}

			page := asProgram(s.Visitor(), "")
			page.Header.Set("Origin", "https://notes.example.com")
			page.Header.Set("Remote-User", "forged")
			page.Do(http.MethodOptions, s.wiki+"/api", nil).WantStatus(http.StatusUnauthorized)
			page.Header.Set("Access-Control-Request-Method", "PUT")
			page.Do(http.MethodOptions, s.wiki+"/api", nil).WantText("OPTIONS /api").WantNoText("Remote-")
			page.Do(http.MethodOptions, s.shop+"/api", nil).WantStatus(http.StatusUnauthorized)
			page.Header.Set("X-Forwarded-Method", "OPTIONS")
			page.Header.Set("X-Original-Method", "OPTIONS")
			page.Do(http.MethodPut, s.wiki+"/api", nil).WantStatus(http.StatusUnauthorized)
			page.Header.Set("X-HTTP-Method-Override", "DELETE")
			page.Do(http.MethodOptions, s.wiki+"/api", nil).WantStatus(http.StatusUnauthorized)
		})
	}
}

func walkAppPasswords(w *walk) {
	const git = `{name = "Git", host = "git.example.com", app_passwords = true}`
	const vault = `{name = "Vault", host = "shop.example.net", factors = ["passkey"]}`
	s := w.start("APP=[" + git + ", " + vault + ", " + wikiClient + "]")
	s.AddOwner()
	w.signIn("owner")
	w.visit("/account/app-passwords", "You have no app passwords")
	w.press("Make an app password", "Say where you will use it")
	w.press("Make the password", "Enter a name")
	w.press("Make the password", "not shown again", "name", "git on my laptop")
	w.press("Done", "Never used")
	w.visit(s.Inbox.Next(ownerEmail, "app_password").Link, "freeze")
	w.visit("/app/enter?to="+carried(shopURL+"/"), "sign in again with a passkey")
	w.visit(authorizeLink(), "Wiki is for other groups")
}
