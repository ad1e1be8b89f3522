//go:build linux

package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
)

// browser is one visitor's cookies and address.
type browser struct {
	cookies map[string]string
	address string
	extra   string // more header lines
	json    []byte // if set, it is posted in place of a form
}

var addresses atomic.Uint32

// newBrowser has an address that no other has had. The server sees it only in
// X-Forwarded-For: every connection is to loopback.
func newBrowser() *browser {
	n := addresses.Add(1)
	address := fmt.Sprintf("10.%d.%d.%d", byte(n>>16), byte(n>>8), byte(n))
	return &browser{cookies: map[string]string{}, address: address}
}

// connection is a kept-alive connection. It writes requests by hand because the load
// shares its cores with the server.
type connection struct {
	server  *process
	conn    net.Conn
	reader  *bufio.Reader
	request []byte
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// Every request carries these, to the bare handler too.
const usualHeaders = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0\r\n" +
	"Accept: text/html\r\nAccept-Language: en-GB,en;q=0.8\r\nSec-Fetch-Site: same-origin\r\n"

// appendRequest appends a whole HTTP request to r.
func (b *browser) appendRequest(r []byte, host, method, path string, form url.Values) []byte {
	r = fmt.Appendf(r, "%s %s HTTP/1.1\r\nHost: %s\r\n%s%sX-Forwarded-For: %s\r\n",
		method, path, host, usualHeaders, b.extra, b.address)
	if len(b.cookies) > 0 {
		r = append(r, "Cookie: "...)
		for name, value := range b.cookies {
			r = fmt.Appendf(r, "%s=%s; ", name, value)
		}
		r = r[:len(r)-len("; ")]
		r = append(r, "\r\n"...)
	}
	kind, body := "application/x-www-form-urlencoded", form.Encode()
	if b.json != nil {
		kind, body = "application/json", string(b.json)
	}
	if method == http.MethodPost {
		r = fmt.Appendf(r, "Content-Type: %s\r\nContent-Length: %d\r\n", kind, len(body))
	}
	r = append(r, "\r\n"...)
	return append(r, body...)
}

func (c *connection) do(b *browser, method, path string, form url.Values) (reply, error) {
	if c.conn == nil {
		conn, err := c.server.dial()
		if err != nil {
			return reply{}, err
		}
		c.conn = conn
		c.reader = bufio.NewReader(conn)
	}
	c.request = b.appendRequest(c.request[:0], c.server.address, method, path, form)
	if err := c.conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return reply{}, err
	}
	if _, err := c.conn.Write(c.request); err != nil {
		return reply{}, err
	}
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		b.cookies[cookie.Name] = cookie.Value
		if cookie.MaxAge < 0 {
			delete(b.cookies, cookie.Name)
		}
	}
	content, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, body: content}, err
}

func (c *connection) close() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

// visit is a browser on a connection. It stops at its first unexpected reply.
type visit struct {
	*connection
	*browser
	err error
}

func (v *visit) send(want int, method, path string, form url.Values) reply {
	if v.err != nil {
		return reply{}
	}
	r, err := v.do(v.browser, method, path, form)
	if err == nil && r.status != want {
		err = fmt.Errorf("%s %s: status %d, not %d: %.1500s", method, path, r.status, want, r.body)
	}
	v.err = err
	return r
}

// insist sends a request of a flood. The server may refuse it or hang up, but must not fail.
func (v *visit) insist(method, path string, form url.Values) {
	r, err := v.do(v.browser, method, path, form)
	switch {
	case err != nil:
		v.close()
	case r.status >= 500 && !r.saysBusy():
		v.err = fmt.Errorf("%s: status %d: %.1500s", path, r.status, r.body)
	}
}

// hungUp reports whether the server closed the connection, and if so lets the visit go on with a new one.
func (v *visit) hungUp() bool {
	_, broken := errors.AsType[*net.OpError](v.err)
	if !broken && !errors.Is(v.err, io.EOF) && !errors.Is(v.err, io.ErrUnexpectedEOF) {
		return false
	}
	v.close()
	v.err = nil
	return true
}

func (v *visit) get(want int, path string) reply { return v.send(want, http.MethodGet, path, nil) }

func (v *visit) post(want int, path string, fields ...string) reply {
	return v.send(want, http.MethodPost, path, formOf(fields...))
}

func formOf(fields ...string) url.Values {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return form
}

// work fetches and solves a proof of work, as the page's script does.
func (v *visit) work(identifier string) string {
	if v.cookies["holdfast_device"] != "" { // a known browser is told that it needs none
		v.get(http.StatusNoContent, "/login/work?identifier="+url.QueryEscape(identifier))
		return ""
	}
	var payload altcha.Payload
	r := v.get(http.StatusOK, "/login/work?identifier="+url.QueryEscape(identifier))
	if v.err == nil {
		v.err = json.Unmarshal(r.body, &payload.Challenge)
	}
	if v.err != nil {
		return ""
	}
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{
		Challenge: payload.Challenge,
		DeriveKey: altcha.DeriveKeyPBKDF2(),
	})
	if err != nil {
		v.err = err
		return ""
	}
	payload.Solution = *solution
	text, _ := json.Marshal(payload)
	return base64.StdEncoding.EncodeToString(text)
}

// follow opens the path that a reply redirects to, whatever host it names.
func (v *visit) follow(want int, r reply) reply {
	location := r.header.Get("Location")
	if _, rest, absolute := strings.Cut(location, "://"); absolute && !strings.HasPrefix(location, "/") {
		location = rest[strings.Index(rest, "/"):]
	}
	return v.get(want, location)
}
