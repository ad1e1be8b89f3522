package site

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// Source is the address that a request is counted against. X-Forwarded-For is
// believed only as far back as the listed proxies. Echo's own reader would count all
// visitors as the proxy where that adds their port, as IIS and Azure's gateway do.
func (s *Site) Source(c echo.Context) netip.Addr {
	peer := parseHop(c.Request().RemoteAddr)
	return Proxies(s.TrustedProxies).Behind(peer, c.Request().Header[echo.HeaderXForwardedFor])
}

// Trusts reports whether an address is one of the listed proxies.
func (s *Site) Trusts(address netip.Addr) bool { return Proxies(s.TrustedProxies).Contains(address) }

// Proxies are the networks whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

// Behind follows X-Forwarded-For back from a peer to the first address that is not a proxy.
func (proxies Proxies) Behind(peer netip.Addr, forwardedFor []string) netip.Addr {
	source := peer
	hops := strings.Join(forwardedFor, ",")
	for hops != "" && proxies.Contains(source) {
		comma := strings.LastIndexByte(hops, ',')
		hop := parseHop(strings.TrimSpace(hops[comma+1:]))
		if !hop.IsValid() {
			break
		}
		source, hops = hop, hops[:max(comma, 0)]
	}
	return source
}

// Contains reports whether an address is one of the proxies.
func (proxies Proxies) Contains(address netip.Addr) bool {
	return slices.ContainsFunc(proxies, func(p netip.Prefix) bool { return p.Contains(address) })
}

// parseHop reads an address with or without a port. Anything else is the zero Addr.
func parseHop(text string) netip.Addr {
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return address.Unmap().WithZone("")
}
