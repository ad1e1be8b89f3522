package auth

import (
	"context"

	"holdfast/internal/db"
	"holdfast/limits"
)

// ChangeEmail sends a link to a new address. Nothing changes until it is used.
func (s *Service) ChangeEmail(ctx context.Context, c *Client, session *Session, typed string) error {
	if !s.Abilities().Email {
		return ErrNotOffered
	}
	address, err := s.limits.ParseEmail(typed)
	if err != nil {
		return err
	}
	return s.sendToNewEmail(ctx, c, ConfirmLink, address, func(tx *db.WriteTx) (*Account, error) {
		return s.guard(tx, session.ID, ChangeContact)
	})
}

func (s *Service) useConfirmLink(tx *db.WriteTx, c *Client, l link, a *Account) (*Flow, error) {
	endLinks(tx, a.ID, ConfirmLink)
	if a.Email() == string(l.Email) {
		return nil, nil
	}
	if err := ChangeContact.allowed(a, tx.Now()); err != nil {
		return nil, err
	}
	if err := contactFree(tx, l.Email, a.ID); err != nil {
		return nil, err
	}
	s.addCredential(tx, c, a, contactOf(l.Email))
	return nil, nil
}

// ChangePhone texts a code to a signed-in person's new number.
func (s *Service) ChangePhone(ctx context.Context, c *Client, session *Session, typed string) (*Flow, error) {
	if err := s.Guard(ctx, session, ChangeContact); err != nil {
		return nil, err
	}
	return s.proveNumber(ctx, c, &Flow{Purpose: Adding, AccountID: session.AccountID, SessionID: session.ID}, typed)
}

// CanEnrolPhone reports whether an enrolment may take a phone number now.
func (s *Service) CanEnrolPhone(f *Flow) bool {
	if f.Purpose != Enrolling || !s.Abilities().SMS {
		return false
	}
	return f.Step == StepPhone || f.Step == StepVerify && f.NewNumber || f.Step == StepFactor && !f.Draft.Admin
}

// EnrolPhone texts a code to the number that an enrolment was given, or corrected to.
func (s *Service) EnrolPhone(ctx context.Context, c *Client, typed string) (*Flow, error) {
	f, err := s.Flow(ctx, c)
	if err != nil {
		return nil, err
	}
	if !s.CanEnrolPhone(f) {
		return nil, ErrNoFlow
	}
	return s.proveNumber(ctx, c, f, typed)
}

// proveNumber begins f anew, waiting for a code sent to a number that nobody has
// proved. Whoever asks is a stranger to that number, and shares its one counter.
func (s *Service) proveNumber(ctx context.Context, c *Client, f *Flow, typed string) (*Flow, error) {
	if !s.Abilities().SMS {
		return nil, ErrNotOffered
	}
	phone, err := s.limits.ParsePhone(typed)
	if err != nil {
		return nil, err
	}
	if _, textable := s.limits.Textable(phone); !textable {
		return nil, ErrNotTextable
	}
	if f.Visitor, err = s.strangerTo(ctx, c, phone); err != nil {
		return nil, err
	}
	f.Step, f.Offers, f.Phone, f.NewNumber, f.Text = StepVerify, []limits.Factor{limits.SMS}, phone, true, Text{}
	return s.text(ctx, c, f, true)
}

// strangerTo is who a send to an unproved contact is counted as, unless it must wait.
// The contact's owner, if it has one, is told of any hold.
func (s *Service) strangerTo(ctx context.Context, c *Client, contact limits.Identifier) (limits.Visitor, error) {
	v := limits.Visitor{Lane: limits.Stranger, Typed: contact, Source: c.Source}
	if err := s.limits.SendWait(v, contact); err != nil {
		return v, err
	}
	err := s.db.Read(ctx, func(tx db.ReadTx) error {
		v.Account = ownerOf(tx, contact)
		return nil
	})
	return v, err
}

func (s *Service) numberProved(tx *db.WriteTx, c *Client, f *Flow) error {
	if err := contactFree(tx, f.Phone, f.AccountID); err != nil {
		s.finish(tx, c, f)
		tx.CommitDespiteError()
		return err
	}
	s.limits.SignedIn(tx, f.Visitor, f.id, "") // forgives this flow's typing errors
	if f.Purpose == Adding {
		return s.addToAccount(tx, c, f, contactOf(f.Phone))
	}
	f.Draft.Phone = f.Phone
	return s.advance(tx, c, f)
}
