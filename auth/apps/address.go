package apps

import (
	"errors"
	"strings"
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
	secure := scheme == "https" || scheme == "wss"
	knownScheme := secure || scheme == "http" || scheme == "ws"
	host, _, ok := splitHost(authority)
	if !ok || !knownScheme || !wellFormed(target) {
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
