package tests

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"holdfast/internal/rig"
)

// These tests cover the ground of the OpenID Foundation's Basic OP, Form Post OP and Config OP
// plans. They are this project's own, and passing them certifies nothing.

// profile is an app as those plans have it: with a secret sent as Basic, and no PKCE.
type profile struct {
	*relying
	mode string
}

func (p profile) link(changes ...string) string {
	usual := []string{"response_mode", p.mode, "scope", "openid", "nonce", "once"}
	return authorizeLink(slices.Concat(withoutPKCE, usual, changes)...)
}

// answer reads a redirect or, in form_post mode, the form that would be posted.
func (p profile) answer(page *rig.Page) url.Values {
	p.t.Helper()
	if p.mode == "" {
		return p.Answer(page)
	}
	form := page.WantStatus(http.StatusOK).Doc.Find(`form[method=post][action="` + wikiCallback + `"]`)
	fields := url.Values{}
	form.Find("input").Each(func(_ int, input *goquery.Selection) {
		fields.Add(input.AttrOr("name", ""), input.AttrOr("value", ""))
	})
	sound := fields.Get("state") == "a state & more" && fields.Get("iss") == p.URL && !fields.Has("csrf")
	if !sound || page.Header.Get("Cache-Control") != "no-store" {
		p.t.Fatalf("the app would be posted %v, with %v", fields, page.Header)
	}
	return fields
}

func (p profile) ask(changes ...string) url.Values {
	p.t.Helper()
	return p.answer(openOnSite(p.Owner, p.link(changes...)))
}

func (p profile) wantError(answer url.Values, want string) {
	p.t.Helper()
	if answer.Get("error") != want || answer.Has("code") {
		p.t.Errorf("the app got %v, want %s", answer, want)
	}
}

func (p profile) exchange(answer url.Values, changes ...string) tokenReply {
	p.t.Helper()
	p.backend.Header.Set("Authorization", basic("wiki", url.QueryEscape(wikiSecret)))
	defer p.backend.Header.Del("Authorization")
	inHeader := []string{"client_id", "", "client_secret", "", "code_verifier", ""}
	return p.Exchange(answer.Get("code"), append(inHeader, changes...)...)
}

// finish exchanges a code, checks the reply and both tokens, and returns the ID token's claims.
func (p profile) finish(answer url.Values, changes ...string) (tokens tokenReply, claims map[string]any) {
	p.t.Helper()
	tokens = p.exchange(answer, changes...).Want("")
	tokens.page.WantText(`"token_type":"Bearer"`, `"expires_in":900`)
	id, err := p.Verify(tokens.ID)
	if err != nil || id.Claims(&claims) != nil || id.VerifyAccessToken(tokens.Access) != nil {
		p.t.Fatalf("the ID token is %+v: %v", id, err)
	}
	signed, err := jose.ParseSignedCompact(tokens.ID, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil || signed.Signatures[0].Header.KeyID == "" || !id.IssuedAt.Equal(p.Clock.Now()) {
		p.t.Errorf("the ID token lacks its key's id or its time: %v", err)
	}
	info := jsonOf(p.t, p.UserInfo(tokens.Access))
	if tokens.page.Header.Get("Cache-Control") != "no-store" || info["sub"] != id.Subject {
		p.t.Error("the tokens may be cached, or userinfo names someone else")
	}
	return tokens, claims
}

func TestOIDCBasicAndFormPostProfiles(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"basic": "", "form post": "form_post"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			other := strings.Replace(wikiClient, `"wiki"`, `"other"`, 1)
			p := profile{startRelying(t, "APP=["+wikiClient+", "+other+"]"), mode}
			p.checkRequests()
			p.checkRefusals()
			p.checkUserInfo()
			p.checkSessions()
			p.checkTokens()
		})
	}
}

func (p profile) checkRequests() {
	for _, parameter := range [][]string{
		{}, {"display", "page"}, {"display", "popup"}, {"extra", "foobar"}, {"login_hint", "buffy@example.com"},
		{"ui_locales", "se"}, {"claims_locales", "se"}, {"acr_values", "1 2"},
		{"claims", `{"userinfo":{"name":{"essential":true}}}`},
	} {
		if _, claims := p.finish(p.ask(parameter...)); claims["nonce"] != "once" {
			p.t.Errorf("with %q the claims are %v", parameter, claims)
		}
	}
	if _, claims := p.finish(p.ask("nonce", "")); claims["nonce"] != nil {
		p.t.Errorf("with no nonce the claims are %v", claims)
	}
	challenge := oauth2.S256ChallengeFromVerifier(pkceVerifier)
	p.finish(p.ask("code_challenge", challenge, "code_challenge_method", "S256"), "code_verifier", pkceVerifier)
	p.Exchange(p.ask().Get("code"), "code_verifier", "").Want("") // with the secret in the form

	_, query, _ := strings.Cut(p.link(), "?")
	form, _ := url.ParseQuery(query)
	post := func() *rig.Page { return p.Owner.Do(http.MethodPost, "/oidc/authorize", form) }
	p.finish(p.answer(onSite(p.Owner, post)))
}

func (p profile) checkRefusals() {
	const unsigned = "eyJhbGciOiJub25lIn0.e30."
	p.wantError(p.ask("response_type", ""), "unsupported_response_type")
	p.wantError(p.ask("request", unsigned), "request_not_supported")
	p.wantError(p.ask("request_uri", "https://wiki.example.com/request"), "request_uri_not_supported")
	for _, object := range []string{"", unsigned} {
		openOnSite(p.Owner, p.link("redirect_uri", wikiCallback+"/other", "request", object)).
			WantStatus(http.StatusBadRequest).
			WantText("redirect_uris")
	}
}

