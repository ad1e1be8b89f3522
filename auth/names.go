package auth

import "holdfast/auth/internal/account"

// Pages and commands cannot import package account, and work through operations. These are
// the names that they need from it, and its documentation explains each.

// Types.
type (
	Accounts     = account.Store
	Options      = account.Options
	Mode         = account.Mode
	Retention    = account.Retention
	Abilities    = account.Abilities
	Origin       = account.Origin
	Session      = account.Session
	AppPassword  = account.AppPassword
	SessionEntry = account.SessionEntry
	Credential   = account.Credential
	Kind         = account.Kind
	State        = account.State
	Change       = account.Change
	Plan         = account.Plan
	Proofs       = account.Proofs
	Action       = account.Action
	LinkPurpose  = account.LinkPurpose
)

// Modes, kinds and states of credential, and links.
const (
	PasswordMode = account.PasswordMode
	CodeMode     = account.CodeMode

	Email         = account.Email
	Phone         = account.Phone
	TOTP          = account.TOTP
	Passkey       = account.Passkey
	RecoveryCodes = account.RecoveryCodes

	Active    = account.Active
	NoTexts   = account.NoTexts
	Suspended = account.Suspended
	Unproven  = account.Unproven

	LinkPath           = account.LinkPath
	TextedLinkPath     = account.TextedLinkPath
	ConfirmLink        = account.ConfirmLink
	VouchLink          = account.VouchLink
	UndoLink           = account.UndoLink
	CancelLiftingLink  = account.CancelLiftingLink
	CancelRecoveryLink = account.CancelRecoveryLink
)

// What a signed-in person can do.
var (
	View                 = account.View
	Housekeeping         = account.Housekeeping
	CancelRecovery       = account.CancelRecovery
	ChangePassword       = account.ChangePassword
	AddPasskey           = account.AddPasskey
	NamePasskey          = account.NamePasskey
	ConfirmFactor        = account.ConfirmFactor
	SuspendFactor        = account.SuspendFactor
	SetTOTP              = account.SetTOTP
	ChangeFactor         = account.ChangeFactor
	ChangeNumber         = account.ChangeNumber
	ChangeContact        = account.ChangeContact
	ReplaceRecoveryCodes = account.ReplaceRecoveryCodes
	MakeAppPassword      = account.MakeAppPassword
	DeleteAccount        = account.DeleteAccount
)

// ErrNotTextable says that no text goes to a number, so another factor is needed.
var ErrNotTextable = account.ErrNotTextable

// Approvals.
type (
	Approval       = account.Approval
	ApprovalStatus = account.ApprovalStatus
)

// Their page, and how they can stand.
const (
	ApprovalPath = account.ApprovalPath

	ApprovalPending  = account.ApprovalPending
	ApprovalApproved = account.ApprovalApproved
	ApprovalDeclined = account.ApprovalDeclined
	ApprovalVoided   = account.ApprovalVoided
)

// The problems that only time puts right.
var (
	ErrCoolingOff     = account.ErrCoolingOff
	ErrBrowserCooling = account.ErrBrowserCooling
)

// The problems that signing in puts right.
var (
	ErrNoSession = account.ErrNoSession
	ErrStale     = account.ErrStale
)
