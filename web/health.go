package web

import (
	"net/http"
	"net/netip"
	"strings"

	"github.com/labstack/echo/v4"

	"holdfast/web/site"
)

// Health is what the site tells those who watch over it.
type Health struct {
	// Answering and Storing say whether the database can be read, and written. They cost no query.
	Answering, Storing func() bool
	// Seal encrypts a value so that only this installation's commands can read it.
	Seal func(label string, value any) []byte
	// Apps returns a digest of the apps that are in force.
	Apps func() string
	// Count, unless nil, is told of every reply.
	Count func(route string, status int)
}

// ArrivalPath answers with a sealed Arrival, for `holdfast check`.
const ArrivalPath = "/healthz/arrival"

// Arrival is how a request reached the server.
type Arrival struct {
	Peer      netip.Addr
	Trusted   bool
	Forwarded string
	Apps      string // the digest of those that the server has in force
}

func alive(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }

func (h Health) ready(c echo.Context) error {
	if !h.Answering() {
		return c.String(http.StatusServiceUnavailable, "the database is not answering\n")
	}
	if !h.Storing() {
		return c.String(http.StatusServiceUnavailable, "the database is not taking writes\n")
	}
	return alive(c)
}

func (h Health) arrival(s *site.Site) echo.HandlerFunc {
	return func(c echo.Context) error {
		peer, _ := netip.ParseAddrPort(c.Request().RemoteAddr)
		seen := Arrival{Peer: peer.Addr().Unmap(), Apps: h.Apps()}
		seen.Trusted = s.Trusts(seen.Peer)
		seen.Forwarded = strings.Join(c.Request().Header.Values(echo.HeaderXForwardedFor), ", ")
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		return c.Blob(http.StatusOK, echo.MIMEOctetStream, h.Seal(ArrivalPath, seen))
	}
}
