package tests

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// listening is the wiki, with an address that takes back-channel logouts.
type listening struct {
	*relying
	client string
	status atomic.Int32
	posted chan string
}

func startListening(t *testing.T) *listening {
	t.Helper()
	l := listen(t)
	l.relying = startRelying(t, "APP=["+l.client+"]")
	return l
}

// listen starts the app alone.
func listen(t *testing.T) *listening {
	t.Helper()
	l := &listening{posted: make(chan string, 200)}
	l.status.Store(http.StatusOK)
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(int(l.status.Load()))
		l.posted <- r.PostFormValue("logout_token")
	}))
	t.Cleanup(app.Close)
	l.client = strings.Replace(wikiClient, "{", `{backchannel_logout_uri = "`+app.URL+`/logout", `, 1)
	return l
}

type appSession struct{ Sub, SID string }

func (l *listening) sessionOf(tokens tokenReply) (session appSession) {
	l.t.Helper()
	id, err := l.Verify(tokens.ID)
	if err != nil || id.Claims(&session) != nil || session.SID == "" {
		l.t.Fatalf("the ID token names %+v: %v", session, err)
	}
	return session
}

// NextLogout validates the next logout token, as section 2.6 of the specification has an app do.
func (l *listening) NextLogout() appSession {
	l.t.Helper()
	rig.Eventually(l.t, "a logout", func() bool { return len(l.posted) > 0 })
	token := <-l.posted
	verified, err := l.Verify(token)
	if err != nil {
		l.t.Fatal(err)
	}
	var claims struct {
		appSession
		JTI    string
		Events map[string]map[string]any
		Nonce  *string
	}
	header, _ := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[0])
	typed := strings.Contains(string(header), `"typ":"logout+jwt"`)
	short := verified.Expiry.Sub(verified.IssuedAt) == 2*time.Minute
	err = verified.Claims(&claims)
	isLogout := claims.Events["http://schemas.openid.net/event/backchannel-logout"] != nil
	if err != nil || !typed || !short || !isLogout || claims.JTI == "" || claims.Nonce != nil {
		l.t.Errorf("the logout token is %s %+v (%v)", header, claims, err)
	}
	return claims.appSession
}

func (l *listening) WantLogout(want appSession) {
	l.t.Helper()
	if got := l.NextLogout(); got != want {
		l.t.Errorf("the app was told of %+v, want %+v", got, want)
	}
}

// WantOwed waits until so many logouts are stored, with so many failures among them.
func (l *listening) WantOwed(logouts, failures int) {
	l.t.Helper()
	database := l.rawDatabase()
	rig.Eventually(l.t, fmt.Sprintf("%d logouts are owed", logouts), func() bool {
		var stored, failed int
		err := database.QueryRow("SELECT COUNT(*), COALESCE(SUM(failures), 0) FROM logouts").Scan(&stored, &failed)
		return err == nil && stored == logouts && failed == failures
	})
}

func TestOIDCAppsAreToldOfEveryEnd(t *testing.T) {
	t.Parallel()
	command := func(words string) func(*listening, tokenReply) {
		return func(l *listening, _ tokenReply) { l.Run(strings.Fields("user " + words + " owner --reason asked")...) }
	}
	for name, end := range map[string]func(*listening, tokenReply){
		"sign-out": func(l *listening, _ tokenReply) { l.Owner.Get("/account").Press("Sign out") },
		"sign-out from a later session": func(l *listening, _ tokenReply) {
			l.Clock.Advance(3 * time.Hour)
			l.SignIn(l.Owner, "owner").Press("Sign out")
		},
		"a restore": func(l *listening, _ tokenReply) { l.backUpAndRestore(func() {}) },
		"sign-out elsewhere": func(l *listening, _ tokenReply) {
			l.SignIn(l.Visitor(), "owner").Get("/account/sessions").Press("End all other sessions")
		},
		"someone else signs in": func(l *listening, _ tokenReply) {
			l.AddUser("guest", "--totp-secret", ownerTOTP)
			l.SignIn(l.Owner, "guest")
		},
		"someone else signs in after the session expired": func(l *listening, _ tokenReply) {
			l.Clock.Advance(3 * time.Hour)
			l.AddUser("guest", "--totp-secret", ownerTOTP)
			l.SignIn(l.Owner, "guest")
		},
		"a bare sign-out link after the session expired": func(l *listening, _ tokenReply) {
			l.Clock.Advance(3 * time.Hour)
			l.Owner.Get("/oidc/logout").WantText("may still have you signed in").Press("Sign out").WantPath("/login")
		},
		"revoked after the session expired": func(l *listening, _ tokenReply) {
			l.Clock.Advance(3 * time.Hour)
			l.SignIn(l.Visitor(), "owner").Get("/account/apps").WantText("Wiki").Press("Revoke")
		},
		"revoked after its tokens were handed back": func(l *listening, tokens tokenReply) {
			l.Call("/oidc/revoke", "token", tokens.Refresh).Want("")
			l.Owner.Get("/account/apps").Press("Revoke").WantText("No app has access")
		},
		"new password": func(l *listening, _ tokenReply) {
			l.Owner.Get("/account/password").Press("Save the password", "password", "four other unrelated words")
		},
		"revoked by the owner": func(l *listening, _ tokenReply) { l.Owner.Get("/account/apps").Press("Revoke") },
		"a stolen token": func(l *listening, tokens tokenReply) {
			l.Refresh(tokens.Refresh).Want("")
			l.Clock.Advance(time.Minute)
			l.Refresh(tokens.Refresh).Want("invalid_grant")
		},
		"app closed to the group": func(l *listening, _ tokenReply) {
			l.Set("APP=[" + strings.Replace(l.client, "staff", "admins", 1) + "]")
			l.Restart()
		},
		"disabled long after its tokens were handed back": func(l *listening, tokens tokenReply) {
			l.Call("/oidc/revoke", "token", tokens.Refresh).Want("")
			l.Clock.Advance(60 * 24 * time.Hour)
			l.WantOwed(0, 0)
			command("disable")(l, tokens)
		},
		"frozen":        command("freeze"),
		"deleted":       command("delete"),
		"signed out":    command("sign-out"),
		"group removed": command("edit --group others"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := startListening(t)
			tokens := l.Tokens()
			session := l.sessionOf(tokens)
			end(l, tokens)
			l.WantLogout(session)
		})
	}
}

