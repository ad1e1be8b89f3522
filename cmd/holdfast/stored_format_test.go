package main

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// testdata/format-1 is an installation that every later version must open. Its key
// and secrets were made for it, and guard nothing.
//
// Once a version is released its fixture is never made again: a later format gets a
// folder of its own beside it.
const fixtureDir = "testdata/format-1"

var remakeFixture = flag.Bool("remake-fixture", false, "write "+fixtureDir+" anew")

// fixtureOutside is what people and apps held when the fixture's server stopped.
type fixtureOutside struct {
	Time          time.Time
	Cookies       map[string]string
	RecoveryCodes []string
	Passkey       *rig.Passkey
	Tokens        tokenReply
	UndoLink      string
	Countdown     string
}

// fixtureServer has a fixed address, since links, passkeys and tokens name it.
func fixtureServer(t *testing.T) (s *server, visitor func() *rig.Visitor) {
	s = install(t, onlySQLite, "BASE_URL=http://holdfast.localhost", "APP=["+wikiClient+"]")
	address := strings.TrimPrefix(s.URL, "http://")
	s.URL = "http://holdfast.localhost"
	return s, func() *rig.Visitor {
		v := s.Visitor()
		v.Hosts["holdfast.localhost"] = address
		return v
	}
}

func fixtureDone(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func makeFixture(t *testing.T) {
	server, visitor := fixtureServer(t)
	server.Start()
	s, owner, out := lifeOf(server), visitor(), fixtureOutside{Cookies: map[string]string{}}
	s.AddOwner("--group", "staff")
	out.RecoveryCodes = codesFrom(s.SignIn(owner, "owner").Get("/account/recovery-codes").Press("Get new codes"))
	out.Passkey = withNewPasskey(owner)
	s.pass(lifeDay)
	s.SignIn(owner, "owner")
	out.Tokens = (&relying{server: server, Owner: owner, backend: visitor()}).Tokens("scope", "openid email offline_access")
	for _, cookie := range owner.Cookies() {
		out.Cookies[cookie.Name] = cookie.Value
	}

	s.AddUser("lost", "--email", "lost@example.com", "--totp-secret", ownerTOTP)
	out.Countdown = s.openRecovery(visitor(), "lost@example.com").Press("Start the wait").Path

	s.AddUser("held", "--totp-secret", ownerTOTP)
	for range 2 {
		intruder := visitor()
		s.GivePassword(intruder, "held")
		for range 5 {
			s.Clock.Advance(8 * time.Second)
			tryCode(intruder, "0000000").WantStatus(http.StatusBadRequest)
		}
	}

	s.AddUser("changed", "--email", laterEmail, "--phone", laterPhone, "--totp-secret", ownerTOTP)
	changer := visitor()
	s.SignIn(changer, "changed")
	s.delivered().FailSMS(http.StatusServiceUnavailable)
	withPassword(changer, thiefPassword)
	out.UndoLink = s.Inbox.Next(laterEmail, "change").Link
	s.textPutOff()
	s.Stop()
	out.Time = s.Clock.Now()

	fixtureDone(t, os.RemoveAll(fixtureDir))
	fixtureDone(t, os.MkdirAll(fixtureDir, 0o755))
	_, err := s.rawDatabase().Exec("VACUUM INTO $1", filepath.Join(fixtureDir, "holdfast.db"))
	fixtureDone(t, err)
	key, err := os.ReadFile(filepath.Join(s.DataDir, "secret.key"))
	fixtureDone(t, err)
	fixtureDone(t, os.WriteFile(filepath.Join(fixtureDir, "secret.key"), key, 0o600))
	text, err := json.MarshalIndent(out, "", "  ")
	fixtureDone(t, err)
	fixtureDone(t, os.WriteFile(filepath.Join(fixtureDir, "outside.json"), append(text, '\n'), 0o600))
}

func TestFormatFixtureStillWorks(t *testing.T) {
	t.Parallel()
	if *remakeFixture {
		makeFixture(t)
	}
	server, visitor := fixtureServer(t)
	for _, name := range []string{"holdfast.db", "secret.key"} {
		content, err := os.ReadFile(filepath.Join(fixtureDir, name))
		fixtureDone(t, err)
		fixtureDone(t, os.WriteFile(filepath.Join(server.DataDir, name), content, 0o600))
	}
	var out fixtureOutside
	text, err := os.ReadFile(filepath.Join(fixtureDir, "outside.json"))
	fixtureDone(t, err)
	fixtureDone(t, json.Unmarshal(text, &out))
	server.Clock.Set(out.Time)
	server.Set("PROOF_OF_WORK=true") // which is how a known browser shows
	server.Start()
	s, owner := lifeOf(server), visitor()

	for name, value := range out.Cookies {
		owner.SetCookie(&http.Cookie{Name: name, Value: value, Path: "/"})
	}
	owner.Get("/account").WantPath("/account").WantText(ownerEmail, ownerPhone, "10 codes left")
	if !isKnown(owner, "owner") || isKnown(visitor(), "owner") {
		t.Error("the known browser cannot be told from a new one")
	}
	app := &relying{server: server, backend: visitor()}
	app.backend.Do(http.MethodPost, "/oidc/userinfo", url.Values{"access_token": {out.Tokens.Access}}).WantText(ownerEmail)
	app.Refresh(out.Tokens.Refresh).Want("")

	s.SignIn(visitor(), "owner")
	s.tryPassword(visitor(), ownerPassword).Press("Text me a code").Press("Continue", "code", s.textedCode()).WantPath("/account")
	s.tryPassword(visitor(), ownerPassword).Press("Continue", "code", out.RecoveryCodes[0]).WantText("9 codes left")
	byPasskey(visitor(), out.Passkey).WantPath("/account")

	s.GivePassword(visitor(), "held").WantText("Too many attempts")

	s.Inbox.Next(laterPhone, "change")
	changer := visitor()
	changer.Post("/login", "identifier", "changed", "password", thiefPassword).Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("cooling-off")
	s.liftWithApp(visitor().Get(out.UndoLink).Press("Undo and freeze"), ownerTOTP)
	changer.Get("/account").WantPath("/login")

	visitor().Get(out.Countdown).WantText("Cancel the recovery").WantNoText("Finish the recovery")
	s.pass(7 * lifeDay)
	s.enrolApp(visitor().Get(out.Countdown).Press("Finish the recovery").Press("Continue", "password", laterPassword))
	s.wantSoundFile()
}
