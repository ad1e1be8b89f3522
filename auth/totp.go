package auth

import (
	"context"
	"encoding/base32"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// ErrTOTPSecret says that an imported secret cannot be used.
var ErrTOTPSecret = errors.New("a TOTP secret is 16 to 256 base32 characters (A to Z, 2 to 7), or an otpauth://totp/ address with 6 to 8 digits, a period of 10 to 300, and SHA1, SHA256 or SHA512")

// totpKey is an authenticator app's secret. Holdfast issues SHA-1, six digits and
// 30 seconds, which every app supports; imported keys may differ.
type totpKey struct {
	Secret    string
	Digits    otp.Digits
	Period    int64
	Algorithm otp.Algorithm
}

var totpBase32 = base32.StdEncoding.WithPadding(base32.NoPadding)

func standardTOTP(base32Secret string) totpKey {
	return totpKey{Secret: base32Secret, Digits: otp.DigitsSix, Period: 30, Algorithm: otp.AlgorithmSHA1}
}

func parseTOTP(text string) (totpKey, error) {
	k := standardTOTP(text)
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "otpauth:") {
		given, err := otp.NewKeyFromURL(text)
		if err != nil || given.Type() != "totp" || !readAsWritten(given) {
			return k, ErrTOTPSecret
		}
		k = totpKey{Secret: given.Secret(), Digits: given.Digits(), Period: int64(given.Period()), Algorithm: given.Algorithm()}
	}
	k.Secret = strings.ToUpper(strings.TrimRight(limits.Digits(k.Secret), "="))
	// The library makes valid codes from an empty secret.
	raw, err := totpBase32.DecodeString(k.Secret)
	if err != nil || len(raw) < 10 || len(raw) > 160 || k.Digits < 6 || k.Digits > 8 || k.Period < 10 || k.Period > 300 || k.Algorithm == otp.AlgorithmMD5 {
		return k, ErrTOTPSecret
	}
	k.Secret = totpBase32.EncodeToString(raw)
	return k, nil
}

// readAsWritten catches the values that the library silently replaces with its
// defaults, which would store a key whose codes never match.
func readAsWritten(key *otp.Key) bool {
	_, query, _ := strings.Cut(key.URL(), "?")
	written, _ := url.ParseQuery(query) // the library skips a malformed pair too
	for name, read := range map[string]any{"algorithm": key.Algorithm(), "digits": key.Digits(), "period": key.Period()} {
		if value := written.Get(name); value != "" && !strings.EqualFold(value, fmt.Sprint(read)) {
			return false
		}
	}
	return key.Encoder() == otp.EncoderDefault
}

func (k totpKey) is(code string, step int64) bool {
	want, err := hotp.GenerateCodeCustom(k.Secret, uint64(step), hotp.ValidateOpts{Digits: k.Digits, Algorithm: k.Algorithm})
	return err == nil && secret.Equal(code, want)
}

// match returns the last step that the code, or the pair of codes, used up, or 0.
// It allows one step of drift, and no step up to lastUsed.
func (k totpKey) match(code, next string, now time.Time, lastUsed int64) (matched int64) {
	for step := now.Unix()/k.Period - 1; step <= now.Unix()/k.Period+1; step++ {
		first, right := step, true
		if next != "" {
			first, right = step-1, k.is(next, step)
		}
		// Both codes are always compared, so that a pair gets one verdict.
		if k.is(code, first) && right && first > lastUsed {
			matched = step
		}
	}
	return matched
}

func tidyTOTP(typed string) (string, bool) {
	code := limits.Digits(typed)
	return code, allDigits(code) && len(code) >= 6 && len(code) <= 8
}

// needsPair is always true in a dispute, which tries more secrets than one.
func (s *Service) needsPair(tx db.ReadTx, f *Flow) bool {
	return f.Purpose == Disputing || s.limits.LongCodes(tx, f.Visitor, limits.TOTP)
}

