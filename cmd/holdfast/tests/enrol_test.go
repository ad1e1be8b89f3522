package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestSignUpIsOffByDefault(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.Visitor().Get("/login").WantNoText("Create an account").Get("/signup").WantStatus(http.StatusNotFound)
	for _, contact := range []string{ownerEmail, ownerPhone} {
		s.Visitor().Post("/signup", "identifier", contact).WantStatus(http.StatusNotFound)
	}
	s.wantSent(0, "", "")
}

func TestSignUpByEmail(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	s.AddUser("taken", "--totp-secret", ownerTOTP)
	v := s.Visitor()
	v.Get("/login").
		Follow("Create an account").
		Press("Continue", "identifier", " Owner@Example.com ").
		WantText("Check your email")
	link := s.Inbox.Next(ownerEmail, "confirm").Link
	details := v.Get(link).Press("Get started")
	details.Press("Continue", "username", "Taken", "password", ownerPassword).WantText("username is taken")
	details.Press("Continue", "username", "owner", "password", "password1").WantText("too easy to guess")
	factor := details.Press("Continue", "username", "owner", "password", ownerPassword)
	s.tryPassword(s.Visitor(), ownerPassword).WantStatus(http.StatusBadRequest) // no account until a factor
	factor.Press("Continue", "code", "000000").WantStatus(http.StatusBadRequest)
	s.Clock.Advance(time.Second)
	if _, codes := s.enrolApp(factor); len(codes) != 10 {
		t.Errorf("got %d recovery codes", len(codes))
	}
	v.Get("/account").WantText(ownerEmail).WantNoText("cooling-off").Get("/setup/recovery-codes").WantPath("/account")
	wantDeadLinks(v, link)
}

func TestSignUpByPhone(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	v := s.Visitor()
	v.Get("/signup").
		WantText("weakest choice").
		Press("Continue", "identifier", "+447400123456").
		WantText("We cannot text that number")
	page := v.Get("/signup").Press("Continue", "identifier", laterPhone).
		Follow("Use a different number").Press("Send a code", "phone", "(202) 555-0119")
	page.Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code).WantStatus(http.StatusBadRequest)
	s.Clock.Advance(time.Second)
	proven := page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code)
	codesFrom(proven.Press("Continue", "username", "owner", "password", ownerPassword))
	v.Get("/account").WantText(ownerPhone, "10 codes left").WantNoText("cooling-off")
}

func TestSignUpOnlyForListedDomains(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true", "SIGN_UP_DOMAINS=Example.com")
	outsiders := []string{
		"a@notexample.com",
		"a@sub.example.com",
		"a@example.com.example.net",
		"example.com@example.net",
		ownerPhone,
	}
	for _, outside := range outsiders {
		s.Visitor().Get("/signup").Press("Continue", "identifier", outside).WantStatus(http.StatusBadRequest)
	}
	s.Visitor().Get("/signup").Press("Continue", "identifier", "owner@EXAMPLE.com").WantText("Check your email")
	s.wantSent(1, "", "")
}

func TestConflictsShowOnlyAfterProof(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SIGN_UP=true")
	s.AddOwner()
	v := s.Visitor()
	v.Post("/signup", "identifier", ownerEmail).WantText("Check your email")
	v.Get(s.Inbox.Next(ownerEmail, "confirm").Link).
		WantNoText("has an account").
		Press("Get started").
		WantStatus(http.StatusConflict)
	v.Post("/signup", "identifier", ownerPhone).
		WantPath("/login/verify").
		Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).
		WantStatus(http.StatusConflict).
		Get("/account").
		WantPath("/login")

	s.AddUser("other", "--totp-secret", ownerTOTP)
	s.SignIn(v, "other").Get("/account/email").Press("Send a link", "email", ownerEmail).WantPath("/account")
	v.Get(s.Inbox.Next(ownerEmail, "confirm").Link).Press("Confirm this address").WantStatus(http.StatusConflict)
	s.movePhone(v, ownerPhone).WantStatus(http.StatusConflict)
	v.Get("/account").WantText("Not confirmed").Press("Cancel").WantNoText(ownerEmail, ownerPhone, "cooling-off")
}

