package auth

import (
	"context"
	"errors"
	"strings"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"

	"holdfast/auth/internal/authenticator"
	"holdfast/internal/db"
	"holdfast/limits"
)

func parseTOTPCode(typed string) (string, bool) {
	code := limits.Digits(typed)
	return code, allDigits(code) && len(code) >= 6 && len(code) <= 8
}

// needsPair is always true in an undo, which tries more secrets than one.
func (s *Service) needsPair(tx db.ReadTx, f *Flow) bool {
	return f.Purpose == Undoing || s.limits.LongCodes(tx, f.Visitor, limits.TOTP)
}

func (s *Service) checkTOTP(tx *db.WriteTx, try *limits.CodeTry, f *Flow, form CodeForm) (string, error) {
	single := form.Next == ""
	if f.Purpose == Undoing && single {
		return "", limits.ErrNeedsLong
	}
	var used Credential
	var spent bool
	err := try.Compare(tx, &f.Prompt, single, func() bool {
		apps := s.candidates(tx, f, TOTP)
		used, spent = s.matchApp(tx, apps, form)
		return apps.real && used.ID != ""
	})
	wrong, isWrong := errors.AsType[*limits.Wrong](err)
	if isWrong && wrong.Long || errors.Is(err, limits.ErrNeedsLong) {
		f.Pair = true
	}
	mayBeTold := f.Visitor.Lane != limits.Stranger && f.front == nil
	if isWrong && spent && mayBeTold {
		return "", errors.Join(ErrUsedCode, err)
	}
	if err != nil {
		return "", err
	}
	tx.Exec("UPDATE credentials SET last_step = $3 WHERE account_id = $1 AND secret = $2",
		f.AccountID, used.Secret, used.LastStep)
	return used.ID, nil
}

// nobodysKey is compared when there is no secret to compare, so that the work is the same.
var nobodysKey = authenticator.FromSecret(authenticator.NewSecret())

// matchApp returns the app that shows the code, with the step that it used up, or else nothing.
// spent says that an app does show the code, but that its step has been used.
func (s *Service) matchApp(tx db.ReadTx, apps candidates, form CodeForm) (used Credential, spent bool) {
	if len(apps.credentials) == 0 {
		nobodysKey.Match(form.Code, form.Next, tx.Now(), 0)
	}
	for _, c := range apps.credentials {
		key, err := authenticator.Open(s.keys, apps.accountID, c.Secret)
		if err != nil {
			tx.Fail(err)
			return Credential{}, false
		}
		step, wasUsed := key.Match(form.Code, form.Next, tx.Now(), c.LastStep)
		spent = spent || wasUsed
		// A suspended app has several rows; the earliest is the older one.
		earliest := used.ID == "" || c.AddedIn < used.AddedIn
		if step > 0 && earliest {
			used = c
			used.LastStep = step
		}
	}
	return used, spent
}

// NewTOTP returns the key that a flow at StepFactor is offering, for its QR code.
func (s *Service) NewTOTP(f *Flow) (*otp.Key, error) {
	return totp.Generate(totp.GenerateOpts{
		Issuer:      strings.ReplaceAll(s.Name, ":", " "), // apps split the label at a colon
		AccountName: f.Draft.Username,
		Secret:      f.Draft.TOTP,
	})
}

// BeginTOTP offers a signed-in person a new authenticator secret.
func (s *Service) BeginTOTP(ctx context.Context, b *Browser, session *Session) (*Flow, error) {
	f := &Flow{AccountID: session.AccountID, SessionID: session.ID}
	err := s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		a, err := s.accounts.Guard(tx, session.ID, SetTOTP) // it is counted once the app is confirmed
		if err != nil {
			return err
		}
		f.Draft = Draft{Username: a.Username}
		s.offerNewApp(tx, b, f)
		return nil
	})
	return f, err
}

// offerNewApp begins f anew, waiting for the first code of a new authenticator secret.
func (s *Service) offerNewApp(tx *db.WriteTx, b *Browser, f *Flow) {
	*f = Flow{Purpose: Adding, Step: StepFactor, AccountID: f.AccountID, SessionID: f.SessionID, Draft: f.Draft}
	f.Visitor = limits.Visitor{Lane: limits.Vouched, Account: f.AccountID}
	f.Draft.TOTP = authenticator.NewSecret()
	s.begin(tx, b, f)
}

// ConfirmTOTP enrols the secret on offer, given its present code, which is then used up.
func (s *Service) ConfirmTOTP(ctx context.Context, b *Browser, typed string) (*Flow, error) {
	f, err := s.Flow(ctx, b)
	if err != nil {
		return nil, err
	}
	code, wellFormed := parseTOTPCode(typed)
	if !wellFormed {
		return f, ErrCodeForm
	}
	app := Credential{Kind: TOTP}
	matches := func(tx db.ReadTx) (right bool, err error) {
		f, err = s.flow(tx, b, StepFactor)
		if err != nil {
			return false, err
		}
		key := authenticator.FromSecret(f.Draft.TOTP)
		app.Secret = key.Seal(s.keys, f.owner())
		app.LastStep, _ = key.Match(code, "", tx.Now(), 0)
		return app.LastStep > 0, nil
	}
	enrol := func(tx *db.WriteTx) error { return s.enrolFactor(tx, b, f, app) }
	enrolment := limits.Enrolment{Flow: f.id, Source: b.Source, HasAccount: f.AccountID != ""}
	err = s.limits.TryNewApp(ctx, enrolment, matches, enrol)
	return f, err
}
