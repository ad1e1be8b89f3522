package tests

import (
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestOIDCAskingForTokensWithGETIsLogged(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	r.Visitor().Get("/oidc/token?client_id=wiki").WantStatus(http.StatusMethodNotAllowed)
	rig.Eventually(t, "a line in the log", func() bool {
		return strings.Contains(r.Output.String(), "must ask for tokens with POST")
	})
}

func TestOIDCCodesWorkOnce(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	code := r.Code()
	r.Exchange(code, "code_verifier", "").Want("invalid_grant")
	r.Exchange(code, "code_verifier", pkceVerifier+"x").Want("invalid_grant")
	r.Exchange(code, "redirect_uri", wikiCallback+"/").Want("invalid_grant")
	r.Exchange(code, "client_id", "notes", "client_secret", "").Want("invalid_grant")
	r.Exchange(code, "grant_type", "password").Want("unsupported_grant_type")
	r.Refresh(code).Want("invalid_grant")
	r.UserInfo(code).WantStatus(http.StatusUnauthorized)
	tokens := r.Exchange(code).Want("")
	r.Exchange(code, "code_verifier", pkceVerifier+"x").Want("invalid_grant")
	r.UserInfo(tokens.Access).WantStatus(http.StatusOK)
	r.Exchange(code).Want("invalid_grant")
	r.WantDead(tokens)

	code = r.Code()
	r.Clock.Advance(time.Minute)
	r.Exchange(code).Want("invalid_grant")

	r.WantOneWinner(r.Code())
}

// WantOneWinner races a code against itself. The losers are replays, so they revoke what the winner got.
func (r *relying) WantOneWinner(code string) {
	r.t.Helper()
	var won []tokenReply
	for _, reply := range allAtOnce(12, func(int) tokenReply { return r.Exchange(code) }) {
		if reply.Error == "" {
			won = append(won, reply)
		}
	}
	if len(won) != 1 {
		r.t.Fatalf("%d racing exchanges won", len(won))
	}
	r.WantDead(won[0])
}

func allAtOnce(n int, call func(int) tokenReply) []tokenReply {
	replies := make([]tokenReply, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { replies[i] = call(i) })
	}
	calls.Wait()
	return replies
}

func TestOIDCRefreshTokensRotateAndEnd(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	first := r.Tokens()
	r.Refresh(first.Access).Want("invalid_grant")
	r.Refresh(first.Refresh, "scope", "openid phone").Want("invalid_scope")
	second := r.Refresh(first.Refresh, "scope", "openid").Want("")
	r.UserInfo(second.Access).WantStatus(http.StatusOK).WantNoText(ownerEmail)
	r.Restart()
	third := r.Refresh(second.Refresh).Want("")
	r.UserInfo(third.Access).WantText(ownerEmail)
	r.Refresh(first.Refresh).Want("invalid_grant")
	r.WantDead(third)
	r.Owner.Get("/account/activity").WantText("Signed out of Wiki, because")

	online, offline := r.Tokens(), r.Tokens("scope", "openid offline_access")
	r.Clock.Advance(15 * time.Minute)
	r.UserInfo(offline.Access).WantStatus(http.StatusUnauthorized)
	r.Clock.Advance(30*24*time.Hour - 16*time.Minute)
	r.WantDead(online)
	offline = r.Refresh(offline.Refresh).Want("")
	r.Clock.Advance(time.Minute)
	r.WantDead(offline)
}

func TestOIDCAccessEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*relying, tokenReply){
		"sign-out": func(r *relying, _ tokenReply) { r.Owner.Get("/account").Press("Sign out") },
		"sign-out from a later session": func(r *relying, _ tokenReply) {
			r.Clock.Advance(3 * time.Hour)
			r.SignIn(r.Owner, "owner").Press("Sign out")
		},
		"sign-out elsewhere": func(r *relying, _ tokenReply) {
			r.SignIn(r.Visitor(), "owner").Get("/account/sessions").Press("End all other sessions")
		},
		"sign-out by the app after the session expired": func(r *relying, tokens tokenReply) {
			r.Clock.Advance(3 * time.Hour)
			r.Owner.Get("/oidc/logout?id_token_hint=" + tokens.ID).WantText("You have signed out")
		},
		"disabled, though enabled again": func(r *relying, _ tokenReply) {
			r.Run("user", "disable", "owner", "--reason", "left")
			r.Run("user", "enable", "owner", "--reason", "came back")
		},
		"group removed": func(r *relying, _ tokenReply) {
			r.Run("user", "edit", "owner", "--group", "", "--reason", "moved")
		},
		"freeze": func(r *relying, _ tokenReply) { r.Owner.Get("/account/freeze").Press("Freeze my account") },
		"new password": func(r *relying, _ tokenReply) {
			r.Owner.Get("/account/password").Press("Save the password", "password", "four other unrelated words")
		},
		"revoked by the owner": func(r *relying, _ tokenReply) {
			r.Owner.Get("/account/apps").
				WantText("Wiki", "Stay signed in").
				Press("Revoke").
				WantText("Access revoked").
				WantNoText("Wiki")
		},
		"revoked by the app": func(r *relying, tokens tokenReply) {
			r.Call("/oidc/revoke", "token", tokens.Refresh, "client_id", "notes", "client_secret", "").Want("")
			r.UserInfo(tokens.Access).WantStatus(http.StatusOK)
			r.Call("/oidc/revoke", "token", tokens.Refresh).Want("")
		},
		"app removed": func(r *relying, _ tokenReply) {
			r.Set("APP=[" + notesClient + "]")
			r.Restart()
		},
		"app closed to the group": func(r *relying, _ tokenReply) {
			r.Set("APP=[" + strings.Replace(wikiClient, "staff", "admins", 1) + "]")
			r.Restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRelying(t)
			tokens := r.Tokens("scope", "openid offline_access")
			end(r, tokens)
			r.WantDead(tokens)
		})
	}
}

