package auth

import (
	"context"
	"errors"

	"holdfast/auth/internal/account"
	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// When a stranger's password may get no verdict, the sign-in is blind: right or wrong, it goes
// on to the same code page.
//
// A blind flow is a stranger's and names no account, so no other code can mistake it for one
// that has passed a password. Each step works out an ordinary sign-in behind it, for the
// account that was typed. Only a right password lets that one send a text or accept a factor.

// Blind is the extra state of a blind flow.
type Blind struct {
	// Texted says that a text went by itself, if the password was right and the account has no app.
	Texted bool `json:",omitempty"`
	// Texts counts that one, and those that the visitor has asked for.
	Texts   int `json:",omitempty"`
	Receipt limits.Receipt
	// Hidden is the code that was really texted. Pages must never read it.
	Hidden SMSChallenge
	// HiddenTo is the number that it went to. It proves no other.
	HiddenTo limits.Identifier `json:",omitempty"`

	// owner is the account whose password was given, or "". It is kept in the row's account_id,
	// which ending an account's sign-ins clears.
	owner string
}

// shownCode stands in a blind flow's own SMS challenge, which is shown but never compared.
const shownCode = "blind"

// behind is the ordinary sign-in behind a blind flow.
type behind struct {
	limits.Behind
	flow    *Flow
	account *account.Account // or its stand-in
}

// behind does the same work whether or not the password was right.
func (s *Service) behind(tx db.ReadTx, f *Flow) behind {
	typed := f.Visitor.Typed
	a, exists := s.accounts.LoadNamed(tx, typed)
	// The account is locked only now, and its sign-ins may have been ended since the flow was read.
	tx.Row("SELECT account_id FROM flows WHERE id = $1", f.id).Scan(&f.Blind.owner)
	v := limits.Visitor{Lane: limits.Password, Typed: typed, Account: a.ID, Source: f.Visitor.Source}
	inner := &Flow{
		Purpose:   SigningIn,
		Step:      StepVerify,
		AccountID: a.ID,
		Visitor:   v,
		Password:  true,
		Remember:  f.Remember,
		Offers:    s.accounts.FactorsOf(a),
		Prompt:    s.newChallenge(tx, f), // the one that is shown limits the tries
		id:        f.id,
		expires:   f.expires,
		front:     f,
	}
	if inner.offers(limits.SMS) {
		inner.Phone = a.Phone()
	}
	if inner.Phone == f.Blind.HiddenTo {
		inner.SMS = f.Blind.Hidden
	}
	unfinished := s.accounts.NeedsSetUp(a)
	canSignIn := exists && !a.Disabled && !unfinished
	return behind{Behind: limits.Behind{Visitor: v, Right: canSignIn && f.Blind.owner == a.ID}, flow: inner, account: a}
}

// takesTextFirst reports whether the first code page stands for a texted code, and not an app's.
func (h behind) takesTextFirst() bool {
	return h.flow.offers(limits.SMS) && !h.flow.offers(limits.TOTP)
}

// signInBlind takes a password that is to get no verdict. It never rehashes, which would take time.
func (s *Service) signInBlind(
	ctx context.Context, b *Browser, v limits.Visitor, slot *password.Slot, stored string, form PasswordForm,
) (*Flow, error) {
	f := &Flow{Purpose: SigningIn, Step: StepVerify, Remember: form.Remember, Factor: limits.TOTP, IsBlind: true}
	f.Visitor = b.stranger(v.Typed)
	f.Offers = s.everyFactor()
	if s.Abilities().SMS {
		f.Offers = s.everyFactor(limits.SMS)
	}
	compare := func() bool {
		defer slot.Release()
		right, _ := slot.Verify(stored, form.Password)
		return right
	}
	asked := *f
	begin := func(tx *db.WriteTx, send *limits.Send, right bool) error {
		*f = asked // the write may be run again
		a, exists := s.accounts.LoadOrStandIn(tx, v.Account, v.Typed)
		unchanged := a.PasswordHash == stored // while we were hashing
		if right && exists && unchanged {
			f.Blind.owner = a.ID
		}
		return s.beginBlind(tx, b, send, f)
	}
	if err := s.limits.TryBlindPassword(ctx, f.Visitor, compare, begin); err != nil {
		return nil, err
	}
	return f, nil
}

func (s *Service) beginBlind(tx *db.WriteTx, b *Browser, send *limits.Send, f *Flow) error {
	// Giving the password again always starts a new flow, but a code that is on its way still works.
	if old, err := s.storedFlow(tx, b); err == nil && old.IsBlind && old.Blind.owner == f.Blind.owner {
		f.Blind.Hidden, f.Blind.HiddenTo = old.Blind.Hidden, old.Blind.HiddenTo
	}
	f.Prompt = s.policy.NewPrompt(tx.Now())
	f.SMS.Challenge = s.newChallenge(tx, f)
	s.begin(tx, b, f)
	h := s.behind(tx, f)
	text, err := s.textBehind(tx, b, send, h, h.takesTextFirst())
	if err != nil {
		return err
	}
	f.Blind.Receipt = text.Receipt
	f.Blind.Texted = text.Unpaid == nil && s.Abilities().SMS
	if f.Blind.Texted {
		f.Blind.Texts++ // or the page would offer a text sooner than the account may have one
	}
	s.saveFlow(tx, f)
	return nil
}

// sendBlindCode is sendCode for a blind flow.
func (s *Service) sendBlindCode(ctx context.Context, b *Browser, f *Flow) (*Flow, error) {
	f.Factor = limits.SMS
	if s.db.Now().Before(f.SMS.Again.Until) {
		return f, new(f.SMS.Again)
	}
	if err := s.limits.Admit(ctx, f.Visitor, b.Work); err != nil {
		return f, err
	}
	err := s.limits.TryBlindSend(ctx, f.Visitor, func(tx *db.WriteTx, send *limits.Send) (err error) {
		f, err = s.flow(tx, b, StepVerify)
		if err != nil {
			return err
		}
		f.Factor = limits.SMS
		if tx.Now().Before(f.SMS.Again.Until) {
			return new(f.SMS.Again)
		}
		text, err := s.textBehind(tx, b, send, s.behind(tx, f), true)
		if err != nil || text.Unpaid != nil {
			return errors.Join(err, text.Unpaid)
		}
		if !s.policy.Repeats(f.SMS.Challenge, tx.Now()) {
			f.SMS.Challenge = s.newChallenge(tx, f)
		}
		f.Blind.Texts++
		f.SMS.Code = shownCode
		f.SMS.BySecond = b.BySecond
		f.SMS.Receipt = text.Receipt
		f.SMS.Again = s.policy.NextBlindSend(f.Blind.Texts, tx.Now())
		s.saveFlow(tx, f)
		return nil
	})
	return f, err
}

// textBehind queues a code for the sign-in behind a blind flow, or else a pretend one.
func (s *Service) textBehind(
	tx *db.WriteTx, b *Browser, send *limits.Send, h behind, wanted bool,
) (limits.BlindText, error) {
	inner := h.flow
	var to limits.Identifier
	if wanted {
		to = inner.Phone
	}
	text, err := send.ChargeBlind(tx, inner.id, h.Behind, to)
	if err != nil || !s.Abilities().SMS {
		return text, err
	}
	s.refreshCode(tx, inner)
	share := s.accounts.ShareOf(limits.PasswordShare, h.account, tx.Now())
	m := s.codeMessage(tx, b, h.account, inner.Phone, inner.SMS, share)
	if !text.Goes {
		m.To, m.AccountID = "", ""
	}
	inner.SMS.Receipt = text.Behind
	inner.SMS.Message = s.accounts.Outbox.Add(tx, m)
	if text.Goes { // otherwise the last code that really went stays the one to give
		inner.front.Blind.Hidden, inner.front.Blind.HiddenTo = inner.SMS, inner.Phone
	}
	return text, nil
}

// verifyBlind is Verify for a blind flow.
func (s *Service) verifyBlind(ctx context.Context, b *Browser, f *Flow, form CodeForm) (*Flow, error) {
	err := s.limits.TryBlindCode(ctx, f.Visitor, f.id, func(tx *db.WriteTx, try *limits.BlindTry) (err error) {
		f, err = s.flow(tx, b, StepVerify)
		if err != nil {
			return err
		}
		f.Factor = form.Factor
		return s.checkBlindCode(tx, b, try, f, form)
	})
	if limits.IsWrong(err) {
		err = errors.Join(ErrNoMatch, err)
	}
	return f, err
}

func (s *Service) checkBlindCode(tx *db.WriteTx, b *Browser, try *limits.BlindTry, f *Flow, form CodeForm) error {
	shown := map[limits.Factor]*limits.Challenge{limits.TOTP: &f.Prompt, limits.SMS: &f.SMS.Challenge}[form.Factor]
	h := s.behind(tx, f)
	if form.Factor == limits.TOTP && h.takesTextFirst() {
		form.Factor = limits.SMS
	}
	h.Right = h.Right && h.flow.offers(form.Factor)

	var credentialID string
	logged := events.Event{Kind: events.WrongCode, Address: b.Address(), Detail: string(form.Factor)}
	err := try.Judge(tx, shown, h.Behind, form.Factor, func(try *limits.CodeTry) (err error) {
		credentialID, err = codeFactors[form.Factor].check(s, tx, try, h.flow, form)
		if try.Counted() {
			logged.AccountID, logged.Key = h.account.ID, try.Key()
			f.Blind.Hidden = h.flow.SMS
		}
		return err
	})
	if limits.IsWrong(err) {
		s.saveFlow(tx, f)
		events.Record(tx, logged)
	}
	if err != nil {
		return err
	}
	return s.passed(tx, b, h.flow, credentialID)
}

// passkeyBehind returns the sign-in behind a blind flow, if a passkey of the owner's can finish it.
func (s *Service) passkeyBehind(tx db.ReadTx, f *Flow, owner string) (*Flow, error) {
	h := s.behind(tx, f)
	if !h.Right || h.account.ID != owner {
		return nil, ErrPasskey
	}
	return h.flow, nil
}

// finishBlind ends the blind flow in front of a sign-in that is complete.
func (s *Service) finishBlind(tx *db.WriteTx, f *Flow) {
	f.Step = Done
	s.limits.BlindSignedIn(tx, f.Visitor, f.Blind.Receipt, f.SMS.Receipt)
}
