package tests

import (
	"encoding/json"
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

func copyFixture(t *testing.T, server *server) {
	for _, name := range []string{"holdfast.db", "secret.key"} {
		content, err := os.ReadFile(filepath.Join(fixtureDir, name))
		fixtureDone(t, err)
		fixtureDone(t, os.WriteFile(filepath.Join(server.DataDir, name), content, 0o600))
	}
}

func TestFormatFixtureStillWorks(t *testing.T) {
	t.Parallel()
	server, visitor := fixtureServer(t)
	copyFixture(t, server)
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
	app.backend.Do(http.MethodPost, "/oidc/userinfo", url.Values{"access_token": {out.Tokens.Access}}).
		WantText(ownerEmail)
	app.Refresh(out.Tokens.Refresh).Want("")

	s.SignIn(visitor(), "owner")
	s.tryPassword(visitor(), ownerPassword).
		Press("Text me a code").
		Press("Continue", "code", s.textedCode()).
		WantPath("/account")
	s.tryPassword(visitor(), ownerPassword).Press("Continue", "code", out.RecoveryCodes[0]).WantText("9 codes left")
	byPasskey(visitor(), out.Passkey).WantPath("/account")

	s.GivePassword(visitor(), "held").WantText("Too many attempts")

	s.Inbox.Next(laterPhone, "change")
	changer := visitor()
	changer.Post("/login", "identifier", "changed", "password", thiefPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP)).
		WantText("cooling-off")
	s.liftWithApp(visitor().Get(out.UndoLink).Press("Undo and freeze"), ownerTOTP)
	changer.Get("/account").WantPath("/login")

	visitor().Get(out.Countdown).WantText("Cancel the recovery").WantNoText("Finish the recovery")
	s.pass(7 * lifeDay)
	s.enrolApp(visitor().Get(out.Countdown).Press("Finish the recovery").Press("Continue", "password", laterPassword))
	s.wantSoundFile()
}

func TestFormatOneLearnsWhichAccountsSignedThemselvesUp(t *testing.T) {
	t.Parallel()
	s, _ := fixtureServer(t)
	copyFixture(t, s)
	// As format 1 left them: one was set up as it was made, and one later, by invitation.
	for name, setUp := range map[string]int{"signed-up": 1000, "invited": 2000} {
		_, err := s.rawDatabase().Exec(`
			INSERT INTO accounts (id, username, created, setup_until) VALUES ($1, $1, 1000, 5000);
			INSERT INTO events (at, kind, account_id, actor, address, browser, counter_id, detail)
			VALUES ($2, 'account_set_up', $1, '', '', '', '', 'totp')`, name, setUp)
		fixtureDone(t, err)
	}
	migrated := lifeOf(s)
	all := migrated.count("SELECT COUNT(*) FROM accounts WHERE self_made = 1")
	if all != 1 || migrated.count("SELECT self_made FROM accounts WHERE id = 'signed-up'") != 1 {
		t.Errorf("%d accounts count as self-made, want the one that signed up", all)
	}
}

func TestFormatOneKeepsTextsOff(t *testing.T) {
	t.Parallel()
	server, visitor := fixtureServer(t)
	copyFixture(t, server)
	_, err := server.rawDatabase().Exec("UPDATE credentials SET state = 'no_texts' WHERE value = $1", ownerPhone)
	fixtureDone(t, err)
	server.Clock.Advance(30 * lifeDay)
	server.Start()
	s, owner := lifeOf(server), visitor()
	s.tryPassword(owner, ownerPassword).WantNoText("Text me a code").
		Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("Notices only")
}
