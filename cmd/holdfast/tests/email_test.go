package tests

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const mistypedEmail = "latre@example.com"

// askForEmail asks for a new address, and returns the link that is sent to it.
func (s *life) askForEmail(v *rig.Visitor, address string) string {
	s.t.Helper()
	v.Get("/account/email").Press("Send a link", "email", address)
	return s.Inbox.Next(address, "confirm").Link
}

func TestCorrectingANewAddressEndsTheFirstLink(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	first := s.askForEmail(v, mistypedEmail)
	second := s.askForEmail(v, laterEmail)
	wantDeadLinks(s.Visitor(), first)
	v.Get("/account").WantText(ownerEmail, laterEmail, "Not confirmed").WantNoText(mistypedEmail)
	v.Get(second).Press("Confirm this address")
	v.Get("/account").WantText(laterEmail).WantNoText(ownerEmail, "Not confirmed")
}

func TestAPendingAddressCanBeCancelledOrLapses(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	link := s.askForEmail(v, mistypedEmail)
	s.pass(10 * time.Minute) // cancelling needs no fresh sign-in
	v.Get("/account").Within(mistypedEmail).Press("Cancel").WantText("Cancelled").WantNoText(mistypedEmail)
	wantDeadLinks(s.Visitor(), link)

	s.SignIn(v, "owner")
	s.askForEmail(v, laterEmail)
	s.pass(time.Hour)
	v.Get("/account").WantText(ownerEmail).WantNoText("Not confirmed").Within(laterEmail).WantText("Not changed")
}

func TestNoticesNameTheNewAddress(t *testing.T) {
	t.Parallel()
	wantNamed := func(m rig.Message) {
		t.Helper()
		if !strings.Contains(m.Text, laterEmail) {
			t.Errorf("the new address is not in %q", m.Text)
		}
	}
	s := startLife(t)
	s.moveEmail(s.owner(), laterEmail)
	wantNamed(s.Inbox.Next(ownerEmail, "change"))
	wantNamed(s.Inbox.Next(ownerPhone, "change"))

	s = startLife(t)
	v := s.Visitor()
	link := linkIn(t, s.Run("user", "add", "owner", "--phone", ownerPhone))
	page := v.Get(link).Press("Get started").Press("Continue", "password", ownerPassword)
	codesFrom(page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code))
	s.moveEmail(v, laterEmail)
	wantNamed(s.Inbox.Next(ownerPhone, "added"))
}

func TestAPendingAddressShowsEvenIfItsMailWasDropped(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	s.AddUser("other", "--email", laterEmail, "--totp-secret", ownerTOTP)
	s.Visitor().Get("/reset").Press("Send a reset link", "identifier", "other")
	v.Get("/account/email").Press("Send a link", "email", laterEmail).WantText(laterEmail, "Not confirmed")
	s.wantSent(0, laterEmail, "confirm")
}
