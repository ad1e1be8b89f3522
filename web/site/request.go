package site

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/internal/secret"
	"holdfast/templates"
)

// Request is one visit to a page.
type Request struct {
	echo.Context
	Browser *auth.Browser
	Session *auth.Session // set by LoadSession
	Page    templates.Page

	site     *Site
	had      auth.Tokens // what the browser sent
	lastNext string      // the return address that the browser last had
	hadDone  string      // what GoDone left
	leaves   bool
}

func (s *Site) newRequest(c echo.Context) *Request {
	request := c.Request()
	r := &Request{Context: c, site: s}
	printer := s.Languages.Match(request.Header.Get("Accept-Language"))
	r.Page = templates.Page{
		Printer:  printer,
		Browser:  printer,
		Name:     s.Auth.Name,
		LogoURL:  s.LogoURL,
		ThemeURL: s.ThemeURL,
		Footer:   s.Footer,
		Has:      s.features,
		Path:     request.URL.Path,
		Stencils: &s.stencils,
	}
	if request.URL.RawQuery != "" {
		r.Page.Next = LocalPath(c.QueryParam("next"))
		r.PreferLanguages(r.appHint("ui_locales"))
	}
	r.readCookies()
	r.Browser = &auth.Browser{
		Origin: auth.Origin{Source: s.Source(c), UserAgent: request.UserAgent(), Language: r.Page.Browser.Tag()},
		Tokens: r.had,
	}
	c.Response().Before(r.writeHeaders)
	return r
}

// Ctx is the request's context.
func (r *Request) Ctx() context.Context { return r.Request().Context() }

// Field returns a posted field. Unlike Echo's FormValue it never reads the query.
// It is a copy, so that a cache that keeps it does not keep the whole form.
func (r *Request) Field(name string) string { return strings.Clone(r.Request().PostForm.Get(name)) }

// T translates into the visitor's language.
func (r *Request) T(format string, args ...any) string { return r.Page.Printer.T(format, args...) }

// LoadSession sets Session and turns the page to its account's language, or returns auth.ErrNoSession.
func (r *Request) LoadSession() (err error) {
	r.Session, err = r.site.Auth.Session(r.Ctx(), r.Browser.Session)
	if err == nil && r.Session.Language != r.Page.Printer.Tag() {
		r.Page.Printer = r.site.Languages.Match(r.Session.Language, r.Page.Browser.Tag())
	}
	return err
}

// HasSession is LoadSession for a page that also serves people who are not signed in.
func (r *Request) HasSession() (bool, error) {
	err := r.LoadSession()
	if errors.Is(err, auth.ErrNoSession) {
		return false, nil
	}
	return err == nil, err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Show renders a page.
func (r *Request) Show(status int, page templ.Component) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	r.Page.Now = r.site.Clock()
	r.Page.Once = secret.NewToken()
	if err := page.Render(templates.WithPage(context.WithoutCancel(r.Ctx()), &r.Page), buffer); err != nil {
		return err
	}
	r.Response().Header()[echo.HeaderContentLength] = []string{strconv.Itoa(buffer.Len())}
	return r.HTMLBlob(status, buffer.Bytes())
}

// Go redirects to a path on this site.
func (r *Request) Go(path string) error { return r.Redirect(http.StatusSeeOther, path) }

// GoOn redirects to where the visitor was heading before they signed in.
func (r *Request) GoOn() error { return r.Go(cmp.Or(r.Page.Next, "/account")) }

// LeadsAway says that this page's forms may end on another site. Browsers apply
// form-action to every redirect that follows a form.
func (r *Request) LeadsAway() { r.leaves = true }

const maxNext = 8 << 10

// LocalPath returns path if a browser would keep it on this site, and otherwise "".
func LocalPath(path string) string {
	startsHere := strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//")
	mayBeRespelt := func(r rune) bool { return r <= ' ' || r == '\\' || r > '~' } // by a browser, into "//"
	if !startsHere || len(path) > maxNext || strings.ContainsFunc(path, mayBeRespelt) {
		return ""
	}
	if _, err := url.ParseRequestURI(path); err != nil {
		return ""
	}
	return path
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"

var (
	pageHeaders = http.Header{
		"Cache-Control":           {"no-store"},
		"Content-Security-Policy": {contentPolicy + "; form-action 'self'"},
		"Referrer-Policy":         {"same-origin"}, // no-referrer would blank the Origin of forms
		"X-Content-Type-Options":  {"nosniff"},
	}
	leavingPolicy = []string{contentPolicy}
	alwaysHTTPS   = []string{"max-age=31536000"}
)

func (r *Request) writeHeaders() {
	header := r.Response().Header()
	for name, value := range pageHeaders {
		header[name] = value
	}
	if r.leaves || r.Page.Next != "" {
		header["Content-Security-Policy"] = leavingPolicy
	}
	if r.site.secure {
		header["Strict-Transport-Security"] = alwaysHTTPS
	}
	r.writeCookies()
}

// ShowOutcome ends a visit on one of the plain pages that say how things stand.
func (r *Request) ShowOutcome(outcome templates.Outcome) error {
	return r.Show(http.StatusOK, templates.OutcomePage(outcome, time.Time{}))
}
