// Package problem is how an error says what went wrong. Each error that somebody can
// cause is declared once, with a code, a status and the field to blame. Pages and
// JSON replies read those, commands print the message, and none keeps a list of its own.
package problem

import (
	"context"
	"errors"
	"net/http"
)

// Field names the input that a problem is about.
type Field string

// The fields.
const (
	NoField    Field = ""
	Identifier Field = "identifier" // a username, an email address or a phone number
	Username   Field = "username"
	Email      Field = "email"
	Phone      Field = "phone"
	Name       Field = "name"
	Groups     Field = "groups"
	Password   Field = "password"
	Code       Field = "code"
	Reason     Field = "reason"
)

// Error is a problem. Compare it with errors.Is.
type Error struct {
	Code    string // for programs, and for pages to choose their wording by
	Status  int    // the HTTP status
	Field   Field
	Message string // in English, for administrators and logs
}

func (e *Error) Error() string { return e.Message }

// New declares a problem that no one field is to blame for.
func New(status int, code, message string) *Error {
	return &Error{Code: code, Status: status, Message: message}
}

// Invalid declares a field's value that cannot be used.
func Invalid(field Field, code, message string) *Error {
	return &Error{Code: code, Status: http.StatusBadRequest, Field: field, Message: message}
}

// Taken declares a field's value that something else already has.
func Taken(field Field, code, message string) *Error {
	return &Error{Code: code, Status: http.StatusConflict, Field: field, Message: message}
}

// Conflict declares something that the present state of things refuses.
func Conflict(code, message string) *Error { return New(http.StatusConflict, code, message) }

// The problems that belong to no one package.
var (
	ErrBusy     = New(http.StatusServiceUnavailable, "busy", "the server is busy")
	ErrInternal = New(http.StatusInternalServerError, "internal", "something went wrong")
)

// Of returns the problem that err amounts to, which is ErrInternal if it declares none.
// Of several joined errors it takes the server's own fault, if there is one, so that an
// outage is never reported as the visitor's mistake. Otherwise it takes the first.
func Of(err error) *Error {
	found := declared(err)
	switch {
	case found != nil:
		return found
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return ErrBusy
	}
	return ErrInternal
}

func declared(err error) *Error {
	switch err := err.(type) { //nolint:errorlint // this walks the tree itself
	case *Error:
		return err
	case interface{ Unwrap() error }:
		return declared(err.Unwrap())
	case interface{ Unwrap() []error }:
		return gravest(err.Unwrap())
	}
	return nil
}

func gravest(errs []error) (first *Error) {
	for _, err := range errs {
		found := declared(err)
		if found != nil && found.OurFault() {
			return found
		}
		if first == nil {
			first = found
		}
	}
	return first
}

// OurFault reports whether the server, and not the request, is the cause.
func (e *Error) OurFault() bool { return e.Status >= http.StatusInternalServerError }
