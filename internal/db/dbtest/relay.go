package dbtest

import (
	"net"
	"net/url"
	"sync"
	"testing"
)

// Relay stands between a test and a server that other tests share, so that the test
// can have an outage of its own.
type Relay struct {
	URL string // the server's address, by way of the relay

	mu      sync.Mutex
	changed *sync.Cond
	state   relayState
	conns   map[net.Conn]bool
}

type relayState int

const (
	passing relayState = iota
	cut
	frozen
)

// NewRelay starts a relay on loopback to the server that a URL names.
func NewRelay(t testing.TB, address string) *Relay {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal("the server's address is not a URL")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := u.Host
	u.Host = listener.Addr().String()
	r := &Relay{URL: u.String(), conns: map[net.Conn]bool{}}
	r.changed = sync.NewCond(&r.mu)
	t.Cleanup(func() {
		listener.Close()
		r.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.connect(client, server)
		}
	}()
	return r
}

// Cut closes every connection, and new ones, as a server that has stopped does.
func (r *Relay) Cut() { r.set(cut) }

// Freeze keeps connections open and passes nothing, as a dead network does.
func (r *Relay) Freeze() { r.set(frozen) }

// Restore ends the outage.
func (r *Relay) Restore() { r.set(passing) }

func (r *Relay) set(state relayState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state = state
	if state == cut {
		for conn := range r.conns {
			conn.Close()
		}
		clear(r.conns)
	}
	r.changed.Broadcast()
}

// admit waits out a freeze, and reports whether conn may go on.
func (r *Relay) admit(conn net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns[conn] = true
	for r.state == frozen {
		r.changed.Wait()
	}
	return r.state == passing
}

func (r *Relay) connect(client net.Conn, address string) {
	defer client.Close()
	if !r.admit(client) {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go r.pass(client, server)
	r.pass(server, client)
}

func (r *Relay) pass(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if !r.admit(from) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
