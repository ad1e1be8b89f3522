package tests

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

func TestOIDCLibraryCompletesASignIn(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	provider, v := r.Provider(), r.Visitor()
	config := oauth2.Config{
		ClientID:     "wiki",
		ClientSecret: wikiSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  wikiCallback,
		Scopes:       []string{"openid", "email", "unheard-of"},
	}
	config.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	page := v.Get(config.AuthCodeURL("a state & more", oauth2.S256ChallengeOption(pkceVerifier), oidc.Nonce("once")))
	answer := r.Answer(r.SignInFrom(v, page, "owner"))
	token, err := config.Exchange(t.Context(), answer.Get("code"), oauth2.VerifierOption(pkceVerifier))
	if err != nil {
		t.Fatal(err)
	}
	id, err := r.Verify(token.Extra("id_token").(string))
	if err != nil || id.Nonce != "once" || id.VerifyAccessToken(token.AccessToken) != nil {
		t.Fatalf("the ID token is %+v: %v", id, err)
	}
	var claims struct {
		Email, Name string
		Phone       string `json:"phone_number"`
		Verified    bool   `json:"email_verified"`
		Groups, AMR []string
		AuthTime    int64 `json:"auth_time"`
		Cooling     int64 `json:"cooling_off_until"`
	}
	want := fmt.Sprintf("{%s   true [staff] [pwd otp mfa] %d 0}", ownerEmail, r.Clock.Now().Unix())
	if err := id.Claims(&claims); err != nil || fmt.Sprint(claims) != want {
		t.Errorf("the claims are %v (%v), want %s", claims, err, want)
	}

	codesFrom(v.Get("/account/recovery-codes").Press("Get new codes"))
	info, err := provider.UserInfo(t.Context(), oauth2.StaticTokenSource(token))
	if err == nil {
		err = info.Claims(&claims)
	}
	tomorrow := r.Clock.Now().Add(24 * time.Hour).Unix()
	if err != nil || info.Subject != id.Subject || claims.Cooling != tomorrow {
		t.Errorf("after a change, userinfo says %+v (%v)", claims, err)
	}
}

func TestOIDCRefusesBadAuthorizationRequests(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	for _, near := range []string{
		"",
		wikiCallback + "/",
		wikiCallback + "?a=b",
		wikiCallback + "#a",
		wikiCallback + "/../callback",
		wikiGoodbye,
		"http://wiki.example.com/callback",
		"https://WIKI.example.com/callback",
		"https://wiki.example.com:443/callback",
		"https://wiki.example.com.example.net/callback",
		"https://wiki.example.com/%63allback",
		"http://127.0.0.1:4000/wiki",
	} {
		openOnSite(r.Owner, authorizeLink("redirect_uri", near)).
			WantStatus(http.StatusBadRequest).
			WantText("redirect_uris")
	}
	openOnSite(r.Owner, authorizeLink("client_id", "Wiki")).WantStatus(http.StatusBadRequest).WantText("client_id")
	openOnSite(r.Owner, authorizeLink()+"&redirect_uri=https://example.net").WantStatus(http.StatusBadRequest)
	for _, row := range [][]string{
		{"invalid_request", "code_challenge_method", "plain"},
		{"invalid_request", "code_challenge_method", ""},
		{"invalid_request", "code_challenge", ""},
		{"invalid_request", "code_challenge", "", "code_challenge_method", "",
			"client_id", "notes", "redirect_uri", "com.example.notes:/callback"},
		{"invalid_request", "response_mode", "form_post",
			"client_id", "notes", "redirect_uri", "com.example.notes:/callback"},
		{"invalid_request", "prompt", "create"},
		{"invalid_request", "code_challenge", "short"},
		{"invalid_request", "prompt", "none login"},
		{"invalid_request", "max_age", "-1"},
		{"invalid_request", "nonce", "\x00"},
		{"invalid_request", "login_hint", strings.Repeat("a", 7000)},
		{"invalid_request", "response_mode", "web_message"},
		{"invalid_scope", "scope", "profile"},
		{"unsupported_response_type", "response_type", "id_token token"},
		{"request_not_supported", "request", "a.b.c"},
		{"request_uri_not_supported", "request_uri", "urn:example"},
	} {
		r.WantRefusal(openOnSite(r.Owner, authorizeLink(row[1:]...)), row[0])
	}
	r.AddUser("intruder", "--totp-secret", ownerTOTP)
	intruder := r.Visitor()
	told := r.SignInFrom(intruder, intruder.Get(authorizeLink()), "intruder").
		WantStatus(http.StatusForbidden).
		WantText("You are signed in as intruder, and Wiki is for other groups")
	r.WantRefusal(pressOnSite(intruder, told, "Back to Wiki"), "access_denied")
	r.WantRefusal(openOnSite(intruder, authorizeLink("prompt", "none")), "access_denied")
	r.Exchange(r.Answer(r.SignInFrom(intruder, told.Follow("Use another account"), "owner")).Get("code")).Want("")
}

