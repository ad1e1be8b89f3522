package forwardauth

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"holdfast/auth"
	"holdfast/auth/sso"
)

// The places in identityHeaders.
const (
	userHeader = iota
	emailHeader
	nameHeader
	groupsHeader
	coolingOffHeader
)

// identityHeaders are all sent with a signed-in visitor's request, and never empty: some
// versions of Caddy would otherwise keep the visitor's own.
var identityHeaders = [...]string{
	userHeader:       "Remote-User",
	emailHeader:      "Remote-Email",
	nameHeader:       "Remote-Name",
	groupsHeader:     "Remote-Groups",
	coolingOffHeader: "Remote-Cooling-Off-Until",
}

// nothing is the value of a header that has none.
const nothing = "-"

// identity has a value for each of identityHeaders.
type identity [len(identityHeaders)]string

var nobody = identity{nothing, nothing, nothing, nothing, nothing}

func identityOf(s *auth.Session, clock func() time.Time) identity {
	values := nobody
	values[userHeader] = headerText(s.Username)
	values[emailHeader] = headerText(s.Email)
	if s.Email == "" {
		values[emailHeader] = sso.PlaceholderEmail(s.AccountID)
	}
	// Apps store the name as it arrives. A name has no control characters, so UTF-8 is safe in a header.
	values[nameHeader] = cmp.Or(s.Name, s.Username)
	values[groupsHeader] = headerText(strings.Join(s.Groups, ","))
	if !s.CoolingUntil.IsZero() && clock().Before(s.CoolingUntil) {
		values[coolingOffHeader] = timestamp(s.CoolingUntil)
	}
	return values
}

func setIdentity(header http.Header, values identity) {
	// The headers share one array, where Header.Set would allocate for each.
	for i, name := range identityHeaders {
		header[name] = values[i : i+1 : i+1]
	}
}

// timestamp rounds up, so that a cooling-off never seems to end early.
func timestamp(t time.Time) string { return t.Add(time.Second - 1).UTC().Format(time.RFC3339) }

// headerText percent-encodes what is not printable ASCII, and whatever would let two
// texts look alike. The url package would also encode spaces, commas and @.
func headerText(text string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' || r == '%' }
	switch {
	case text == "":
		return nothing
	case text == nothing:
		return "%2D"
	case !strings.ContainsFunc(text, unsafe):
		return text
	}
	var encoded []byte
	for _, c := range []byte(text) {
		if unsafe(rune(c)) {
			encoded = fmt.Appendf(encoded, "%%%02X", c)
		} else {
			encoded = append(encoded, c)
		}
	}
	return string(encoded)
}

// posesAsIdentity reports whether a visitor sent a header such as Remote_User. Most
// proxies replace only Remote-User, and CGI-style backends read the two as one.
func posesAsIdentity(header http.Header) bool {
	for name := range header {
		if len(name) < len("Remote-User") || !strings.EqualFold(name[:len("Remote")], "Remote") {
			continue
		}
		dashed := strings.Map(punctuationToDash, name)
		for _, own := range identityHeaders {
			if name != own && strings.EqualFold(dashed, own) {
				return true
			}
		}
	}
	return false
}

// punctuationToDash replaces each mark that a header's name may hold.
func punctuationToDash(r rune) rune {
	if strings.ContainsRune("!#$%&'*+.^_`|~", r) {
		return '-'
	}
	return r
}
