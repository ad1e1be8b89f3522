// Package events is the log of what happened to accounts and who did it. An
// event commits with the thing that it describes.
package events

import (
	"context"
	"time"

	"holdfast/internal/db"
)

// Kind names a sort of event.
type Kind string

// The kinds of event.
const (
	SignedIn          Kind = "signed_in"
	SignedOut         Kind = "signed_out"
	WrongCode         Kind = "wrong_code"
	PasswordGuessing  Kind = "password_guessing"
	HoldStarted       Kind = "hold_started"
	HoldReleased      Kind = "hold_released"
	BrowserVouched    Kind = "browser_vouched"
	BrowserRevoked    Kind = "browser_revoked"
	AccountCreated    Kind = "account_created"
	UsersImported     Kind = "users_imported"
	UsersExported     Kind = "users_exported"
	KeyRotated        Kind = "key_rotated"
	APIKeyMade        Kind = "api_key_made"
	APIKeyRevoked     Kind = "api_key_revoked"
	AccountSetUp      Kind = "account_set_up"
	AccountDeleted    Kind = "account_deleted"
	DeletionScheduled Kind = "deletion_scheduled"
	DeletionCancelled Kind = "deletion_cancelled"
	Added             Kind = "added"
	Changed           Kind = "changed"
	Undone            Kind = "undone"
	Frozen            Kind = "frozen"
	LiftingStarted    Kind = "lifting_started"
	LiftingCancelled  Kind = "lifting_cancelled"
	AppSignedIn       Kind = "app_signed_in"
	AppRevoked        Kind = "app_revoked"
	AppTokenReused    Kind = "app_token_reused"
	AppPasswordMade   Kind = "app_password_made"
	AppPasswordEnded  Kind = "app_password_ended"
	ApprovalAsked     Kind = "approval_asked"
	ApprovalApproved  Kind = "approval_approved"
	ApprovalDeclined  Kind = "approval_declined"
	ApprovalReported  Kind = "approval_reported"
	ApprovalRedeemed  Kind = "approval_redeemed"
	ApprovalExpired   Kind = "approval_expired"
	ApprovalVoided    Kind = "approval_voided"
	SigningKeyRotated Kind = "signing_key_rotated"
	Restored          Kind = "restored"
	RecoveryStarted   Kind = "recovery_started"
	RecoveryCancelled Kind = "recovery_cancelled"
	Invited           Kind = "invited"
	AccountEdited     Kind = "account_edited"
	AccountDisabled   Kind = "account_disabled"
	AccountEnabled    Kind = "account_enabled"
	ResetLinkMade     Kind = "reset_link_made"
	FreezeLifted      Kind = "freeze_lifted"
	DisputeSettled    Kind = "dispute_settled"
)

// The kinds that verifications of phone numbers cause.
const (
	VerificationSent    Kind = "verification_sent"
	NumberVerified      Kind = "number_verified"
	DeviceTokensRevoked Kind = "device_tokens_revoked"
)

// AllKinds lists them, for settings that choose among them.
var AllKinds = []Kind{
	SignedIn, SignedOut, WrongCode, PasswordGuessing, HoldStarted, HoldReleased, BrowserVouched, BrowserRevoked,
	AccountCreated, UsersImported, UsersExported, KeyRotated, AccountSetUp, AccountDeleted, DeletionCancelled,
	DeletionScheduled, APIKeyMade, APIKeyRevoked,
	VerificationSent, NumberVerified, DeviceTokensRevoked,
	Added, Changed, Undone, Frozen, LiftingStarted, LiftingCancelled,
	AppSignedIn, AppRevoked, AppTokenReused, AppPasswordMade, AppPasswordEnded,
	SigningKeyRotated, Restored, RecoveryStarted, RecoveryCancelled, Invited,
	ApprovalAsked, ApprovalApproved, ApprovalDeclined, ApprovalReported,
	ApprovalRedeemed, ApprovalExpired, ApprovalVoided,
	AccountEdited, AccountDisabled, AccountEnabled, ResetLinkMade, FreezeLifted, DisputeSettled,
}

// Event is one entry. It never holds a secret or a code.
type Event struct {
	ID        int64     `json:"id"`
	At        time.Time `json:"at"`
	Kind      Kind      `json:"kind"`
	AccountID string    `json:"account_id,omitempty"`
	Actor     string    `json:"actor,omitempty"` // the administrator or command, if not the visitor
	Address   string    `json:"address,omitempty"`
	Browser   string    `json:"browser,omitempty"`
	Key       string    `json:"key,omitempty"` // the counter that it was charged to
	Detail    string    `json:"detail,omitempty"`
	Signals
	Approval ApprovalState `json:"approval,omitzero"`
}

// Record adds an event at the transaction's time.
func Record(tx *db.WriteTx, e Event) {
	tx.ExecAtCommit(`INSERT INTO events (at, kind, account_id, actor, address, browser, counter_id, detail,
		client_id, known_since, cooling_until, approval) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		tx.Now(), e.Kind, e.AccountID, e.Actor, e.Address, e.Browser, e.Key, e.Detail,
		e.ClientID, e.KnownSince, coolingUntil(tx, e), e.Approval.stored())
}

// OfAccount returns an account's latest events, newest first.
func OfAccount(tx db.ReadTx, accountID string, most int) []Event {
	return list(tx, "WHERE account_id = $1 ORDER BY id DESC LIMIT $2", accountID, most)
}

// ForOwner is OfAccount without what a key can cause by asking for approvals, which could push
// all else off the owner's page.
func ForOwner(tx db.ReadTx, accountID string, most int) []Event {
	return list(tx, "WHERE account_id = $1 AND kind NOT IN ($3, $4, $5, $6) ORDER BY id DESC LIMIT $2",
		accountID, most, ApprovalAsked, ApprovalRedeemed, ApprovalExpired, ApprovalVoided)
}

// OfAccountBefore continues OfAccount with the events that came before one.
func OfAccountBefore(tx db.ReadTx, accountID string, id int64, most int) []Event {
	return list(tx, "WHERE account_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3", accountID, id, most)
}

// Settled returns the id of the newest event behind which no other can still turn up.
func Settled(ctx context.Context, store *db.DB) (int64, error) { return store.Settled(ctx, "events") }

// After returns the events that follow one, oldest first, as far as one that is Settled.
func After(tx db.ReadTx, id, settled int64, most int) []Event {
	return list(tx, "WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3", id, settled, most)
}

func list(tx db.ReadTx, clauses string, args ...any) []Event {
	var all []Event
	for row := range tx.Rows(`SELECT id, at, kind, account_id, actor, address, browser, counter_id, detail,
		client_id, known_since, cooling_until, approval FROM events `+clauses, args...) {
		var e Event
		var approval string
		row.Scan(&e.ID, &e.At, &e.Kind, &e.AccountID, &e.Actor, &e.Address, &e.Browser, &e.Key, &e.Detail,
			&e.ClientID, &e.KnownSince, &e.CoolingUntil, &approval)
		tx.Fail(e.Approval.read(approval))
		all = append(all, e)
	}
	return all
}
