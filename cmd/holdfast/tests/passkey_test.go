package tests

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestPasskeySignsInAloneOnlyWithUserVerification(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	key := withNewPasskey(s.owner())
	byPasskey(s.Visitor(), key).WantPath("/account")
	key.Unverified = true
	byPasskey(s.Visitor(), key).WantStatus(http.StatusBadRequest).Get("/account").WantPath("/login")
	s.tryPassword(s.Visitor(), ownerPassword).PressWithPasskey("Use a passkey", key).WantPath("/account")
}

func TestAKeyEnrolledWithoutAPINNeverSignsInAlone(t *testing.T) {
	t.Parallel()
	s, key := startLife(t), &rig.Passkey{Unverified: true}
	s.owner().Get("/account/passkey").PressWithPasskey("Create a passkey", key).WantText("Added to your account")
	key.Unverified = false // its finder sets a PIN
	byPasskey(s.Visitor(), key).WantStatus(http.StatusBadRequest).Get("/account").WantPath("/login")

	// Using it after the password, PIN and all, does not promote it.
	s.tryPassword(s.Visitor(), ownerPassword).PressWithPasskey("Use a passkey", key).WantPath("/account")
	byPasskey(s.Visitor(), key).WantStatus(http.StatusBadRequest).Get("/account").WantPath("/login")
}

func TestAKeyEnrolledWithAPINStillSignsInAloneAfterAUseWithoutIt(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	key := withNewPasskey(s.owner())
	key.Unverified = true
	s.tryPassword(s.Visitor(), ownerPassword).PressWithPasskey("Use a passkey", key).WantPath("/account")
	key.Unverified = false
	byPasskey(s.Visitor(), key).WantPath("/account")
}

func TestPasskeyAnswerWorksOnceInItsOwnBrowserAndAccount(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	key, v := withNewPasskey(s.owner()), s.Visitor()
	answer := func() *rig.Form {
		form, _ := v.Get("/login?again=1").PasskeyForm("Sign in with a passkey", key)
		return form
	}
	form := answer()
	s.Visitor().Do(http.MethodPost, "/login/passkey", form.Values).WantStatus(http.StatusBadRequest)
	form.Send().WantPath("/account")
	form.Send().WantStatus(http.StatusBadRequest)
	form = answer()
	s.pass(10 * time.Minute)
	form.Send().WantStatus(http.StatusBadRequest)

	// An answer that proves presence only cannot be carried to the page that asks for nothing else.
	key.Unverified = true
	form, _ = s.tryPassword(v, ownerPassword).PasskeyForm("Use a passkey", key)
	v.Do(http.MethodPost, "/login/passkey", form.Values).WantStatus(http.StatusBadRequest)

	s.AddUser("other", "--totp-secret", ownerTOTP)
	other := s.Visitor()
	s.SignIn(other, "other").Get("/account/passkey").PressWithPasskey("Create a passkey", &rig.Passkey{})
	s.GivePassword(s.Visitor(), "other").PressWithPasskey("Use a passkey", key).WantStatus(http.StatusBadRequest)
	other.Get("/account/passkey").PressWithPasskey("Create a passkey", key).WantStatus(http.StatusBadRequest)
}

func TestPasskeyPassesAHold(t *testing.T) {
	t.Parallel()
	s := startLife(t, "LIMITS_SHORT_HOLD_AFTER=1", "LIMITS_SOURCE_FAILURES=3")
	key, v := withNewPasskey(s.owner()), s.Visitor()
	s.tryPassword(v, ownerPassword).Press("Continue", "code", "000000").WantText("Too many attempts").
		PressWithPasskey("Use a passkey", key).WantPath("/account")
	v = s.Visitor()
	for range 3 {
		s.tryPassword(v, thiefPassword)
	}
	s.tryPassword(v, ownerPassword).
		WantStatus(http.StatusTooManyRequests).
		PressWithPasskey("Use a passkey", key).
		WantPath("/account")
}

func TestPasskeyMayReportExtensionsThatNobodyAskedFor(t *testing.T) {
	t.Parallel()
	s, key := startLife(t), &rig.Passkey{}
	volunteering := func(form *rig.Form, _ *rig.Page) *rig.Page {
		var answer map[string]any
		if err := json.Unmarshal([]byte(form.Values.Get("credential")), &answer); err != nil {
			t.Fatal(err)
		}
		answer["clientExtensionResults"] = map[string]any{"credProps": map[string]bool{"rk": true}}
		text, _ := json.Marshal(answer)
		form.Values.Set("credential", string(text))
		return form.Send()
	}
	volunteering(s.owner().Get("/account/passkey").PasskeyForm("Create a passkey", key)).
		WantText("Added to your account")
	volunteering(s.Visitor().Get("/login").PasskeyForm("Sign in with a passkey", key)).WantPath("/account")
}

func TestAHostThatCannotHavePasskeysStillServes(t *testing.T) {
	t.Parallel()
	for host, offered := range map[string]bool{"auth.example.com": true, "auth": false, "192.0.2.1": false} {
		page := start(t, "BASE_URL=https://"+host).Visitor().Get("/login").WantStatus(http.StatusOK)
		if page.Doc.Find("form").Is("[data-passkey]") != offered {
			t.Errorf("at %s, want passkeys offered: %v", host, offered)
		}
	}
}
