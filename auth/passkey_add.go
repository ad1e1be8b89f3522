package auth

import (
	"context"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

const (
	newPasskeyCeremony = "new passkey"
	maxPasskeys        = 20
)

// PromptFirstPasskey begins making a passkey for the browser's enrolment.
func (s *Service) PromptFirstPasskey(ctx context.Context, b *Browser) (Ceremony, error) {
	return s.promptNewPasskey(ctx, b, func(tx db.ReadTx) (passkeyUser, error) {
		f, err := s.flow(tx, b, StepFactor)
		if err != nil {
			return passkeyUser{}, err
		}
		return passkeyUser{id: f.owner(), name: f.Draft.Username}, nil
	})
}

// PromptNewPasskey begins making a passkey for a signed-in person.
func (s *Service) PromptNewPasskey(ctx context.Context, b *Browser, session *Session) (Ceremony, error) {
	return s.promptNewPasskey(ctx, b, func(tx db.ReadTx) (passkeyUser, error) {
		a, err := s.accounts.Guard(tx, session.ID, AddPasskey)
		if err != nil {
			return passkeyUser{}, err
		}
		user := s.passkeyUser(tx, a.ID, a.Live(Passkey))
		user.name = a.Username
		return user, nil
	})
}

func (s *Service) promptNewPasskey(
	ctx context.Context, b *Browser, forWhom func(db.ReadTx) (passkeyUser, error),
) (Ceremony, error) {
	if s.webauthn == nil {
		return Ceremony{}, ErrNotOffered
	}
	var user passkeyUser
	err := s.db.Read(ctx, func(tx db.ReadTx) (err error) {
		user, err = forWhom(tx)
		return err
	})
	if err != nil {
		return Ceremony{}, err
	}
	options, session, err := s.webauthn.BeginRegistration(user, webauthn.WithExclusions(user.descriptors()))
	if err != nil {
		return Ceremony{}, err
	}
	return s.ceremony(b, newPasskeyCeremony, options, session), nil
}

// EnrolPasskey finishes PromptFirstPasskey.
func (s *Service) EnrolPasskey(ctx context.Context, b *Browser, form PasskeyForm) (*Flow, error) {
	return s.saveNewPasskey(ctx, b, form, func(tx db.ReadTx) (*Flow, error) { return s.flow(tx, b, StepFactor) })
}

// AddPasskey finishes PromptNewPasskey, and returns a finished flow.
func (s *Service) AddPasskey(ctx context.Context, b *Browser, session *Session, form PasskeyForm) (*Flow, error) {
	return s.saveNewPasskey(ctx, b, form, func(db.ReadTx) (*Flow, error) {
		return &Flow{Purpose: Adding, AccountID: session.AccountID, SessionID: session.ID}, nil
	})
}

func (s *Service) saveNewPasskey(
	ctx context.Context, b *Browser, form PasskeyForm, flowOf func(db.ReadTx) (*Flow, error),
) (f *Flow, err error) {
	session, err := s.openCeremony(b, newPasskeyCeremony, form.State)
	if err != nil {
		return nil, err
	}
	answer, err := protocol.ParseCredentialCreationResponseBytes([]byte(form.Response))
	if err != nil {
		return nil, ErrPasskey
	}
	owner := string(session.UserID)
	key, err := s.webauthn.CreateCredential(passkeyUser{id: owner}, session, answer)
	if err != nil {
		return nil, ErrPasskey
	}
	passkey := Credential{
		Kind:   Passkey,
		Value:  passkeyValue(key.ID),
		Label:  b.BrowserName(),
		Secret: s.sealPasskey(owner, key),
	}
	err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		f, err = flowOf(tx)
		if err != nil {
			return err
		}
		alreadyStored := passkeyOwner(tx, key.ID) != ""
		if f.owner() != owner || alreadyStored {
			return ErrPasskey
		}
		a, _ := account.Load(tx, f.AccountID)
		if !key.Flags.UserVerified && !s.willUsePassword(a, f.Draft) {
			return ErrPasskeyNeedsPIN
		}
		if err := s.useUpCeremony(tx, session); err != nil {
			return err
		}
		return s.enrolFactor(tx, b, f, passkey)
	})
	return f, err
}

// RenamePasskey sets the name by which a signed-in person tells one of their passkeys from the others.
func (s *Service) RenamePasskey(ctx context.Context, session *Session, credentialID, typed string) error {
	name, err := account.ParseName(typed)
	if err != nil {
		return err
	}
	return s.accounts.Act(ctx, session, NamePasskey, func(tx *db.WriteTx, a *account.Account) error {
		passkey, found := a.Find(credentialID)
		if !found || passkey.Kind != Passkey {
			return ErrNotOffered
		}
		tx.Exec("UPDATE credentials SET label = $3 WHERE account_id = $1 AND id = $2", a.ID, passkey.ID, name)
		return nil
	})
}
