package auth

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// A passkey signs in alone, or is the factor of a flow. No hold covers it, since it cannot be guessed.

const aloneCeremony = "passkey alone"

// flowCeremony ties a prompt to the browser's flow.
func flowCeremony(b *Browser) string { return "passkey in " + b.Flow }

// PromptPasskeyAlone begins signing in with a passkey and nothing else.
func (s *Service) PromptPasskeyAlone(_ context.Context, b *Browser) (Ceremony, error) {
	if s.webauthn == nil {
		return Ceremony{}, ErrNotOffered
	}
	verification := webauthn.WithUserVerification(protocol.VerificationRequired)
	options, session, err := s.webauthn.BeginDiscoverableLogin(verification)
	if err != nil {
		return Ceremony{}, err
	}
	return s.ceremony(b, aloneCeremony, options, session), nil
}

// PromptPasskey begins using a passkey as the factor of the browser's flow.
func (s *Service) PromptPasskey(ctx context.Context, b *Browser) (Ceremony, error) {
	if s.webauthn == nil {
		return Ceremony{}, ErrNotOffered
	}
	verification := webauthn.WithUserVerification(protocol.VerificationPreferred)
	options, session, err := s.webauthn.BeginDiscoverableLogin(verification)
	if err != nil {
		return Ceremony{}, err
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err := s.flow(tx, b, StepVerify, StepUndo)
		if err != nil {
			return err
		}
		if f.lacksPassword() && !f.IsBlind {
			options.Response.UserVerification = protocol.VerificationRequired
		}
		if f.Visitor.Lane == limits.Stranger { // strangers' prompts list nothing
			return nil
		}
		passkeys := s.candidates(tx, f, Passkey)
		options.Response.AllowedCredentials = s.passkeyUser(tx, passkeys.accountID, passkeys.credentials).descriptors()
		return nil
	})
	if err != nil {
		return Ceremony{}, err
	}
	return s.ceremony(b, flowCeremony(b), options, session), nil
}

// SignInWithPasskey finishes PromptPasskeyAlone.
func (s *Service) SignInWithPasskey(ctx context.Context, b *Browser, form PasskeyForm, remember bool) (*Flow, error) {
	return s.usePasskey(ctx, b, aloneCeremony, form, func(tx db.ReadTx, owner string) (*Flow, error) {
		v := s.visitor(tx, b, "", owner)
		return &Flow{Purpose: SigningIn, AccountID: owner, Visitor: v, Remember: remember}, nil
	})
}

// VerifyPasskey finishes PromptPasskey.
func (s *Service) VerifyPasskey(ctx context.Context, b *Browser, form PasskeyForm) (*Flow, error) {
	var blind bool
	f, err := s.usePasskey(ctx, b, flowCeremony(b), form, func(tx db.ReadTx, owner string) (*Flow, error) {
		f, err := s.flow(tx, b, StepVerify, StepUndo)
		if err != nil {
			return nil, err
		}
		blind = f.IsBlind
		if blind {
			return s.passkeyBehind(tx, f, owner)
		}
		if f.AccountID != owner || !f.offers(limits.Passkey) {
			return nil, ErrPasskey
		}
		return f, nil
	})
	if blind && errors.Is(err, ErrPasskey) {
		err = errors.Join(ErrNoPasskeyMatch, err)
	}
	return f, err
}

// flowOfPasskey returns the flow that a passkey of the owner's is to move on.
type flowOfPasskey func(tx db.ReadTx, owner string) (*Flow, error)

func (s *Service) usePasskey(
	ctx context.Context, b *Browser, purpose string, form PasskeyForm, flowOf flowOfPasskey,
) (f *Flow, err error) {
	// The signature is checked outside the write, where a flood of bad ones holds up nobody.
	signed, err := s.checkSignature(ctx, b, purpose, form)
	if err == nil {
		err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
			f, err = flowOf(tx, signed.owner)
			if err != nil {
				return err
			}
			return s.acceptPasskey(tx, b, f, signed)
		})
	}
	if errors.Is(err, ErrPasskey) {
		missErr := s.limits.Miss(ctx, b.Source)
		return nil, errors.Join(err, missErr)
	}
	return f, err
}

// signedCeremony is a prompt that a stored passkey has answered.
type signedCeremony struct {
	session  webauthn.SessionData
	owner    string
	key      *webauthn.Credential
	verified bool // it checked its user now, and also when it was enrolled
}

func (s *Service) checkSignature(
	ctx context.Context, b *Browser, purpose string, form PasskeyForm,
) (signedCeremony, error) {
	if s.webauthn == nil {
		return signedCeremony{}, ErrNotOffered
	}
	session, err := s.openCeremony(b, purpose, form.State)
	if err != nil {
		return signedCeremony{}, err
	}
	answer, err := protocol.ParseCredentialRequestResponseBytes([]byte(form.Response))
	if err != nil {
		return signedCeremony{}, ErrPasskey
	}
	var user passkeyUser
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		owner := passkeyOwner(tx, answer.RawID)
		user = s.passkeyUser(tx, owner, rowsOfPasskey(tx, owner, answer.RawID))
		return nil
	})
	if err != nil {
		return signedCeremony{}, err
	}
	session.UserID = user.WebAuthnID()
	key, err := s.webauthn.ValidateLogin(user, session, answer)
	if err != nil || key.Authenticator.CloneWarning {
		return signedCeremony{}, ErrPasskey
	}
	// The library keeps this flag as it was at enrolment. A key that had no PIN then may have a finder's now.
	enrolledVerified := key.Flags.UserVerified
	verified := enrolledVerified && answer.Response.AuthenticatorData.Flags.HasUserVerified()
	return signedCeremony{session: session, owner: user.id, key: key, verified: verified}, nil
}

// rowsOfPasskey returns one passkey's rows. It has several once it has been suspended.
func rowsOfPasskey(tx db.ReadTx, owner string, id []byte) []Credential {
	value := passkeyValue(id)
	return slices.DeleteFunc(account.CredentialsOf(tx, owner), func(c Credential) bool { return c.Value != value })
}

func (s *Service) acceptPasskey(tx *db.WriteTx, b *Browser, f *Flow, signed signedCeremony) error {
	if f.lacksPassword() && !signed.verified { // a typed number is no secret, and the key may be a found one
		return ErrPasskey
	}
	rows := rowsOfPasskey(tx, signed.owner, signed.key.ID)
	usable := slices.DeleteFunc(rows, func(c Credential) bool { return !s.accepts(f, c) })
	if len(usable) == 0 {
		return ErrPasskey
	}
	if err := s.useUpCeremony(tx, signed.session); err != nil {
		return err
	}
	oldest := slices.MinFunc(usable, func(a, b Credential) int { return cmp.Compare(a.AddedIn, b.AddedIn) })
	tx.Exec("UPDATE credentials SET secret = $3 WHERE account_id = $1 AND value = $2",
		signed.owner, oldest.Value, s.sealPasskey(signed.owner, signed.key))
	return s.passed(tx, b, f, oldest.ID)
}