func (s *Service) totpCredential(accountID string, k totpKey, lastStep int64) Credential {
	return Credential{Kind: TOTP, secret: s.keys.SealJSON("totp "+accountID, k), lastStep: lastStep}
}

// nobodysTOTP is compared when there is no secret to compare, so that the work is the same.
var nobodysTOTP = standardTOTP(totpBase32.EncodeToString(secret.Bytes(20)))

func (s *Service) checkTOTP(tx *db.WriteTx, try *limits.CodeTry, f *Flow, code, next string) (string, error) {
	if f.Purpose == Disputing && next == "" {
		return "", limits.ErrNeedsLong
	}
	var used Credential
	err := try.Compare(tx, &f.Prompt, next == "", func() bool {
		accountID, keys, accepted := s.candidates(tx, f, TOTP)
		if len(keys) == 0 {
			nobodysTOTP.match(code, next, tx.Now(), 0)
		}
		for _, c := range keys {
			var k totpKey
			if tx.Fail(s.keys.OpenJSON("totp "+accountID, c.secret, &k)); tx.Err() != nil {
				return false
			}
			// A suspended app has several rows; the earliest is the older one.
			if step := k.match(code, next, tx.Now(), c.lastStep); step > 0 && (used.ID == "" || c.addedIn < used.addedIn) {
				used, used.lastStep = c, step
			}
		}
		return accepted && used.ID != ""
	})
	if wrong, ok := errors.AsType[*limits.Wrong](err); ok && wrong.Long || errors.Is(err, limits.ErrNeedsLong) {
		f.Pair = true
	}
	if err == nil {
		tx.Exec("UPDATE credentials SET last_step = $3 WHERE account_id = $1 AND secret = $2", f.AccountID, used.secret, used.lastStep)
	}
	return used.ID, err
}

// NewTOTP returns the key that a flow at StepFactor is offering, for its QR code.
func (s *Service) NewTOTP(f *Flow) (*otp.Key, error) {
	// Apps split the label at a colon.
	return totp.Generate(totp.GenerateOpts{Issuer: strings.ReplaceAll(s.Name, ":", " "), AccountName: f.Draft.Username, Secret: f.Draft.TOTP})
}

// BeginTOTP offers a signed-in person a new authenticator secret.
func (s *Service) BeginTOTP(ctx context.Context, c *Client, session *Session) (*Flow, error) {
	f := &Flow{Purpose: Adding, Step: StepFactor, AccountID: session.AccountID, SessionID: session.ID}
	return f, s.act(ctx, session, SetTOTP, func(tx *db.WriteTx, a *Account) error {
		f.Visitor = limits.Visitor{Lane: limits.Vouched, Account: a.ID}
		f.Draft = Draft{Username: a.Username, TOTP: secret.Bytes(20)}
		s.begin(tx, c, f)
		return nil
	})
}

// ConfirmTOTP enrols the secret on offer, given its present code, which is then used up.
func (s *Service) ConfirmTOTP(ctx context.Context, c *Client, typed string) (*Flow, error) {
	f, err := s.Flow(ctx, c)
	if err != nil {
		return nil, err
	}
	code, wellFormed := tidyTOTP(typed)
	if !wellFormed {
		return f, ErrCodeForm
	}
	// The secret is on the page, so this is no guess: only the delay and the source count it.
	v := limits.Visitor{Lane: limits.Stranger, Source: c.Source}
	if f.AccountID != "" {
		v.Lane = limits.Vouched
	}
	err = s.limits.TryCode(ctx, v, f.id, limits.RecoveryCode, func(tx *db.WriteTx, try *limits.CodeTry) error {
		if f, err = s.flow(tx, c, StepFactor); err != nil {
			return err
		}
		k, step := standardTOTP(totpBase32.EncodeToString(f.Draft.TOTP)), int64(0)
		if err := try.Compare(tx, nil, false, func() bool {
			step = k.match(code, "", tx.Now(), 0)
			return step > 0
		}); err != nil {
			return err
		}
		return s.enrolFactor(tx, c, f, s.totpCredential(f.owner(), k, step))
	})
	return f, err
}
