package sso

import (
	"net/http"

	"holdfast/internal/problem"
)

// Problems that apps can cause. Their codes are the protocol's own.
var (
	ErrToken  = problem.New(http.StatusBadRequest, "invalid_grant", "the code or token is not valid")
	ErrClient = problem.New(http.StatusUnauthorized, "invalid_client", "the client id or secret is not right")
	ErrScope  = problem.New(http.StatusBadRequest, "invalid_scope", "that is more than was granted")
)

// Refusal is a problem that an app caused, with what its operator can do about it. The
// advice is for the log: the app is told only the problem.
type Refusal struct {
	Problem *problem.Error
	Advice  string
}

func (r *Refusal) Error() string { return r.Problem.Error() }
func (r *Refusal) Unwrap() error { return r.Problem }

func badToken(advice string) error  { return &Refusal{ErrToken, advice} }
func badClient(advice string) error { return &Refusal{ErrClient, advice} }

var errEnded = badToken("the code or token has expired or its sign-in has ended: the person must sign in again")

// Problems with making an app password.
var (
	ErrLabelTaken = problem.Invalid(problem.Name, "app_password_name_taken", "the app has a password of that name")
	ErrTooMany    = problem.Conflict("too_many_app_passwords", "the account has as many app passwords as it can")
)

// Problems that a browser can meet on its way to an app.
var (
	// ErrNotAdmitted says that the account is in none of an app's groups.
	ErrNotAdmitted = problem.New(http.StatusForbidden, "not_admitted", "the account may not use that app")
	// ErrHandOff says that a code is unknown, used or expired, or is for another host or browser.
	ErrHandOff = problem.New(http.StatusBadRequest, "hand_off_refused", "the hand-off was not accepted")
)
