package tests

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/db"
	"holdfast/internal/rig"
)

// This file has the steps that the tests of an account's life share.

const (
	lifeDay       = 24 * time.Hour
	laterPassword = "another set of words"
	laterEmail    = "later@example.com"
	laterPhone    = "+12025550188"
	thiefPassword = "what the intruder chose"
	thiefEmail    = "intruder@example.net"
)

// life is a server whose tests can look inside.
type life struct {
	*server
	inside *cli.Program
	front  *httptest.Server // the https proxy, if there is one
}

func startLife(t *testing.T, settings ...string) *life {
	t.Helper()
	return lifeOf(start(t, settings...))
}

func lifeOf(s *server) *life {
	s.t.Helper()
	return &life{server: s, inside: s.open(io.Discard, s.Clock.Now)}
}

// open opens the installation as a command would, until the end of the test.
func (s *server) open(log io.Writer, clock func() time.Time) *cli.Program {
	s.t.Helper()
	w := &cli.World{Environ: s.environ, Stdout: io.Discard, Stderr: log, Clock: clock}
	p, err := cli.Open(context.Background(), w)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = p.Close() })
	return p
}

// startSilentLife has no channel. That takes a public address, since a local server prints its messages.
func startSilentLife(t *testing.T) *life {
	t.Helper()
	s := install(t, "BASE_URL=https://example.com",
		"SMS_GATEWAY=", "SMS_URL=", "SMS_SECRET=", "EMAIL_URL=", "EMAIL_FROM=")
	behind, _ := url.Parse(s.URL)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(behind))
	t.Cleanup(front.Close)
	s.URL = "https://example.com"
	s.Start()
	l := lifeOf(s)
	l.front = front
	return l
}

func (s *life) Visitor() *rig.Visitor {
	v := s.server.Visitor()
	if s.front != nil {
		v.Hosts["example.com"] = s.front.Listener.Addr().String()
		v.Trust(s.front.Client())
	}
	return v
}

// router has each row of the route table, for listing them and matching paths. It serves nothing.
func (s *life) router() *echo.Echo {
	s.t.Helper()
	site, err := s.inside.Site()
	if err != nil {
		s.t.Fatal(err)
	}
	router := echo.New()
	for _, route := range site.Routes() {
		router.Match(route.Methods, route.Path, echo.NotFoundHandler)
	}
	return router
}

func (s *life) count(query string, args ...any) (n int) {
	s.t.Helper()
	if err := s.inside.DB.Read(context.Background(), func(tx db.ReadTx) error {
		tx.Row(query, args...).Scan(&n)
		return nil
	}); err != nil {
		s.t.Fatal(err)
	}
	return n
}

// delivered waits for the outbox to empty, so that a test can say what was not sent.
func (s *life) delivered() *rig.Inbox {
	s.t.Helper()
	rig.Eventually(s.t, "the outbox empties", func() bool {
		return s.count("SELECT COUNT(*) FROM outbox WHERE state = 'queued'") == 0
	})
	return s.Inbox
}

// pass moves the clock on, and forgets the messages so far.
func (s *life) pass(d time.Duration) {
	s.t.Helper()
	s.delivered().Skip()
	s.Clock.Advance(d)
}

func (s *life) wantSent(n int, to, kind string) {
	s.t.Helper()
	if all := s.delivered().All(to, kind); len(all) != n {
		s.t.Fatalf("want %d %q messages to %q, got %v", n, kind, to, all)
	}
}

// owner adds the usual owner, and returns their signed-in browser.
func (s *life) owner(flags ...string) *rig.Visitor {
	s.t.Helper()
	s.AddOwner(flags...)
	v := s.Visitor()
	s.SignIn(v, "owner")
	return v
}

// invited sets up "owner" from an invitation, and returns the app's secret and the recovery codes.
func (s *life) invited(v *rig.Visitor, flags ...string) (secret string, codes []string) {
	s.t.Helper()
	link := linkIn(s.t, s.Run(append([]string{"user", "add", "owner"}, flags...)...))
	return s.enrolApp(v.Get(link).Press("Get started").Press("Continue", "password", ownerPassword))
}

func (s *life) enrolApp(page *rig.Page) (secret string, codes []string) {
	s.t.Helper()
	secret = secretOn(page.WantPath("/setup/factor"))
	return secret, codesFrom(page.Press("Continue", "code", s.TOTP(secret)))
}

// codesFrom saves the recovery codes on a page.
func codesFrom(page *rig.Page) []string {
	codes := page.WantText("Save your recovery codes").Texts(".codes code")
	page.Press("I have saved them").WantPath("/account")
	return codes
}

