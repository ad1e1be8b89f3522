package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// PhoneForm is the first step in code mode.
type PhoneForm struct {
	Number   string
	Factor   limits.Factor // empty unless the visitor chose one
	Remember bool
}

// SignInWithPhone takes the first step. An unknown number gets a pretend flow that looks
// and counts like a real one, unless it may sign up. A refusal comes with a flow only if the
// browser already has one for this number.
func (s *Service) SignInWithPhone(ctx context.Context, b *Browser, form PhoneForm) (*Flow, error) {
	if s.Mode != CodeMode {
		return nil, ErrNotOffered
	}
	v, a, err := s.identifyByPhone(ctx, b, form)
	if err != nil {
		return nil, err
	}
	f := s.newPhoneSignIn(v, a, form)
	if s.IsOnOneScreen(f) {
		if err := s.openToNewcomers(ctx, f); err != nil {
			return nil, err
		}
	}
	if !f.offers(f.Factor) {
		return nil, ErrNotOffered
	}
	shared, err := s.resumeSignIn(ctx, b, f)
	if !errors.Is(err, ErrNoFlow) {
		return shared, err
	}
	if f.Factor == limits.SMS {
		return s.beginWithCode(ctx, b, f)
	}
	return s.beginWithPrompt(ctx, b, f, f.Factor)
}

// longestCachedNumber keeps padded spellings from filling memory.
const longestCachedNumber = 32

func (s *Service) identifyByPhone(
	ctx context.Context, b *Browser, form PhoneForm,
) (limits.Visitor, *account.Account, error) {
	// Parsing a number costs more than the rest of a refusal, so refused ones are kept.
	// Keeping them all would let the speed of a reply show who has signed in lately.
	phone, refusedBefore := s.refusedNumbers.Get(form.Number)
	if !refusedBefore {
		number, err := s.limits.ReadPhone(form.Number)
		if err != nil {
			return limits.Visitor{}, nil, err
		}
		phone = number.ID
	}
	wantsText := form.Factor == "" || form.Factor == limits.SMS
	return s.identify(ctx, b, phone, func(v limits.Visitor, _ *account.Account) error {
		sureToText := wantsText && b.Flow == "" && v.Lane == limits.Stranger
		if !sureToText {
			return nil
		}
		err := s.sendCodeWait(v, phone)
		if err != nil && !refusedBefore && len(form.Number) <= longestCachedNumber {
			s.refusedNumbers.Add(strings.Clone(form.Number), phone)
		}
		return err
	})
}

func (s *Service) newPhoneSignIn(v limits.Visitor, a *account.Account, form PhoneForm) *Flow {
	f := &Flow{
		Purpose:   SigningIn,
		Step:      StepVerify,
		AccountID: v.Account,
		Visitor:   v,
		Remember:  form.Remember,
		Offers:    s.everyFactor(limits.SMS),
		Factor:    form.Factor,
	}
	phone, _ := a.One(Phone)
	takesCodes := s.accounts.SignsIn(phone) // asked of a stand-in too, so that the work is the same
	if takesCodes && v.Account != "" && !a.Disabled && !a.Staff() {
		f.Phone = v.Typed
	}
	switch {
	case form.Factor != "":
	case f.Phone != "" || v.Lane == limits.Stranger:
		f.Factor = limits.SMS
	default: // this browser may be shown that the account takes no texts
		f.Factor = append(s.factorsBesidesText(a), limits.RecoveryCode)[0]
	}
	return f
}

// beginWithPrompt stores a new flow that asks for a factor for which nothing is sent.
func (s *Service) beginWithPrompt(ctx context.Context, b *Browser, f *Flow, factor limits.Factor) (*Flow, error) {
	if err := s.limits.Admit(ctx, f.Visitor, b.Work); err != nil {
		return nil, err
	}
	err := s.limits.WriteNew(ctx, f.Visitor, func(tx *db.WriteTx) error {
		s.prompt(tx, f, factor)
		s.begin(tx, b, f)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// resumeSignIn joins the sign-in that another tab has under way, or returns ErrNoFlow.
func (s *Service) resumeSignIn(ctx context.Context, b *Browser, asked *Flow) (*Flow, error) {
	f, err := s.lastSeenFlow(ctx, b)
	if err != nil {
		return nil, err
	}
	beganWithPassword := f.Password || f.IsBlind
	if beganWithPassword || !s.isShared(f, asked.Visitor, s.db.Now()) {
		return nil, ErrNoFlow
	}
	f, err = s.inFlow(ctx, b, []Step{StepVerify}, func(tx *db.WriteTx, f *Flow) error {
		s.resume(tx, f, asked.Factor, asked.Remember)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// factorsBesidesText lists the other factors that would sign in after an account's number is typed.
func (s *Service) factorsBesidesText(a *account.Account) []limits.Factor {
	if s.Mode != CodeMode || a.Phone() == "" {
		return nil
	}
	return slices.DeleteFunc(s.accounts.FactorsOf(a), func(f limits.Factor) bool {
		return f == limits.SMS || f == limits.Passkey && !s.accounts.HasVerifyingPasskey(a)
	})
}