func TestOIDCStrangersRequestsStoreNothing(t *testing.T) {
	t.Parallel()
	s := start(t, onlySQLite, "APP=["+wikiClient+"]")
	written := func() int64 {
		log, err := os.Stat(s.DataDir + "/holdfast.db-wal")
		if err != nil {
			t.Fatal(err)
		}
		return log.Size()
	}
	before, v := written(), s.Visitor()
	for _, prompt := range []string{"", "login", "consent"} {
		v.Get(authorizeLink("prompt", prompt, "id_token_hint", "a.b.c")).WantPath("/login")
		v.Do(http.MethodPost, "/oidc/authorize", authorizeQuery("prompt", prompt)).WantPath("/login")
	}
	if after := written(); after != before {
		t.Errorf("the database's log grew from %d to %d bytes", before, after)
	}
}

func TestOIDCPromptsAndMaxAge(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	r.WantRefusal(openOnSite(r.Visitor(), authorizeLink("prompt", "none")), "login_required")
	first := r.Tokens("prompt", "none", "max_age", "60")
	r.Clock.Advance(2 * time.Minute)
	r.WantRefusal(openOnSite(r.Owner, authorizeLink("prompt", "none", "max_age", "60")), "login_required")

	for _, demand := range [][]string{{"max_age", "60"}, {"max_age", "0"}, {"prompt", "login"}} {
		r.Clock.Advance(2 * time.Minute)
		page := r.Owner.Get(authorizeLink(demand...))
		page = r.Owner.Get(page.URL.Query().Get("next")) // skipping the sign-in leads back to it
		tokens := r.Exchange(r.Answer(r.SignInFrom(r.Owner, page, "owner")).Get("code")).Want("")
		r.UserInfo(tokens.Access).WantText(fmt.Sprintf(`"auth_time":%d`, r.Clock.Now().Unix()))
	}
	r.Refresh(first.Refresh).Want("") // signing in again signs no app out

	consent := r.Owner.Get(authorizeLink("prompt", "consent")).
		WantText("Continue to Wiki?", "See your email address").
		WantNoText("phone")
	r.WantRefusal(pressOnSite(r.Owner, consent, "Cancel"), "access_denied")
	r.Exchange(r.Answer(pressOnSite(r.Owner, consent, "Continue")).Get("code")).Want("")
	r.Owner.Do(http.MethodPost, consent.Form("Continue").Action.String(), url.Values{}).WantStatus(http.StatusForbidden)

	r.AddUser("admin", "--totp-secret", ownerTOTP, "--group", "staff")
	other := r.Owner.Get(authorizeLink("prompt", "select_account")).WantText("owner").Follow("Use another account")
	r.UserInfo(r.Exchange(r.Answer(r.SignInFrom(r.Owner, other, "admin")).Get("code")).Access).
		WantText(`"preferred_username":"admin"`)
	r.WantRefusal(openOnSite(r.Owner, authorizeLink("prompt", "none", "id_token_hint", first.ID)), "login_required")
}

