package tests

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"holdfast/internal/rig"
)

// This file plays an app's part in OpenID Connect.

const (
	wikiSecret   = "a+secret/of.thirty-two_characters="
	wikiCallback = "https://wiki.example.com/callback"
	wikiGoodbye  = "https://wiki.example.com/goodbye"
	pkceVerifier = "a-verifier-that-has-at-least-forty-three-characters"

	wikiClient = `{name = "Wiki", client_id = "wiki", client_secret = "` + wikiSecret + `", groups = ["staff"], ` +
		`redirect_uris = ["` + wikiCallback + `", "http://127.0.0.1/wiki"], ` +
		`post_logout_redirect_uris = ["` + wikiGoodbye + `"]}`
	notesClient = `{name = "Notes", client_id = "notes", ` +
		`redirect_uris = ["com.example.notes:/callback", "http://127.0.0.1/callback"]}`
)

// relying is the wiki, with the owner's browser.
type relying struct {
	*server
	Owner   *rig.Visitor
	backend *rig.Visitor
}

// startRelying starts a server at which the owner is signed in.
func startRelying(t *testing.T, settings ...string) *relying {
	t.Helper()
	s := start(t, append([]string{"APP=[" + wikiClient + ", " + notesClient + "]"}, settings...)...)
	s.AddOwner("--group", "staff")
	r := &relying{server: s, Owner: s.Visitor(), backend: s.Visitor()}
	s.SignIn(r.Owner, "owner")
	return r
}

// withFields applies pairs of name and value. An empty value removes the name.
func withFields(values url.Values, changes []string) url.Values {
	for i := 0; i < len(changes); i += 2 {
		values.Set(changes[i], changes[i+1])
		if changes[i+1] == "" {
			values.Del(changes[i])
		}
	}
	return values
}

func authorizeQuery(changes ...string) url.Values {
	return withFields(url.Values{
		"client_id":             {"wiki"},
		"redirect_uri":          {wikiCallback},
		"response_type":         {"code"},
		"scope":                 {"openid profile email"},
		"state":                 {"a state & more"},
		"code_challenge":        {oauth2.S256ChallengeFromVerifier(pkceVerifier)},
		"code_challenge_method": {"S256"},
	}, changes)
}

func authorizeLink(changes ...string) string {
	return "/oidc/authorize?" + authorizeQuery(changes...).Encode()
}

// onSite follows the redirects that stay on Holdfast, and stops at one that leaves.
func onSite(v *rig.Visitor, visit func() *rig.Page) *rig.Page {
	v.NoRedirects = true
	defer func() { v.NoRedirects = false }()
	page := visit()
	for hops := 0; hops < 10 && strings.HasPrefix(page.Header.Get("Location"), "/"); hops++ {
		page = v.Get(page.Header.Get("Location"))
	}
	return page
}

func openOnSite(v *rig.Visitor, link string) *rig.Page {
	return onSite(v, func() *rig.Page { return v.Get(link) })
}

func pressOnSite(v *rig.Visitor, page *rig.Page, button string, fields ...string) *rig.Page {
	return onSite(v, func() *rig.Page { return page.Press(button, fields...) })
}

// SignInFrom goes on from the sign-in page.
func (r *relying) SignInFrom(v *rig.Visitor, page *rig.Page, name string) *rig.Page {
	r.t.Helper()
	r.Clock.Advance(30 * time.Second)
	verify := page.WantPath("/login").Press("Continue", "identifier", name, "password", ownerPassword)
	return pressOnSite(v, verify, "Continue", "code", r.TOTP(ownerTOTP))
}

// Answer reads what a redirect tells the app.
func (r *relying) Answer(page *rig.Page) url.Values {
	r.t.Helper()
	to, err := url.Parse(page.WantStatus(http.StatusSeeOther).Header.Get("Location"))
	if err != nil || to.Query().Get("state") != "a state & more" || to.Query().Get("iss") != r.URL {
		r.t.Fatalf("the app was sent to %v (%v)", to, err)
	}
	return to.Query()
}

func (r *relying) WantRefusal(page *rig.Page, want string) {
	r.t.Helper()
	if answer := r.Answer(page); answer.Get("error") != want || answer.Has("code") {
		r.t.Errorf("%s: the app got %v, want %s", page.URL, answer, want)
	}
}

// Code signs the owner in to the app.
func (r *relying) Code(changes ...string) string {
	r.t.Helper()
	return r.Answer(openOnSite(r.Owner, authorizeLink(changes...))).Get("code")
}

// tokenReply is what the token endpoint said.
type tokenReply struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
	ID      string `json:"id_token"`
	Error   string `json:"error"`

	t    testing.TB
	page *rig.Page
}

// Want checks the error, which is "" for success.
func (reply tokenReply) Want(problem string) tokenReply {
	reply.t.Helper()
	if reply.Error != problem || (problem == "") != (reply.page.Status == http.StatusOK) {
		reply.t.Fatalf("got %d %s, want error %q", reply.page.Status, reply.page.Body, problem)
	}
	return reply
}

func (r *relying) Call(path string, fields ...string) tokenReply {
	r.t.Helper()
	form := withFields(url.Values{"client_id": {"wiki"}, "client_secret": {wikiSecret}}, fields)
	reply := tokenReply{t: r.t, page: r.backend.Do(http.MethodPost, path, form)}
	if err := json.Unmarshal([]byte(reply.page.Body), &reply); err != nil {
		r.t.Errorf("%v: %s", err, reply.page.Body)
	}
	return reply
}

func (r *relying) Exchange(code string, changes ...string) tokenReply {
	r.t.Helper()
	fields := []string{
		"grant_type", "authorization_code",
		"code", code,
		"redirect_uri", wikiCallback,
		"code_verifier", pkceVerifier,
	}
	return r.Call("/oidc/token", append(fields, changes...)...)
}

func (r *relying) Refresh(token string, changes ...string) tokenReply {
	r.t.Helper()
	return r.Call("/oidc/token", append([]string{"grant_type", "refresh_token", "refresh_token", token}, changes...)...)
}

// Tokens is a whole sign-in to the app.
func (r *relying) Tokens(changes ...string) tokenReply {
	r.t.Helper()
	return r.Exchange(r.Code(changes...)).Want("")
}

func (r *relying) UserInfo(token string) *rig.Page {
	v := r.Visitor()
	v.Header.Set("Authorization", "Bearer "+token)
	return v.Get("/oidc/userinfo")
}

func (r *relying) WantDead(tokens tokenReply) {
	r.t.Helper()
	r.UserInfo(tokens.Access).WantStatus(http.StatusUnauthorized)
	if reply := r.Refresh(tokens.Refresh); reply.Error != "invalid_grant" && reply.Error != "invalid_client" {
		r.t.Errorf("the refresh token got %s", reply.page.Body)
	}
}

// Provider is coreos/go-oidc's view of the server, with no keys cached.
func (r *relying) Provider() *oidc.Provider {
	r.t.Helper()
	provider, err := oidc.NewProvider(r.t.Context(), r.URL)
	if err != nil {
		r.t.Fatal(err)
	}
	return provider
}

func (r *relying) Verify(idToken string) (*oidc.IDToken, error) {
	return r.Provider().Verifier(&oidc.Config{ClientID: "wiki", Now: r.Clock.Now}).Verify(r.t.Context(), idToken)
}
