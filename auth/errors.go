package auth

import (
	"net/http"

	"holdfast/internal/problem"
)

// Problems that retyping, or another way, can put right. Refusals and wrong secrets come
// from package limits, and weak passwords from package password.
var (
	ErrNoPassword = problem.Invalid(problem.Password, "no_password", "the password is empty")
	ErrCodeForm   = problem.Invalid(problem.Code, "not_a_code", "that is not a code")
	ErrOldCode    = problem.Invalid(problem.Code, "old_code", "a newer code has been sent")
	ErrUsedCode   = problem.Invalid(problem.Code, "used_code", "that code has been used")
	ErrDomain     = problem.Invalid(problem.Email, "wrong_domain", "that email domain cannot sign up")
	ErrNameInUse  = problem.Invalid(problem.Username, "choose_another_username", "choose another username")
	ErrEmptyMove  = problem.Invalid(problem.NoField, "empty_move", "nothing was chosen to suspend or replace")
	ErrNoTexts    = problem.Invalid(problem.NoField, "no_texts", "no text can be sent at the moment")
	ErrNoMatch    = problem.Invalid(problem.NoField, "no_match", "the password or the code did not match")
	ErrPasskey    = problem.Invalid(problem.NoField, "passkey_refused", "the passkey was not accepted")

	ErrSamePassword = problem.Invalid(problem.Password, "same_password", "that is already the password")
	ErrSameEmail    = problem.Invalid(problem.Email, "same_email", "that is already the email address")
	ErrSamePhone    = problem.Invalid(problem.Phone, "same_phone", "that is already the number")
	ErrNoContact    = problem.Invalid(problem.Identifier, "not_a_contact", "not an email address or a phone number")

	ErrNumberInUse     = problem.Taken(problem.Phone, "choose_another_number", "another account has that number")
	ErrPasskeyNeedsPIN = problem.Invalid(problem.NoField, "passkey_needs_pin",
		"with no password, a passkey must verify its user")
	ErrNoPasskeyMatch = problem.Invalid(problem.NoField, "no_passkey_match",
		"the password or the passkey did not match")
)

// Problems that end what the person was doing.
var (
	ErrNoFlow       = problem.New(http.StatusBadRequest, "steps_expired", "nothing is under way in this browser")
	ErrNotEnough    = problem.New(http.StatusBadRequest, "more_proof_needed", "more proof is needed")
	ErrLink         = problem.New(http.StatusGone, "link_expired", "the link has expired or was used")
	ErrFirstLink    = problem.New(http.StatusGone, "first_link_expired", "the first administrator's link has expired")
	ErrNotOffered   = problem.New(http.StatusNotFound, "not_offered", "that is not available here")
	ErrDisabled     = problem.New(http.StatusForbidden, "account_disabled", "the account is disabled")
	ErrNotSetUp     = problem.New(http.StatusForbidden, "not_set_up", "the account has no second factor yet")
	ErrUnsavedCodes = problem.Conflict("codes_not_in_use", "those recovery codes were never put in place")
	ErrLastFactor   = problem.Conflict("last_factor", "that is the account's last way to sign in")
	ErrTooMany      = problem.Conflict("too_many", "the account has as many of those as it can")
)
