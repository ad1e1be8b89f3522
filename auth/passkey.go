package auth

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const (
	ceremonyLife = 10 * time.Minute
	maxPasskeys  = 20
)

// newWebAuthn returns nil for a host that cannot have passkeys, such as an IP address
// or a name with no dot.
func newWebAuthn(o Options) (*webauthn.WebAuthn, error) {
	if usable := protocol.ValidateRPID(o.BaseURL.Hostname()) == nil; !usable {
		return nil, nil
	}
	return webauthn.New(&webauthn.Config{
		RPID: o.BaseURL.Hostname(), RPDisplayName: o.Name, RPOrigins: []string{o.BaseURL.String()},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementPreferred, UserVerification: protocol.VerificationPreferred,
		},
		// No extension is read, so one that a client volunteers is no reason to refuse its passkey.
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore,
	})
}

// Ceremony is a passkey prompt: what the browser needs, and what it must bring back.
// Nothing is stored for it, so the sign-in page can offer autofill to everyone.
type Ceremony struct {
	Options any    `json:"options"`
	State   string `json:"state"`
}

type ceremonyState struct {
	Session webauthn.SessionData
	Expires time.Time
}

func (s *Service) ceremony(c *Client, purpose string, options any, session *webauthn.SessionData) Ceremony {
	if c.Nonce == "" {
		c.Nonce = secret.NewToken()
	}
	sealed := s.keys.SealJSON(purpose+" "+c.Nonce, ceremonyState{Session: *session, Expires: s.db.Now().Add(ceremonyLife)})
	return Ceremony{Options: options, State: base64.RawURLEncoding.EncodeToString(sealed)}
}

func (s *Service) openCeremony(c *Client, purpose, text string) (webauthn.SessionData, error) {
	var state ceremonyState
	sealed, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || s.keys.OpenJSON(purpose+" "+c.Nonce, sealed, &state) != nil || !s.db.Now().Before(state.Expires) {
		return state.Session, ErrPasskey
	}
	return state.Session, nil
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

func (s *Service) passkeyUser(tx db.ReadTx, accountID string, passkeys []Credential) passkeyUser {
	u := passkeyUser{id: accountID, keys: make([]webauthn.Credential, len(passkeys))}
	for i, c := range passkeys {
		tx.Fail(s.keys.OpenJSON("passkey "+accountID, c.secret, &u.keys[i]))
	}
	return u
}

func passkeyValue(id []byte) string { return "passkey:" + base64.RawURLEncoding.EncodeToString(id) }

func passkeyOwner(tx db.ReadTx, id []byte) (accountID string) {
	tx.Row("SELECT account_id FROM credentials WHERE value = $1 AND value <> ''", passkeyValue(id)).Scan(&accountID)
	return accountID
}

// signInPurpose ties a prompt to the browser's flow, or to signing in with nothing else.
func signInPurpose(c *Client, alone bool) string {
	if alone {
		return "passkey alone"
	}
	return "passkey in " + c.Flow
}

// PromptPasskey begins using a passkey, alone or as the factor of the browser's flow.
func (s *Service) PromptPasskey(ctx context.Context, c *Client, alone bool) (Ceremony, error) {
	if s.webauthn == nil {
		return Ceremony{}, ErrNotOffered
	}
	verification := protocol.VerificationPreferred
	if alone {
		verification = protocol.VerificationRequired
	}
	options, session, err := s.webauthn.BeginDiscoverableLogin(webauthn.WithUserVerification(verification))
	if err == nil && !alone {
		err = s.db.Read(ctx, func(tx db.ReadTx) error {
			f, err := s.flow(tx, c, StepVerify, StepDispute)
			if err == nil && f.Visitor.Lane != limits.Stranger { // strangers' prompts list nothing
				accountID, passkeys, _ := s.candidates(tx, f, Passkey)
				options.Response.AllowedCredentials = webauthn.Credentials(s.passkeyUser(tx, accountID, passkeys).keys).CredentialDescriptors()
			}
			return err
		})
	}
	if err != nil {
		return Ceremony{}, err
	}
	return s.ceremony(c, signInPurpose(c, alone), options, session), nil
}

// UsePasskey finishes a prompt. No hold covers it, since it cannot be guessed.
func (s *Service) UsePasskey(ctx context.Context, c *Client, alone, remember bool, state, response string) (*Flow, error) {
	f, err := s.usePasskey(ctx, c, alone, remember, state, response)
	if errors.Is(err, ErrPasskey) {
		err = errors.Join(err, s.limits.Miss(ctx, c.Source))
	}
	return f, err
}

func (s *Service) usePasskey(ctx context.Context, c *Client, alone, remember bool, state, response string) (f *Flow, err error) {
	if s.webauthn == nil {
		return nil, ErrNotOffered
	}
	session, err := s.openCeremony(c, signInPurpose(c, alone), state)
	if err != nil {
		return nil, err
	}
	answer, err := protocol.ParseCredentialRequestResponseBytes([]byte(response))
	if err != nil {
		return nil, ErrPasskey
	}
	// The signature is checked outside the write, where a flood of bad ones holds up nobody.
	var user passkeyUser
	rows := func(tx db.ReadTx) []Credential {
		return slices.DeleteFunc(credentialsOf(tx, user.id), func(c Credential) bool { return c.Value != passkeyValue(answer.RawID) })
	}
	if err := s.db.Read(ctx, func(tx db.ReadTx) error {
		user.id = passkeyOwner(tx, answer.RawID)
		user = s.passkeyUser(tx, user.id, rows(tx))
		return nil
	}); err != nil {
		return nil, err
	}
	session.UserID = user.WebAuthnID()
	key, err := s.webauthn.ValidateLogin(user, session, answer)
	if err != nil || key.Authenticator.CloneWarning {
		return nil, ErrPasskey
	}

	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		if alone {
			f = &Flow{Purpose: SigningIn, AccountID: user.id, Visitor: s.visitor(tx, c, "", user.id), Remember: remember}
		} else if f, err = s.flow(tx, c, StepVerify, StepDispute); err != nil {
			return err
		}
		usable := slices.DeleteFunc(rows(tx), func(c Credential) bool { return !s.accepts(f, c) })
		if len(usable) == 0 || f.AccountID != user.id || !alone && !f.offers(limits.Passkey) ||
			!s.limits.Once(tx, session.Challenge, ceremonyLife) {
			return ErrPasskey
		}
		tx.Exec("UPDATE credentials SET secret = $3 WHERE account_id = $1 AND value = $2",
			user.id, usable[0].Value, s.keys.SealJSON("passkey "+user.id, key))
		oldest := slices.MinFunc(usable, func(a, b Credential) int { return int(a.addedIn - b.addedIn) })
		return s.passed(tx, c, f, oldest.ID)
	})
	return f, err
}

