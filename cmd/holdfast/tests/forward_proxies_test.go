package tests

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"holdfast/internal/rig"
)

func TestChromiumSignsInThroughRealProxies(t *testing.T) {
	t.Parallel()
	for _, proxy := range realProxies {
		t.Run(proxy.name, func(t *testing.T) {
			s := proxy.start(t)
			s.AddOwner("--group", "customers")
			b := rig.NewBrowser(t, s.URL, rig.BrowserOptions{
				Hosts: s.hosts,
				Flags: map[string]any{"ignore-certificate-errors": true},
			})

			const target = "/pages/a%20b%2Fc?q=1%262&r=%C3%AB+x"
			b.Open(s.wiki + target)
			b.Fill("identifier", "owner")
			b.Fill("password", ownerPassword)
			b.Press("Continue")
			b.Fill("code", s.TOTP(ownerTOTP))
			b.Press("Continue")
			b.WaitText("Remote-User=owner;")
			b.WaitFor(`location.href == "` + s.wiki + target + `"`)

			b.Open(s.shop + "/basket")
			b.WaitText("Remote-Groups=customers;")
			b.Open(s.shop + "/admin")
			b.WaitText("That page of Shop is for other groups")

			b.Open("/account/password")
			b.Fill("password", "four more unrelated words")
			b.Press("Save the password")
			b.WaitPath("/account")
			b.Open(s.shop + "/withdraw")
			b.WaitText("this part of Shop has to wait")
			b.WaitFor(`document.styleSheets[0].cssRules.length > 0`)
			b.Press("Back to Shop")
			b.WaitText("Remote-Cooling-Off-Until=2030-03-05T09:00:00Z;")

			b.Open(s.wiki + "/.holdfast/sign-out")
			b.Press("Sign out")
			b.WaitPath("/login")
			b.Open(s.shop + "/basket")
			b.WaitPath("/login")
			if errors := b.Errors(); len(errors) > 0 {
				t.Errorf("the browser complained: %q", errors)
			}
		})
	}
}

func TestRealProxiesKeepIntrudersOut(t *testing.T) {
	t.Parallel()
	for _, proxy := range realProxies {
		t.Run(proxy.name, func(t *testing.T) {
			s := proxy.start(t)
			s.AddOwner("--group", "customers")
			owner := s.Visitor()
			s.SignIn(owner, "owner")
			wikiCookie := appCookieOn(t, owner.Get(s.wiki+"/"))
			owner.Get(s.shop + "/").WantText("Remote-User=owner;")
			with := func(v *rig.Visitor, name, value string) *rig.Visitor {
				v = v.Clone()
				v.Header[name] = []string{value}
				return v
			}

			names := []string{"Remote-User", "remote-email", "REMOTE-NAME", "Remote-Groups", "Remote-Cooling-Off-Until"}
			for _, name := range names {
				with(owner, name, "forged").Get(s.wiki + "/").WantText("Remote-User=owner;").WantNoText("forged")
				with(s.Visitor(), name, "forged").
					Get(s.shop+"/health").
					WantText("GET /health").
					WantNoText("Remote-", "forged")
				with(s.Visitor(), "Connection", name).
					Get(s.shop + "/health").
					WantText("GET /health").
					WantNoText("Remote-")
				with(owner, "Connection", name).Get(s.wiki + "/").WantText(http.CanonicalHeaderKey(name) + "=")
			}
			for _, name := range []string{"Remote_User", "remote_groups", "Remote.Email", "Remote-Cooling_Off-Until"} {
				with(owner, name, "forged").Get(s.wiki + "/").WantNoText("forged")
				with(s.Visitor(), name, "forged").Get(s.shop + "/health").WantNoText("forged")
			}

			script := with(s.Visitor(), "Accept", "application/json")
			script.Get(s.wiki + "/api").WantStatus(http.StatusUnauthorized).WantText("Sign in first")
			for name, value := range map[string]string{
				"X-Forwarded-Uri":  "/health",
				"X-Forwarded-Host": "wiki.example.com",
				"X-Original-Url":   s.shop + "/health",
				"Connection":       "X-Forwarded-Uri",
			} {
				with(script, name, value).Get(s.shop + "/basket").WantStatus(http.StatusUnauthorized)
			}
			paths := []string{
				"/health/../basket", "/health/%2e%2e/basket", "/health/..;/basket", "/health%2f..%2fbasket",
			}
			for _, path := range paths {
				script.Get(s.shop + path).WantNoText("Remote-User")
			}
			with(owner, "Accept", "*/*").
				Post(s.shop+"/admin", "a", "b").
				WantStatus(http.StatusForbidden).
				WantText("not in a group")
			owner.Post(s.shop+"/basket", "item", "1").WantText("POST", "item=1")

			with(script, "Cookie", "__Host-holdfast_app="+wikiCookie).Get(s.wiki + "/").WantText("Remote-User=owner;")
			with(script, "Cookie", "__Host-holdfast_app="+wikiCookie).
				Get(s.shop + "/").
				WantStatus(http.StatusUnauthorized)
			with(s.Visitor(), "Cookie", "__Host-holdfast_session="+wikiCookie).Get("/account").WantPath("/login")
			owner.Get(s.wiki+"/").WantNoText("holdfast_session", "holdfast_device")

			// The request line names the shop, and the Host header the wiki.
			reply, err := s.client.Do(&http.Request{
				URL:    &url.URL{Scheme: "https", Host: "wiki.example.com", Opaque: "//shop.example.net/admin"},
				Header: http.Header{"Cookie": {"__Host-holdfast_app=" + wikiCookie}},
			})
			if err != nil || reply.Body.Close() != nil || reply.StatusCode < http.StatusBadRequest {
				t.Errorf("with two hosts the reply is %v, %v", reply, err)
			}

			long := "/search?" + url.Values{"q": {strings.Repeat("ë&", 580)}}.Encode()
			s.Clock.Advance(time.Minute)
			s.signInFrom(s.Visitor().Get(s.wiki + long)).WantText("GET " + long)
		})
	}
}
