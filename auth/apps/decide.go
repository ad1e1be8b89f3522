package apps

import (
	"errors"
	"strings"
	"time"
)

// The reasons why an address cannot be judged. Neither ever passes.
var (
	ErrMalformed = errors.New("the address is malformed")
	ErrUnlisted  = errors.New("no [[app]] lists this host")
)

// Address is a well-formed address on a listed app.
type Address struct {
	App    *App
	Secure bool   // https
	Target string // the path and query, as they were sent

	authority string
}

// Locate finds the app of a request, from its scheme, Host header and request target.
func (l *List) Locate(scheme, authority, target string) (Address, error) {
	// Proxies name a WebSocket's scheme in either way.
	secure, plain := scheme == "https" || scheme == "wss", scheme == "http" || scheme == "ws"
	host, _, ok := splitHost(authority)
	if !ok || !secure && !plain || !wellFormed(target) {
		return Address{}, ErrMalformed
	}
	app := l.byHost[host]
	if app == nil {
		return Address{}, ErrUnlisted
	}
	return Address{App: app, Secure: secure, Target: target, authority: authority}, nil
}

// Parse is Locate for a whole URL. It does not use url.Parse, which would respell the path.
func (l *List) Parse(address string) (Address, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	slash := strings.IndexByte(rest, '/')
	if slash < 0 {
		return Address{}, ErrMalformed
	}
	return l.Locate(scheme, rest[:slash], rest[slash:])
}

func wellFormed(target string) bool {
	inPath := true
	for i := range len(target) {
		switch c := target[i]; {
		case c <= ' ' || c == 0x7f:
			return false
		case c == '?':
			inPath = false
		case c == '%' && inPath:
			if escaped, ok := escapeAt(target, i); !ok || escaped == 0 {
				return false
			}
		}
	}
	return strings.HasPrefix(target, "/")
}

// Path is the target without its query.
func (a Address) Path() string {
	path, _, _ := strings.Cut(a.Target, "?")
	return path
}

// At is another address on the same origin.
func (a Address) At(target string) (Address, error) {
	if !wellFormed(target) {
		return Address{}, ErrMalformed
	}
	a.Target = target
	return a, nil
}

// Origin is where to send a browser. A port in the app's settings replaces the request's.
func (a Address) Origin() string {
	authority := a.authority
	if _, port, _ := splitHost(authority); a.App.port != "" {
		authority = strings.TrimSuffix(authority, ":"+port) + ":" + a.App.port
	}
	if a.Secure {
		return "https://" + authority
	}
	return "http://" + authority
}

// URL is the whole address.
func (a Address) URL() string { return a.Origin() + a.Target }

// Visitor is what the rules need to know of someone who is signed in.
type Visitor struct {
	Groups       []string
	SignedIn     time.Time
	CoolingUntil time.Time
}

// Verdict is the answer to a request. The zero value lets nobody in.
type Verdict int

// The verdicts.
const (
	SignIn      Verdict = iota // nobody is signed in
	NotInGroup                 // the app or the path is for other groups
	CoolingOff                 // the path is sensitive
	SignInAgain                // the path demands a recent sign-in
	Anonymous                  // the path is public, and the app may not learn who asks
	Allowed
)

// Passes reports whether the request may reach the app.
func (v Verdict) Passes() bool { return v == Allowed || v == Anonymous }

// Decide judges a request by someone who is signed in, or by nobody if v is nil.
// A rule applies if any backend could read the path as one of its own, and a path
// is public only if all would.
func (a Address) Decide(v *Visitor, now time.Time) Verdict {
	app, admitted := a.App, v != nil && a.App.Admits(v.Groups)
	var public, sensitive, stale bool
	if len(app.guards) > 0 || !admitted && len(app.Public) > 0 {
		path := a.Path()
		r := read(path)
		public = !admitted && r.surelyUnder(path, app.Public)
		for _, g := range app.guards {
			if !r.mayBeUnder(g.prefix) {
				continue
			}
			public, sensitive = false, sensitive || g.rule.Sensitive
			if admitted = admitted && admits(g.rule.Groups, v.Groups); admitted && g.rule.RecentSignIn > 0 {
				stale = stale || now.Sub(v.SignedIn) > g.rule.RecentSignIn
			}
		}
	}
	switch {
	case public:
		return Anonymous
	case v == nil:
		return SignIn
	case !admitted:
		return NotInGroup
	case sensitive && now.Before(v.CoolingUntil):
		return CoolingOff
	case stale:
		return SignInAgain
	}
	return Allowed
}
