package simulate

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// form is the fields of a request.
type form map[string]string

// browser keeps cookies, and sends requests straight into the site's handler.
type browser struct {
	w       *world
	address netip.Addr
	cookies map[string]cookie
}

type cookie struct {
	value   string
	expires time.Time // zero for one that lasts until the browser closes
}

func (w *world) browserAt(address netip.Addr) *browser {
	return &browser{w: w, address: address, cookies: map[string]cookie{}}
}

// stranger is a new browser at an address that has not been seen before.
func (w *world) stranger() *browser { return w.browserAt(w.newAddress()) }

// restart forgets the cookies that end when a browser closes, and so its session.
func (b *browser) restart() {
	for name, c := range b.cookies {
		if c.expires.IsZero() {
			delete(b.cookies, name)
		}
	}
}

func (b *browser) get(path string) reply { return b.send(http.MethodGet, path, nil) }

func (b *browser) post(path string, fields form) reply { return b.send(http.MethodPost, path, fields) }

// send makes one request. It follows no redirect.
func (b *browser) send(method, path string, fields form) reply {
	answer := serve(b.w.server.Site, b.request(method, path, fields))
	return b.receive(method+" "+path, answer)
}

func (b *browser) request(method, path string, fields form) *http.Request {
	values := url.Values{}
	for name, value := range fields {
		values.Set(name, value)
	}
	r := &http.Request{
		Method: method, URL: &url.URL{Path: path}, Host: "localhost:8080", Header: http.Header{}, Body: http.NoBody,
		RemoteAddr: netip.AddrPortFrom(b.address, 50_000).String(),
	}
	if method == http.MethodGet {
		r.URL.RawQuery = values.Encode()
	} else {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Body = io.NopCloser(strings.NewReader(values.Encode()))
	}
	for name, c := range b.cookies {
		if c.expires.IsZero() || c.expires.After(b.w.now()) {
			r.Header.Add("Cookie", name+"="+c.value)
		}
	}
	return r.WithContext(context.WithoutCancel(b.w.ctx))
}

// receive keeps an answer's cookies, and reads the rest.
func (b *browser) receive(asked string, answer *recorder) reply {
	for _, line := range answer.header["Set-Cookie"] {
		c, err := http.ParseSetCookie(line)
		switch {
		case err != nil:
			b.w.check(err)
		case c.MaxAge < 0:
			delete(b.cookies, c.Name)
		case c.MaxAge == 0:
			b.cookies[c.Name] = cookie{value: c.Value}
		default:
			b.cookies[c.Name] = cookie{value: c.Value, expires: b.w.now().Add(time.Duration(c.MaxAge) * time.Second)}
		}
	}
	seconds, _ := strconv.Atoi(answer.header.Get("Retry-After"))
	location, _, _ := strings.Cut(answer.header.Get("Location"), "?")
	r := reply{
		status: answer.status, location: location, page: answer.body.String(),
		retryAfter: time.Duration(seconds) * time.Second,
	}
	if r.status == http.StatusInternalServerError {
		b.w.check(fmt.Errorf("the scratch server failed at %s: %s", asked, &b.w.serverLog))
	}
	if !r.refused() {
		b.w.gateway.wake()
	}
	return r
}

// reply is what a visitor can tell from an answer.
type reply struct {
	status     int
	location   string // without its query
	retryAfter time.Duration
	page       string
}

func (r reply) refused() bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
}

// rejected reports that what was typed was not accepted.
func (r reply) rejected() bool { return r.status == http.StatusBadRequest }

func (r reply) leadsTo(path string) bool { return r.location == path }

func (r reply) hasField(name string) bool { return strings.Contains(r.page, `name="`+name+`"`) }

// valueOf returns the value of a hidden field.
func (r reply) valueOf(name string) string {
	_, rest, _ := strings.Cut(r.page, `name="`+name+`" value="`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

// recorder is a ResponseWriter that keeps the answer.
type recorder struct {
	status int
	header http.Header
	body   strings.Builder
}

func serve(site http.Handler, r *http.Request) *recorder {
	answer := &recorder{status: http.StatusOK, header: http.Header{}}
	site.ServeHTTP(answer, r)
	return answer
}

func (r *recorder) Header() http.Header            { return r.header }
func (r *recorder) WriteHeader(status int)         { r.status = status }
func (r *recorder) Write(data []byte) (int, error) { return r.body.Write(data) }