func (s *life) tryPassword(v *rig.Visitor, password string) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(time.Minute)
	return v.Get("/login?again=1").Press("Continue", "identifier", "owner", "password", password)
}

func (s *life) signInWith(v *rig.Visitor, password, secret string) *rig.Page {
	s.t.Helper()
	return s.tryPassword(v, password).Press("Continue", "code", s.TOTP(secret))
}

func byPasskey(v *rig.Visitor, key *rig.Passkey) *rig.Page {
	return v.Get("/login?again=1").PressWithPasskey("Sign in with a passkey", key)
}

func withNewPasskey(v *rig.Visitor) *rig.Passkey {
	key := &rig.Passkey{}
	v.Get("/account/passkey").PressWithPasskey("Create a passkey", key).WantText("Added to your account")
	return key
}

func withPassword(v *rig.Visitor, password string) *rig.Page {
	return v.Get("/account/password").Press("Save the password", "password", password).WantPath("/account")
}

func (s *life) moveEmail(v *rig.Visitor, address string) {
	s.t.Helper()
	v.Get("/account/email").Press("Send a link", "email", address).WantText("Nothing changes until")
	v.Get(s.Inbox.Next(address, "confirm").Link).Press("Confirm this address").WantText("is confirmed")
}

func (s *life) movePhone(v *rig.Visitor, number string) *rig.Page {
	s.t.Helper()
	page := v.Get("/account/phone").WantText("weakest choice").Press("Send a code", "phone", number)
	return page.Press("Continue", "code", s.Inbox.Next(number, "code").Code)
}

// onRow takes an action on the row of the account page that has these words.
func onRow(v *rig.Visitor, row, link, button string) *rig.Page {
	return v.Get("/account").WithinRow(row).Follow(link).Press(button)
}

// givePair gives the two codes that a dispute asks of an app.
func (s *life) givePair(page *rig.Page, secret string) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(time.Minute)
	return page.Press("Continue", "code", s.TOTPAt(secret, -1), "next_code", s.TOTP(secret))
}

// liftWithApp ends a freeze for a browser that has shown one other proof.
func (s *life) liftWithApp(page *rig.Page, secret string) *rig.Page {
	s.t.Helper()
	return s.givePair(page.Press("Use an authenticator app"), secret).
		Press("Lift the freeze", "password", laterPassword).
		WantPath("/account")
}

// waitToLift ends a freeze for a browser whose two proofs include a disowned factor.
func (s *life) waitToLift(page *rig.Page) {
	s.t.Helper()
	page.Press("Start the wait", "password", laterPassword).WantText("The freeze is being lifted")
	s.pass(3 * lifeDay)
	rig.Eventually(s.t, "the freeze is lifted", func() bool { return !s.anyFrozen() })
}

func (s *life) anyFrozen() bool {
	return s.count("SELECT COUNT(*) FROM accounts WHERE frozen_from > 0") > 0
}

// upkeep does now what the server would within a second.
func (s *life) upkeep() {
	s.t.Helper()
	fixtureDone(s.t, s.inside.Upkeep(s.t.Context()))
}

func disputeAs(v *rig.Visitor, identifier string) *rig.Page {
	return v.Get("/undo").Press("Use an app, passkey or recovery code", "identifier", identifier)
}

// disputeByLink shows a contact as a proof.
func (s *life) disputeByLink(v *rig.Visitor, contact string) *rig.Page {
	s.t.Helper()
	s.pass(2 * time.Minute)
	v.Get("/undo").Press("Send me a link", "identifier", contact)
	return v.Get(s.Inbox.Next(contact, "link").Link).Press("Continue")
}

// openRecovery shows a contact as the first proof of a recovery.
func (s *life) openRecovery(v *rig.Visitor, contact string) *rig.Page {
	s.t.Helper()
	v.Get("/recover").Press("Send a recovery link", "identifier", contact).WantText("Check your messages")
	return v.Get(s.Inbox.Next(contact, "recover").Link).Press("Continue").WantPath("/recover/start")
}

func (s *life) resetLink(v *rig.Visitor, contact string) string {
	s.t.Helper()
	v.Get("/reset").Press("Send a reset link", "identifier", contact).WantText("Check your messages")
	return s.Inbox.Next(contact, "reset").Link
}

func wantDeadLinks(v *rig.Visitor, links ...string) {
	for _, link := range links {
		page := v.Get(link).WantStatus(http.StatusGone)
		v.Post(page.URL.String()).WantStatus(http.StatusGone)
	}
}

func cookieNamesOf(v *rig.Visitor) (names []string) {
	for _, c := range v.Cookies() {
		names = append(names, c.Name)
	}
	slices.Sort(names)
	return names
}
