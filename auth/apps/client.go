package apps

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Client returns the app with an OpenID Connect client id, or nil.
func (l *List) Client(id string) *App { return l.byClient[id] }

// PublicClient reports whether the app runs on people's devices, where it can keep no secret.
func (a *App) PublicClient() bool { return a.ClientSecret == "" }

// Redirects reports whether a sign-in may end at an address.
func (a *App) Redirects(address string) bool { return a.lists(a.RedirectURIs, address) }

// RedirectsAfterSignOut reports whether a sign-out may end at an address.
func (a *App) RedirectsAfterSignOut(address string) bool { return a.lists(a.SignOutURIs, address) }

var loopbackPort = regexp.MustCompile(`^(http://(?:127\.0\.0\.1|\[::1\]|localhost)):\d{1,5}([/?]|$)`)

// lists compares addresses as text. The one exception is a desktop app's loopback
// port, which it cannot know in advance (RFC 8252, section 7.3).
func (a *App) lists(listed []string, address string) bool {
	if slices.Contains(listed, address) {
		return true
	}
	if !a.PublicClient() {
		return false
	}
	withoutPort := loopbackPort.ReplaceAllString(address, "$1$2")
	return slices.Contains(listed, withoutPort)
}

var (
	clientID = regexp.MustCompile(`^[\w.~-]+$`)
	// Clients disagree on how to put a space or a % in an Authorization header.
	clientSecret = regexp.MustCompile(`^[!-$&-~]+$`)
)

const shortestSecret = 32

// addClient lists the app for OpenID Connect, if it has a client id.
func (l *List) addClient(a *App) error {
	hasClientSettings := a.ClientSecret != "" || len(a.RedirectURIs) > 0 || len(a.SignOutURIs) > 0 || a.LogoutURI != ""
	goodSecret := len(a.ClientSecret) >= shortestSecret && clientSecret.MatchString(a.ClientSecret)
	hasPaths := len(a.Public) > 0 || len(a.Sensitive) > 0 || len(a.Rules) > 0
	switch {
	case a.ClientID == "" && hasClientSettings:
		return errors.New(`app.client_id is missing: write the name that the app signs in with, such as "wiki"`)
	case a.ClientID == "":
		return nil
	case !clientID.MatchString(a.ClientID):
		return fmt.Errorf("app.client_id is %q: use letters, digits, dots, dashes or underscores", a.ClientID)
	case l.byClient[a.ClientID] != nil:
		return fmt.Errorf("app.client_id %q is listed twice: give each app its own", a.ClientID)
	case !a.PublicClient() && !goodSecret:
		return errors.New("app.client_secret needs at least 32 ASCII characters, with no space or %: " +
			"make one with openssl rand -hex 32")
	case len(a.RedirectURIs) == 0:
		return errors.New(`app.redirect_uris is missing: ` +
			`list the app's callback address, such as ["https://wiki.example.com/callback"]`)
	case a.Host == "" && hasPaths:
		return errors.New("app.public, app.sensitive and app.rule need app.host: only forward-auth sees an app's paths")
	case a.Host == "" && (a.AppPasswords || a.CORSPreflight):
		return errors.New("app.app_passwords and app.cors_preflight need app.host: they are for forward-auth")
	}
	l.byClient[a.ClientID] = a
	return errors.Join(
		checkRedirects("app.redirect_uris", a.RedirectURIs),
		checkRedirects("app.post_logout_redirect_uris", a.SignOutURIs),
		a.checkLogoutURI(),
	)
}

// checkLogoutURI allows plain http to an app with a secret, as the specification does. Such an
// app is often on a private network, and a logout token opens nothing.
func (a *App) checkLogoutURI() error {
	if a.LogoutURI == "" {
		return nil
	}
	u, err := url.Parse(a.LogoutURI)
	whole := err == nil && leadsToApp(u) && !strings.ContainsFunc(a.LogoutURI, notInRedirect)
	switch {
	case !whole || (u.Scheme != "https" && u.Scheme != "http"):
		return errors.New("app.backchannel_logout_uri must be a whole address with no password, wildcard, " +
			"space or #, such as https://wiki.example.com/backchannel-logout")
	case u.Scheme == "http" && a.PublicClient():
		return errors.New("app.backchannel_logout_uri is plain http, which needs app.client_secret: use https")
	}
	return nil
}

// browserSchemes are those that never lead to an app.
var browserSchemes = []string{"about", "blob", "data", "file", "ftp", "javascript", "vbscript"}

// leadsToApp reports whether an address is a whole one, on the web or under an app's own scheme.
func leadsToApp(u *url.URL) bool {
	if u.Scheme == "" || slices.Contains(browserSchemes, u.Scheme) {
		return false
	}
	if u.Opaque != "" || u.User != nil {
		return false
	}
	onTheWeb := u.Scheme == "http" || u.Scheme == "https"
	return !onTheWeb || u.Hostname() != ""
}

func notInRedirect(r rune) bool {
	visibleASCII := r > ' ' && r <= '~'
	return !visibleASCII || r == '#' || r == '*'
}

func checkRedirects(key string, addresses []string) error {
	for _, address := range addresses {
		u, err := url.Parse(address)
		switch {
		case err != nil, !leadsToApp(u), strings.ContainsFunc(address, notInRedirect):
			return fmt.Errorf("%s has %q: write a whole address with no wildcard, "+
				"space or #, such as https://wiki.example.com/callback or com.example.app:/callback", key, address)
		case u.Scheme == "http" && !IsLoopback(u.Hostname()):
			return fmt.Errorf("%s has %q, which is plain http off loopback: use https", key, address)
		}
	}
	return nil
}
