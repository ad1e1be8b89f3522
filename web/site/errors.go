package site

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"holdfast/auth"
	"holdfast/auth/password"
	"holdfast/limits"
	"holdfast/templates"
)

var errCrossSite = errors.New("the form came from another site")

// Fields name the boxes of a form that errors can blame. Those left empty blame none.
type Fields struct{ Identifier, Password, Code, Username, Name, Reason string }

// problem words what retyping can put right, and blames a field for it.
func (r *Request) problem(err error, f Fields) (field, message string) {
	is := func(target error) bool { return errors.Is(err, target) }
	switch {
	case is(limits.ErrIdentifier):
		return f.Identifier, r.T("Enter your username, email or phone")
	case is(limits.ErrEmail):
		return f.Identifier, r.T("Enter an email address like name@example.com")
	case is(limits.ErrPhone):
		return f.Identifier, r.T("Enter a mobile number, starting with + and the country code")
	case is(auth.ErrNotTextable):
		return f.Identifier, r.T("We cannot text that number. Enter a mobile number in a country that this service covers")
	case is(auth.ErrDomain):
		return f.Identifier, r.T("Enter an email address at your organisation")
	case is(limits.ErrUsername):
		return f.Username, r.T("Enter a username made of letters, digits, dots, dashes or underscores")
	case is(auth.ErrNameTaken):
		return f.Username, r.T("That username is taken. Choose another")
	case is(auth.ErrName):
		return f.Name, r.T("Enter a name of 100 characters or fewer")
	case is(auth.ErrNoPassword):
		return f.Password, r.T("Enter your password")
	case is(password.ErrTooShort):
		return f.Password, r.T("Use a password of at least 8 characters")
	case is(password.ErrTooLong):
		return f.Password, r.T("Use a password of 256 characters or fewer")
	case is(password.ErrCommon):
		return f.Password, r.T("That password is too easy to guess. Try a few unrelated words")
	case is(auth.ErrCodeForm):
		return f.Code, r.T("Enter the whole code, exactly as it is shown")
	case is(auth.ErrOldCode):
		return f.Code, r.T("That code has been replaced. Use the newest text")
	case is(limits.ErrNeedsLong):
		return f.Code, r.T("Enter two codes, one after the other")
	case is(limits.ErrDead):
		return "", r.T("That code is no longer valid")
	case is(auth.ErrNoTexts):
		return "", r.T("We cannot send a text right now. Use another way")
	case is(auth.ErrPasskey):
		return "", r.T("That passkey was not accepted. Try again, or use another way")
	case is(auth.ErrLanguages):
		return "", r.T("You have changed language several times lately. Choose one that you used before, or try again in some days")
	case is(auth.ErrNoReason):
		return f.Reason, r.T("Enter a reason of 500 characters or fewer")
	}
	if _, wrong := errors.AsType[*limits.Wrong](err); !wrong {
		return "", ""
	}
	switch {
	case f.Code != "":
		return f.Code, r.T("That code is not right. Check it and try again")
	case f.Identifier == "":
		return f.Password, r.T("That password is not right")
	}
	return "", r.T("Those details are not right. Check them and try again")
}

// Again shows a form once more after an error that retyping or waiting can put
// right. Any other error is returned.
func (r *Request) Again(err error, fields Fields, page templ.Component) error {
	if refusal, ok := errors.AsType[*limits.Refusal](err); ok {
		r.retryAfter(refusal.Until.Sub(r.site.Clock()))
		r.Page.Wait = templates.Wait{Until: refusal.Until, Held: refusal.Held, Refused: true}
		return r.Show(http.StatusTooManyRequests, page)
	}
	field, message := r.problem(err, fields)
	if message == "" {
		return err
	}
	r.Page.Problems = append(r.Page.Problems, templates.Problem{Field: field, Message: message})
	if wrong, ok := errors.AsType[*limits.Wrong](err); ok {
		r.Page.Wait = templates.Wait{Until: wrong.Next.Until, Held: wrong.Next.Held}
	}
	return r.Show(http.StatusBadRequest, page)
}

