package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
)

const (
	formerUsername = "deleted account had that username"
	usernameTaken  = "username is taken"
)

// signUpDetails proves an address, and returns the page that asks for a username.
func (s *life) signUpDetails(v *rig.Visitor, address string) *rig.Page {
	s.t.Helper()
	v.Get("/signup").Press("Continue", "identifier", address)
	return v.Get(s.Inbox.Next(address, "confirm").Link).Press("Get started")
}

func (s *life) chooseUsername(details *rig.Page, name string) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(time.Minute)
	return details.Press("Continue", "username", name, "password", ownerPassword)
}

func TestOnlyAnAdministratorGivesAUsernameTwice(t *testing.T) {
	t.Parallel()
	s, admin := startConsole(t)
	deletion := strings.Fields("user delete owner --reason left")
	s.Run(deletion...)
	s.wantExit(cli.ExitFailed, strings.Fields("user add Owner"), formerUsername, "--reuse-username")
	file := importOf(t, "username\nnewcomer\nowner\n")
	s.wantExit(cli.ExitFailed, file, "line 3", formerUsername, "--reuse-username")
	s.Run("user", "add", "owner", "--reuse-username")
	s.Run(deletion...)

	admin.Get("/admin/users/new").
		Press("Invite", "username", "owner", "reason", "came back").
		WantText(formerUsername).
		Press("Invite", "reuse_username", "yes").
		WantText("/link/")
	admin.Get(consolePath(s, "owner")).WantText("given a deleted account's username: came back")
}

func TestSignUpRefusesNamesThatPassForAnother(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	s.AddUser("bob")
	s.AddUser("ca\ufe0frol", "--totp-secret", ownerTOTP)
	s.wantExit(0, importOf(t, "username\nalice\n"))
	s.owner().Get("/account/delete").Press("Delete my account")
	s.pass(8 * lifeDay)
	rig.Eventually(t, "the owner is deleted", func() bool {
		return s.count("SELECT COUNT(*) FROM accounts WHERE username = 'owner'") == 0
	})

	details := s.signUpDetails(s.Visitor(), laterEmail)
	taken := []string{
		"Admin", "\u0430dmin", "r00t", // reserved
		"b\u043eb", "b0b", "b\u200bob", "\u0430lice", "carol", // present
		"owner", "\u03bfwner", // deleted
	}
	for _, name := range taken {
		s.chooseUsername(details, name).WantText(usernameTaken)
	}
	for _, name := range []string{"bob\ufe0f", "b\u034fob", "dave\u3164"} {
		s.chooseUsername(details, name).WantStatus(http.StatusBadRequest).WantText("Enter a username made of")
	}
	s.enrolApp(s.chooseUsername(details, "प्रिया"))
	s.SignIn(s.Visitor(), "ca\ufe0frol")
}

func TestTwoLookAlikesCannotSignUpAtOnce(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	first := s.chooseUsername(s.signUpDetails(s.Visitor(), ownerEmail), "bob")
	second := s.chooseUsername(s.signUpDetails(s.Visitor(), laterEmail), "b\u043eb")
	s.enrolApp(first)
	second.Press("Continue", "code", s.TOTP(secretOn(second))).WantText("has just been taken")
}

func TestSignUpKnowsTheUsernamesOfFormatOne(t *testing.T) {
	t.Parallel()
	server, visitor := fixtureServer(t)
	copyFixture(t, server)
	server.Set("SIGN_UP=true")
	server.Start()
	s := lifeOf(server)
	details := s.signUpDetails(visitor(), "newcomer@example.com")
	s.chooseUsername(details, "\u03bfwner").WantText(usernameTaken)
}