func (p profile) checkUserInfo() {
	all := "email email_verified name phone_number phone_number_verified preferred_username"
	for scope, want := range map[string]string{
		"openid profile":                     "name preferred_username",
		"openid email":                       "email email_verified",
		"email openid":                       "email email_verified",
		"openid phone":                       "phone_number phone_number_verified",
		"openid address":                     "",
		"openid profile email address phone": all,
	} {
		tokens, _ := p.finish(p.ask("scope", scope))
		info := jsonOf(p.t, p.UserInfo(tokens.Access))
		got := slices.DeleteFunc(strings.Fields(all), func(claim string) bool { return info[claim] == nil })
		if strings.Join(got, " ") != want {
			p.t.Errorf("the scope %q gives %v", scope, info)
		}
	}
	tokens, claims := p.finish(p.ask())
	inHeader := p.Visitor()
	inHeader.Header.Set("Authorization", "Bearer "+tokens.Access)
	for _, page := range []*rig.Page{
		inHeader.Do(http.MethodPost, "/oidc/userinfo", url.Values{}),
		p.Visitor().Do(http.MethodPost, "/oidc/userinfo", url.Values{"access_token": {tokens.Access}}),
	} {
		if jsonOf(p.t, page)["sub"] != claims["sub"] || page.Header.Get("Content-Type") != "application/json" {
			p.t.Errorf("by POST, userinfo says %s", page)
		}
	}
}

func (p profile) checkSessions() {
	p.wantError(p.answer(openOnSite(p.Visitor(), p.link("prompt", "none"))), "login_required")
	tokens, first := p.finish(p.ask())
	p.Clock.Advance(2 * time.Second)
	for _, quiet := range [][]string{
		{"prompt", "none"}, {"max_age", "10000"}, {"prompt", "none", "id_token_hint", tokens.ID},
	} {
		_, again := p.finish(p.ask(quiet...))
		if again["sub"] != first["sub"] || again["auth_time"] != first["auth_time"] {
			p.t.Errorf("with %q the claims are %v, and before were %v", quiet, again, first)
		}
	}
	for _, demand := range [][]string{{"prompt", "login"}, {"max_age", "1"}} {
		p.Clock.Advance(2 * time.Second)
		_, again := p.finish(p.answer(p.SignInFrom(p.Owner, p.Owner.Get(p.link(demand...)), "owner")))
		if again["auth_time"] != float64(p.Clock.Now().Unix()) {
			p.t.Errorf("with %q the claims are %v", demand, again)
		}
	}
}

func (p profile) checkTokens() {
	for _, wait := range []time.Duration{0, 30 * time.Second} {
		answer := p.ask()
		tokens, _ := p.finish(answer)
		p.Clock.Advance(wait)
		p.exchange(answer).Want("invalid_grant")
		p.WantDead(tokens)
	}
	consent := p.Owner.Get(p.link("scope", "openid offline_access", "prompt", "consent"))
	tokens, first := p.finish(p.answer(pressOnSite(p.Owner, consent, "Continue")))
	p.Clock.Advance(time.Second)
	p.Refresh(tokens.Refresh, "client_id", "other").Want("invalid_grant")
	next := p.Refresh(tokens.Refresh).Want("")
	var second map[string]any
	if id, err := p.Verify(next.ID); err != nil || id.Claims(&second) != nil || second["iat"] == first["iat"] {
		p.t.Fatalf("the refreshed ID token has %v: %v", second, err)
	}
	for _, claim := range []string{"iss", "sub", "aud", "azp", "auth_time"} {
		if fmt.Sprint(second[claim]) != fmt.Sprint(first[claim]) {
			p.t.Errorf("a refresh changed %s from %v to %v", claim, first[claim], second[claim])
		}
	}
	p.UserInfo(next.Access).WantStatus(http.StatusOK)
}

func TestOIDCConfigProfile(t *testing.T) {
	t.Parallel()
	s, v := startAtExampleCom(t)
	page := v.Get("/.well-known/openid-configuration").WantStatus(http.StatusOK)
	config := jsonOf(t, page)
	if page.Header.Get("Content-Type") != "application/json" {
		t.Errorf("the headers are %v", page.Header)
	}
	for name, want := range map[string]string{
		"issuer":                                s.URL,
		"authorization_endpoint":                s.URL + "/oidc/authorize",
		"token_endpoint":                        s.URL + "/oidc/token",
		"userinfo_endpoint":                     s.URL + "/oidc/userinfo",
		"introspection_endpoint":                s.URL + "/oidc/introspect",
		"revocation_endpoint":                   s.URL + "/oidc/revoke",
		"end_session_endpoint":                  s.URL + "/oidc/logout",
		"jwks_uri":                              s.URL + "/oidc/keys",
		"response_types_supported":              "[code]",
		"response_modes_supported":              "[query fragment form_post]",
		"grant_types_supported":                 "[authorization_code refresh_token]",
		"subject_types_supported":               "[public]",
		"id_token_signing_alg_values_supported": "[RS256]",
		"code_challenge_methods_supported":      "[S256]",
		"scopes_supported":                      "[openid profile email phone groups offline_access]",
		"prompt_values_supported":               "[none login consent select_account]",
		"ui_locales_supported":                  "[en hi]",
		"request_uri_parameter_supported":       "false", // if it were missing, it would count as true
		"backchannel_logout_supported":          "true",
		"backchannel_logout_session_supported":  "true",
	} {
		if got := fmt.Sprint(config[name]); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	page.WantText(`"claims_supported":["iss","sub"`).WantNoText("http://")
	v.Get("/oidc/keys").WantText(`"kty":"RSA"`, `"kid"`, `"n"`, `"e"`, `"use":"sig"`).WantNoText(`"d"`, `"p"`, `"k"`)
}
