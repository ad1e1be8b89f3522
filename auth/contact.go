package auth

import (
	"context"
	"errors"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// A new address is proved by a link, and a new number by a code. Whoever asks is a stranger
// to that contact, and shares its one counter.

// ChangeEmail sends a link to a new address. Nothing changes until it is used. It ends any
// earlier link, which may have gone to a mistyped address.
func (s *Service) ChangeEmail(ctx context.Context, b *Browser, session *Session, typed string) error {
	if !s.Abilities().Email {
		return ErrNotOffered
	}
	address, err := s.limits.ParseMailbox(typed)
	if err != nil {
		return err
	}
	// Asking counts as a change, which caps the mail that one account can cause.
	owner := func(tx *db.WriteTx) (*account.Account, error) {
		a, err := s.accounts.Permit(tx, session.ID, ChangeContact)
		if err != nil {
			return nil, err
		}
		if a.EmailID() == address.ID {
			return nil, ErrSameEmail
		}
		s.accounts.AskForEmail(tx, a.ID, address)
		return a, nil
	}
	return s.sendToNewEmail(ctx, b, account.ConfirmLink, address, owner)
}

// CancelEmailChange ends the link that was sent to a new address.
func (s *Service) CancelEmailChange(ctx context.Context, session *Session) error {
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		account.EndEmailRequest(tx, a.ID)
		return nil
	})
}

// sendToNewEmail sends a link to an address that nobody has proved yet, for the account that owner loads.
func (s *Service) sendToNewEmail(
	ctx context.Context, b *Browser, purpose LinkPurpose, mailbox limits.Mailbox,
	owner func(*db.WriteTx) (*account.Account, error),
) error {
	address := mailbox.ID
	v, err := s.strangerTo(ctx, b, address)
	if err != nil {
		return err
	}
	return s.limits.TrySend(ctx, v, address, func(tx *db.WriteTx, send *limits.Send) error {
		a, err := owner(tx)
		if err != nil {
			return err
		}
		l := account.Link{AccountID: a.ID, Purpose: purpose}
		l.Email, l.Given = address, mailbox.Given
		l.Receipt, err = send.Charge(tx, string(purpose))
		if err != nil {
			return err
		}
		// The link is kept even if its mail is dropped, or the account page would give that away.
		n := account.Notice{Kind: "confirm", Life: s.policy.ProofLinkLife}
		n.Link = s.accounts.NewLink(tx, l, n.Life)
		followed := standInMessage(tx, address)
		tx.Rehearse(func() (keep bool) {
			message := s.accounts.Queue(tx, b.Origin, a, account.EmailOf(mailbox), n)
			reaches := send.Reaches(tx, address)
			if reaches {
				followed = message
			}
			return reaches
		})
		s.follow(tx, b, followed)
		return nil
	})
}

func (s *Service) useConfirmLink(tx *db.WriteTx, b *Browser, l account.Link, a *account.Account) (*Flow, error) {
	account.EndEmailRequest(tx, a.ID)
	if a.EmailID() == l.Email {
		return nil, nil
	}
	if err := ChangeContact.CheckCoolingOff(a, tx.Now()); err != nil {
		return nil, err
	}
	if err := account.CheckContactFree(tx, l.Email, a.ID); err != nil {
		return nil, err
	}
	s.accounts.AddCredential(tx, b.Origin, a, account.EmailOf(l.Mailbox()))
	return nil, nil
}

// ChangePhone texts a code to a signed-in person's new number.
func (s *Service) ChangePhone(ctx context.Context, b *Browser, session *Session, typed string) (*Flow, error) {
	a, err := s.guardedAccount(ctx, session, ChangeNumber)
	if err != nil {
		return nil, err
	}
	// A number that is suspended or in doubt may be proved again.
	present, _ := a.One(Phone)
	phone, err := s.limits.ParsePhone(typed)
	if err == nil && !present.Disowned() && present.Value == string(phone) {
		return nil, ErrSamePhone
	}
	return s.proveNumber(ctx, b, &Flow{Purpose: Adding, AccountID: session.AccountID, SessionID: session.ID}, typed)
}

