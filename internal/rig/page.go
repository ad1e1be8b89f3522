package rig

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/PuerkitoBio/goquery"
)

// Page is a reply to a Visitor. It stays usable, as an open tab does.
type Page struct {
	Status int
	URL    *url.URL // after redirects
	Path   string
	Header http.Header
	Body   string
	Title  string
	Text   string // what shows without JavaScript, with single spaces
	Doc    *goquery.Document

	v *Visitor
}

func newPage(v *Visitor, reply *http.Response, body string) *Page {
	v.t.Helper()
	doc, err := goquery.NewDocumentFromReader(strings.NewReader(body))
	must(v.t, err)
	return &Page{
		Status: reply.StatusCode,
		URL:    reply.Request.URL,
		Path:   reply.Request.URL.Path,
		Header: reply.Header,
		Body:   body,
		Title:  squeeze(doc.Find("title").First().Text()),
		Text:   shownText(doc.Find("body")),
		Doc:    doc,
		v:      v,
	}
}

func shownText(s *goquery.Selection) string {
	s = s.Clone()
	s.Find("[hidden], script, noscript, style").Remove()
	const setApart = "h1, h2, h3, p, div, li, dt, dd, th, td, label, button, option, summary, header, nav > a"
	s.Find(setApart).AppendHtml(" ").PrependHtml(" ")
	return squeeze(s.Text())
}

func (p *Page) String() string {
	return fmt.Sprintf("%d %s %s\n%s", p.Status, p.URL.RequestURI(), p.Header.Get("Location"), p.Text)
}

func (p *Page) fail(format string, args ...any) {
	p.v.t.Helper()
	p.v.t.Fatalf("%s; the page is:\n%s", fmt.Sprintf(format, args...), p)
}

// Has reports whether the page shows these words.
func (p *Page) Has(words string) bool { return strings.Contains(p.Text, words) }

// WantText fails the test unless the page shows all of these.
func (p *Page) WantText(all ...string) *Page {
	p.v.t.Helper()
	for _, words := range all {
		if !p.Has(words) {
			p.fail("want %q", words)
		}
	}
	return p
}

// WantNoText fails the test if the page shows any of these.
func (p *Page) WantNoText(none ...string) *Page {
	p.v.t.Helper()
	for _, words := range none {
		if p.Has(words) {
			p.fail("do not want %q", words)
		}
	}
	return p
}

// WantStatus fails the test on any other status.
func (p *Page) WantStatus(status int) *Page {
	p.v.t.Helper()
	if p.Status != status {
		p.fail("want status %d", status)
	}
	return p
}

// WantPath fails the test if the visitor ended up anywhere else.
func (p *Page) WantPath(path string) *Page {
	p.v.t.Helper()
	if p.Path != path {
		p.fail("want to be at %s", path)
	}
	return p
}

// Texts returns the text of each element that a CSS selector finds.
func (p *Page) Texts(selector string) []string {
	return p.Doc.Find(selector).Map(func(_ int, s *goquery.Selection) string { return shownText(s) })
}

// Within narrows Follow and Press to the smallest row, item, form or section that has these words.
func (p *Page) Within(words string) *Page {
	p.v.t.Helper()
	return p.narrow("tr, li, .rows > div, .banner, form, section", words)
}

// WithinRow is Within for the rows of a list of labels and values.
func (p *Page) WithinRow(words string) *Page {
	p.v.t.Helper()
	return p.narrow(".rows > div", words)
}

func (p *Page) narrow(selector, words string) *Page {
	p.v.t.Helper()
	var part *goquery.Selection
	for _, s := range p.Doc.Find(selector).EachIter() {
		if text := shownText(s); strings.Contains(text, words) && (part == nil || len(text) < len(shownText(part))) {
			part = s
		}
	}
	if part == nil {
		p.fail("no row or section has %q", words)
	}
	narrowed := *p
	narrowed.Doc = goquery.NewDocumentFromNode(part.Get(0))
	narrowed.Text = shownText(part)
	return &narrowed
}

// labelled finds the first element with exactly this text, or else the first that starts with it.
func (p *Page) labelled(what string, among *goquery.Selection, label string) *goquery.Selection {
	p.v.t.Helper()
	for _, matches := range []func(text, label string) bool{strings.EqualFold, strings.HasPrefix} {
		for _, s := range among.EachIter() {
			if matches(shownText(s), label) {
				return s
			}
		}
	}
	p.fail("no %s says %q", what, label)
	return nil
}

func (p *Page) shown(selector string) *goquery.Selection {
	return p.Doc.Find(selector).Not("[hidden], [hidden] *")
}

func (p *Page) resolve(reference string) *url.URL {
	p.v.t.Helper()
	to, err := p.URL.Parse(reference)
	must(p.v.t, err)
	return to
}

// Get opens a path or URL, as if the page linked to it.
func (p *Page) Get(target string) *Page {
	p.v.t.Helper()
	return p.v.request(p.URL, http.MethodGet, p.resolve(target), nil)
}

// Follow opens the link with this text.
func (p *Page) Follow(link string) *Page {
	p.v.t.Helper()
	return p.Get(p.labelled("link", p.shown("a[href]"), link).AttrOr("href", ""))
}