// PromptNewPasskey begins making a passkey for a session or, if that is nil, for the
// browser's enrolment.
func (s *Service) PromptNewPasskey(ctx context.Context, c *Client, session *Session) (Ceremony, error) {
	if s.webauthn == nil {
		return Ceremony{}, ErrNotOffered
	}
	var user passkeyUser
	err := s.db.Read(ctx, func(tx db.ReadTx) error {
		if session == nil {
			f, err := s.flow(tx, c, StepFactor)
			if err == nil {
				user = passkeyUser{id: f.owner(), name: f.Draft.Username}
			}
			return err
		}
		a, err := s.guard(tx, session.ID, AddPasskey)
		if err == nil {
			user = s.passkeyUser(tx, a.ID, a.Live(Passkey))
			user.name = a.Username
		}
		return err
	})
	if err != nil {
		return Ceremony{}, err
	}
	options, data, err := s.webauthn.BeginRegistration(user, webauthn.WithExclusions(webauthn.Credentials(user.keys).CredentialDescriptors()))
	if err != nil {
		return Ceremony{}, err
	}
	return s.ceremony(c, "new passkey", options, data), nil
}

// SaveNewPasskey finishes PromptNewPasskey. For a session it returns a finished flow.
func (s *Service) SaveNewPasskey(ctx context.Context, c *Client, session *Session, state, response string) (f *Flow, err error) {
	data, err := s.openCeremony(c, "new passkey", state)
	if err != nil {
		return nil, err
	}
	answer, err := protocol.ParseCredentialCreationResponseBytes([]byte(response))
	if err != nil {
		return nil, ErrPasskey
	}
	owner := string(data.UserID)
	key, err := s.webauthn.CreateCredential(passkeyUser{id: owner}, data, answer)
	if err != nil {
		return nil, ErrPasskey
	}
	passkey := Credential{Kind: Passkey, Value: passkeyValue(key.ID), Label: c.browser(), secret: s.keys.SealJSON("passkey "+owner, key)}
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		if session != nil {
			f = &Flow{Purpose: Adding, AccountID: session.AccountID, SessionID: session.ID}
		} else if f, err = s.flow(tx, c, StepFactor); err != nil {
			return err
		}
		other := passkeyOwner(tx, key.ID)
		if f.owner() != owner || other != "" || !s.limits.Once(tx, data.Challenge, ceremonyLife) {
			return ErrPasskey
		}
		return s.enrolFactor(tx, c, f, passkey)
	})
	return f, err
}
