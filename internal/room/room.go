// Package room bounds the memory that an HTTP server's connections can hold.
//
// A cap on their number would not do: one connection can hold a megabyte, and whoever
// filled the cap would keep everyone else out. So each connection is weighed as it reads
// and writes, and when the room is full those that are least missed are closed.
//
// weight.go has what things weigh, and drop.go the choice of what to close.
package room

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Options say how large a room is, and how to tell its visitors apart.
type Options struct {
	Size int64 // in bytes
	// IsProxy reports whether a peer is a reverse proxy that speaks for others.
	IsProxy func(peer netip.Addr) bool
	// Behind finds who sent a request through such a proxy, from its X-Forwarded-For lines.
	Behind func(proxy netip.Addr, forwardedFor []string) netip.Addr
	// Full is called, one call at a time, whenever connections have been closed to make room.
	Full func()
}

// room is a listener whose connections share a bounded amount of memory.
type room struct {
	net.Listener
	options Options
	opening int64 // what a connection weighs before it has sent anything
	opened  time.Time

	held    atomic.Int64 // the weight of the open connections
	leaving atomic.Int64 // the weight of the closed ones that the server has not let go of yet

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Bound makes server weigh its requests, and returns the listener that it must serve.
// The server's Handler and TLSConfig must be set already.
func Bound(server *http.Server, listener net.Listener, o Options) net.Listener {
	r := &room{Listener: listener, options: o, opening: plainWeight, opened: time.Now(), conns: map[*conn]struct{}{}}
	if server.TLSConfig != nil {
		r.opening = tlsWeight
	}
	server.Handler = weighed(server.Handler)
	server.ConnContext = withConn
	server.ConnState = noteState
	server.HTTP2 = &http.HTTP2Config{
		MaxConcurrentStreams:          mostStreams,
		MaxReadFrameSize:              largestFrame,
		MaxReceiveBufferPerConnection: receiveWindow,
		MaxReceiveBufferPerStream:     receiveWindow,
	}
	return r
}

// Accept lets everyone in, since a newcomer may be the one honest visitor.
func (r *room) Accept() (net.Conn, error) {
	r.awaitLeavers()
	accepted, err := r.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := newConn(r, accepted)
	r.mu.Lock()
	r.conns[c] = struct{}{}
	r.mu.Unlock()
	c.change(func() {}) // weighs it for the first time
	return c, nil
}

// awaitLeavers keeps connections from coming in faster than the dropped ones give their memory back.
// It gives up in the end, so that handlers that hang cannot shut the door.
func (r *room) awaitLeavers() {
	const patience = 100 // milliseconds
	for range patience {
		if r.leaving.Load() <= r.options.Size/4 {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (r *room) forget(c *conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conns, c)
}

// now is real time, whatever the program's clock says, as the server's time limits are.
func (r *room) now() time.Duration { return time.Since(r.opened) }

type connKey struct{}

func withConn(ctx context.Context, accepted net.Conn) context.Context {
	c := connUnder(accepted)
	ctx, cancel := context.WithCancel(ctx)
	c.change(func() { c.cancel = cancel })
	return context.WithValue(ctx, connKey{}, c)
}

func noteState(accepted net.Conn, state http.ConnState) {
	c := connUnder(accepted)
	switch state {
	case http.StateIdle:
		if isHTTP2(accepted) { // it starts out idle, so this comes before its first request
			c.change(func() { c.own = http2Weight })
		}
		c.rest()
	case http.StateClosed:
		c.end()
	}
}

func isHTTP2(accepted net.Conn) bool {
	secured, ok := accepted.(*tls.Conn)
	return ok && secured.ConnectionState().NegotiatedProtocol == "h2"
}

func connUnder(accepted net.Conn) *conn {
	if secured, ok := accepted.(*tls.Conn); ok {
		accepted = secured.NetConn()
	}
	return accepted.(*conn)
}
