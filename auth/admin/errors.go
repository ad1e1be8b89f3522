package admin

import (
	"fmt"
	"net/http"

	"holdfast/auth/internal/account"
	"holdfast/internal/problem"
)

// Problems with who is asking.
var (
	ErrForbidden   = problem.New(http.StatusForbidden, "forbidden", "you do not have permission to do that")
	ErrStaff       = fmt.Errorf("%w: only an administrator can act on someone who may use the console", ErrForbidden)
	ErrKeyContacts = fmt.Errorf("%w: a key can change the contacts only of an account that a key added, "+
		"and only until it is set up", ErrForbidden)
	ErrCannotObject = fmt.Errorf("%w: the owner could not cancel a recovery, so only an administrator can start one",
		ErrForbidden)
	ErrKeptOut    = fmt.Errorf("%w: an administrator disabled the account, so only one can enable it", ErrForbidden)
	ErrNotAdmin   = problem.New(http.StatusForbidden, "not_administrator", "only administrators can do that")
	ErrWeakSignIn = problem.New(http.StatusForbidden, "weak_sign_in",
		"the console needs a sign-in with an authenticator app or a passkey")
)

// Problems with what was asked for.
var (
	ErrNoAccount = problem.New(http.StatusNotFound, "no_account", "there is no such account")
	ErrNoDispute = problem.New(http.StatusNotFound, "no_dispute", "there is no dispute with that number")
	ErrNotKept   = problem.New(http.StatusGone, "not_kept", "that was kept for another sign-in, or too long ago")

	ErrNoReason = problem.Invalid(problem.Reason, "no_reason", "give a reason of up to 500 characters")
	ErrGroup    = problem.Invalid(problem.Groups, "bad_groups",
		"an account has up to 100 groups, each named by up to 100 characters and no comma")

	ErrTwoRoles = problem.Invalid(problem.NoField, "two_roles", "choose administrator or support, not both")

	ErrMisleadingName = problem.Taken(problem.Username, "misleading_username",
		"that username is reserved or looks like another, so only an administrator can give it out")
	ErrFormerUsername = account.ErrFormerUsername
)

// Problems with the present state of an account.
var (
	ErrNoChange      = problem.Conflict("no_change", "that would change nothing")
	ErrIsDisabled    = problem.Conflict("is_disabled", "the account is disabled: enable it first")
	ErrIsFrozen      = problem.Conflict("is_frozen", "the account is frozen: lift the freeze first")
	ErrAlreadyFrozen = problem.Conflict("already_frozen", "the account is already frozen")
	ErrNotFrozen     = problem.Conflict("not_frozen", "the account is not frozen")
	ErrNeedsInvite   = problem.Conflict("needs_invitation", "the account is not set up yet: invite it again")
	ErrNoPasswords   = problem.Conflict("no_passwords", "that account signs in without a password")
	ErrNoRecovery    = problem.Conflict("no_recovery", "no recovery is under way")
	ErrNoDeletion    = problem.Conflict("no_deletion", "no deletion is waiting")
	ErrUnreachable   = problem.Conflict("unreachable", "the account has no contact that a message can be sent to")
	ErrSettled       = problem.Conflict("already_settled", "that dispute is already settled")
	ErrNoCredential  = problem.Conflict("no_credential", "the account has no such contact or factor")

	ErrStaleDetails = problem.Conflict("stale_details",
		"nothing was saved, because the details changed after you opened the form: check them and try again")
	ErrIsSetUp = problem.Conflict("already_set_up",
		"the account is already set up: make a reset link, or start a recovery")
	ErrNoFactor = problem.Conflict("no_factor",
		"the account has no working factor, which a reset needs too: start a recovery")
	ErrNotSetUp = problem.Conflict("awaiting_set_up",
		"the account is not set up yet, so it cannot be frozen: disable it instead")
	ErrKeysInvitee = problem.Conflict("added_by_key",
		"an API key added this account and chose its contacts, so it cannot be given the console yet: "+
			"have its owner set it up with an authenticator app or a passkey, or delete it and add it again yourself")
	ErrByCommand = problem.Conflict("only_by_command",
		"for someone who may use the console, that is done only by command on the server")
)

// badSearch says what is wrong with a search, in words for whoever typed it.
func badSearch(message string) error { return problem.Invalid(problem.NoField, "bad_search", message) }
