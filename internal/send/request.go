package send

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	timeout  = 20 * time.Second // for one whole attempt
	maxReply = 64 << 10
)

// client is shared, so that connections are reused. It follows no redirect,
// which would carry codes and credentials to an address that nobody configured.
var client = &http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: maxReply,
	},
}

type reply struct {
	status int
	body   []byte
}

func (r reply) ok() bool { return r.status/100 == 2 }

// refusal judges a reply by its status alone.
func (r reply) refusal(peer string) *Error {
	temporary := r.status >= 500 || r.status == http.StatusRequestTimeout ||
		r.status == http.StatusTooEarly || r.status == http.StatusTooManyRequests
	reason := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", peer, r.status, http.StatusText(r.status)))
	if r.status/100 == 3 {
		reason += "; redirects are not followed, so set url to the final address"
	}
	return &Error{Reason: reason, Permanent: !temporary}
}

// request makes one HTTP request to the peer, whom its errors name.
func request(ctx context.Context, peer, method, address string, header http.Header, body []byte) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, &Error{Reason: "the address of " + peer + " is not valid; check url", Permanent: true}
	}
	req.Header.Set("User-Agent", "Holdfast")
	maps.Copy(req.Header, header)
	resp, err := client.Do(req)
	if err != nil {
		return reply{}, unreachable(ctx, peer, err)
	}
	defer func() { _ = resp.Body.Close() }()
	// A body cut short does not undo the status that came before it.
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	return reply{resp.StatusCode, data}, nil
}

// PostForm posts a form to the peer, whom its errors name, and returns the status of the reply.
func PostForm(ctx context.Context, peer, address string, form url.Values) (status int, err error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	answer, err := request(ctx, peer, http.MethodPost, address, header, []byte(form.Encode()))
	return answer.status, err
}

// parseAddress never quotes the address, which may hold a credential.
func parseAddress(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return nil, errors.New("url must be a full address, such as https://gateway.example.com/send")
	}
	return u, nil
}

// vendorAddress applies the url setting. One without a path keeps the vendor's.
func vendorAddress(override, origin, path string) (string, error) {
	u, err := parseAddress(cmp.Or(override, origin))
	if err != nil {
		return "", err
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = path
	}
	return u.String(), nil
}

func basicAuth(header http.Header, user, password string) {
	(&http.Request{Header: header}).SetBasicAuth(user, password)
}
