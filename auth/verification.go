package auth

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"time"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/internal/problem"
	"holdfast/limits"
)

// A verification is a challenge for a phone number, which a backend with accounts of its own asks
// for. It belongs to the key that made it. It is no flow, so its code can sign nobody in.
// verification_send.go texts the code, verification_check.go compares it, and
// verification_device.go has the token that a right one earns.

// Problems with a verification.
var (
	ErrNoVerification = problem.New(http.StatusNotFound, "no_verification",
		"this key has no verification with that id, or it was made too long ago")
	ErrNoGateway = problem.Conflict("no_sms_gateway", "a verification needs a text: set sms.gateway")
	ErrAddress   = problem.Invalid("address", "bad_address",
		"give the IP address that the person's request came from, without a port")
)

// verification is one as it is stored, encrypted.
type verification struct {
	Phone    limits.Identifier
	Device   string `json:",omitempty"` // the known one that it was asked for on
	SMS      SMSChallenge
	Verified bool `json:",omitempty"`

	id      string
	expires time.Time
}

func verificationLabel(id string) string { return "verification " + id }

// findVerification returns the first of a key's that meets a condition, whose arguments start at $3.
func (s *Service) findVerification(
	tx db.ReadTx, by apikey.Caller, condition string, args ...any,
) (*verification, error) {
	v := &verification{}
	var sealed []byte
	query := "SELECT id, state, expires FROM verifications WHERE key_id = $1 AND expires > $2 AND " + condition
	found := tx.Row(query, append([]any{by.ID, tx.Now()}, args...)...).Scan(&v.id, &sealed, &v.expires)
	if !found {
		return nil, ErrNoVerification
	}
	return v, s.keys.OpenJSON(verificationLabel(v.id), sealed, v)
}

func (s *Service) loadVerification(tx db.ReadTx, by apikey.Caller, id string) (*verification, error) {
	if account.TokenID(id) != id { // it is not spelt as an id is
		return nil, ErrNoVerification
	}
	return s.findVerification(tx, by, "id = $3", id)
}

func (s *Service) sealVerification(v *verification) []byte {
	return s.keys.SealJSON(verificationLabel(v.id), v)
}

func (s *Service) saveVerification(tx *db.WriteTx, v *verification) {
	tx.Exec("UPDATE verifications SET state = $2 WHERE id = $1", v.id, s.sealVerification(v))
}

// parseAddress reads the address that a backend reports.
func parseAddress(reported string) (netip.Addr, error) {
	address, err := netip.ParseAddr(reported)
	if err != nil {
		return address, ErrAddress
	}
	return address.Unmap().WithZone(""), nil
}

// visitor is who a request about the verification is counted as.
func (v *verification) visitor(by apikey.Caller, address netip.Addr) limits.Visitor {
	visitor := limits.Visitor{Lane: limits.Stranger, Typed: v.Phone, Source: address, Verifier: by.Name}
	if v.Device != "" {
		visitor.Lane, visitor.Browser = limits.Known, v.Device
	}
	return visitor
}

// recordOfNumber logs an event under the key, with only the end of the number.
func recordOfNumber(tx *db.WriteTx, kind events.Kind, v limits.Visitor, counter string) {
	events.Record(tx, events.Event{
		Kind:    kind,
		Actor:   apikey.Key{Name: v.Verifier}.Actor(),
		Address: Origin{Source: v.Source}.Address(),
		Key:     counter,
		Detail:  "number ending " + v.Typed.End(),
	})
}

// VerificationStatus is how a verification stands.
type VerificationStatus string

// The statuses.
const (
	Unanswered VerificationStatus = "pending"
	Verified   VerificationStatus = "verified"
	CodeEnded  VerificationStatus = "expired" // its code is out of time or of tries
)

// Verification is what a backend is told of one. It does not count the tries left.
type Verification struct {
	ID          string
	Phone       limits.Identifier
	Status      VerificationStatus
	KnownDevice bool
	Expires     time.Time // of the code
	ResendAt    time.Time
	Delivery    string // "queued", "sent", "late" or "failed"
}

const textQueued = "queued"

// justTexted describes a verification whose text has only just been queued.
func (v *verification) justTexted() Verification {
	return Verification{
		ID:          v.id,
		Phone:       v.Phone,
		Status:      Unanswered,
		KnownDevice: v.Device != "",
		Expires:     v.SMS.Expires,
		ResendAt:    v.SMS.Again.Until,
		Delivery:    textQueued,
	}
}

// Verification says how one of a key's verifications stands, and what became of its newest text.
func (s *Service) Verification(ctx context.Context, by apikey.Caller, id string) (told Verification, err error) {
	if err := by.Need(apikey.Verifications); err != nil {
		return told, err
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		v, err := s.loadVerification(tx, by, id)
		if err != nil {
			return err
		}
		visitor := v.visitor(by, netip.Addr{})
		told = v.justTexted()
		told.Status = s.statusOf(tx, v, visitor)
		told.ResendAt = cmp.Or(s.limits.NextSend(tx, visitor, v.Phone).Until, tx.Now())
		told.Delivery = deliveryOf(tx, v.SMS.Message)
		return nil
	})
	return told, err
}

func (s *Service) statusOf(tx db.ReadTx, v *verification, visitor limits.Visitor) VerificationStatus {
	outgrown := v.SMS.short() && s.limits.LongCodes(tx, visitor, limits.SMS)
	switch {
	case v.Verified:
		return Verified
	case outgrown || !v.SMS.Live(tx.Now()) || v.lostItsDevice(tx):
		return CodeEnded
	}
	return Unanswered
}

func deliveryOf(tx db.ReadTx, message int64) string {
	const noSecretShare = ""
	progress := outbox.ProgressOf(tx, message, noSecretShare)
	switch {
	case progress == outbox.Lost:
		return "failed"
	case progress == outbox.Late:
		return "late"
	case outbox.IsQueued(tx, message):
		return textQueued
	}
	return "sent"
}
