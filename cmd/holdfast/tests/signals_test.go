package tests

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"holdfast/auth/admin"
)

func TestAppsAreToldSinceWhenABrowserIsKnown(t *testing.T) {
	t.Parallel()
	s := customer(t, "APP=["+wikiClient+"]")
	s.Run("user", "edit", "owner", "--group", "staff", "--reason", "hired")
	shop := s.Backend("shop", "read")
	laptop := &relying{server: s.server, Owner: s.Visitor(), backend: s.Visitor()}
	phone := &relying{server: s.server, Owner: s.Visitor(), backend: s.Visitor()}
	wantSignals := func(kind, client string, knownSince, coolingUntil time.Time) {
		t.Helper()
		var listed struct{ Items []admin.Event }
		fixtureDone(t, json.Unmarshal([]byte(shop.Get("/events?kind="+kind).Want(http.StatusOK).Body), &listed))
		got := listed.Items[0].Signals
		if got.ClientID != client || !got.KnownSince.Equal(knownSince) || !got.CoolingUntil.Equal(coolingUntil) {
			t.Errorf("%s has %+v, want %q, %v and %v", kind, got, client, knownSince, coolingUntil)
		}
	}
	wantClaims := func(r *relying, tokens tokenReply, since time.Time) {
		t.Helper()
		var inToken, inUserInfo object
		id, err := r.Verify(tokens.ID)
		fixtureDone(t, err)
		fixtureDone(t, id.Claims(&inToken))
		fixtureDone(t, json.Unmarshal([]byte(r.UserInfo(tokens.Access).Body), &inUserInfo))
		want := float64(since.Unix())
		if inToken["browser_known_since"] != want || inUserInfo["browser_known_since"] != want {
			t.Errorf("want a browser known since %.0f in %v and %v", want, inToken, inUserInfo)
		}
	}
	var never time.Time
	user := "/users/" + s.UserID("owner")
	wantField(t, shop.Get(user), "newest_browser_known_since", nil)

	s.byAppAlone(laptop.Owner)
	first := s.Clock.Now()
	s.pass(3 * lifeDay)
	s.byText(laptop.Owner, ownerPhone).WantPath("/account")
	wantSignals("signed_in", "", first, never)
	wantClaims(laptop, laptop.Tokens("scope", "openid"), first)
	wantSignals("app_signed_in", "wiki", first, never)
	wantField(t, shop.Get(user), "newest_browser_known_since", first.Format(time.RFC3339))

	s.byTextAlone(phone.Owner)
	second := s.Clock.Now()
	wantSignals("signed_in", "", second, second.Add(lifeDay))
	tokens := phone.Tokens("scope", "openid offline_access")
	wantSignals("app_signed_in", "wiki", second, second.Add(lifeDay))
	s.pass(time.Minute)
	wantClaims(phone, phone.Refresh(tokens.Refresh), second)

	s.byText(laptop.Owner, ownerPhone)
	codesFrom(laptop.Owner.Get("/account/recovery-codes").Press("Get new codes"))
	tomorrow := s.Clock.Now().Add(lifeDay)
	wantSignals("changed", "", never, tomorrow)
	laptop.Owner.Get("/account/apps").Press("Revoke")
	wantSignals("app_revoked", "wiki", never, tomorrow)
	laptop.Owner.Get("/account/sessions").Press("Forget all other")
	wantField(t, shop.Get(user), "newest_browser_known_since", second.Format(time.RFC3339))
}
