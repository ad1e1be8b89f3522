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
)

// A flood asks for the same few pages thousands of times a second, differing only in
// what was typed, where to go next and a random value. So within each second such a page is drawn
// once, with a hole for each of those, and then filled in.

// mostStencils bounds one second's pages, each of which can keep its request's whole address
// in memory. Past it they are simply drawn.
const mostStencils = 128

// Stencils holds this second's pages for one site. The zero value is ready.
type Stencils struct {
	mu     sync.RWMutex
	second time.Time
	pages  map[stencilKey][]string
}

// stencilKey is the whole of a Page and of its view, and a stencil is drawn from nothing
// else. So two visitors share one only if all their fields are equal, whatever fields are
// added later. One that cannot be compared stops the program from compiling.
type stencilKey struct {
	page Page
	view any
}

// Holes are letters and digits, so escaping leaves them as they are.
var (
	hole      = rand.Text()
	typedHole = hole + "typed" + hole
	onceHole  = hole + "once" + hole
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
		if p.Stencils == nil || p.Username != "" {
			return draw(view).Render(ctx, w)
		}
		typed, generalView := view.general(p.Wait.Held, p.fromStartOfSecond)
		key := stencilKey{page: p.general(), view: generalView}
		parts := p.Stencils.get(key)
		if parts == nil {
			var err error
			parts, err = cut(key.page, draw(generalView))
			if err != nil {
				return err
			}
			p.Stencils.put(key, parts)
		}
		return fill(w, parts, typed, p)
	})
}

// general returns the page as at the start of this second, with holes for where to go next and for Once.
func (p *Page) general() Page {
	general := *p
	general.Now = p.Now.Truncate(time.Second)
	general.Wait.Until = p.fromStartOfSecond(p.Wait.Until)
	if p.Next != "" {
		general.Next = nextHole
	}
	if p.Once != "" {
		general.Once = onceHole
	}
	return general
}

// fromStartOfSecond moves a time so that a countdown from the start of this second shows
// what one from now would. Pages count whole seconds, rounded up.
func (p *Page) fromStartOfSecond(t time.Time) time.Time {
	if !t.After(p.Now) {
		return time.Time{}
	}
	countdown := (t.Sub(p.Now) + time.Second - 1).Truncate(time.Second)
	return p.Now.Truncate(time.Second).Add(countdown)
}

// cut draws a page, and splits it at its holes. The request's context is kept out of reach.
func cut(p Page, view templ.Component) ([]string, error) {
	var html strings.Builder
	err := view.Render(WithPage(context.Background(), &p), &html)
	return strings.Split(html.String(), hole), err
}

func fill(w io.Writer, parts []string, typed string, p *Page) error {
	for i, part := range parts {
		isHole := i%2 == 1
		switch {
		case isHole && part == "typed":
			part = templ.EscapeString(typed)
		case isHole && part == "once":
			part = templ.EscapeString(p.Once)
		case isHole:
			part = url.QueryEscape(p.Next)
		}
		if _, err := io.WriteString(w, part); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stencils) get(key stencilKey) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.pages[key]
}

func (s *Stencils) put(key stencilKey, parts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !key.page.Now.Equal(s.second) {
		s.second = key.page.Now
		s.pages = map[stencilKey][]string{}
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
	v.Typed = withHole(typed)
	v.Expires = round(v.Expires)
	v.ResendAt = round(v.ResendAt)
	v.CodeAt = round(v.CodeAt)
	if held && !v.Sending {
		v.Expires, v.ResendAt, v.Phone = time.Time{}, time.Time{}, "" // the hold page shows none of them
	} else if v.Stranger && v.Phone == typed {
		v.Phone = v.Typed
	} else if v.Factor != "sms" {
		v.Phone = "" // not shown
	}
	return typed, v
}
