package tests

import (
	"testing"
	"time"
)

func TestWordOfWhatWasDoneIsShownOnce(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	saved := v.Get("/account/name").Press("Save", "name", "Olive").WantText("Saved.")
	v.Get(saved.URL.String()).WantNoText("Saved.")
	v.Get("/account?done=saved").WantNoText("Saved.")

	// Ending this very session leads through a sign-in.
	signIn := v.Get("/account/sessions").Press("End session").WantPath("/login")
	s.pass(time.Minute)
	signIn.Press("Continue", "identifier", "owner", "password", ownerPassword).
		Press("Continue", "code", s.TOTP(ownerTOTP)).
		WantPath("/account/sessions").
		WantNoText("Signed out there")
}
