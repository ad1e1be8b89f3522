// Package apps holds the operator's list of protected apps and decides what each
// address asks of a visitor. Forward-auth and OpenID Connect share it. It does no
// I/O, and what is not listed is denied.
package apps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// App is one [[app]] block.
type App struct {
	Host      string   `toml:"host" doc:"The app's host name, such as wiki.example.com. Its rules hold on every port."`
	Name      string   `toml:"name" doc:"What pages call the app. Unless set, its host or client id."`
	Groups    []string `toml:"groups" doc:"If any are listed, only their members are let in. Otherwise anyone who is signed in is."`
	Factors   []string `toml:"factors" doc:"If any are listed, the visitor must have signed in with one of them: passkey, or totp for an authenticator app."`
	Public    []string `toml:"public" doc:"Paths that need no sign-in, each with everything below it."`
	Sensitive []string `toml:"sensitive" doc:"Paths that are refused during a cooling-off, each with everything below it."`
	Rules     []Rule   `toml:"rule" doc:"Stricter rules for some paths, one [[app.rule]] block each."`

	AppPasswords  bool `toml:"app_passwords" doc:"Whether people may make passwords that open this app from git, WebDAV or a script."`
	CORSPreflight bool `toml:"cors_preflight" doc:"Whether a browser's CORS preflight, which never has a cookie, reaches the app."`

	ClientID     string   `toml:"client_id" doc:"The name that the app signs in with through OpenID Connect. With it, host may be left out."`
	ClientSecret string   `toml:"client_secret" secret:"true" doc:"The app's secret, of 32 characters or more. Leave it out for a mobile, desktop or browser app."`
	RedirectURIs []string `toml:"redirect_uris" doc:"The exact addresses at which a sign-in may end."`
	SignOutURIs  []string `toml:"post_logout_redirect_uris" doc:"The exact addresses at which a sign-out may end."`
	LogoutURI    string   `toml:"backchannel_logout_uri" doc:"Where to tell the app that someone's sign-in has ended."`

	port   string  // as written after Host, if at all
	guards []guard // Sensitive and Rules
}

// Rule asks more of some paths than the app does of all. Every rule that matches applies.
type Rule struct {
	Paths        []string      `toml:"paths" doc:"The paths that the rule covers, each with everything below it."`
	Groups       []string      `toml:"groups" doc:"If any are listed, the visitor must also be in one of these."`
	Factors      []string      `toml:"factors" doc:"If any are listed, the visitor must also have signed in with one of these."`
	Sensitive    bool          `toml:"sensitive" doc:"Whether the paths are refused during a cooling-off."`
	RecentSignIn time.Duration `toml:"recent_sign_in" doc:"If set, someone who signed in longer ago than this, such as 5m, signs in again."`
}

// Admits reports whether a member of these groups may use the app at all.
func (a *App) Admits(groups []string) bool { return admits(a.Groups, groups) }

// Accepts reports whether a sign-in by these methods is strong enough for the app as a whole.
func (a *App) Accepts(methods []string) bool { return admits(a.Factors, methods) }

func admits(wanted, held []string) bool {
	isHeld := func(name string) bool { return slices.Contains(held, name) }
	return len(wanted) == 0 || slices.ContainsFunc(wanted, isHeld)
}

// List is the checked apps. It and they are shared between requests, so callers only read them.
type List struct {
	All      []*App
	byHost   map[string]*App
	byClient map[string]*App
}

// Host returns the app that is protected at a host, or nil.
func (l *List) Host(host string) *App { return l.byHost[host] }

// New checks and normalises the apps. ownHost is Holdfast's host name. The error
// has one line for each app that is wrong.
func New(given []App, ownHost string) (*List, error) {
	l := &List{byHost: map[string]*App{}, byClient: map[string]*App{}}
	var mistakes []error
	for i, app := range given {
		if err := l.add(&app, ownHost); err != nil {
			mistakes = append(mistakes, fmt.Errorf("[[app]] number %d: %w", i+1, err))
		}
	}
	return l, errors.Join(mistakes...)
}

func (l *List) add(a *App, ownHost string) (err error) {
	a.Groups, err = cleanGroups("app.groups", a.Groups)
	if err != nil {
		return err
	}
	if err := checkFactors("app.factors", a.Factors); err != nil {
		return err
	}
	if err := l.addClient(a); err != nil {
		return err
	}
	if a.Host != "" || a.ClientID == "" {
		if err := l.addHost(a, ownHost); err != nil {
			return err
		}
	}
	a.Name = cmp.Or(strings.TrimSpace(a.Name), a.Host, a.ClientID)
	l.All = append(l.All, a)
	return nil
}

// addHost lists the app for forward-auth.
func (l *List) addHost(a *App, ownHost string) error {
	written := a.Host
	if strings.TrimSpace(written) == "" {
		return errors.New("app.host is missing: write the app's host name, such as wiki.example.com")
	}
	host, port, ok := writtenHost(written)
	a.Host, a.port = host, port
	switch {
	case !ok:
		return fmt.Errorf("app.host is %q: "+
			"write one host name with no path or wildcard, such as wiki.example.com", written)
	case a.Host == strings.Trim(ownHost, ".") || a.Host == "["+ownHost+"]":
		return fmt.Errorf("app.host is %q, the host of base_url, so the app would see Holdfast's "+
			"own cookies on any port: give it another name, such as app.localhost or app.example.com", written)
	case l.byHost[a.Host] != nil:
		return fmt.Errorf("app.host %q is listed twice, and browsers share cookies between ports: "+
			"give each app its own host name, and use [[app.rule]] for paths", a.Host)
	}
	l.byHost[a.Host] = a
	return a.checkPaths()
}

// cleanGroups refuses a blank name, since dropping it could leave a list that admits everyone.
func cleanGroups(key string, given []string) (groups []string, err error) {
	for _, group := range given {
		group = strings.TrimSpace(group)
		if group == "" || strings.Contains(group, ",") {
			return nil, fmt.Errorf(`%s has %q: `+
				`write each group's name by itself, such as ["staff", "admins"]`, key, group)
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// checkFactors allows only the factors that are stronger than a text.
func checkFactors(key string, factors []string) error {
	for _, factor := range factors {
		if factor != "passkey" && factor != "totp" {
			return fmt.Errorf(`%s has %q: write "passkey", "totp" (an authenticator app) or both`, key, factor)
		}
	}
	return nil
}
