package tests

import (
	"bytes"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func heldCookie(t testing.TB, v *rig.Visitor, name string) string {
	t.Helper()
	for _, cookie := range v.Cookies() {
		if cookie.Name == name {
			return cookie.Value
		}
	}
	t.Fatalf("no %s among %v", name, v.Cookies())
	return ""
}

// isKnown asks in the one way that changes nothing: only strangers are given a puzzle.
func isKnown(v *rig.Visitor, name string) bool {
	return v.Get("/login/work?identifier="+name).Status == http.StatusNoContent
}

func TestSessionEndsWhenIdleOrOld(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	busy, idle, staying := s.Visitor(), s.Visitor(), s.Visitor()
	staying.Post("/login", "identifier", "owner", "password", ownerPassword, "remember", "yes").
		Press("Continue", "code", s.TOTP(ownerTOTP))
	s.SignIn(idle, "owner")
	s.SignIn(busy, "owner")
	for hour := 1; hour < 24; hour++ {
		s.Clock.Advance(time.Hour)
		busy.Get("/account").WantPath("/account")
		switch hour {
		case 2:
			idle.Get("/account").WantPath("/login")
		case 12:
			s.Restart() // use is remembered
		}
	}
	s.Clock.Advance(time.Hour)
	busy.Get("/account").WantPath("/login")

	s.Clock.Advance(29*24*time.Hour - time.Minute - time.Second)
	staying.Get("/account").WantPath("/account")
	s.Clock.Advance(time.Second)
	staying.Get("/account").WantPath("/login")
}

func TestSessionTokenIsNewEachTimeAndEndsOnTheServer(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	v := s.Visitor()
	s.SignIn(v, "owner")
	before := v.Clone()
	account := s.SignIn(v, "owner")
	before.Get("/account").WantPath("/login")

	copied, forged := v.Clone(), s.Visitor()
	id, _, _ := strings.Cut(heldCookie(t, v, "holdfast_session"), ".")
	for _, token := range []string{id, id + ".", id + ".guess"} {
		forged.SetCookie(&http.Cookie{Name: "holdfast_session", Value: token})
		forged.Get("/account").WantPath("/login")
	}
	copied.Get("/account").WantPath("/account")
	account.Press("Sign out")
	copied.Get("/account").WantPath("/login")
}

func TestDeviceTokens(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true")
	s.AddOwner()
	s.AddUser("other", "--totp-secret", ownerTOTP)
	want := func(what string, v *rig.Visitor, owner, other bool) {
		t.Helper()
		if isKnown(v, "owner") != owner || isKnown(v, "other") != other {
			t.Errorf("%s: want known to owner %v, to other %v", what, owner, other)
		}
	}
	v := s.Visitor()
	s.GivePassword(v, "owner")
	want("after a password", v, false, false)
	s.SignIn(v, "owner").Press("Sign out")
	want("after signing in and out", v, true, false)
	s.GivePassword(v, "owner").WantPath("/login/verify") // it replaces no factor
	s.SignIn(v, "other")
	want("after a second account", v, true, true)

	old := v.Clone()
	s.SignIn(v, "owner")
	want("a replaced token", old, false, true)

	signed, forger := heldCookie(t, v, "holdfast_device"), s.Visitor()
	values := []string{signed[:20] + "AAAA" + signed[24:], signed[:len(signed)-8], heldCookie(t, v, "holdfast_session")}
	for _, value := range values {
		forger.SetCookie(&http.Cookie{Name: "holdfast_device", Value: value})
		want("a changed cookie", forger, false, false)
	}

	v.Get("/account/sessions").Press("Forget")
	want("after forgetting", v, false, true)
	s.Clock.Advance(365 * 24 * time.Hour)
	want("after a year", v, false, false)
}

func TestTwentyFailuresRevokeAKnownBrowser(t *testing.T) {
	t.Parallel()
	s := start(t, "PROOF_OF_WORK=true")
	s.AddOwner()
	v, spare := s.Visitor(), s.Visitor()
	s.SignIn(v, "owner")
	s.SignIn(spare, "owner")
	v.Post("/login", "identifier", "owner", "password", "a guess").WantStatus(http.StatusBadRequest)
	s.Clock.Advance(time.Second)
	s.GivePassword(v, "owner")
	for range 19 {
		if !isKnown(v, "owner") {
			t.Fatal("revoked too soon")
		}
		v.Post("/login/verify/method", "factor", "totp")
		tryCode(v, "000000").WantText(notRight).WantNoText(paused)
		s.Clock.Advance(time.Minute)
	}
	if isKnown(v, "owner") || !isKnown(spare, "owner") {
		t.Error("want the failing browser revoked, and no other")
	}
}

func TestSecretsAreNeverStoredOrLoggedInTheClear(t *testing.T) {
	t.Parallel()
	s := start(t, onlySQLite, "LOG_LEVEL=debug", "LIMITS_LONG_CODES_AFTER=1") // six digits could turn up by chance
	secrets := append(s.enrolWithApp(), ownerPassword, ownerTOTP, "mistyped-name", "mistyped password")
	for _, code := range secrets[:10] {
		secrets = append(secrets, strings.ReplaceAll(code, "-", ""))
	}
	s.AddUser("other", "--phone", ownerPhone, "--email", ownerEmail, "--totp-secret", ownerTOTP)
	s.guessTOTP("other", 1)
	v := s.Visitor()
	v.Post("/login", "identifier", "mistyped-name", "password", "mistyped password")

	s.Inbox.FailSMS(http.StatusServiceUnavailable) // so that texts stay in the queue
	v.Post("/login/link", "identifier", "other")
	link := s.Inbox.Next(ownerEmail, "link").Link
	v.Post(link)
	s.GivePassword(v, "other").Press("Text me a code")
	rig.Eventually(t, "the failure to show", func() bool {
		return v.Get("/login/verify").Has("We could not send the text")
	})
	stored := func() (all []byte) {
		for _, name := range []string{"holdfast.db", "holdfast.db-wal"} {
			content, err := os.ReadFile(filepath.Join(s.DataDir, name))
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, content...)
		}
		return all
	}
	everything := stored()
	s.Inbox.RestoreSMS()
	s.Clock.Advance(5 * time.Second)
	code := s.textedCode()
	secrets = append(secrets, code, path.Base(link))
	secrets = append(secrets, heldCookie(t, v, "holdfast_flow"), heldCookie(t, v, "holdfast_vouch"))
	tryCode(v, code).WantPath("/account")
	_, session, _ := strings.Cut(heldCookie(t, v, "holdfast_session"), ".")
	secrets = append(secrets, session, heldCookie(t, v, "holdfast_device"))

	everything = append(append(everything, stored()...), s.Output.String()...)
	if !bytes.Contains(everything, []byte(ownerEmail)) {
		t.Fatal("the files were not read")
	}
	for _, secret := range secrets {
		if bytes.Contains(everything, []byte(secret)) {
			t.Errorf("%q is in the clear", secret)
		}
	}
	for _, name := range []string{"holdfast.db", "holdfast.db-wal", "secret.key"} {
		if info, err := os.Stat(filepath.Join(s.DataDir, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not for its owner alone (%v)", name, err)
		}
	}
}

func TestADeletedAccountLeavesNoTraceInTheFile(t *testing.T) {
	t.Parallel()
	s := start(t, onlySQLite)
	s.AddOwner("--name", "Head of Sales")
	s.AddUser("other", "--email", laterEmail)
	v := s.Visitor()
	s.SignIn(v, "owner")
	s.Run("user", "delete", "owner", "--reason", "asked to be erased")
	s.Stop()
	file, err := os.ReadFile(filepath.Join(s.DataDir, "holdfast.db"))
	if err != nil || !bytes.Contains(file, []byte(laterEmail)) {
		t.Fatalf("the file was not read (%v)", err)
	}
	for _, trace := range []string{ownerEmail, ownerPhone, "Head of Sales", v.Address} {
		if bytes.Contains(file, []byte(trace)) {
			t.Errorf("%q is still in the file", trace)
		}
	}
}
