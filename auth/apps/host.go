package apps

import (
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// splitHost returns the host in the one spelling that the list uses, and the port, if any.
func splitHost(authority string) (host, port string, ok bool) {
	host = authority
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host, port = host[:colon], host[colon+1:]
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return "", "", false
		}
	}
	if len(host) > 2 && host[0] == '[' && host[len(host)-1] == ']' {
		address, err := netip.ParseAddr(host[1 : len(host)-1])
		plainIPv6 := err == nil && address.Is6() && address.Zone() == ""
		return "[" + address.String() + "]", port, plainIPv6
	}
	host = strings.TrimSuffix(host, ".")
	for i := range len(host) {
		c := host[i]
		inLabel := isAlphanumeric(c) || c == '-' || c == '_'
		if !inLabel && !dotBetweenLabels(host, i) {
			return "", "", false
		}
	}
	return strings.ToLower(host), port, host != ""
}

func dotBetweenLabels(host string, i int) bool {
	atEitherEnd := i == 0 || i == len(host)-1
	return host[i] == '.' && !atEitherEnd && host[i-1] != '.'
}

func isAlphanumeric(c byte) bool {
	letter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
	digit := '0' <= c && c <= '9'
	return letter || digit
}

// writtenHost also reads what an operator may paste: an origin, or a name in any script.
func writtenHost(written string) (host, port string, ok bool) {
	written = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(written)), "/")
	written = strings.TrimPrefix(strings.TrimPrefix(written, "https://"), "http://")
	name, rest := written, ""
	if colon := strings.IndexByte(written, ':'); colon >= 0 {
		name, rest = written[:colon], written[colon:]
	}
	name, err := idna.Punycode.ToASCII(name)
	if err != nil {
		return "", "", false
	}
	return splitHost(name + rest)
}

// IsLoopback reports whether a host name or address means the machine that uses it.
func IsLoopback(host string) bool {
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}
