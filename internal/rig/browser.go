package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
)

// BrowserOptions are chosen when a browser starts.
type BrowserOptions struct {
	Width        int // 1280 if zero
	Dark         bool
	NoJavaScript bool
	Hosts        map[string]string // made-up host names, and the loopback host:port that serves each
	Flags        map[string]any    // more of Chromium's flags, without their dashes
}

// Browser is a tab in a headless Chromium with a profile of its own.
type Browser struct {
	Context context.Context // for chromedp's own functions

	t      testing.TB
	base   string
	mu     sync.Mutex
	errors []string
}

// NewBrowser starts Chromium. Without one the test is skipped, or fails if CI=true.
// Passkeys need a baseURL on localhost, not on an IP address.
func NewBrowser(t testing.TB, baseURL string, options BrowserOptions) *Browser {
	t.Helper()
	allocator, stop := chromedp.NewExecAllocator(context.Background(), chromiumFlags(t, options)...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	must(t, chromedp.Do(ctx))

	b := &Browser{Context: ctx, t: t, base: baseURL}
	b.collectErrors()
	if options.Width == 0 {
		options.Width = 1280
	}
	b.Resize(options.Width)
	b.SetDark(options.Dark)
	scripts := emulation.SetScriptExecutionDisabledParams{Value: options.NoJavaScript}
	_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, scripts)
	must(t, err)
	// A headless window may start without the focus, and then shows none.
	focus := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focus)
	must(t, err)
	return b
}

// chromiumFlags keep the browser to loopback and the test's own hosts.
func chromiumFlags(t testing.TB, options BrowserOptions) []chromedp.ExecAllocatorOption {
	t.Helper()
	var rules string
	for host, address := range options.Hosts {
		rules += "MAP " + host + " " + address + ", "
	}
	flags := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findChromium(t)),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // the sandbox refuses to run as root
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", rules+"MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		chromedp.WSURLReadTimeout(3*patience),
	)
	for name, value := range options.Flags {
		flags = append(flags, chromedp.Flag(name, value))
	}
	return flags
}

// collectErrors starts gathering what Errors returns.
func (b *Browser) collectErrors() {
	console := chromedp.Console(b.Context)
	go func() {
		for m, err := range console {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy") {
				b.mu.Lock()
				b.errors = append(b.errors, m.Text)
				b.mu.Unlock()
			}
		}
	}()
}

// Reuse hands the browser, without its cookies, to a subtest. That is quicker than starting another.
func (b *Browser) Reuse(t testing.TB, baseURL string) {
	t.Helper()
	b.t, b.base = t, baseURL
	b.Open("about:blank")
	_, err := chromedp.Call(b.Context, network.ClearBrowserCookies, struct{}{})
	must(t, err)
}

func findChromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("Chromium is not on PATH, and CI may not skip browser tests")
	}
	t.Skip("install Chromium to run this browser test")
	return ""
}

func run[T any](b *Browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.Context, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (b *Browser) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := run(b, chromedp.Steps(steps...)); err != nil {
		b.fail("%s: %v", what, err)
	}
}

func (b *Browser) fail(format string, args ...any) {
	b.t.Helper()
	what := fmt.Sprintf(format, args...)
	b.t.Fatalf("%s; the page is:\n%s\n%s\nscript errors: %q", what, b.Path(), b.Text(), b.Errors())
}

// Errors lists uncaught exceptions and breaches of the content security policy so far.
func (b *Browser) Errors() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.errors)
}

// Resize sets the window's width.
func (b *Browser) Resize(width int) {
	b.t.Helper()
	b.do("resizing", chromedp.EmulateViewport(int64(width), 800))
}

// SetDark chooses the colour scheme.
func (b *Browser) SetDark(dark bool) {
	b.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}}
	_, err := chromedp.Call(b.Context, emulation.SetEmulatedMedia, media)
	must(b.t, err)
}

// AddAuthenticator gives the browser a passkey device that agrees to everything,
// autofill included, and returns a function that takes it away.
func (b *Browser) AddAuthenticator(verifiesUser bool) (remove func()) {
	b.t.Helper()
	_, err := chromedp.Call(b.Context, webauthn.Enable, webauthn.EnableParams{})
	must(b.t, err)
	device := webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol:                    webauthn.AuthenticatorProtocolCtap2,
		Transport:                   webauthn.AuthenticatorTransportInternal,
		HasResidentKey:              true,
		AutomaticPresenceSimulation: true,
		HasUserVerification:         verifiesUser,
		IsUserVerified:              verifiesUser,
	}}
	added, err := chromedp.Call(b.Context, webauthn.AddVirtualAuthenticator, device)
	must(b.t, err)
	return func() {
		which := webauthn.RemoveVirtualAuthenticatorParams(added)
		_, err := chromedp.Call(b.Context, webauthn.RemoveVirtualAuthenticator, which)
		must(b.t, err)
	}
}

// WithoutAutofill makes later pages find a browser that offers no passkeys in its fields.
func (b *Browser) WithoutAutofill() {
	b.t.Helper()
	b.OnEveryPage("PublicKeyCredential.isConditionalMediationAvailable = async () => false")
}