func (r *Request) retryAfter(wait time.Duration) {
	r.Response().Header().Set("Retry-After", strconv.Itoa(int(max(time.Second, wait+time.Second-1)/time.Second)))
}

// outcomes are the errors that have a page of their own.
var outcomes = []struct {
	err    error
	status int
	page   templates.Outcome
}{
	{errCrossSite, http.StatusForbidden, templates.FormRefused},
	{auth.ErrLink, http.StatusGone, templates.LinkExpired},
	{auth.ErrNoFlow, http.StatusBadRequest, templates.StepsExpired},
	{auth.ErrDisabled, http.StatusForbidden, templates.AccountDisabled},
	{auth.ErrNotSetUp, http.StatusForbidden, templates.NotSetUp},
	{auth.ErrEmailTaken, http.StatusConflict, templates.EmailTaken},
	{auth.ErrPhoneTaken, http.StatusConflict, templates.PhoneTaken},
	{auth.ErrNameTaken, http.StatusConflict, templates.NameTaken},
	{auth.ErrCoolingOff, http.StatusForbidden, templates.CoolingOff},
	{auth.ErrLastFactor, http.StatusConflict, templates.LastFactor},
	{auth.ErrLastAdmin, http.StatusConflict, templates.LastAdmin},
	{auth.ErrTooMany, http.StatusConflict, templates.TooMany},
	{auth.ErrRecovering, http.StatusConflict, templates.AlreadyRecovering},
	{auth.ErrNotAdmin, http.StatusForbidden, templates.NotAdmin},
	{auth.ErrWeakSignIn, http.StatusForbidden, templates.WeakSignIn},
	{auth.ErrNotOffered, http.StatusNotFound, templates.NotFound},
	{auth.ErrNoAccount, http.StatusNotFound, templates.NotFound},
	{auth.ErrNotEnough, http.StatusBadRequest, templates.BadRequest},
	{auth.ErrBusy, http.StatusServiceUnavailable, templates.Busy},
	{limits.ErrBusy, http.StatusServiceUnavailable, templates.Busy},
	{auth.ErrNotAvailable, http.StatusServiceUnavailable, templates.Unavailable},
	{context.Canceled, http.StatusServiceUnavailable, templates.Busy},
	{context.DeadlineExceeded, http.StatusServiceUnavailable, templates.Busy},
}

// fail is the one place where an error that no form can fix becomes a reply.
func (r *Request) fail(err error) error {
	if r.Response().Committed {
		return nil
	}
	if errors.Is(err, auth.ErrNoSession) || errors.Is(err, auth.ErrStale) {
		return r.Go(SignInURL(r.wayBack(), errors.Is(err, auth.ErrStale)))
	}
	if _, refused := errors.AsType[*limits.Refusal](err); refused {
		return r.Again(err, Fields{}, templates.HoldPage("", "/login"))
	}
	status, outcome := http.StatusInternalServerError, templates.Broken
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok {
		if status, outcome = routing.Code, templates.BadRequest; status == http.StatusNotFound {
			outcome = templates.NotFound
		}
	}
	for _, o := range outcomes {
		if errors.Is(err, o.err) {
			status, outcome = o.status, o.page
			break
		}
	}
	if outcome == templates.Broken || outcome == templates.Unavailable {
		// The route, not the path, which may hold a link's token.
		r.site.Log.Error("request failed", "route", r.Path(), "error", err)
	}
	if status == http.StatusServiceUnavailable {
		r.retryAfter(5 * time.Second)
	}
	var until time.Time
	if r.Session != nil {
		until = r.Session.CoolingUntil
	}
	return r.Show(status, templates.OutcomePage(outcome, until))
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

func (r *Request) recover() {
	if cause := recover(); cause != nil {
		_ = r.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())) // it logs, and nothing more can be done
	}
}

func (s *Site) routerError(err error, c echo.Context) {
	_ = s.newRequest(c).fail(err) // only a closed connection can fail here
}
