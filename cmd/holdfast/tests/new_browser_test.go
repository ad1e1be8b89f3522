package tests

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const browserCools = "This browser is in a cooling-off"

// customer starts a server in code mode, with an owner who has no password.
func customer(t *testing.T, settings ...string) *life {
	t.Helper()
	s := startLife(t, append(settings, "SIGN_IN=code")...)
	s.Run("user", "add", "owner", "--email", ownerEmail, "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	return s
}

func (s *life) byTextAlone(v *rig.Visitor) *rig.Page {
	s.t.Helper()
	s.pass(11 * time.Minute)
	page := v.Get("/login?again=1").Press("Continue", "identifier", ownerPhone)
	return page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/account")
}

func (s *life) byAppAlone(v *rig.Visitor) *rig.Page {
	s.t.Helper()
	page := v.Post("/login", "identifier", ownerPhone, "factor", "totp")
	return s.givePair(page, ownerTOTP).WantPath("/account")
}

func TestNewBrowserIsToldWithALinkThatFreezes(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.Visitor()
	secret, _ := s.invited(v, "--email", ownerEmail)
	s.signInWith(v, ownerPassword, secret).WantPath("/account")
	s.wantSent(0, "", "new_browser")

	s.pass(2 * time.Hour)
	intruder := s.Visitor()
	s.signInWith(intruder, ownerPassword, secret).WantNoText(browserCools)
	notice := s.Inbox.Next(ownerEmail, "new_browser")
	if !strings.Contains(notice.Text, intruder.Address) {
		t.Errorf("the notice does not say where from: %s", notice)
	}
	v.Get(notice.Link).WantText("Freeze your account?").WantNoText("these changes")
	key := withNewPasskey(intruder)
	s.liftWithApp(v.Get(notice.Link).WantText("Passkey added").Press("Undo and freeze"), secret)
	intruder.Get("/account").WantPath("/login")
	byPasskey(intruder, key).WantText("not accepted")
}

func TestNewBrowserNoticesAreCapped(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_NEW_BROWSER_MAILS=3")
	s.AddOwner()
	s.AddUser("texted", "--phone", laterPhone, "--totp-secret", ownerTOTP)
	for range 4 {
		s.SignIn(s.Visitor(), "owner")
		s.SignIn(s.Visitor(), "texted")
	}
	s.wantSent(3, ownerEmail, "new_browser")
	s.wantSent(0, ownerPhone, "new_browser")
	s.wantSent(2, laterPhone, "new_browser")
	if text := s.Inbox.Next(laterPhone, "new_browser"); text.Link != "" {
		t.Errorf("a text lets whoever has the number freeze the account: %s", text)
	}
	s.pass(lifeDay)
	s.SignIn(s.Visitor(), "owner")
	s.wantSent(4, ownerEmail, "new_browser")
}

func TestSwappedSIMChangesNothingForADay(t *testing.T) {
	t.Parallel()
	s := customer(t)
	owner, thief := s.Visitor(), s.Visitor()
	s.byAppAlone(owner).WantNoText(browserCools)
	page := s.byTextAlone(thief).WantText(browserCools).WantNoText("Change", "I lost it", "Lost", "Freeze", "Delete")
	began := s.Clock.Now()
	if notice := s.Inbox.Next(ownerEmail, "new_browser"); !strings.Contains(notice.Text, "only a code by text") {
		t.Errorf("the notice is %s", notice)
	}

	csrf := page.Doc.Find("[name=csrf]").AttrOr("value", "")
	for _, route := range s.router().Routes() {
		isChange := route.Method == http.MethodPost && strings.HasPrefix(route.Path, "/account/")
		if isChange && route.Path != "/account/recovery/cancel" {
			thief.Post(route.Path, "csrf", csrf).WantStatus(http.StatusForbidden).WantText("This browser is new")
		}
	}
	owner.Get("/account").WantPath("/account").WantNoText("cooling-off")

	thief.Get("/account").Press("Sign out")
	s.byTextAlone(thief).WantText(browserCools)
	s.pass(began.Add(lifeDay - 12*time.Minute).Sub(s.Clock.Now()))
	s.byTextAlone(thief).WantText(browserCools)
	s.Restart()
	thief.Get("/account/passkey").WantStatus(http.StatusForbidden)
	s.pass(time.Minute)
	thief.Get("/account/passkey").WantStatus(http.StatusOK)
	s.byTextAlone(thief).WantNoText(browserCools)
	s.wantSent(2, ownerEmail, "new_browser")
}

func TestAnotherFactorEndsABrowsersCoolingOff(t *testing.T) {
	t.Parallel()
	s := customer(t)
	v, other := s.Visitor(), s.Visitor()
	s.byTextAlone(other)
	page := s.byTextAlone(v).WantNoText("Use a passkey", "Use a recovery code").Press("Use an authenticator app")
	page.Press("Continue", "code", s.TOTP(ownerTOTP)).WantPath("/account").WantNoText(browserCools)
	s.byTextAlone(v).WantNoText(browserCools)
	other.Get("/account").WantText(browserCools)

	// A browser that is thrown out cannot wait its cooling-off out.
	v.Get("/account/sessions").Press("End all other sessions")
	s.pass(lifeDay)
	s.byTextAlone(other).WantText(browserCools)
}

func TestSetUpByTextStartsNoCoolingOff(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_IN=code")
	v := s.Visitor()
	page := v.Get(linkIn(t, s.Run("user", "add", "owner"))).Press("Get started").
		Press("Send a code", "phone", ownerPhone)
	codesFrom(page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code))
	s.byTextAlone(v).WantNoText(browserCools)
	s.wantSent(0, "", "new_browser")
}

func TestAppsSeeABrowsersCoolingOff(t *testing.T) {
	t.Parallel()
	const shop = `{name = "Shop", host = "shop.example.net", sensitive = ["/pay"]}`
	s := customer(t, "APP=["+wikiClient+", "+shop+"]")
	s.Run("user", "edit", "owner", "--group", "staff", "--reason", "hired")
	known := &relying{server: s.server, Owner: s.Visitor(), backend: s.Visitor()}
	texted := &relying{server: s.server, Owner: s.Visitor(), backend: s.Visitor()}
	s.byAppAlone(known.Owner)
	s.byTextAlone(texted.Owner)
	wantClaim := func(r *relying, tokens tokenReply, until int64) {
		t.Helper()
		info := r.UserInfo(tokens.Access).Body
		if !strings.Contains(info, fmt.Sprintf(`"cooling_off_until":%d`, until)) {
			t.Errorf("want a cooling-off until %d in %s", until, info)
		}
	}
	tokens := texted.Tokens("scope", "openid")
	wantClaim(texted, tokens, s.Clock.Now().Add(lifeDay).Unix())
	wantClaim(known, known.Tokens(), 0)
	pay := "/app/enter?to=" + carried(shopURL+"/pay")
	openOnSite(known.Owner, pay).WantStatus(http.StatusSeeOther)
	refusal := texted.Owner.Get(pay).WantStatus(http.StatusForbidden).WantText("This browser is new", "1 day")

	refusal.Follow("Go to your account").Press("Use an authenticator app").Press("Continue", "code", s.TOTP(ownerTOTP))
	wantClaim(texted, tokens, 0)
	openOnSite(texted.Owner, pay).WantStatus(http.StatusSeeOther)
}