// CanEnrolPhone reports whether an enrolment may take a phone number now.
func (s *Service) CanEnrolPhone(f *Flow) bool {
	if f.Purpose != Enrolling || !s.Abilities().SMS {
		return false
	}
	switch f.Step {
	case StepPhone:
		return true
	case StepVerify: // to correct the number
		return f.NewNumber
	case StepFactor: // in place of an app
		return !f.Draft.Admin
	}
	return false
}

// MayUseApp reports whether an enrolment chose a number in place of an app, and so can go back.
func (f *Flow) MayUseApp() bool { return f.Purpose == Enrolling && f.Draft.TOTP != nil }

// ReturnToApp drops the number that an enrolment was proving.
func (s *Service) ReturnToApp(ctx context.Context, b *Browser) (*Flow, error) {
	return s.inFlow(ctx, b, []Step{StepVerify}, func(tx *db.WriteTx, f *Flow) error {
		if !f.MayUseApp() {
			return ErrNoFlow
		}
		return s.advance(tx, b, f)
	})
}

// EnrolPhone texts a code to the number that an enrolment was given, or corrected to.
func (s *Service) EnrolPhone(ctx context.Context, b *Browser, typed string) (*Flow, error) {
	f, err := s.Flow(ctx, b)
	if err != nil {
		return nil, err
	}
	if !s.CanEnrolPhone(f) {
		return nil, ErrNoFlow
	}
	return s.proveNumber(ctx, b, f, typed)
}

// proveNumber begins f anew, waiting for a code sent to a number that nobody has proved.
func (s *Service) proveNumber(ctx context.Context, b *Browser, f *Flow, typed string) (*Flow, error) {
	if !s.Abilities().SMS {
		return nil, ErrNotOffered
	}
	phone, err := s.limits.ParsePhone(typed)
	if err != nil {
		return nil, err
	}
	if _, textable := s.limits.Textable(phone); !textable {
		return nil, account.ErrNotTextable
	}
	f.Visitor, err = s.strangerTo(ctx, b, phone)
	if err != nil {
		return nil, err
	}
	f.Step = StepVerify
	f.Offers = []limits.Factor{limits.SMS}
	f.Phone = phone
	f.NewNumber = true
	f.SMS = SMSChallenge{}
	return s.beginWithCode(ctx, b, f)
}

// strangerTo is who a send to an unproved contact is counted as, unless it must wait.
// The contact's owner, if it has one, is told of any hold.
func (s *Service) strangerTo(ctx context.Context, b *Browser, contact limits.Identifier) (limits.Visitor, error) {
	v := b.stranger(contact)
	v.NewContact = true
	b.CountedAs = v
	err := s.limits.SendWait(v, contact)
	if err != nil && b.Flow == "" { // a flow may have a code to keep
		return v, err
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		v.Account = account.OwnerOf(tx, contact)
		return nil
	})
	return v, err
}

func (s *Service) numberProved(tx *db.WriteTx, b *Browser, f *Flow) error {
	if err := account.CheckContactFree(tx, f.Phone, f.AccountID); err != nil {
		tx.CommitDespiteError()
		return s.numberTaken(tx, b, f, err)
	}
	s.limits.NumberProved(tx, f.Visitor, f.id)
	switch f.Purpose {
	case Adding:
		return s.addToAccount(tx, b, f, account.ContactOf(f.Phone))
	case Enrolling:
		f.Draft.Phone = f.Phone
		return s.advance(tx, b, f)
	}
	return ErrNotOffered
}

// numberTaken ends a flow that has nothing else in it. An enrolment keeps what it has gathered.
func (s *Service) numberTaken(tx *db.WriteTx, b *Browser, f *Flow, taken error) error {
	hasGathered := f.Purpose == Enrolling && f.Draft.Username != ""
	if !hasGathered {
		s.finish(tx, b, f)
		return taken
	}
	return errors.Join(ErrNumberInUse, s.advance(tx, b, f))
}
