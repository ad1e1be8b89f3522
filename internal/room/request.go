package room

import (
	"bytes"
	"io"
	"net/http"
)

// exchange is a request and its reply. It stands in for the body and the reply's writer,
// to weigh what passes through them and to see when they wait for the peer.
type exchange struct {
	http.ResponseWriter
	io.ReadCloser
	conn *conn

	// These change under conn.mu.
	weight       int
	largestWrite int
}

func weighed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := &exchange{ResponseWriter: w, ReadCloser: r.Body, conn: r.Context().Value(connKey{}).(*conn)}
		if r.ContentLength != 0 {
			r.Body = e
		}
		e.begin(r)
		defer e.finish(r)
		next.ServeHTTP(e, r)
		if r.ProtoMajor == 2 {
			e.Flush() // or the stream would wait for a slow reader later, unweighed
		}
	})
}

func (e *exchange) begin(r *http.Request) {
	size, weight := measureHead(r)
	c := e.conn
	c.change(func() {
		c.handlers++
		c.idle = false
		e.take(size, weight)
		if c.isProxy {
			c.forwardedFor = r.Header["X-Forwarded-For"]
		}
	})
}

func (e *exchange) finish(r *http.Request) {
	c := e.conn
	c.change(func() {
		c.handlers--
		if r.ProtoMajor == 2 { // its streams overlap, so the connection may never rest
			c.requests -= e.weight
		}
	})
}

// take moves bytes that were read into the request, at what they really weigh.
func (e *exchange) take(size, weight int) {
	e.conn.unparsed = max(e.conn.unparsed-size, 0)
	e.conn.requests += weight
	e.weight += weight
}

// Read weighs the body as a form.
func (e *exchange) Read(p []byte) (int, error) {
	c := e.conn
	c.change(func() { c.waits++ })
	n, err := e.ReadCloser.Read(p)
	fields := bytes.Count(p[:n], []byte("&"))
	c.change(func() {
		c.waits--
		e.take(n, n*textWeight+fields*fieldWeight)
	})
	return n, err
}

// Write weighs the largest piece of the reply, since a handler holds one piece at a time.
func (e *exchange) Write(p []byte) (int, error) {
	c := e.conn
	c.change(func() {
		c.waits++
		growth := max(len(p)-e.largestWrite, 0)
		e.largestWrite += growth
		e.take(0, growth*textWeight)
	})
	defer c.change(func() { c.waits-- })
	return e.ResponseWriter.Write(p)
}

// Flush implements http.Flusher.
func (e *exchange) Flush() {
	c := e.conn
	c.change(func() { c.waits++ })
	defer c.change(func() { c.waits-- })
	_ = http.NewResponseController(e.ResponseWriter).Flush() // the next write says so too
}

// Unwrap serves http.ResponseController.
func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }
