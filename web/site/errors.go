package site

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"holdfast/auth"
	"holdfast/internal/problem"
	"holdfast/limits"
	"holdfast/templates"
)

// Problems with a request itself.
var (
	ErrBadRequest = problem.New(http.StatusBadRequest, "bad_request", "the request is malformed")
	ErrNotFound   = problem.New(http.StatusNotFound, "not_found", "there is no such page")
	errTooLarge   = problem.New(http.StatusRequestEntityTooLarge, "too_large", "the request is too large")
	errCrossSite  = problem.New(http.StatusForbidden, "cross_site", "the form came from another site")
)

// Fields name the boxes of a form that problems can blame. Those left empty blame none.
type Fields struct{ Identifier, Password, Code, Username, Name string }

func (f Fields) box(field problem.Field) string {
	switch field {
	case problem.Identifier, problem.Email, problem.Phone:
		return f.Identifier
	case problem.Password:
		return f.Password
	case problem.Code:
		return f.Code
	case problem.Username:
		return f.Username
	case problem.Name:
		return f.Name
	}
	return ""
}

// Again shows a form once more after an error that retyping or waiting can put
// right. Any other error is returned.
func (r *Request) Again(err error, fields Fields, page templ.Component) error {
	p := problem.Of(err)
	if p.OurFault() {
		return err
	}
	if refusal, ok := errors.AsType[*limits.Refusal](err); ok {
		RetryAfter(r.Response().Header(), refusal.Until.Sub(r.site.Clock()))
		r.ShowWait(*refusal)
		r.Page.Wait.Refused = true
		return r.Show(p.Status, page)
	}
	shown := templates.Problem{Field: fields.box(p.Field), Message: templates.FormProblem(r.Page.Printer, p.Code)}
	if wrong, ok := errors.AsType[*limits.Wrong](err); ok {
		r.ShowWait(wrong.Next)
		switch {
		case wrong.Last || wrong.Next.Held:
			shown = r.lastWrongSecret(fields, p)
		case shown.Message == "":
			shown = r.wrongSecret(fields)
		}
	}
	if shown.Message == "" {
		return err
	}
	r.Page.Problem = shown
	return r.Show(p.Status, page)
}

// ShowWait has the page tell of a wait.
func (r *Request) ShowWait(wait limits.Refusal) {
	r.Page.Wait = templates.Wait{
		Until: wait.Until, Held: wait.Held, Shared: wait.Shared, NoSkip: !r.Browser.CountedAs.CanSkip(),
	}
}

// lastWrongSecret is for a page that takes no other try, so it neither asks for one nor blames a box.
func (r *Request) lastWrongSecret(f Fields, p *problem.Error) templates.Problem {
	switch {
	case p == auth.ErrNoMatch:
		return templates.Problem{Message: templates.FormProblem(r.Page.Printer, p.Code)}
	case f.Code != "":
		return templates.Problem{Message: r.T("That code is not right")}
	case f.Identifier == "":
		return templates.Problem{Message: r.T("That password is not right")}
	}
	return templates.Problem{Message: r.T("Those details are not right")}
}

// wrongSecret is worded by what the form asked for. Beside an identifier, it blames neither.
func (r *Request) wrongSecret(f Fields) templates.Problem {
	switch {
	case f.Code != "":
		return templates.Problem{Field: f.Code, Message: r.T("That code is not right. Check it and try again")}
	case f.Identifier == "":
		return templates.Problem{Field: f.Password, Message: r.T("That password is not right")}
	}
	return templates.Problem{Message: r.T("Those details are not right. Check them and try again")}
}

// BusyWait is how long a 503 asks its reader to wait.
const BusyWait = 5 * time.Second

// RetryAfter tells a wait in whole seconds, rounded up.
func RetryAfter(header http.Header, wait time.Duration) {
	seconds := max(1, (wait+time.Second-1)/time.Second)
	header.Set("Retry-After", strconv.Itoa(int(seconds)))
}

// fail is the one place where an error that no form can fix becomes a reply.
func (r *Request) fail(err error) error {
	if r.Response().Committed {
		return nil
	}
	p := problem.Of(err)
	switch {
	case p == auth.ErrNoSession || p == auth.ErrStale:
		return r.Go(SignInURL(r.wayBack(), p == auth.ErrStale))
	case p.Status == http.StatusTooManyRequests:
		return r.Again(err, Fields{}, r.refusalPage())
	case p.Status == http.StatusServiceUnavailable:
		RetryAfter(r.Response().Header(), BusyWait)
	}
	outcome := templates.OutcomeOf(p.Code, p.Status)
	if outcome == templates.Broken || outcome == templates.Unavailable {
		// The route, not the path, which may hold a link's token.
		r.site.Log.Error("request failed", "route", r.Path(), "error", err)
	}
	var coolingUntil time.Time
	if r.Session != nil {
		coolingUntil = r.Session.CoolingUntil
	}
	return r.Show(p.Status, templates.OutcomePage(outcome, coolingUntil))
}

// refusalPage is for a refusal that came before any form could be shown again.
func (r *Request) refusalPage() templ.Component {
	if r.Session != nil {
		return templates.ShareSpentPage()
	}
	for _, newcomers := range []string{"/signup", "/setup"} {
		if strings.HasPrefix(r.Page.Path, newcomers) {
			return templates.NewcomersHoldPage(newcomers)
		}
	}
	return templates.HoldPage(r.Field("identifier"), "/login")
}

// wayBack is the page to return to after signing in. A form returns to its own page.
func (r *Request) wayBack() string {
	request := r.Request()
	if request.Method != http.MethodPost {
		return LocalPath(request.URL.RequestURI())
	}
	from, err := url.Parse(request.Referer())
	if err != nil || from.Host != r.site.Auth.BaseURL.Host {
		return ""
	}
	return LocalPath(from.RequestURI())
}
