package site

import (
	"net/url"
	"strings"
	"time"
)

// Word of what a form has done travels in a cookie that the next request uses up. In the
// address it would come back with a reload, a bookmark or a sign-in, when it may no longer be true.

const doneLife = time.Minute

// GoDone redirects to a path on this site, whose page can then ask Done, once.
func (r *Request) GoDone(path, done string) error {
	page, _, _ := strings.Cut(path, "?")
	r.hadDone = "" // or writeCookies would delete the new one
	r.setCookie(doneCookie, url.Values{page: {done}}.Encode(), doneLife)
	return r.Go(path)
}

// Done is what GoDone left for this page, or "".
func (r *Request) Done() string {
	left, _ := url.ParseQuery(r.hadDone) // what cannot be read says nothing
	return left.Get(r.Page.Path)
}
