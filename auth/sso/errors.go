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

// Problems that a browser can meet on its way to an app.
var (
	// ErrNotAdmitted says that the account is in none of an app's groups.
	ErrNotAdmitted = problem.New(http.StatusForbidden, "not_admitted", "the account may not use that app")
	// ErrHandOff says that a code is unknown, used or expired, or is for another host or browser.
	ErrHandOff = problem.New(http.StatusBadRequest, "hand_off_refused", "the hand-off was not accepted")
)
