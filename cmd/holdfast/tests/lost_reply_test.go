package tests

import (
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func (s *life) tryRecoveryCode(code string) *rig.Page {
	s.t.Helper()
	return s.tryPassword(s.Visitor(), ownerPassword).Press("Continue", "code", code)
}

func askForCodes(v *rig.Visitor) (page *rig.Page, codes []string) {
	page = v.Get("/account/recovery-codes").Press("Get new codes").WantText("Recovery codes for owner at localhost")
	return page, page.Texts(".codes code")
}

func TestNewCodesReplaceTheOldOnlyOnceSaved(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.Visitor()
	secret, old := s.invited(v, "--email", ownerEmail)
	s.pass(lifeDay)
	s.signInWith(v, ownerPassword, secret)
	_, unseen := askForCodes(v.Clone()) // the browser never gets this reply
	v.Get("/account").WantNoText("cooling-off")
	s.tryRecoveryCode(unseen[0]).WantText("not right")
	s.tryRecoveryCode(old[0]).WantPath("/account")
	s.wantSent(0, ownerEmail, "change")

	firstTab, _ := askForCodes(v)
	secondTab, codes := askForCodes(v)
	firstTab.Press("I have saved them").WantStatus(http.StatusConflict).WantText("do not work")
	s.Clock.Advance(20 * time.Minute) // longer than a sign-in stays fresh
	secondTab.Press("I have saved them").WantText("New recovery codes made", "10 codes left")
	secondTab.Press("I have saved them").WantPath("/account")
	s.wantSent(1, ownerEmail, "change")
	s.tryRecoveryCode(old[1]).WantText("not right")
	s.tryRecoveryCode(codes[0]).WantPath("/account")
}

func TestCodesLeftOnTheScreenSayThatTheyDoNotWork(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	page, _ := askForCodes(s.owner())
	s.pass(time.Hour)
	page.Press("I have saved them").WantText("do not work").Get("/account").WantText("0 codes left")
}

func TestSetUpSurvivesALostLastReply(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.Visitor()
	link := linkIn(t, s.Run("user", "add", "owner", "--email", ownerEmail))
	app := v.Get(link).Press("Get started").Press("Continue", "password", ownerPassword)
	code := s.TOTP(secretOn(app))
	lost := v.Clone()
	lost.NoRedirects = true
	lost.Post("/setup/factor", "code", code).WantStatus(http.StatusSeeOther)
	lost.Get("/account").WantText("0 codes left")

	codes := codesFrom(app.Press("Continue", "code", code))
	v.Get("/account").WantText("10 codes left").WantNoText("cooling-off")
	v.Get("/account/sessions").WantNoText("End all other sessions", "Forget all other browsers")
	s.wantSent(0, ownerEmail, "new_browser")
	s.tryRecoveryCode(codes[0]).WantPath("/account")
}

func TestCodesSkippedAtSetUpStartNoCoolingOffInTheFirstHour(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.Visitor()
	link := linkIn(t, s.Run("user", "add", "owner", "--email", ownerEmail))
	app := v.Get(link).Press("Get started").Press("Continue", "password", ownerPassword)
	app.Press("Continue", "code", s.TOTP(secretOn(app)))
	page, _ := askForCodes(v)
	page.Press("I have saved them").WantText("10 codes left").WantNoText("cooling-off")
	s.wantSent(1, ownerEmail, "added")
}

func TestInviteeKeepsTheSetUpWhateverBecomesOfANumber(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("neighbour", "--phone", laterPhone)
	v := s.Visitor()
	app := v.Get(linkIn(t, s.Run("user", "add", "owner"))).Press("Get started").
		Press("Continue", "password", ownerPassword)
	app.Follow("Get codes by text").Press("Use an app instead").WantPath("/setup/factor")
	again := app.Follow("Get codes by text").Press("Send a code", "phone", ownerPhone).Press("Use an app instead")
	if secretOn(again) != secretOn(app) {
		t.Error("the key that may already have been scanned was replaced")
	}

	verify := again.Follow("Get codes by text").Press("Send a code", "phone", laterPhone)
	taken := verify.Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code)
	taken.WantText("Another account has that number", "Send a code")
	secret, _ := s.enrolApp(taken.Press("Use an app instead"))
	s.signInWith(s.Visitor(), ownerPassword, secret).WantPath("/account").WantNoText(laterPhone)
}
