package templates

import (
	"context"
	"crypto/rand"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/a-h/templ"

	"holdfast/templates/translate"
)

// A flood asks for the same few pages thousands of times a second, differing only in
// what was typed and where to go next. So within each second such a page is drawn
// once, with a hole for each of those, and then filled in.

// mostStencils bounds one second's pages. Past it they are simply drawn.
const mostStencils = 512

// Stencils holds this second's pages for one site. The zero value is ready.
type Stencils struct {
	mu     sync.RWMutex
	second time.Time
	pages  map[stencilKey][]string
}

// stencilKey is all that such a page depends on, besides what is fixed for the site.
type stencilKey struct {
	printer *translate.Printer
	path    string
	hasNext bool
	wait    Wait
	problem Problem
	view    any
}

// Holes are letters and digits, so escaping leaves them as they are.
var (
	hole      = rand.Text()
	typedHole = hole + "typed" + hole
	nextHole  = hole + "next" + hole
)

// stencilled is a view that can be drawn once for many requests.
type stencilled[V any] interface {
	comparable
	// general returns what was typed, and the view with a hole in its place and each
	// time passed through round.
	general(held bool, round func(time.Time) time.Time) (typed string, view V)
}

func fromStencil[V stencilled[V]](view V, draw func(V) templ.Component) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		p := PageOf(ctx)
		if p.Stencils == nil || p.Username != "" || len(p.Problems) > 1 {
			return draw(view).Render(ctx, w)
		}
		// Pages count whole seconds, so moving every time back to the start of this one
		// changes no countdown.
		second := p.Now.Truncate(time.Second)
		round := func(t time.Time) time.Time {
			if !t.After(p.Now) {
				return time.Time{}
			}
			return second.Add((t.Sub(p.Now) + time.Second - 1).Truncate(time.Second))
		}
		typed, general := view.general(p.Wait.Held, round)
		key := stencilKey{printer: p.Printer, path: p.Path, hasNext: p.Next != "", wait: p.Wait, view: general}
		if key.wait.Until = round(p.Wait.Until); len(p.Problems) == 1 {
			key.problem = p.Problems[0]
		}
		parts := p.Stencils.get(second, key)
		if parts == nil {
			blank := *p
			if blank.Now, blank.Wait = second, key.wait; key.hasNext {
				blank.Next = nextHole
			}
			var page strings.Builder
			if err := draw(general).Render(WithPage(ctx, &blank), &page); err != nil {
				return err
			}
			parts = strings.Split(page.String(), hole)
			p.Stencils.put(second, key, parts)
		}
		return fill(w, parts, typed, p.Next)
	})
}

func fill(w io.Writer, parts []string, typed, next string) error {
	typed, next = templ.EscapeString(typed), url.QueryEscape(next)
	for i, part := range parts {
		if isHole := i%2 == 1; isHole && part == "typed" {
			part = typed
		} else if isHole {
			part = next
		}
		if _, err := io.WriteString(w, part); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stencils) get(second time.Time, key stencilKey) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !second.Equal(s.second) {
		return nil
	}
	return s.pages[key]
}

func (s *Stencils) put(second time.Time, key stencilKey, parts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !second.Equal(s.second) {
		s.second, s.pages = second, map[stencilKey][]string{}
	}
	if len(s.pages) < mostStencils {
		s.pages[key] = parts
	}
}

// withHole leaves an empty text empty, since pages differ for that.
func withHole(typed string) string {
	if typed == "" {
		return ""
	}
	return typedHole
}

// Page is SignInPage, from a stencil.
func (s SignIn) Page() templ.Component { return fromStencil(s, SignInPage) }

func (s SignIn) general(bool, func(time.Time) time.Time) (string, SignIn) {
	typed := s.Identifier
	s.Identifier = withHole(typed)
	return typed, s
}

// Page is VerifyPage, from a stencil.
func (v Verify) Page() templ.Component { return fromStencil(v, VerifyPage) }

func (v Verify) general(held bool, round func(time.Time) time.Time) (string, Verify) {
	typed := v.Typed
	v.Typed, v.Expires, v.ResendAt = withHole(typed), round(v.Expires), round(v.ResendAt)
	if held && !v.Sending {
		v.Expires, v.ResendAt, v.Phone = time.Time{}, time.Time{}, "" // the hold page shows none of them
	} else if v.Stranger && v.Phone == typed {
		v.Phone = v.Typed
	} else if v.Factor != "sms" {
		v.Phone = "" // not shown
	}
	return typed, v
}
