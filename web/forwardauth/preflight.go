package forwardauth

import (
	"net/http"
	"slices"
)

// notInPreflight are headers that no browser's preflight has. Some frameworks take the method from the last three.
var notInPreflight = []string{
	"Cookie", "Authorization", "Content-Type", "Content-Encoding",
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override",
}

// isPreflight reports whether a browser is asking if a script on another origin may call the app.
// Anyone can say so, so the request must have nothing that a real one lacks.
func (c *check) isPreflight() bool {
	request := c.Request()
	header := request.Header
	asks := header.Get("Origin") != "" && header.Get("Access-Control-Request-Method") != ""
	if !asks || only(header, c.dialect.method) != http.MethodOptions {
		return false
	}
	hasMore := slices.ContainsFunc(notInPreflight, func(name string) bool { return len(header[name]) > 0 })
	return !hasMore && !showsBody(request)
}

// showsBody reports whether a check tells of a body. Proxies leave out both the body and its length,
// so nginx's snippet sends the length in a header, and the other snippets stop a body themselves.
func showsBody(request *http.Request) bool {
	length := request.Header.Get("X-Original-Body-Length")
	return request.ContentLength != 0 || (length != "" && length != "0")
}
