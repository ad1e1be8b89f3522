package cli

import (
	"net"
	"net/http"
	"time"

	"holdfast/internal/room"
	"holdfast/web/site"
)

// boundConnections keeps a server's connections within their part of the memory.
func (p *Program) boundConnections(server *http.Server, listener net.Listener, size int64) net.Listener {
	var proxies site.Proxies
	for _, proxy := range p.settings.TrustedProxies {
		proxies = append(proxies, proxy.Prefix)
	}
	var lastWarning time.Time
	warn := func() {
		if time.Since(lastWarning) >= time.Minute {
			lastWarning = time.Now()
			p.log.Warn("too many connections: closing those that stall or hold the most")
		}
	}
	return room.Bound(server, listener, room.Options{
		Size:    size,
		IsProxy: proxies.Contains,
		Behind:  proxies.Behind,
		Full:    warn,
	})
}
