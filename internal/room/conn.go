package room

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// conn is a connection that knows what it weighs and whether it is waiting for its peer.
type conn struct {
	net.Conn
	room    *room
	peer    netip.Addr
	isProxy bool
	calls   atomic.Int32 // reads and writes of the socket that have not returned

	mu sync.Mutex
	// What it holds.
	own      int64 // its weight with no request
	unparsed int   // bytes read that have not reached a handler
	requests int   // the weight of its requests and their replies
	// What it is doing.
	handlers     int           // that are running
	waits        int           // of those, how many are reading a body or writing a reply
	idle         bool          // it has been answered, and has sent nothing since
	since        time.Duration // when it came, fell idle, or began a request
	forwardedFor []string      // of a proxy's request
	// How it stands with the room.
	counted int64
	left    bool
	ended   bool
	cancel  context.CancelFunc
}

func newConn(r *room, accepted net.Conn) *conn {
	c := &conn{Conn: accepted, room: r, own: r.opening, since: r.now(), cancel: func() {}}
	if address, ok := accepted.RemoteAddr().(*net.TCPAddr); ok {
		c.peer = address.AddrPort().Addr().Unmap().WithZone("")
	}
	c.isProxy = r.options.IsProxy(c.peer)
	return c
}

// change edits the connection, and makes room if it has grown.
func (c *conn) change(edit func()) {
	c.mu.Lock()
	edit()
	growth := c.weight() - c.counted
	c.counted += growth
	overfull := false
	switch {
	case growth == 0:
	case c.left:
		c.room.leaving.Add(growth)
	default:
		held := c.room.held.Add(growth)
		overfull = growth > 0 && held > c.room.options.Size
	}
	c.mu.Unlock()
	if overfull {
		c.room.makeRoom()
	}
}

func (c *conn) weight() int64 {
	if c.ended && c.handlers == 0 { // HTTP/2's handlers can outlive their connection
		return 0
	}
	return c.own + int64(c.unparsed*unparsedWeight+c.requests)
}

func (c *conn) Read(p []byte) (int, error) {
	c.calls.Add(1)
	n, err := c.Conn.Read(p)
	c.calls.Add(-1)
	if n > 0 {
		c.change(func() {
			c.unparsed += n
			if c.idle {
				c.idle = false
				c.since = c.room.now()
			}
		})
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.calls.Add(1)
	defer c.calls.Add(-1)
	return c.Conn.Write(p)
}

// working reports whether the next move is the server's.
func (c *conn) working() bool {
	if c.handlers > 0 {
		return c.handlers > c.waits // the socket says nothing, since the server reads it to notice a hang-up
	}
	return c.calls.Load() == 0
}

// CloseWrite lets the server finish a refusal before it hangs up on a request that is too large.
func (c *conn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// rest notes that every request has been answered. Until now the server has held them,
// to send the end of a reply or to skip a body that the handler did not read.
func (c *conn) rest() {
	c.change(func() {
		if c.handlers > 0 {
			return
		}
		c.requests = 0
		c.forwardedFor = nil
		c.idle = true
		c.since = c.room.now()
	})
}

// end notes that the server has finished with the connection.
func (c *conn) end() {
	c.leave()
	c.change(func() { c.ended = true })
	c.room.forget(c)
}

// drop closes the connection to make room.
func (c *conn) drop() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // or the system would go on holding what a slow reader has not taken
	}
	c.Close()
	c.leave()
}

// leave gives up the connection's place, and tells its handlers to stop.
func (c *conn) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left {
		return
	}
	c.left = true
	c.room.held.Add(-c.counted)
	c.room.leaving.Add(c.counted)
	c.cancel()
}