func TestInvitationsInEveryShape(t *testing.T) {
	t.Parallel()
	phone, app := "--phone "+ownerPhone, "--totp-secret "+ownerTOTP
	for _, shape := range []struct{ mode, flags, steps string }{
		{"password", "", "password app"},
		{"password", "--email " + ownerEmail, "password passkey"},
		{"password", "", "password choose-text number text"},
		{"password", phone, "password text"},
		{"password", app, "password given-app"},
		{"password", "--password-stdin", "app"},
		{"password", "--admin " + phone, "password app"},
		{"password", "--password-stdin " + phone, ""},
		{"code", "", "number text"},
		{"code", app, "number text"},
		{"code", "--admin", "password app"},
		{"code", "--admin " + app, "password given-app"},
		{"code", phone, ""},
	} {
		t.Run(shape.mode+" "+shape.flags+" "+shape.steps, func(t *testing.T) {
			t.Parallel()
			s := startLife(t, "SIGN_IN="+shape.mode)
			printed := s.Run(strings.Fields("user add owner " + shape.flags)...)
			if shape.steps == "" {
				if linkPattern.MatchString(printed) {
					t.Errorf("an account that can sign in got an invitation: %s", printed)
				}
				return
			}
			v, link := s.Visitor(), linkIn(t, printed)
			v.Get(link).Press("Get started").Press("Cancel").WantPath("/login") // which uses nothing up
			s.pass(time.Minute)
			page := v.Get(link).Press("Get started")
			for step := range strings.FieldsSeq(shape.steps) {
				s.Visitor().Get(link).WantStatus(http.StatusOK)
				v.Get("/account").WantPath("/login")
				switch step {
				case "password":
					page = page.Press("Continue", "password", ownerPassword)
				case "app":
					page = page.Press("Continue", "code", s.TOTP(secretOn(page)))
				case "given-app":
					page = page.Press("Continue", "code", s.TOTP(ownerTOTP))
				case "passkey":
					page = page.PressWithPasskey("Create a passkey", &rig.Passkey{})
				case "choose-text":
					page = page.Follow("Get codes by text")
				case "number":
					page = page.WantText("weakest choice").Press("Send a code", "phone", ownerPhone)
				case "text":
					page = page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code)
				}
			}
			codesFrom(page)
			v.Get("/account").WantText("10 codes left").WantNoText("cooling-off")
			if strings.Contains(shape.flags, "--admin") {
				v.Get("/admin/holds").WantStatus(http.StatusOK)
			}
			wantDeadLinks(v, link)
		})
	}
}

func TestPasswordAloneEnrolsNothing(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--email", ownerEmail)
	v, rival := s.Visitor(), s.Visitor()
	s.Clock.Advance(7 * lifeDay) // the first invitation lapses
	s.tryPassword(v, ownerPassword).WantStatus(http.StatusForbidden).Get("/setup/factor").WantPath("/login")
	link := s.Inbox.Next(ownerEmail, "invite").Link
	late := rival.Get(link).Press("Get started")
	s.enrolApp(v.Get(link).Press("Get started"))
	late.Press("Continue", "code", s.TOTP(secretOn(late))).WantStatus(http.StatusGone)
}

func TestResetNeedsTheLinkAndAnotherFactor(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	elsewhere, v := s.owner(), s.Visitor()
	stale := s.resetLink(v, ownerEmail)
	s.pass(time.Hour)
	wantDeadLinks(v, stale)
	link := s.resetLink(v, ownerEmail)
	page := v.Get(link).Press("Continue").Press("Text me a code")
	page = page.Press("Continue", "code", s.Inbox.Next(ownerPhone, "code").Code).WantPath("/reset/password")
	v.Get("/account").WantPath("/login")
	s.SignIn(elsewhere, "owner") // nothing has changed yet
	page.Press("Save the password", "password", "short").WantStatus(http.StatusBadRequest)
	page.Press("Save the password", "password", laterPassword).WantText("cooling-off", "Password changed")
	elsewhere.Get("/account").WantPath("/login")
	wantDeadLinks(v, link)
	s.tryPassword(s.Visitor(), ownerPassword).WantStatus(http.StatusBadRequest)
	s.signInWith(s.Visitor(), laterPassword, ownerTOTP).WantPath("/account")
}

