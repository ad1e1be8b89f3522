package tests

import (
	"net/http"
	"testing"

	"holdfast/internal/rig"
)

func TestAdministratorsSignOutOneAccountOrAll(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"one": {"sign-out", "owner"}, "all": {"sign-out-all"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startLife(t)
			owner, other := s.owner(), s.Visitor()
			s.AddUser("other", "--totp-secret", ownerTOTP)
			s.SignIn(other, "other")
			owner.Get("/account/email").Press("Send a link", "email", thiefEmail)
			confirm := s.Inbox.Next(thiefEmail, "confirm").Link
			halfway := s.tryPassword(s.Visitor(), ownerPassword)

			s.Run(append([]string{"user", "--reason", "cookies leaked"}, args...)...)
			rig.Eventually(t, "the session ends", func() bool { return owner.Get("/account").Path == "/login" })
			halfway.Press("Continue", "code", s.TOTP(ownerTOTP)).WantText("Start again")
			wantDeadLinks(owner, confirm)
			other.Get("/account").WantPath(map[string]string{"one": "/account", "all": "/login"}[name])
			s.SignIn(owner, "owner")
		})
	}
}

func TestSignedInPagesOfferSigningOut(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner("--admin")
	paths := []string{"/admin", "/admin/users/new"}
	for _, link := range v.Get("/account").Doc.Find(`a[href^="/account"]:not([href="/account/export"])`).EachIter() {
		paths = append(paths, link.AttrOr("href", ""))
	}
	if len(paths) < 10 {
		t.Fatalf("found only %v", paths)
	}
	for _, path := range paths {
		v.Get(path).WantStatus(http.StatusOK).Form("Sign out")
	}
	v.Get("/account/password").Press("Sign out").Get("/account").WantPath("/login")
}