// OnEveryPage runs a script before those of each later page, until it is stopped.
func (b *Browser) OnEveryPage(source string) (stop func()) {
	b.t.Helper()
	script := page.AddScriptToEvaluateOnNewDocumentParams{Source: source}
	added, err := chromedp.Call(b.Context, page.AddScriptToEvaluateOnNewDocument, script)
	must(b.t, err)
	return func() {
		which := page.RemoveScriptToEvaluateOnNewDocumentParams(added)
		_, err := chromedp.Call(b.Context, page.RemoveScriptToEvaluateOnNewDocument, which)
		must(b.t, err)
	}
}

// Open loads a path or URL.
func (b *Browser) Open(target string) {
	b.t.Helper()
	if strings.HasPrefix(target, "/") {
		target = b.base + target
	}
	b.do("opening "+target, chromedp.Navigate(target))
}

// Fill types into the visible field with this name, replacing what it held.
func (b *Browser) Fill(name, value string) {
	b.t.Helper()
	field := fmt.Sprintf(`[...document.getElementsByName(%q)].find(e => e.checkVisibility())`, name)
	b.WaitFor(`document.readyState == "complete" && (e => e && (e.focus(), e.value = "", true))(` + field + `)`)
	b.do("typing into "+name, chromedp.KeyEvent(value))
}

// Type sends keys to whatever has the focus. Tab is "\t" and Enter is "\r".
func (b *Browser) Type(keys string) {
	b.t.Helper()
	b.do("typing", chromedp.KeyEvent(keys))
}

// Press clicks the button, link, label or summary with this text, or else the
// first that starts with it, once it is visible and enabled. It does not wait for
// what follows: use WaitText or WaitPath.
func (b *Browser) Press(label string) {
	b.t.Helper()
	x, y := b.placeOf(label)
	b.do("pressing "+label, chromedp.MouseClickXY(x, y))
}

// DoubleClick is Press, twice in the same place.
func (b *Browser) DoubleClick(label string) {
	b.t.Helper()
	x, y := b.placeOf(label)
	b.do("pressing "+label+" twice", chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y))
}

func (b *Browser) placeOf(label string) (x, y float64) {
	b.t.Helper()
	find := fmt.Sprintf(`(label => {
		const text = e => e.innerText.replace(/\s+/g, " ").trim();
		const all = [...document.querySelectorAll("button, a, label, summary")].filter(e => e.checkVisibility());
		const e = all.find(e => text(e) == label) ?? all.find(e => text(e).startsWith(label));
		if (!e || e.disabled || document.readyState != "complete") return null;
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width/2, box.y + box.height/2];
	})(%q)`, label)
	var at []float64
	found := eventually(func() bool {
		at, _ = run(b, chromedp.Evaluate[[]float64](find))
		return at != nil
	})
	if !found {
		b.fail("nothing to press says %q", label)
	}
	return at[0], at[1]
}

// Text is what the page shows, with single spaces. It is empty between pages.
func (b *Browser) Text() string {
	text, _ := run(b, chromedp.Evaluate[string](`document.body.innerText`))
	return squeeze(text)
}

// Path is the path in the address bar. It is empty between pages.
func (b *Browser) Path() string {
	path, _ := run(b, chromedp.Evaluate[string](`location.pathname`))
	return path
}

// WaitText waits until the page shows these words.
func (b *Browser) WaitText(words string) {
	b.t.Helper()
	if !eventually(func() bool { return strings.Contains(b.Text(), words) }) {
		b.fail("want %q", words)
	}
}

// WaitPath waits until the page at this path has loaded.
func (b *Browser) WaitPath(path string) {
	b.t.Helper()
	b.WaitFor(fmt.Sprintf(`location.pathname == %q && document.readyState == "complete"`, path))
}

// WaitFor waits until a JavaScript expression is true.
func (b *Browser) WaitFor(expression string) {
	b.t.Helper()
	isTrue := func() bool {
		ok, _ := run(b, chromedp.Evaluate[bool]("!!("+expression+")"))
		return ok
	}
	if !eventually(isTrue) {
		b.fail("never true: %s", expression)
	}
}

// Eval runs JavaScript, awaits it, and decodes its value into result unless that is nil.
func (b *Browser) Eval(script string, result any) {
	b.t.Helper()
	value, err := run(b, chromedp.Evaluate[[]byte](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.fail("running a script: %v", err)
	}
	if result != nil {
		must(b.t, json.Unmarshal(value, result))
	}
}

// SkipAhead moves this page's wall clock on, as a phone's sleep would, so that a
// test need not sit through a countdown.
func (b *Browser) SkipAhead(d time.Duration) {
	b.t.Helper()
	b.Eval(fmt.Sprintf(`(now => { Date.now = () => now() + %d })(Date.now)`, d.Milliseconds()), nil)
}

// Screenshot saves the whole page as a PNG file.
func (b *Browser) Screenshot(path string) {
	b.t.Helper()
	png, err := run(b, chromedp.FullScreenshot(100))
	must(b.t, err)
	must(b.t, os.WriteFile(path, png, 0o600))
}
