package site

import (
	"net/url"
	"strings"
)

// An app that sends someone to sign in can hint at their name and language. The hints travel in
// the return address, so they last through every step, and end with the sign-in.

// AuthorizePath is where an OpenID Connect app sends people.
const AuthorizePath = "/oidc/authorize"

// appHint returns a parameter of the app's request that this page leads back to, if any.
func (r *Request) appHint(name string) string {
	rawQuery, leadsToApp := strings.CutPrefix(r.Page.Next, AuthorizePath+"?")
	if !leadsToApp || !strings.Contains(rawQuery, name) {
		return ""
	}
	query, _ := url.ParseQuery(rawQuery) // what it skips counts as missing
	return query.Get(name)
}

// LoginHint is who the app expects to sign in. It only fills in a box, so it is never looked up.
func (r *Request) LoginHint() string {
	const longestIdentifier = 254
	hint := r.appHint("login_hint")
	if len(hint) > longestIdentifier {
		return ""
	}
	return hint
}

// PreferLanguages puts an app's ui_locales ahead of the browser's languages. An account's own still wins.
func (r *Request) PreferLanguages(locales string) {
	if locales == "" {
		return
	}
	preference := strings.ReplaceAll(locales, " ", ",")
	r.Page.Browser = r.site.Languages.Match(preference, r.Page.Browser.Tag())
	r.Page.Printer = r.Page.Browser
}
