package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"holdfast/internal/problem"
	"holdfast/limits"
	"holdfast/web/site"
)

const problemType = "application/problem+json"

// Problem is an error as RFC 9457 lays it out. It has no type, which stands for about:blank.
type Problem struct {
	Title  string  `json:"title" doc:"The name of the HTTP status."`
	Status int     `json:"status"`
	Code   string  `json:"code" doc:"What went wrong, for a program to act on."`
	Detail string  `json:"detail" doc:"What went wrong, for a developer to read. The wording may change."`
	Errors []Fault `json:"errors,omitempty" doc:"The parts of the request that are to blame, if any."`
}

// Fault is what is wrong with one part of a request.
type Fault struct {
	Location string `json:"location" example:"body.phone"`
	Message  string `json:"message"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Problem) ContentType(string) string { return problemType }

// problemOf is the one place where an error becomes a reply. It sets the headers that go with it.
func (a *api) problemOf(c echo.Context, err error) *Problem {
	cause := problem.Of(err)
	p := &Problem{Title: http.StatusText(cause.Status), Status: cause.Status, Code: cause.Code, Detail: err.Error()}
	if cause.Field != problem.NoField {
		p.Errors = []Fault{{Location: "body." + string(cause.Field), Message: cause.Message}}
	}
	if cause.OurFault() {
		p.Detail = cause.Message
	}
	if cause.OurFault() && cause != problem.ErrBusy {
		a.site.Log.Error("request failed", "route", c.Path(), "error", err)
	}
	header := c.Response().Header()
	refusal, refused := errors.AsType[*limits.Refusal](err)
	wrong, isWrong := errors.AsType[*limits.Wrong](err)
	switch {
	case isWrong:
		site.RetryAfter(header, wrong.Next.Until.Sub(a.site.Clock()))
	case p.Status == http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, "Bearer")
	case p.Status == http.StatusServiceUnavailable:
		site.RetryAfter(header, site.BusyWait)
	case refused:
		site.RetryAfter(header, refusal.Until.Sub(a.site.Clock()))
	}
	return p
}

// fail answers a request that has not reached its operation.
func (a *api) fail(c echo.Context, err error) error {
	p := a.problemOf(c, err)
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	setHeaders(c)
	return c.Blob(p.Status, problemType, append(body, '\n'))
}

// mostFaults keeps the reply to a request full of mistakes short.
const mostFaults = 10

var inputCodes = map[int]string{
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusUnsupportedMediaType:  "not_json",
	http.StatusUnprocessableEntity:   "invalid_request",
}

// inputProblem words what huma finds wrong with a request. It repeats no value, since one may be a secret.
func inputProblem(status int, message string, faults ...error) huma.StatusError {
	if status >= http.StatusInternalServerError { // a body that broke off: operations' errors do not come here
		status = http.StatusBadRequest
	}
	code := cmp.Or(inputCodes[status], site.ErrBadRequest.Code)
	p := &Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: message}
	if status == http.StatusUnsupportedMediaType {
		p.Detail = "send the header Content-Type: application/json"
		return p
	}
	for _, fault := range faults[:min(len(faults), mostFaults)] {
		if detail, found := errors.AsType[*huma.ErrorDetail](fault); found {
			p.Errors = append(p.Errors, Fault{Location: detail.Location, Message: detail.Message})
		}
	}
	return p
}
