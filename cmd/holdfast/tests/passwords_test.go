package tests

import (
	"net/http"
	"strings"
	"testing"
)

func TestAPasswordCountsWholeAndNeverExpires(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	long := " " + strings.Repeat("Lower and UPPER, नमस्ते; ", 10)
	withPassword(s.owner(), long)
	s.pass(10 * 365 * lifeDay)
	for _, near := range []string{long[:len(long)-1], long[1:], long + "x", strings.ToLower(long)} {
		s.tryPassword(s.Visitor(), near).WantStatus(http.StatusBadRequest)
	}
	s.signInWith(s.Visitor(), long, ownerTOTP).WantPath("/account")
}

func TestAPasswordIsNotWhatAGuesserKnows(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v, resetting := s.owner("--name", "Head of Sales"), s.Visitor()
	s.pass(lifeDay)
	s.SignIn(v, "owner")
	change := v.Get("/account/password")
	reset := resetting.Get(s.resetLink(resetting, ownerEmail)).
		Press("Continue").
		Press("Continue", "code", s.TOTPAt(ownerTOTP, 1))
	guessable := []string{
		"password1",
		"Holdfast2030!",
		"2030-owner",
		ownerEmail,
		"HeadOfSales",
		ownerPhone,
		"202-555-0119",
		"localhost77",
	}
	for _, known := range guessable {
		change.Press("Save the password", "password", known).WantText("too easy to guess")
		reset.Press("Save the password", "password", known).WantText("too easy to guess")
	}
}

func TestPasswordBoxesAreMaskedAndOpenToManagers(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	v := s.owner()
	cases := map[string]string{"/login?again=1": "current-password", "/account/password": "new-password"}
	for path, purpose := range cases {
		box := v.Get(path).Doc.Find("input[name=password]")
		hindersManagers := box.Is("[maxlength], [pattern], [readonly], [onpaste]")
		if !box.Is("[type=password][autocomplete~="+purpose+"]") || hindersManagers {
			t.Errorf("the box on %s has %v", path, box.Nodes[0].Attr)
		}
	}
}
