package tests

import (
	"net/http"
	"testing"
	"time"
)

func TestFromFirstStartToSignedIn(t *testing.T) {
	t.Parallel()
	s := start(t)
	admin := s.Visitor()
	app := admin.Get(linkIn(t, s.Output.String())).Press("Get started").
		Press("Continue", "username", "Admin", "password", ownerPassword).WantPath("/setup/factor")
	secret := secretOn(app)
	codes := app.Press("Continue", "code", s.TOTP(secret)).WantText("Save your recovery codes")
	codes.Press("I have saved them").WantPath("/account").WantText("admin", "10 codes left").
		Press("Sign out").WantText("You have signed out")

	s.GivePassword(admin, "ADMIN ").Press("Continue", "code", s.TOTP(secret)).WantStatus(http.StatusBadRequest)
	s.Clock.Advance(30 * time.Second)
	admin.Get("/login/verify").Press("Continue", "code", s.TOTP(secret)).WantPath("/account")
	admin.Get("/admin/holds").WantStatus(http.StatusOK)
}
