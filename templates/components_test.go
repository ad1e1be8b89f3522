package templates

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"holdfast/templates/translate"

	"github.com/PuerkitoBio/goquery"
	"github.com/a-h/templ"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func samplePage(problem Problem) *Page {
	return &Page{Printer: translate.English(), Name: "Holdfast", Now: noon, CSRF: "token", Problem: problem}
}

// nest is templ's @parent { children }.
func nest(parent templ.Component, children ...templ.Component) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		return parent.Render(templ.WithChildren(ctx, templ.Join(children...)), w)
	})
}

func parse(t *testing.T, p *Page, c templ.Component) *goquery.Document {
	t.Helper()
	var html strings.Builder
	if err := c.Render(WithPage(t.Context(), p), &html); err != nil {
		t.Fatal(err)
	}
	doc, err := goquery.NewDocumentFromReader(strings.NewReader(html.String()))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestAProblemShowsInTitleSummaryAndField(t *testing.T) {
	doc := parse(t, samplePage(Problem{"password", "Enter a password"}), nest(Card("Sign in"), nest(Form("/login"),
		TextField(Field{Name: "identifier", Value: `"><b>`, Autofocus: true}),
		PasswordField(Field{Name: "password", Value: "secret", Hint: "A hint"}))))
	for _, selector := range []string{
		`title:contains("Error: Sign in")`,
		`.problems[autofocus] a[href="#password"]:contains("Enter a password")`,
		`#password[aria-invalid=true][aria-describedby="password-hint password-error"]:not([value])`,
		`#password-error:contains("Enter a password")`,
		`#identifier[value='"><b>']:not([autofocus]):not([aria-invalid])`,
		`form[method=post] [name=csrf][value=token]`,
	} {
		if doc.Find(selector).Length() != 1 {
			t.Errorf("no %s", selector)
		}
	}
}

func TestSayKeepsTypedTextAsText(t *testing.T) {
	doc := parse(t, samplePage(Problem{}), say("%s asked %d times for %s.", "<i>\x002\x00", 3, Strong("<u>")))
	if got := doc.Text(); got != "<i>2 asked 3 times for <u>." || doc.Find("strong").Length() != 1 {
		t.Errorf("%q", got)
	}
}

func TestTheClosestTabIsCurrent(t *testing.T) {
	tabs := []Tab{{URL: "/admin"}, {URL: "/admin/holds"}}
	cases := map[string]string{
		"/admin":         "/admin",
		"/admin/holds/7": "/admin/holds",
		"/admin/holdsx":  "/admin",
		"/account":       "",
	}
	for path, want := range cases {
		if got := currentTab(tabs, path); got != want {
			t.Errorf("%s is under %q, want %q", path, got, want)
		}
	}
}
