package account

import (
	"slices"

	"github.com/go-webauthn/webauthn/webauthn"
)

// HasVerifyingPasskey reports whether an account has a passkey that signs in alone: one that
// checked a PIN, fingerprint or face when it was enrolled.
func (s *Store) HasVerifyingPasskey(a *Account) bool {
	return slices.ContainsFunc(a.Live(Passkey), func(c Credential) bool {
		var key webauthn.Credential
		err := s.Keys.OpenJSON("passkey "+a.ID, c.Secret, &key)
		return err == nil && s.SignsIn(c) && key.Flags.UserVerified
	})
}
