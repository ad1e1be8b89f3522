package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"holdfast/auth/apikey"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/internal/problem"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// ErrWrongCode is a verification's code that was compared, and counted.
var ErrWrongCode = problem.Invalid(problem.Code, "wrong_code", "that code is not right")

// VerifiedNumber is what a right code gives.
type VerifiedNumber struct {
	Phone       limits.Identifier
	DeviceToken string
	KnownSince  time.Time // when this device first gave a right code for the number
}

// CheckVerification compares the code that a person at an address has typed. A right one works once.
func (s *Service) CheckVerification(
	ctx context.Context, by apikey.Caller, id, typed, reported string,
) (number VerifiedNumber, err error) {
	if err := by.Need(apikey.Verifications); err != nil {
		return number, err
	}
	address, err := parseAddress(reported)
	if err != nil {
		return number, err
	}
	var visitor limits.Visitor
	err = s.db.Read(ctx, func(tx db.ReadTx) error { // invented ids and dead codes stay away from the writer
		v, err := s.loadVerification(tx, by, id)
		if err != nil {
			return err
		}
		visitor = v.visitor(by, address)
		if !v.SMS.Live(tx.Now()) {
			return cmp.Or(s.limits.CodeHold(tx, visitor, limits.SMS), error(limits.ErrDead))
		}
		return nil
	})
	if err != nil {
		return number, err
	}
	code, wellFormed := parseSMSCode(typed)
	if !wellFormed {
		return number, ErrCodeForm
	}
	var why error // that a compared code was not accepted
	err = s.limits.TryCode(ctx, visitor, id, limits.SMS, func(tx *db.WriteTx, try *limits.CodeTry) error {
		if err := by.Recheck(tx); err != nil {
			return err
		}
		v, err := s.loadVerification(tx, by, id)
		if err != nil {
			return err
		}
		err = s.compareVerification(tx, try, visitor, v, code)
		if err != nil {
			why = v.whyNot(tx.Now(), code)
			return err
		}
		number = s.finishVerification(tx, by, visitor, v)
		return nil
	})
	if limits.IsWrong(err) {
		return VerifiedNumber{}, wrongCode{why: why, counted: err}
	}
	if err != nil {
		return VerifiedNumber{}, err
	}
	return number, nil
}

// wrongCode says why a code was not accepted, and keeps the limiter's word of when the next may come.
type wrongCode struct{ why, counted error }

func (w wrongCode) Error() string   { return w.why.Error() }
func (w wrongCode) Unwrap() []error { return []error{w.why, w.counted} }

func (s *Service) compareVerification(
	tx *db.WriteTx, try *limits.CodeTry, visitor limits.Visitor, v *verification, code string,
) error {
	if v.lostItsDevice(tx) {
		return limits.ErrDead
	}
	err := try.Compare(tx, &v.SMS.Challenge, v.SMS.short(), func() bool { return secret.Equal(code, v.SMS.Code) })
	if errors.Is(err, limits.ErrNeedsLong) {
		return limits.ErrDead
	}
	wrong, isWrong := errors.AsType[*limits.Wrong](err)
	if !isWrong {
		return err
	}
	if wrong.Long || v.lostItsDevice(tx) {
		v.SMS.Tries = 0
	}
	s.saveVerification(tx, v)
	recordOfNumber(tx, events.WrongCode, visitor, try.Key())
	return err
}

// whyNot tells a backend what to do about a wrong code: ask for a new one, or have it typed again.
func (v *verification) whyNot(now time.Time, code string) error {
	switch {
	case !v.SMS.Live(now):
		return limits.ErrDead
	case secret.Equal(code, v.SMS.OldCode):
		return ErrOldCode
	}
	return ErrWrongCode
}

func (s *Service) finishVerification(
	tx *db.WriteTx, by apikey.Caller, visitor limits.Visitor, v *verification,
) VerifiedNumber {
	s.limits.Answered(tx, v.SMS.Receipt)
	s.limits.SignedIn(tx, visitor, v.id, v.Phone)
	outbox.Answered(tx, v.SMS.Message)
	v.Verified = true
	v.SMS.Tries = 0
	v.SMS.Code, v.SMS.OldCode = "", ""
	// With no asker, the next request begins a new verification.
	tx.Exec("UPDATE verifications SET state = $2, asker = '' WHERE id = $1", v.id, s.sealVerification(v))
	recordOfNumber(tx, events.NumberVerified, visitor, "")
	token, knownSince := s.issueToken(tx, by, v)
	return VerifiedNumber{Phone: v.Phone, DeviceToken: token, KnownSince: knownSince}
}
