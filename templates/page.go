// Package templates holds the pages and the components that they share. It knows
// view data only.
//
// Components take text that is already translated, and show it as text. The
// exception is say, which translates a sentence that has components inside it.
package templates

import (
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"holdfast/static"
	"holdfast/templates/translate"
)

// Page is what every page knows about its request. It must stay comparable: see stencilKey.
type Page struct {
	Printer  *translate.Printer
	Browser  *translate.Printer // the browser's language, which an account's overrides
	Name     string             // the product's name
	LogoURL  string             // empty for the built-in logo
	ThemeURL string             // empty for the built-in colours
	Footer   Footer
	Now      time.Time
	CSRF     string
	Once     string // random; it tells a double click from somebody else's form
	Username string // empty when signed out
	Admin    bool
	Support  bool // they may use only a part of the console
	UTC      bool // times stay in UTC, whatever the browser's zone
	ViewOnly bool // the browser is in a cooling-off of its own
	Path     string
	Next     string // where to go once signed in; each tab carries its own
	Has      Features
	Wait     Wait
	Problem  Problem   // shown at the top, and again beside its field
	Stencils *Stencils // may be nil
}

// Wait is how long the visitor must wait before sending this page's form again.
type Wait struct {
	Until   time.Time
	Held    bool // a hold, rather than a short pause
	Shared  bool // an address is held or a share is spent, which no account's owner is told of
	NoSkip  bool // neither a link nor a recovery code would end it
	Refused bool // this very request came too early
}

func wait(ctx context.Context) Wait { return PageOf(ctx).Wait }

// Features say what this server offers.
type Features struct {
	CodeMode, SMS, Email, Links, Passkeys, Work, SignUp bool
	OneScreen                                           bool // the form that takes a number also signs people up
}

// Carry adds the tab's return address to a path of the sign-in pages.
func (p *Page) Carry(path string) string {
	switch {
	case p.Next == "":
		return path
	case strings.Contains(path, "?"):
		return path + "&next=" + url.QueryEscape(p.Next)
	}
	return path + "?next=" + url.QueryEscape(p.Next)
}

func to(ctx context.Context, path string) string { return PageOf(ctx).Carry(path) }

func has(ctx context.Context) Features { return PageOf(ctx).Has }

func duration(ctx context.Context, d time.Duration) string { return PageOf(ctx).Printer.Duration(d) }

// Problem is something to put right in a submitted form.
type Problem struct {
	Field   string // the field's ID; empty when no one field is to blame
	Message string // translated
}

type pageKey struct{}

// WithPage returns the context in which to render a page.
func WithPage(ctx context.Context, p *Page) context.Context {
	return context.WithValue(ctx, pageKey{}, p)
}

// PageOf returns the page that WithPage put in ctx. There must be one.
func PageOf(ctx context.Context) *Page {
	return ctx.Value(pageKey{}).(*Page)
}

func (p *Page) logo() string {
	if p.LogoURL == "" {
		return static.LogoURL
	}
	return p.LogoURL
}

func (p *Page) hasProblem() bool { return p.Problem.Message != "" }

func (p *Page) problem(id string) string {
	if p.Problem.Field != id {
		return ""
	}
	return p.Problem.Message
}

// secondsUntil rounds up, so that a countdown never ends early.
func (p *Page) secondsUntil(until time.Time) string {
	return strconv.FormatInt(int64(max(0, until.Sub(p.Now)+time.Second-1)/time.Second), 10)
}

// t translates a message.
func t(ctx context.Context, format string, args ...any) string {
	return PageOf(ctx).Printer.T(format, args...)
}

// say translates a sentence whose %s values may be components, leaving their
// order to the language: say("Try again in %s.", Countdown(until)).
func say(format string, args ...any) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		// Strings get a marker too, so that nothing a user typed can pass for one.
		const marker = "\x00"
		values := make([]any, len(args))
		parts := map[string]templ.Component{}
		for i, arg := range args {
			name := strconv.Itoa(i)
			values[i] = marker + name + marker
			switch arg := arg.(type) {
			case templ.Component:
				parts[name] = arg
			case string:
				parts[name] = Plain(arg)
			default:
				values[i] = arg
			}
		}
		for i, piece := range strings.Split(t(ctx, format, values...), marker) {
			part := parts[piece]
			if i%2 == 0 || part == nil {
				part = Plain(piece)
			}
			if err := part.Render(ctx, w); err != nil {
				return err
			}
		}
		return nil
	})
}