func TestOIDCPublicClientsNeedAPress(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	for _, address := range []string{"com.example.notes:/callback", "http://127.0.0.1:49152/callback"} {
		notes := []string{"client_id", "notes", "redirect_uri", address}
		r.WantRefusal(openOnSite(r.Owner, authorizeLink(append(notes, "prompt", "none")...)), "consent_required")
		page := pressOnSite(r.Owner, r.Owner.Get(authorizeLink(notes...)), "Continue")
		if to := page.Header.Get("Location"); !strings.HasPrefix(to, address+"?") {
			t.Errorf("sent to %s, want %s", to, address)
		}
		r.Exchange(r.Answer(page).Get("code"), append(notes, "client_secret", "")...).Want("")
	}
	nearMisses := []string{
		"http://127.0.0.1:80@example.net/callback",
		"http://127.0.0.2:80/callback",
		"http://localhost:80/callback",
		"http://127.0.0.1:80/callback/",
	}
	for _, near := range nearMisses {
		openOnSite(r.Owner, authorizeLink("client_id", "notes", "redirect_uri", near)).WantStatus(http.StatusBadRequest)
	}
}

func TestOIDCSignOutCannotBeForced(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	logout := func(fields ...string) string {
		usual := url.Values{"post_logout_redirect_uri": {wikiGoodbye}, "state": {"s"}}
		return "/oidc/logout?" + withFields(usual, fields).Encode()
	}
	elsewhere := *r
	elsewhere.Owner = r.Visitor()
	r.SignIn(elsewhere.Owner, "owner")
	own, foreign := r.Tokens(), elsewhere.Tokens()
	spliced := own.ID[:strings.LastIndex(own.ID, ".")] + foreign.ID[strings.LastIndex(foreign.ID, "."):]
	for _, hint := range []string{"", "nonsense", foreign.ID, spliced} {
		openOnSite(r.Owner, logout("id_token_hint", hint)).WantText("Sign out?")
	}
	openOnSite(r.Owner, logout("id_token_hint", own.ID, "post_logout_redirect_uri", "https://example.net/")).
		WantText("Sign out?")
	r.UserInfo(own.Access).WantStatus(http.StatusOK)

	r.Clock.Advance(time.Hour) // an expired ID token still names its session
	own = r.Refresh(own.Refresh).Want("")
	if to := openOnSite(r.Owner, logout("id_token_hint", own.ID)).Header.Get("Location"); to != wikiGoodbye+"?state=s" {
		t.Errorf("sent to %q", to)
	}
	r.WantDead(own)
	foreign = r.Refresh(foreign.Refresh).Want("")
	elsewhere.Owner.Get(logout("client_id", "wiki", "post_logout_redirect_uri", "https://example.net/")).
		Press("Sign out").
		WantText("You have signed out")
	r.WantDead(foreign)
}

func TestOIDCSettingsAreChecked(t *testing.T) {
	t.Parallel()
	for app, want := range map[string]string{
		`{client_id = "a"}`: "redirect_uris is missing",
		`{host = "a.example.com", redirect_uris = ["https://a.example.com/"]}`:     "client_id is missing",
		`{client_id = "a", client_secret = "hunter2", redirect_uris = ["a.b:/c"]}`: "at least 32",
		`{client_id = "a", redirect_uris = ["http://a.example.com/"]}`:             "use https",
		`{client_id = "a", redirect_uris = ["https://*.example.com/"]}`:            "no wildcard",
		`{client_id = "a", redirect_uris = ["JavaScript://a/"]}`:                   "whole address",
		`{client_id = "a", redirect_uris = ["a.b:/c"], sensitive = ["/pay"]}`:      "need app.host",
		`{client_id = "a", redirect_uris = ["a.b:/c"], client_secret_file = "/"}`:  "cannot read",
		wikiClient + "," + wikiClient:                                              "listed twice",

		`{client_id = "a", redirect_uris = ["a.b:/c"], app_passwords = true}`:                 "need app.host",
		`{client_id = "a", redirect_uris = ["a.b:/c"], factors = ["sms"]}`:                    `write "passkey"`,
		`{client_id = "a", redirect_uris = ["a.b:/c"], backchannel_logout_uri = "/out"}`:      "whole address",
		`{client_id = "a", redirect_uris = ["a.b:/c"], backchannel_logout_uri = "http://a/"}`: "use https",
		`{host = "a", factors = ["totp"], rule = [{paths = ["/a"], factors = ["passkey"]}]}`:  "in common",
	} {
		printed, code := install(t, "APP=["+app+"]").Try("", "hold", "list")
		if code == 0 || !strings.Contains(printed, want) || strings.Contains(printed, "hunter2") {
			t.Errorf("%s: got %q, want %q", app, printed, want)
		}
	}
}
