package tests

import (
	"testing"

	"holdfast/cmd/holdfast/internal/cli"
)

const sharpEmail = "Weiß@example.com"

func TestMailGoesToTheAddressAsGivenAndAnySpellingFindsIt(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.wantExit(0, importOf(t, "username,email,password_hash,totp\nowner,Weiß@Example.com,HASH,"+ownerTOTP+"\n"))
	s.SignIn(s.Visitor(), "WEISS@example.com").WantText("weiß@example.com")
	// Whoever has the other mailbox gets no link for this one.
	s.Visitor().Get("/reset").Press("Send a reset link", "identifier", "weiss@example.com")
	s.Inbox.Next(sharpEmail, "reset")
	s.wantExit(0, []string{"user", "export"}, sharpEmail)
	s.wantExit(cli.ExitFailed, []string{"user", "add", "other", "--email", "weiss@example.com"}, "another account has")
}

func TestANewAddressIsProvedAndKeptAsGiven(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	link := s.askForEmail(v, sharpEmail)
	v.Get("/account").WantText("weiß@example.com", "Not confirmed")
	v.Get(link).Press("Confirm this address")
	s.wantExit(0, []string{"user", "export"}, sharpEmail)
}

func TestASignUpKeepsItsAddressAsGiven(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	v := s.Visitor()
	v.Get("/signup").Press("Continue", "identifier", sharpEmail)
	app := v.Get(s.Inbox.Next(sharpEmail, "confirm").Link).
		WantText("weiß@example.com").Press("Get started").
		Press("Continue", "username", "owner", "password", ownerPassword)
	app.Press("Continue", "code", s.TOTP(secretOn(app)))
	s.wantExit(0, []string{"user", "export"}, sharpEmail)
}

func TestAnAddressThatWasStoredFoldedCanBeCorrected(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Run("user", "add", "guest", "--email", "weiss@example.com")
	s.Run("user", "contacts", "guest", "--email", sharpEmail, "--reason", "misspelt")
	s.Inbox.Next(sharpEmail, "invite")
}
