package account

import (
	"net/http"

	"holdfast/internal/problem"
)

// The problems that an account's own rules raise.
var (
	ErrNoSession  = problem.New(http.StatusUnauthorized, "no_session", "not signed in")
	ErrStale      = problem.New(http.StatusUnauthorized, "stale_sign_in", "this needs a fresh sign-in")
	ErrCoolingOff = problem.New(http.StatusForbidden, "cooling_off", "not during a cooling-off")

	ErrOneFactor = problem.New(http.StatusForbidden, "one_factor",
		"an administrator needs a sign-in with a password or a passkey for this")
	ErrBrowserCooling = problem.New(http.StatusForbidden, "browser_cooling_off",
		"a new browser that a text alone signed in can change nothing yet")

	ErrLastAdmin = problem.Conflict("last_administrator",
		"that is the last administrator: there must first be another who can sign in")
	ErrRecovering = problem.Conflict("already_recovering", "a recovery is already under way")

	ErrNameTaken  = problem.Taken(problem.Username, "username_taken", "another account has that username")
	ErrEmailTaken = problem.Taken(problem.Email, "email_taken", "another account has that email address")
	ErrPhoneTaken = problem.Taken(problem.Phone, "phone_taken", "another account has that phone number")

	ErrFormerUsername = problem.Taken(problem.Username, "former_username",
		"a deleted account had that username, and apps may give its data to whoever has it next")

	ErrName        = problem.Invalid(problem.Name, "bad_name", "a name has up to 100 characters, on one line")
	ErrNotTextable = problem.Invalid(problem.Phone, "not_textable",
		"texts can go only to mobile numbers in the allowed countries")
)
