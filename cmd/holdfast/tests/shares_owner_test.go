package tests

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

// These tests try to turn a share against the owner whom it should protect.

func (s *life) signInByText(v *rig.Visitor) {
	s.t.Helper()
	s.GivePassword(v, "owner").Press("Continue", "code", s.textedCode()).WantPath("/account")
	s.pass(11 * time.Minute)
}

func TestOneKnownBrowserCannotSpendAnothersTexts(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone)
	home, library := s.Visitor(), s.Visitor()
	s.signInByText(home)
	s.signInByText(library)
	library.Post("/logout", "csrf", csrfOf(library))
	for range 40 {
		library.Post("/login/link", "identifier", "owner")
	}
	s.signInByText(home)
}

func TestANeighbourWithNoPasswordCannotStopACode(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone)
	neighbour := s.Visitor()
	for i := range 40 {
		neighbour.Post("/login/link", "identifier", fmt.Sprint("nobody", i))
	}
	s.signInByText(s.beside(neighbour))
}

func TestAskingForOneKindOfLinkUsesUpNoOther(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	for range 6 {
		s.Visitor().Get("/undo").Press("Send me a link", "identifier", "owner")
		s.pass(3 * time.Minute)
	}
	owner := s.Visitor()
	owner.Post("/login/link", "identifier", "owner")
	owner.Post("/login/link", "identifier", "owner")
	s.wantSent(1, ownerPhone, "link")
}

func TestAHoldThatCouldNotBeToldLeavesTheNextToBe(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_SHORT_HOLD_AFTER=1")
	s.AddUser("owner", "--phone", ownerPhone)
	spent := s.Visitor()
	for i := range 30 {
		spent.Post("/login/link", "identifier", fmt.Sprint("nobody", i))
	}
	disputeAs(spent, "owner").Press("Continue", "code", "000000", "next_code", "000000").WantText(paused)
	s.wantSent(0, ownerPhone, "hold")
	disputeAs(s.Visitor(), ownerPhone).Press("Continue", "code", "000000", "next_code", "000000").WantText(paused)
	s.wantSent(1, ownerPhone, "hold")
}

func TestYoungAccountsNoticesAreChargedToTheirAddress(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true", "SMS_DAILY_LIMIT=50")
	address := s.Visitor()
	for i := range 3 {
		v, phone := s.beside(address), fmt.Sprintf("+1303%03d0100", 600+i)
		codesFrom(v.Post("/signup", "identifier", phone).
			Press("Continue", "code", s.Inbox.Next(phone, "code").Code).
			Press("Continue", "username", fmt.Sprint("newcomer", i), "password", ownerPassword))
		for range 5 {
			withNewPasskey(v)
		}
	}
	if texts := s.sent("sms"); texts != 15 {
		t.Errorf("one address caused %d of the strangers' 30 texts", texts)
	}
}

func TestASpentAccountCanStillThrowAnIntruderOut(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_ACCOUNT_REQUESTS=4")
	owner, intruder := s.owner(), s.Visitor()
	s.SignIn(intruder, "owner")
	intruder.Get("/account/delete").Press("Delete my account")
	for range 4 {
		intruder.Post("/account/name", "csrf", csrfOf(intruder), "name", "Somebody")
	}
	csrf := csrfOf(owner)
	owner.Post("/account/name", "csrf", csrf, "name", "Owner").WantStatus(http.StatusTooManyRequests)
	throwOut := func() (events int) {
		for _, path := range []string{"sessions/end", "browsers/forget", "delete/cancel", "recovery/cancel"} {
			owner.Post("/account/"+path, "csrf", csrf).WantStatus(http.StatusOK)
		}
		return s.count("SELECT COUNT(*) FROM events")
	}
	if first, again := throwOut(), throwOut(); again != first {
		t.Errorf("repeating what costs nothing stored %d events", again-first)
	}
	intruder.Get("/account").WantPath("/login")
	owner.Get("/account").WantNoText("will be deleted")
}
