package tests

import (
	_ "embed"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"holdfast/internal/rig"
)

// This file checks a page. pages_test.go finds the pages to check.

var screenshots = flag.String("screenshots", "",
	"a folder in which TestEveryPage saves a picture of each page and mail")

//go:embed testdata/audit.js
var auditScript string

const phoneWidth, desktopWidth = 360, 1280

// walk is a browser that checks each page that it comes to, unless it has seen its like.
type walk struct {
	*rig.Browser
	t    *testing.T
	s    *life
	axe  string
	seen map[string]bool

	router *echo.Echo      // of the first server, which has every route
	routes map[string]bool // those that have shown a page
}

func newWalk(t *testing.T) *walk {
	t.Helper()
	axe, err := os.ReadFile("../../../.tools/axe-core/node_modules/axe-core/axe.min.js")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI may not skip this test, so run `make axe`: %v", err)
	} else if err != nil {
		t.Skip("run `make axe` to install axe-core for this test")
	}
	router := startLife(t).router()
	return &walk{
		Browser: rig.NewBrowser(t, "", rig.BrowserOptions{Width: phoneWidth}), axe: string(axe), router: router,
		seen: map[string]bool{}, routes: map[string]bool{},
	}
}

// start begins a journey on a new server, with no cookies.
func (w *walk) start(settings ...string) *life {
	w.t.Helper()
	w.s = startLife(w.t, settings...)
	w.Reuse(w.t, w.s.URL)
	return w.s
}

// visit opens a page that must show these words.
func (w *walk) visit(target, words string) {
	w.t.Helper()
	w.Open(target)
	w.check(words)
}

// press fills in fields, and presses a button or link that leads to a page with these words.
func (w *walk) press(label, words string, fields ...string) {
	w.t.Helper()
	pressThrough(w.Browser, label, fields...)
	w.check(words)
}

func pressThrough(b *rig.Browser, label string, fields ...string) {
	for i := 0; i < len(fields); i += 2 {
		b.Fill(fields[i], fields[i+1])
	}
	leavePage(b, func() { b.Press(label) })
}

// leavePage waits for the page that act leads to, which may look just like this one.
func leavePage(b *rig.Browser, act func()) {
	b.Eval("window.left = true", nil)
	act()
	b.WaitFor(`!window.left && document.readyState == "complete"`)
}

func (w *walk) read(script string) (value string) {
	w.t.Helper()
	w.Eval(script, &value)
	return value
}

func (w *walk) check(words string) {
	w.t.Helper()
	w.WaitText(words)
	route := w.router.NewContext(nil, nil)
	w.router.Router().Find(http.MethodGet, w.Path(), route)
	w.routes[route.Path()] = true
	w.audit(false)
}

// checkMail checks each kind of mail that the journey has sent.
func (w *walk) checkMail() {
	w.t.Helper()
	for _, m := range w.s.delivered().All("", "") {
		if m.HTML != "" && !w.seen[m.Subject] {
			w.seen[m.Subject] = true
			w.Open("about:blank")
			w.Eval(fmt.Sprintf("document.write(%q); document.close()", m.HTML), nil)
			w.audit(true)
		}
	}
}

var figures, notWords = regexp.MustCompile(`\d+`), regexp.MustCompile(`\W+`)

func (w *walk) audit(mail bool) {
	w.t.Helper()
	likeness := figures.ReplaceAllString(w.Text(), "")
	if w.seen[likeness] {
		return
	}
	w.seen[likeness] = true
	title := w.read(`document.querySelector("h1").innerText`)
	const unfold = `window.folded = document.querySelectorAll("details:not([open])"); ` +
		`folded.forEach(d => d.open = true)`
	w.Eval(w.axe+"\n"+auditScript+"; "+unfold, nil)

	// The width decides the layout and the scheme decides the colours, so the second look at
	// each width is at colours alone.
	for i, look := range []struct {
		width int
		dark  bool
	}{{desktopWidth, false}, {desktopWidth, true}, {phoneWidth, true}, {phoneWidth, false}} {
		if i%2 == 0 {
			w.Resize(look.width)
		} else {
			w.SetDark(look.dark)
		}
		var faults []string
		w.Eval(fmt.Sprintf("audit({coloursOnly: %t, mail: %t})", i%2 == 1, mail), &faults)
		for _, fault := range faults {
			w.t.Errorf("%s (%q) at %+v: %s", w.Path(), title, look, fault)
		}
		if i%2 == 1 {
			w.picture(fmt.Sprintf("%03d %s %s %d", len(w.seen), path.Base(w.t.Name()), title, look.width))
		}
	}
	w.Eval("folded.forEach(d => d.open = false)", nil)
}

func (w *walk) picture(name string) {
	w.t.Helper()
	if *screenshots == "" {
		return
	}
	if err := os.MkdirAll(*screenshots, 0o750); err != nil {
		w.t.Fatal(err)
	}
	w.Screenshot(filepath.Join(*screenshots, strings.ToLower(notWords.ReplaceAllString(name, "-"))+".png"))
}