func TestResetWithNoOtherFactorLeadsToRecovery(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	s.AddUser("owner", "--phone", ownerPhone)
	v := s.Visitor()
	v.Get(s.resetLink(v, ownerPhone)).
		Press("Continue").
		WantText("A link alone is not enough").
		Follow("I have lost my ways to sign in").
		WantPath("/recover")
}

func TestHalfDoneResetDiesWithItsProofs(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*life, *rig.Visitor){
		"the link's contact": func(s *life, owner *rig.Visitor) { s.moveEmail(owner, laterEmail) },
		"the factor": func(_ *life, owner *rig.Visitor) {
			onRow(owner, "Authenticator app", "I lost it", "Suspend")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startLife(t)
			owner, thief := s.owner(), s.Visitor()
			s.Clock.Advance(time.Minute)
			page := thief.Get(s.resetLink(thief, ownerEmail)).
				Press("Continue").
				Press("Continue", "code", s.TOTP(ownerTOTP))
			change(s, owner)
			page.Press("Save the password", "password", thiefPassword).WantStatus(http.StatusGone)
		})
	}
}

func TestOneNumberHasOneCounter(t *testing.T) {
	t.Parallel()
	for mode, third := range map[string]string{"password": "/reset", "code": "/login"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s := startLife(t, "SIGN_UP=true", "SIGN_IN="+mode, "LIMITS_FRESH_SIGN_IN=1h")
			s.AddOwner()
			other := s.Visitor()
			page := other.Get(linkIn(t, s.Run("user", "add", "other"))).Press("Get started")
			if mode == "password" {
				page = page.Press("Continue", "password", ownerPassword).Follow("Get codes by text")
			}
			texted := page.Press("Send a code", "phone", laterPhone)
			codesFrom(texted.Press("Continue", "code", s.Inbox.Next(laterPhone, "code").Code))
			flows := []func() *rig.Page{
				func() *rig.Page { return s.Visitor().Post("/signup", "identifier", ownerPhone) },
				func() *rig.Page {
					other.SetCookie(&http.Cookie{Name: "holdfast_flow", Path: "/", MaxAge: -1}) // it keeps no code
					return other.Get("/account/phone").Press("Send a code", "phone", "202-555-0119")
				},
				func() *rig.Page { return s.Visitor().Post(third, "identifier", "+1 (202) 555 0119") },
				func() *rig.Page { return s.Visitor().Post("/recover", "identifier", "2025550119") },
			}
			for i, wait := range []time.Duration{30, 60, 120, 240} {
				flows[i]().WantStatus(http.StatusOK)
				s.pass(wait*time.Second - time.Second)
				for _, flow := range flows {
					flow().WantStatus(http.StatusTooManyRequests)
				}
				s.pass(time.Second)
			}
			s.wantSent(4, ownerPhone, "")
		})
	}
}

func TestOwnerIsToldWhenSignUpsFillTheirCounter(t *testing.T) {
	t.Parallel()
	for _, contact := range []string{ownerEmail, ownerPhone} {
		s := startLife(t, "SIGN_UP=true", "LIMITS_SENDS_AN_HOUR=1")
		s.AddOwner()
		s.Visitor().Post("/signup", "identifier", contact)
		s.Visitor().Post("/signup", "identifier", contact).WantText("its owner has been told")
		s.wantSent(1, ownerEmail, "hold")
	}
}

func TestSetUpHourEndsOnTimeOrWithAReset(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"hour", "reset"} {
		s := startLife(t)
		v := s.Visitor()
		secret, codes := s.invited(v, "--email", ownerEmail)
		if end == "hour" {
			s.pass(59 * time.Minute)
			s.signInWith(v, ownerPassword, secret)
		} else {
			v.Get(s.resetLink(v, ownerEmail)).
				Press("Continue").
				Press("Continue", "code", codes[0]).
				Press("Save the password", "password", laterPassword)
		}
		withNewPasskey(v)
		v.Get("/account").WantText("cooling-off", "Passkey added")
	}
}
