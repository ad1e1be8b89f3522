package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

var withoutPKCE = []string{"code_challenge", "", "code_challenge_method", ""}

func TestOIDCAnAppWithASecretNeedsNoPKCE(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	code := r.Code(withoutPKCE...)
	r.Exchange(code).Want("invalid_grant") // a verifier with no challenge means that one was stripped
	r.Exchange(code, "code_verifier", "", "client_secret", "").Want("invalid_client")
	r.Exchange(code, "code_verifier", "").Want("")

	// A sign-in that one request demanded answers no other.
	demand := append([]string{"prompt", "login"}, withoutPKCE...)
	page := r.Owner.Get(authorizeLink(demand...))
	back := page.URL.Query().Get("next")
	r.Answer(r.SignInFrom(r.Owner, page, "owner"))
	openOnSite(r.Owner, strings.Replace(back, "state=", "state=another", 1)).WantPath("/login")
}

func TestOIDCARefreshCanBeRepeatedForAMoment(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	first := r.Tokens()
	replies := allAtOnce(8, func(int) tokenReply { return r.Refresh(first.Refresh) })
	r.Restart()
	r.Clock.Advance(30 * time.Second)
	for _, reply := range append(replies, r.Refresh(first.Refresh)) {
		if reply.Want("").Refresh != replies[0].Refresh || reply.Refresh == first.Refresh {
			t.Error("a repeated refresh gave another successor")
		}
		r.UserInfo(reply.Access).WantStatus(http.StatusOK)
	}
	r.Owner.Get("/account/activity").WantNoText("used twice")
	r.Clock.Advance(time.Second) // repeating it has not made the moment longer
	r.Refresh(first.Refresh).Want("invalid_grant")
	r.WantDead(replies[0])
	r.Owner.Get("/account/activity").WantText("used twice")
}

func TestOIDCAnAccountWithNoEmailGetsAPlaceholder(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	r.AddUser("admin", "--totp-secret", ownerTOTP, "--group", "staff")
	r.SignIn(r.Owner, "admin")
	claims := jsonOf(t, r.UserInfo(r.Tokens().Access))
	if claims["email"] != fmt.Sprint(claims["sub"], "@no-email.invalid") || claims["email_verified"] != nil {
		t.Errorf("the claims are %v", claims)
	}
	r.UserInfo(r.Tokens("scope", "openid").Access).WantNoText("email")
}

func jsonOf(t testing.TB, page *rig.Page) (object map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(page.Body), &object); err != nil {
		t.Fatalf("%v: %s", err, page)
	}
	return object
}

func TestOIDCHintsShapeTheSignInPages(t *testing.T) {
	t.Parallel()
	r := startRelying(t, "SIGN_UP=true")
	language := func(page *rig.Page) string { return page.Doc.Find("html").AttrOr("lang", "") }
	const hint = `"><b>owner`
	page := r.Visitor().Get(authorizeLink("login_hint", hint))
	if got := page.Form("Continue").Values.Get("identifier"); got != hint {
		t.Errorf("the form is filled in with %q", got)
	}
	v := r.Visitor()
	page = v.Get(authorizeLink("ui_locales", "tlh hi-IN en"))
	second := page.Press("आगे बढ़ें", "identifier", "owner", "password", ownerPassword).WantPath("/login/verify")
	if got := language(page) + language(second) + language(v.Get("/login")); got != "hihien" {
		t.Errorf("the two steps and a later page are in %q", got)
	}
	if got := language(v.Get(authorizeLink("ui_locales", "tlh not;a=tag"))); got != "en" {
		t.Errorf("with no language that is known, the page is in %q", got)
	}
}

func TestOIDCPromptCreateLeadsThroughSignUp(t *testing.T) {
	t.Parallel()
	r := startRelying(t, "SIGN_UP=true")
	notes := []string{"client_id", "notes", "redirect_uri", "http://127.0.0.1/callback"}
	r.backend.Get("/.well-known/openid-configuration").WantText(`"create"`)
	v := r.Visitor()
	v.Get(authorizeLink(append(notes, "prompt", "create")...)).
		WantPath("/signup").
		Press("Continue", "identifier", "new@example.com")
	page := v.Get(r.Inbox.Next("new@example.com", "confirm").Link).
		Press("Get started").
		Press("Continue", "username", "newcomer", "password", ownerPassword)
	page = page.Press("Continue", "code", r.TOTP(secretOn(page)))
	page.Press("I have saved them").WantText("Continue to Notes?", "newcomer")
}

func TestOIDCAnAppCanDemandAFactor(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	r.signInByText(r.Owner)
	byText := r.Tokens()
	r.Set("APP=[" + strings.Replace(wikiClient, "{", `{factors = ["totp"], `, 1) + "]")
	r.Restart()
	r.WantDead(byText)
	r.WantRefusal(openOnSite(r.Owner, authorizeLink("prompt", "none")), "login_required")
	asked := r.Owner.Get(authorizeLink()).WantStatus(http.StatusForbidden).WantText("To go on to Wiki")
	r.Exchange(r.Answer(r.SignInFrom(r.Owner, asked.Follow("Sign in again"), "owner")).Get("code")).Want("")
}

