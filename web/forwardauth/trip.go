package forwardauth

import (
	"encoding/base64"
	"net/url"
	"strconv"

	"holdfast/auth/apps"
)

// trip is what a tab carries in its address, from an app to Holdfast and back.
// None of it is trusted.
type trip struct {
	to       apps.Address
	digest   string // of the browser's binding
	failures int
	lost     string // what the last failure lacked
}

const (
	cookiesLost = "cookies"
	codeLost    = "code"

	// mostFailures ends a loop well before a browser's 20 redirects.
	mostFailures = 3
	// longestAddress, once encoded, leaves room in nginx's request line of 8 KB.
	longestAddress = 5500
)

// target gives up the query, and then the path, of an address that is too long to carry.
func (t trip) target() string {
	for _, target := range []string{t.to.Target, t.to.Path()} {
		if len(t.to.Origin())+len(target) <= longestAddress {
			return target
		}
	}
	return "/"
}

// link uses base64, which does not grow when the sign-in pages escape it again.
func (t trip) link(path, to string, query url.Values) string {
	query.Set("to", base64.RawURLEncoding.EncodeToString([]byte(to)))
	if t.failures > 0 {
		query.Set("failures", strconv.Itoa(t.failures))
	}
	return path + "?" + query.Encode()
}

// path is a page on Holdfast's host.
func (t trip) path(page string) string {
	query := url.Values{}
	if t.digest != "" {
		query.Set("browser", t.digest)
	}
	if t.failures > 0 {
		query.Set("lost", t.lost)
	}
	return t.link(page, t.to.Origin()+t.target(), query)
}

// arrival is the URL on the app's host that ends the trip.
func (t trip) arrival(code string) string {
	query := url.Values{}
	if code != "" {
		query.Set("code", code)
	}
	return t.link(t.to.Origin()+arrivePath, t.target(), query)
}

func readTrip(query url.Values, locate func(string) (apps.Address, error)) (t trip, err error) {
	to, err := base64.RawURLEncoding.DecodeString(query.Get("to"))
	if err != nil {
		return t, apps.ErrMalformed
	}
	failures, _ := strconv.ParseUint(query.Get("failures"), 10, 8) // none, unless it is a number
	t = trip{digest: query.Get("browser"), failures: int(failures), lost: query.Get("lost")}
	t.to, err = locate(string(to))
	return t, err
}
