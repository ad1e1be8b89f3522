package tests

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestADoubleClickSignsInOnce(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.addTextedOwner()
	page := s.Visitor().Get("/login").Form("Continue", "identifier", "owner", "password", ownerPassword).DoubleClick().
		WantStatus(http.StatusOK).WantText(texted)
	code := s.textedCode()
	s.Clock.Advance(30 * time.Second)
	page.Form("Send the code again").DoubleClick().WantText("Another text is on its way").
		Form("Continue", "code", code).DoubleClick().WantPath("/account")
	s.wantSent(2, ownerPhone, "code")
	s.wantRows(1, "sessions")
}

func TestADoubleClickPassesEachStepOfSetUp(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	v := s.Visitor()
	v.Get("/signup").Form("Continue", "identifier", laterEmail).DoubleClick().WantText("Check your email")
	page := v.Get(s.Inbox.Next(laterEmail, "confirm").Link).Form("Get started").DoubleClick().
		Form("Continue", "username", "lee", "password", ownerPassword).DoubleClick().WantPath("/setup/factor")
	page.Form("Continue", "code", s.TOTP(secretOn(page))).DoubleClick().WantText("Save your recovery codes").
		Form("I have saved them").DoubleClick().WantPath("/account")
	s.wantSent(1, laterEmail, "confirm")
}

func TestOnlyTheSameBrowserGetsAReplyAgainAndOnlyUntilItHasIt(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	for name, meanwhile := range map[string]func(first, second *rig.Visitor, form *rig.Form){
		"the reply arrived": func(first, _ *rig.Visitor, _ *rig.Form) { first.Get("/account") },
		"time passed":       func(*rig.Visitor, *rig.Visitor, *rig.Form) { s.Clock.Advance(4 * time.Second) },
		"another address":   func(_, second *rig.Visitor, _ *rig.Form) { second.Address = "198.51.100.7" },
		"another page":      func(_, _ *rig.Visitor, form *rig.Form) { form.Values.Set("once", "other") },
		"another browser": func(_, second *rig.Visitor, _ *rig.Form) {
			second.SetCookie(&http.Cookie{Name: "holdfast_flow", Path: "/", MaxAge: -1})
		},
	} {
		s.Clock.Advance(time.Minute)
		first := s.Visitor()
		form := s.GivePassword(first, "owner").Form("Continue", "code", s.TOTP(ownerTOTP))
		second := first.Clone()
		first.NoRedirects = true
		first.Do(http.MethodPost, form.Action.String(), form.Values).WantStatus(http.StatusSeeOther)
		meanwhile(first, second, form)
		if page := second.Do(http.MethodPost, form.Action.String(), form.Values); !page.Has("Start again") {
			t.Errorf("%s, and yet:\n%s", name, page)
		}
	}
}

func TestAWrongPasswordSentAgainIsAnotherTry(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.AddOwner()
	form := s.Visitor().Get("/login").Form("Continue", "identifier", "owner", "password", "a guess")
	wantRetryAfter(t, form.DoubleClick(), "1")
}

func TestADoubleClickThatHangsUpStillGetsItsVerdict(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddOwner()
	v := s.Visitor()
	form := v.Get("/login").Form("Continue", "identifier", "owner", "password", "a guess")
	first, err := http.NewRequest(http.MethodPost, form.Action.String(), strings.NewReader(form.Values.Encode()))
	fixtureDone(t, err)
	first.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	first.Header.Set("X-Forwarded-For", v.Address)
	connection, err := net.Dial("tcp", form.Action.Host)
	fixtureDone(t, err)
	fixtureDone(t, errors.Join(first.Write(connection), connection.Close()))

	wrongPasswords := func() int { return s.count("SELECT COALESCE(SUM(wrong), 0) FROM password_hours") }
	rig.Eventually(t, "the first click is counted", func() bool { return wrongPasswords() == 1 })
	v.Do(http.MethodPost, form.Action.String(), form.Values).WantText("details are not right").WantNoText(tooMany)
	if n := wrongPasswords(); n != 1 {
		t.Errorf("a double click counted as %d wrong passwords", n)
	}
}