func TestOIDCIntrospection(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	introspect := func(token string, fields ...string) *rig.Page {
		return r.Call("/oidc/introspect", append([]string{"token", token}, fields...)...).page
	}
	wantInactive := func(what, token string) {
		t.Helper()
		if got := introspect(token).WantStatus(http.StatusOK).Body; strings.TrimSpace(got) != `{"active":false}` {
			t.Errorf("%s: %s", what, got)
		}
	}
	tokens := r.Tokens()
	got := jsonOf(t, introspect(tokens.Access, "token_type_hint", "refresh_token")) // a wrong hint changes nothing
	for name, want := range map[string]any{
		"active": true, "client_id": "wiki", "aud": "wiki", "iss": r.URL, "token_type": "Bearer", "username": "owner",
		"scope": "openid profile email", "exp": float64(r.Clock.Now().Add(15 * time.Minute).Unix()),
		"sub": jsonOf(t, r.UserInfo(tokens.Access))["sub"],
	} {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
	introspect(tokens.Refresh).WantText(`"active":true`).WantNoText("token_type")

	for _, caller := range [][]string{
		{"client_id", "", "client_secret", ""},
		{"client_secret", ""},
		{"client_id", "notes", "client_secret", ""},
		{"client_id", "invented"},
		{"client_secret", "a guess"},
	} {
		refusal := introspect(tokens.Access, caller...).WantStatus(http.StatusUnauthorized).WantNoText("active")
		if refusal.Header.Get("WWW-Authenticate") == "" {
			t.Errorf("%q got no challenge", caller)
		}
	}
	r.Clock.Advance(time.Second)
	introspect("").WantStatus(http.StatusBadRequest)
	r.backend.Get("/oidc/introspect?token=" + tokens.Access).WantStatus(http.StatusMethodNotAllowed)

	notes := []string{"client_id", "notes", "redirect_uri", "com.example.notes:/callback"}
	code := r.Answer(pressOnSite(r.Owner, r.Owner.Get(authorizeLink(notes...)), "Continue")).Get("code")
	wantInactive("another app's", r.Exchange(code, append(notes, "client_secret", "")...).Want("").Access)
	wantInactive("made up", "made-up")
	wantInactive("a code", r.Code())
	wantInactive("an ID token", tokens.ID)
	r.Clock.Advance(15 * time.Minute)
	wantInactive("expired", tokens.Access)
	next := r.Refresh(tokens.Refresh).Want("")
	wantInactive("replaced", tokens.Refresh)
	introspect(next.Access).WantText(`"active":true`) // asking about the old one was no reuse
	r.Run("user", "edit", "owner", "--group", "", "--reason", "moved")
	wantInactive("outside the groups", next.Access)
}

func TestOIDCRefusalsNameTheAppAndTheFix(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	authorize := func(changes ...string) func() { return func() { openOnSite(r.Owner, authorizeLink(changes...)) } }
	exchange := func(changes ...string) func() { return func() { r.Exchange(r.Code(), changes...) } }
	for _, c := range []struct {
		refused  func()
		app, fix string
	}{
		{authorize("client_id", "wikki"), "client_id=wikki", "add one and reload"},
		{authorize("client_id", wikiSecret), "unknown app", "correct the id"},
		{authorize("redirect_uri", wikiCallback+"2?key=hunter2"), "Wiki", "/callback2?… to redirect_uris"},
		{authorize("scope", "email"), "Wiki", "scope must include openid"},
		{authorize("code_challenge_method", "plain"), "Wiki", "S256"},
		{exchange("client_secret", ""), "Wiki", "enter its client_secret"},
		{exchange("redirect_uri", wikiGoodbye), "Wiki", "must send the same"},
		{exchange("code_verifier", ""), "Wiki", "both or neither"},
		{exchange("redirect_uri", ""), "Wiki", "redirect_uri missing"},
		{exchange("client_secret", wikiSecret+"\n"), "Wiki", "ends in a line break"},
		{func() { r.Owner.Get("/oidc/logout?client_id=wiki&post_logout_redirect_uri=https://a.example/") },
			"Wiki", "add https://a.example/ to post_logout_redirect_uris"},
	} {
		before := len(r.Output.String())
		c.refused()
		said := r.Output.String()[before:]
		if strings.Count(said, "\n") != 1 || !strings.Contains(said, c.app) || !strings.Contains(said, c.fix) {
			t.Errorf("want one line with %q and %q, got %q", c.app, c.fix, said)
		}
	}
	if said := r.Output.String(); strings.Contains(said, wikiSecret) || strings.Contains(said, "hunter2") {
		t.Errorf("a secret was logged:\n%s", said)
	}
}
