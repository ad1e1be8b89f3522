package room

import (
	"net/http"
	"strings"
)

// Weights are bytes of memory, rounded up from what net/http was measured to hold.
const (
	// A connection has buffers and a goroutine. TLS adds whole records, and HTTP/2 frames and tables.
	plainWeight = 24 << 10
	tlsWeight   = 96 << 10
	http2Weight = 256 << 10

	// requestWeight is a handler's deeper stack, and what it loads.
	requestWeight = 24 << 10
	// unparsedWeight is the most that one byte can become, which is as part of a tiny header line.
	unparsedWeight = 24
	// textWeight is for a byte of a header, a form or a reply, which is copied and has room to grow.
	textWeight = 3
	// fieldWeight is for each header line, cookie or parameter, however short.
	fieldWeight = 128
)

// HTTP/2 is held to what a browser needs for a page and its few files.
const (
	mostStreams   = 16
	largestFrame  = 16 << 10
	receiveWindow = 64 << 10
)

// framing is more than the bytes of a request that its address and headers leave out.
const framing = 256

// measureHead returns how many bytes a request's line and headers took, and what they weigh once parsed.
func measureHead(r *http.Request) (size, weight int) {
	size = len(r.RequestURI) + len(r.Host)
	fields := strings.Count(r.URL.RawQuery, "&")
	for name, lines := range r.Header {
		for _, line := range lines {
			size += len(name) + len(line)
			fields++
			if name == "Cookie" {
				fields += strings.Count(line, ";")
			}
		}
	}
	return size + framing, requestWeight + size*textWeight + fields*fieldWeight
}
