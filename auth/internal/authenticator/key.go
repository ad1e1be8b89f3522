// Package authenticator is the key that an account shares with an authenticator app (TOTP).
package authenticator

import (
	"encoding/base32"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/hotp"

	"holdfast/internal/problem"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// ErrSecret says that an imported secret cannot be used.
var ErrSecret = problem.Invalid(problem.NoField, "bad_totp_secret",
	"a TOTP secret is 16 to 256 base32 characters (A to Z, 2 to 7), or an otpauth://totp/ address "+
		"with 6 to 8 digits, a period of 10 to 300, and SHA1, SHA256 or SHA512")

// Key is an app's secret. Holdfast issues SHA-1, six digits and 30 seconds, which
// every app supports; imported keys may differ.
type Key struct {
	Secret    string // base32
	Digits    otp.Digits
	Period    int64
	Algorithm otp.Algorithm
}

var encoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// NewSecret returns the random bytes of a new key.
func NewSecret() []byte { return secret.Bytes(20) }

// FromSecret returns the key that Holdfast issues for a secret.
func FromSecret(raw []byte) Key { return standard(encoding.EncodeToString(raw)) }

func standard(base32Secret string) Key {
	return Key{Secret: base32Secret, Digits: otp.DigitsSix, Period: 30, Algorithm: otp.AlgorithmSHA1}
}

// Parse reads a base32 secret or an otpauth address.
func Parse(typed string) (Key, error) {
	typed = strings.TrimSpace(typed)
	k := standard(typed)
	if strings.HasPrefix(typed, "otpauth:") {
		given, err := otp.NewKeyFromURL(typed)
		if err != nil || given.Type() != "totp" || !readAsWritten(given) {
			return k, ErrSecret
		}
		k = Key{
			Secret:    given.Secret(),
			Digits:    given.Digits(),
			Period:    int64(given.Period()),
			Algorithm: given.Algorithm(),
		}
	}
	raw, err := encoding.DecodeString(strings.ToUpper(strings.TrimRight(limits.Digits(k.Secret), "=")))
	usableLength := len(raw) >= 10 && len(raw) <= 160 // the library makes valid codes from an empty secret
	if err != nil || !usableLength || !k.supported() {
		return k, ErrSecret
	}
	k.Secret = encoding.EncodeToString(raw)
	return k, nil
}

func (k Key) supported() bool {
	usualDigits := k.Digits >= 6 && k.Digits <= 8
	usualPeriod := k.Period >= 10 && k.Period <= 300
	return usualDigits && usualPeriod && k.Algorithm != otp.AlgorithmMD5
}

// readAsWritten catches the values that the library silently replaces with its
// defaults, which would store a key whose codes never match.
func readAsWritten(key *otp.Key) bool {
	_, query, _ := strings.Cut(key.URL(), "?")
	written, _ := url.ParseQuery(query) // the library skips a malformed pair too
	read := map[string]any{"algorithm": key.Algorithm(), "digits": key.Digits(), "period": key.Period()}
	for name, value := range read {
		if text := written.Get(name); text != "" && !strings.EqualFold(text, fmt.Sprint(value)) {
			return false
		}
	}
	return key.Encoder() == otp.EncoderDefault
}

// Seal encrypts the key for storing with one account.
func (k Key) Seal(keys *secret.Keys, accountID string) []byte {
	return keys.SealJSON("totp "+accountID, k)
}

// Open reverses Seal.
func Open(keys *secret.Keys, accountID string, sealed []byte) (k Key, err error) {
	err = keys.OpenJSON("totp "+accountID, sealed, &k)
	return k, err
}

// Match returns the last step that the code, or the pair of codes, used up, or 0.
// It allows one step of drift, and no step up to lastUsed. wasUsed says that the codes
// are those of such a step.
func (k Key) Match(code, next string, now time.Time, lastUsed int64) (matched int64, wasUsed bool) {
	present := now.Unix() / k.Period
	for last := present - 1; last <= present+1; last++ {
		first := last
		nextIsRight := true
		if next != "" {
			first = last - 1
			nextIsRight = k.shows(next, last)
		}
		// Both codes are always compared, so that a pair gets one verdict.
		codeIsRight := k.shows(code, first)
		switch {
		case !codeIsRight || !nextIsRight:
		case first > lastUsed:
			matched = last
		default:
			wasUsed = true
		}
	}
	return matched, wasUsed
}

func (k Key) shows(code string, step int64) bool {
	options := hotp.ValidateOpts{Digits: k.Digits, Algorithm: k.Algorithm}
	want, err := hotp.GenerateCodeCustom(k.Secret, uint64(step), options)
	return err == nil && secret.Equal(code, want)
}
