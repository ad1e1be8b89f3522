package rig

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// Visitor is a browser without JavaScript. Once its fields are set, it may make
// requests in parallel.
type Visitor struct {
	Address     string            // sent as X-Forwarded-For
	Header      http.Header       // sent with every request, over the usual ones; may hold Host
	NoRedirects bool              // stop at the first reply
	SolveWork   bool              // solve the proof of work on forms that have one, as the script would
	Hosts       map[string]string // made-up host names, and the loopback host:port that serves each
	Site        http.Handler      // if set, it answers every request, with no network

	t         testing.TB
	base      *url.URL
	jar       *jar
	transport *http.Transport
}

// NewVisitor returns a visitor with no cookies, whose paths start from baseURL.
func NewVisitor(t testing.TB, baseURL string) *Visitor {
	t.Helper()
	base, err := url.Parse(baseURL)
	must(t, err)
	v := &Visitor{t: t, base: base, jar: newJar(nil), Header: http.Header{}, Hosts: map[string]string{}}
	v.transport = &http.Transport{DialContext: v.dial}
	t.Cleanup(v.transport.CloseIdleConnections)
	return v
}

// Clone returns a visitor that starts with copies of this one's cookies and settings.
func (v *Visitor) Clone() *Visitor {
	c := NewVisitor(v.t, v.base.String())
	c.Address = v.Address
	c.NoRedirects = v.NoRedirects
	c.SolveWork = v.SolveWork
	c.Header = v.Header.Clone()
	c.Hosts = maps.Clone(v.Hosts)
	c.Site = v.Site
	c.jar = v.jar.clone()
	c.transport.TLSClientConfig = v.transport.TLSClientConfig
	return c
}

// Trust accepts the certificate that client does, such as an httptest server's.
func (v *Visitor) Trust(client *http.Client) {
	v.transport.TLSClientConfig = client.Transport.(*http.Transport).TLSClientConfig
}

func (v *Visitor) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	if mapped, ok := v.Hosts[host]; ok {
		address = mapped
		host, _, _ = net.SplitHostPort(address)
	}
	if ip, _ := netip.ParseAddr(host); host != "localhost" && !ip.IsLoopback() {
		return nil, fmt.Errorf("%s is not on loopback; add it to Hosts, or set NoRedirects", host)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// Cookies lists what the visitor would send to the base URL.
func (v *Visitor) Cookies() []*http.Cookie { return v.jar.Cookies(v.base) }

// SetCookie stores a cookie as if the base URL had set it. A negative MaxAge deletes one.
func (v *Visitor) SetCookie(c *http.Cookie) { v.jar.SetCookies(v.base, []*http.Cookie{c}) }

// Get opens a path or URL, as if typed into the address bar.
func (v *Visitor) Get(target string) *Page {
	v.t.Helper()
	return v.Do(http.MethodGet, target, nil)
}

// Post sends exactly these fields (name, value, name, value …), as if from one of the site's pages.
func (v *Visitor) Post(target string, fields ...string) *Page {
	v.t.Helper()
	return v.Do(http.MethodPost, target, v.fill(url.Values{}, fields))
}

// Do makes any request. A form, if there is one, is its body.
func (v *Visitor) Do(method, target string, form url.Values) *Page {
	v.t.Helper()
	to, err := v.base.Parse(target)
	must(v.t, err)
	if form == nil {
		return v.request(nil, method, to, nil)
	}
	return v.request(v.base, method, to, form)
}

func (v *Visitor) fill(form url.Values, fields []string) url.Values {
	v.t.Helper()
	if len(fields)%2 != 0 {
		v.t.Fatalf("fields come in pairs of name and value: %q", fields)
	}
	for pair := range slices.Chunk(fields, 2) {
		form.Del(pair[0])
	}
	for pair := range slices.Chunk(fields, 2) {
		form.Add(pair[0], pair[1])
	}
	return form
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// newRequest has the headers that a browser would send from a page, or from the address bar if from is nil.
func (v *Visitor) newRequest(from *url.URL, method string, to *url.URL, form url.Values) *http.Request {
	v.t.Helper()
	r, err := http.NewRequestWithContext(context.Background(), method, to.String(), strings.NewReader(form.Encode()))
	must(v.t, err)
	r.Header.Set("User-Agent", "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0")
	r.Header.Set("Accept", "text/html,*/*;q=0.8")
	switch {
	case from == nil:
		r.Header.Set("Sec-Fetch-Site", "none")
	case origin(from) == origin(to):
		r.Header.Set("Sec-Fetch-Site", "same-origin")
	default:
		r.Header.Set("Sec-Fetch-Site", "cross-site")
	}
	if form != nil {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		r.Header.Set("Origin", origin(from))
	}
	if v.Address != "" {
		r.Header.Set("X-Forwarded-For", v.Address)
	}
	maps.Copy(r.Header, v.Header)
	if host := v.Header.Get("Host"); host != "" {
		r.Host = host
	}
	return r
}

func (v *Visitor) request(from *url.URL, method string, to *url.URL, form url.Values) *Page {
	v.t.Helper()
	r := v.newRequest(from, method, to, form)

	client := http.Client{Transport: v.transport, Jar: v.jar, Timeout: patience}
	if v.Site != nil {
		client.Transport = inProcess{v.Site}
	}
	if v.NoRedirects {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	reply, err := client.Do(r)
	must(v.t, err)
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	must(v.t, err)
	return newPage(v, reply, string(body))
}

// inProcess hands requests straight to a handler.
type inProcess struct{ site http.Handler }

func (t inProcess) RoundTrip(sent *http.Request) (*http.Response, error) {
	received := httptest.NewRequestWithContext(sent.Context(), sent.Method, sent.URL.String(), sent.Body)
	received.Header = sent.Header
	recorder := httptest.NewRecorder()
	t.site.ServeHTTP(recorder, received)
	reply := recorder.Result()
	reply.Request = sent
	return reply, nil
}
