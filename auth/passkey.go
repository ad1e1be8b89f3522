package auth

import (
	"encoding/base64"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// This file has what using a passkey and making one share.

const ceremonyLife = 10 * time.Minute

// newWebAuthn returns nil where passkeys cannot work.
func newWebAuthn(accounts *account.Store) (*webauthn.WebAuthn, error) {
	if !accounts.Abilities().Passkeys {
		return nil, nil
	}
	return webauthn.New(&webauthn.Config{
		RPID:          accounts.BaseURL.Hostname(),
		RPDisplayName: accounts.Name,
		RPOrigins:     []string{accounts.BaseURL.String()},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey:      protocol.ResidentKeyRequirementPreferred,
			UserVerification: protocol.VerificationPreferred,
		},
		// No extension is read, so one that a browser volunteers is no reason to refuse its passkey.
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore,
	})
}

// Ceremony is a passkey prompt: what the browser needs, and what it must bring back.
// Nothing is stored for it, so the sign-in page can offer autofill to everyone.
type Ceremony struct {
	Options any    `json:"options"`
	State   string `json:"state"`
}

// PasskeyForm is a browser's answer to a Ceremony.
type PasskeyForm struct {
	State    string
	Response string // JSON
}

type ceremonyState struct {
	Session webauthn.SessionData
	Expires time.Time
}

func (s *Service) ceremony(b *Browser, purpose string, options any, session *webauthn.SessionData) Ceremony {
	if b.Nonce == "" {
		b.Nonce = secret.NewToken()
	}
	state := ceremonyState{Session: *session, Expires: s.db.Now().Add(ceremonyLife)}
	sealed := s.keys.SealJSON(purpose+" "+b.Nonce, state)
	return Ceremony{Options: options, State: base64.RawURLEncoding.EncodeToString(sealed)}
}

func (s *Service) openCeremony(b *Browser, purpose, encoded string) (webauthn.SessionData, error) {
	sealed, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return webauthn.SessionData{}, ErrPasskey
	}
	var state ceremonyState
	err = s.keys.OpenJSON(purpose+" "+b.Nonce, sealed, &state)
	if err != nil || !s.db.Now().Before(state.Expires) {
		return webauthn.SessionData{}, ErrPasskey
	}
	return state.Session, nil
}

// useUpCeremony refuses an answer that has been accepted before.
func (s *Service) useUpCeremony(tx *db.WriteTx, session webauthn.SessionData) error {
	firstUse := s.limits.Once(tx, session.Challenge, ceremonyLife)
	if !firstUse {
		return ErrPasskey
	}
	return nil
}

// passkeyUser is an account as the library sees it.
type passkeyUser struct {
	id, name string
	keys     []webauthn.Credential
}

func (u passkeyUser) WebAuthnID() []byte                         { return []byte(u.id) }
func (u passkeyUser) WebAuthnName() string                       { return u.name }
func (u passkeyUser) WebAuthnDisplayName() string                { return u.name }
func (u passkeyUser) WebAuthnCredentials() []webauthn.Credential { return u.keys }

func (u passkeyUser) descriptors() []protocol.CredentialDescriptor {
	return webauthn.Credentials(u.keys).CredentialDescriptors()
}

func (s *Service) passkeyUser(tx db.ReadTx, accountID string, passkeys []Credential) passkeyUser {
	u := passkeyUser{id: accountID, keys: make([]webauthn.Credential, len(passkeys))}
	for i, c := range passkeys {
		tx.Fail(s.keys.OpenJSON("passkey "+accountID, c.Secret, &u.keys[i]))
	}
	return u
}

func (s *Service) sealPasskey(accountID string, key *webauthn.Credential) []byte {
	return s.keys.SealJSON("passkey "+accountID, key)
}

func passkeyValue(id []byte) string { return "passkey:" + base64.RawURLEncoding.EncodeToString(id) }

func passkeyOwner(tx db.ReadTx, id []byte) (accountID string) {
	tx.Lock(passkeyValue(id))
	tx.Row("SELECT account_id FROM credentials WHERE value = $1 AND value <> ''", passkeyValue(id)).Scan(&accountID)
	return accountID
}