func TestOIDCSecretsAreLimitedWithoutLockingTheAppOut(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	r.AddUser("intruder", "--totp-secret", ownerTOTP, "--group", "staff")
	intruder := *r // calls from the app's own address
	intruder.Owner = r.Visitor()
	r.SignIn(intruder.Owner, "intruder")

	for range 60 { // enough to hold the address; with no token, right and wrong secrets look alike
		r.Exchange("made-up", "client_secret", "a guess").Want("invalid_grant")
	}
	r.Exchange("made-up").Want("invalid_grant")
	r.Exchange(intruder.Code(), "client_secret", "").Want("invalid_client")
	for _, wait := range []string{"1", "2", "4"} {
		pause, _ := time.ParseDuration(wait + "s")
		r.Clock.Advance(pause / 2)
		refused := r.Exchange(intruder.Code(), "client_secret", "a guess").Want("invalid_client")
		refused.page.WantStatus(http.StatusUnauthorized)
		early := r.Exchange(intruder.Code()).page.WantStatus(http.StatusTooManyRequests)
		if got := early.Header.Get("Retry-After"); got != wait {
			t.Errorf("Retry-After is %q, want %s", got, wait)
		}
	}

	var codes []string
	for range 12 {
		codes = append(codes, r.Code())
	}
	for _, reply := range allAtOnce(len(codes), func(i int) tokenReply { return r.Exchange(codes[i]) }) {
		reply.Want("")
	}
	credentials := base64.StdEncoding.EncodeToString([]byte("wiki:" + wikiSecret)) // unescaped, as curl sends it
	r.backend.Header.Set("Authorization", "Basic "+credentials)
	r.Exchange(r.Code(), "client_secret", "").Want("")
	if said := r.Output.String(); strings.Contains(said, "a guess") || strings.Contains(said, wikiSecret) {
		t.Errorf("a secret was logged:\n%s", said)
	}
}

func TestOIDCKeysRotate(t *testing.T) {
	t.Parallel()
	r := startRelying(t, "LIMITS_OIDC_KEY_LIFE=3d")
	tokens := r.Tokens("scope", "openid offline_access")
	// step refreshes, and checks whether the key changed and how many are published.
	step := func(wait time.Duration, changed bool, published int) (previous string) {
		t.Helper()
		r.Clock.Advance(wait)
		previous, tokens = tokens.ID, r.Refresh(tokens.Refresh).Want("")
		before, _, _ := strings.Cut(previous, ".")
		got := strings.Count(r.backend.Get("/oidc/keys").WantNoText(`"d"`).Body, `"kid"`)
		_, err := r.Verify(tokens.ID)
		if err != nil || got != published || strings.HasPrefix(tokens.ID, before) == changed {
			t.Fatalf("%d keys are published, want %d; want a new key: %t; verifying: %v", got, published, changed, err)
		}
		return previous
	}
	step(72*time.Hour, false, 2)
	step(24*time.Hour, true, 2)
	step(30*time.Minute, false, 1)

	r.Run("oidc", "rotate-key", "--reason", "routine")
	if _, err := r.Verify(step(0, true, 2)); err != nil {
		t.Errorf("a live token stopped verifying: %v", err)
	}
	r.Run("oidc", "rotate-key", "--withdraw", "--reason", "leaked")
	if _, err := r.Verify(step(0, true, 1)); err == nil {
		t.Error("a withdrawn key still verifies")
	}
}

func TestOIDCServesBrowserApps(t *testing.T) {
	t.Parallel()
	r := startRelying(t)
	script := r.Visitor()
	script.Header.Set("Origin", "https://notes.example.com")
	script.Header.Set("Access-Control-Request-Method", "POST")
	script.Header.Set("Access-Control-Request-Headers", "authorization")
	cases := map[string]string{
		"/oidc/token":     "*",
		"/oidc/userinfo":  "*",
		"/oidc/revoke":    "*",
		"/oidc/keys":      "*",
		"/oidc/authorize": "",
	}
	for path, want := range cases {
		header := script.Do(http.MethodOptions, path, nil).Header
		if header.Get("Access-Control-Allow-Origin") != want || header.Get("Access-Control-Allow-Credentials") != "" {
			t.Errorf("%s: %v", path, header)
		}
	}
	script.Get("/.well-known/openid-configuration").
		WantText(`"code_challenge_methods_supported":["S256"]`, `"response_types_supported":["code"]`).
		WantNoText("implicit", "device")
	inQuery := script.Get("/oidc/userinfo?access_token=" + r.Tokens().Access).WantStatus(http.StatusUnauthorized)
	if inQuery.Header.Get("WWW-Authenticate") != "Bearer" || inQuery.Header.Get("Cache-Control") != "no-store" {
		t.Errorf("userinfo's headers: %v", inQuery.Header)
	}
}

func TestOIDCInstancesAgree(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "APP=["+wikiClient+"]")
	c.AddOwner("--group", "staff")
	r := &relying{server: c.server, Owner: c.Visitor(), backend: c.Visitor()}
	c.SignIn(r.Owner, "owner")
	var codes []string
	for range 9 {
		codes = append(codes, r.Code())
	}
	for _, reply := range allAtOnce(len(codes), func(i int) tokenReply { return r.Exchange(codes[i]) }) {
		if _, err := r.Verify(reply.Want("").ID); err != nil {
			t.Error(err)
		}
	}
	if made := c.count("SELECT COUNT(*) FROM signing_keys"); made != 1 {
		t.Errorf("three instances made %d keys", made)
	}
	r.WantOneWinner(r.Code())
}