func TestOIDCALogoutIsKeptUntilTheAppTakesIt(t *testing.T) {
	t.Parallel()
	l := startListening(t)
	elsewhere := *l.relying
	elsewhere.Owner = l.Visitor()
	l.SignIn(elsewhere.Owner, "owner")
	ended, kept := l.sessionOf(l.Tokens()), l.sessionOf(elsewhere.Tokens())
	l.Run("user", "edit", "owner", "--group", "staff", "--group", "more", "--reason", "still admitted")

	l.status.Store(http.StatusServiceUnavailable)
	l.Owner.Get("/account").Press("Sign out")
	l.WantLogout(ended)
	l.WantOwed(1, 1)
	l.Restart()
	l.status.Store(http.StatusNoContent)
	l.Clock.Advance(5 * time.Second)
	l.WantLogout(ended)
	l.WantOwed(0, 0)

	l.status.Store(http.StatusBadRequest) // a refusal, which is tried only a few times
	elsewhere.Owner.Get("/account").Press("Sign out")
	for failures := range 5 {
		l.WantLogout(kept)
		l.WantOwed(1, failures+1)
		l.Clock.Advance(5 * time.Second << failures)
	}
	l.WantLogout(kept)
	l.WantOwed(0, 0)
	said := l.Output.String()
	if !strings.Contains(said, "cannot tell Wiki") || !strings.Contains(said, "Wiki refused") {
		t.Errorf("the log says:\n%s", said)
	}
}

func TestOIDCASignOutAtAnotherAppOutlastsTheSession(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"OpenID Connect", "forward-auth"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			l := listen(t)
			other := `{host = "shop.example.net", client_id = "other", client_secret = "` + wikiSecret +
				`", redirect_uris = ["` + wikiCallback + `"]}`
			l.relying = startRelying(t, "APP=["+l.client+","+other+"]")
			session := l.sessionOf(l.Tokens())
			tokens := l.Exchange(l.Code("client_id", "other"), "client_id", "other").Want("")
			l.Clock.Advance(3 * time.Hour)
			if way == "forward-auth" {
				to := base64.RawURLEncoding.EncodeToString([]byte("https://shop.example.net/"))
				l.Owner.Get("/app/sign-out?to=" + to).Press("Sign out").WantPath("/login")
			} else {
				l.Owner.Get("/oidc/logout?id_token_hint=" + tokens.ID).WantPath("/login")
			}
			l.WantLogout(session)
		})
	}
}

func TestOIDCALateLogoutSparesANewerSignIn(t *testing.T) {
	t.Parallel()
	l := startListening(t)
	first := l.sessionOf(l.Tokens())
	l.status.Store(http.StatusServiceUnavailable)
	l.Owner.Get("/account/apps").Press("Revoke")
	l.WantLogout(first)
	l.WantOwed(1, 1)
	l.status.Store(http.StatusOK)
	tokens := l.Tokens()
	second := l.sessionOf(tokens)
	l.Clock.Advance(5 * time.Second)
	l.WantLogout(first)
	l.WantOwed(0, 0)
	refreshed := l.sessionOf(l.Refresh(tokens.Refresh).Want(""))
	if second == first || refreshed != second {
		t.Errorf("the sign-ins are %v and %v, and after a refresh %v", first, second, refreshed)
	}
	l.Owner.Get("/oidc/logout?id_token_hint=" + tokens.ID).WantPath("/login")
	l.WantLogout(second)
}

func TestOIDCManySignInsHideNoneFromALogout(t *testing.T) {
	t.Parallel()
	l := startListening(t)
	session := l.sessionOf(l.Tokens())
	database := l.rawDatabase()
	for i := range 100 { // as if so many sessions had followed it
		_, err := database.Exec(fmt.Sprintf(`INSERT INTO app_sessions
			SELECT account_id, client_id, 'later%d', '', started + 1, judged_by, '' FROM app_sessions
			WHERE device_id <> ''`, i))
		if err != nil {
			t.Fatal(err)
		}
	}
	l.Owner = l.Visitor()
	l.SignIn(l.Owner, "owner")
	l.Tokens()
	l.Run("user", "disable", "owner", "--reason", "left")
	everySession := false
	for range 101 {
		everySession = l.NextLogout() == appSession{Sub: session.Sub} || everySession
	}
	l.WantOwed(0, 0)
	if !everySession || len(l.posted) > 0 {
		t.Errorf("told of every session: %t; %d more logouts came", everySession, len(l.posted))
	}
}

func TestOIDCInstancesSendEachLogoutOnce(t *testing.T) {
	t.Parallel()
	l := listen(t)
	c := startCluster(t, "APP=["+l.client+"]")
	c.AddOwner("--group", "staff")
	l.relying = &relying{server: c.server, Owner: c.Visitor(), backend: c.Visitor()}
	c.SignIn(l.Owner, "owner")
	session := l.sessionOf(l.Tokens())
	c.Run("user", "edit", "owner", "--group", "others", "--reason", "moved")
	l.WantLogout(session)
	l.WantOwed(0, 0)
	if len(l.posted) > 0 {
		t.Errorf("%d more logouts came", len(l.posted))
	}
}
