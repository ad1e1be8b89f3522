package auth

import (
	"context"
	"errors"
	"slices"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/limits"
)

// codeFactor is how one kind of typed code is checked. A new one is a file that
// fills this in, and a line in codeFactors.
type codeFactor struct {
	// tidy respells a typed code, and reports whether it has the right form.
	tidy func(typed string) (string, bool)
	// check has try compare the code, and returns the credential that it proves.
	check func(s *Service, tx *db.WriteTx, try *limits.CodeTry, f *Flow, code, next string) (credentialID string, err error)
}

var codeFactors = map[limits.Factor]codeFactor{
	limits.SMS:          {tidy: tidyText, check: (*Service).checkText},
	limits.TOTP:         {tidy: tidyTOTP, check: (*Service).checkTOTP},
	limits.RecoveryCode: {tidy: tidyRecoveryCode, check: (*Service).checkRecoveryCode},
}

// everyFactor is the list for visitors who must not learn what an account has.
func (s *Service) everyFactor(first ...limits.Factor) []limits.Factor {
	factors := append(first, limits.TOTP)
	if s.webauthn != nil {
		factors = append(factors, limits.Passkey)
	}
	return append(factors, limits.RecoveryCode)
}

func (f *Flow) offers(factor limits.Factor) bool { return slices.Contains(f.Offers, factor) }

// offer makes a flow wait for one of the factors. The list may be empty.
func (s *Service) offer(tx db.ReadTx, f *Flow, a *Account, factors []limits.Factor) {
	f.Step, f.Offers, f.Factor = StepVerify, factors, ""
	if f.offers(limits.SMS) {
		f.Phone = a.Phone()
	}
	if len(factors) > 0 {
		s.prompt(tx, f, factors[0])
	}
}

// prompt turns a flow to a factor. Returning to a live prompt renews nothing.
func (s *Service) prompt(tx db.ReadTx, f *Flow, factor limits.Factor) {
	if f.Factor = factor; factor != limits.TOTP {
		return
	}
	if !f.Prompt.Live(tx.Now()) {
		f.Prompt = s.newChallenge(tx, f)
	}
	f.Pair = s.needsPair(tx, f)
}

// Choose turns to another factor, or starts a dead challenge again. It sends a
// text only if no code is live.
func (s *Service) Choose(ctx context.Context, c *Client, factor limits.Factor) (*Flow, error) {
	f, err := s.inFlow(ctx, c, []Step{StepVerify, StepDispute}, func(tx *db.WriteTx, f *Flow) error {
		if !f.offers(factor) {
			return ErrNotOffered
		}
		f.Step = StepVerify
		s.prompt(tx, f, factor)
		s.saveFlow(tx, f)
		return nil
	})
	if err != nil {
		return f, err
	}
	return s.textIfWaiting(ctx, c, f)
}

// Standing is what a code page needs beyond the flow itself.
type Standing struct {
	Hold        *limits.Refusal
	TextTrouble bool // never set for strangers: a pretend text cannot fail
}

// Verifying returns the browser's flow, brought up to date for showing. It writes nothing.
func (s *Service) Verifying(ctx context.Context, c *Client) (f *Flow, standing Standing, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		if f, err = s.flow(tx, c); err != nil || f.Step != StepVerify {
			return err
		}
		errors.As(s.limits.CodeHold(tx, f.Visitor, f.Factor), &standing.Hold)
		switch f.Factor {
		case limits.TOTP:
			f.Pair = s.needsPair(tx, f)
		case limits.SMS:
			f.Text.Again = s.limits.NextSend(tx, f.Visitor, f.Phone)
			if f.Visitor.Lane != limits.Stranger {
				standing.TextTrouble = outbox.Troubled(tx, f.Text.Message)
				if f.Text.short() && s.limits.LongCodes(tx, f.Visitor, limits.SMS) {
					f.Text.Tries = 0
				}
			}
		}
		return nil
	})
	return f, standing, err
}

// Verify checks a typed code for a factor, or for the flow's present one if that is
// empty. It returns the flow, moved on or not, unless there is none.
func (s *Service) Verify(ctx context.Context, c *Client, factor limits.Factor, code, next string) (*Flow, error) {
	f, err := s.lastSeenFlow(ctx, c)
	if err != nil {
		return nil, err
	}
	if factor == "" {
		factor = f.Factor
	}
	if _, isOne := tidyRecoveryCode(code); isOne && f.offers(limits.RecoveryCode) {
		factor = limits.RecoveryCode // whichever box it was pasted into
	}
	kind, typed := codeFactors[factor]
	if !typed || !f.offers(factor) {
		return f, ErrNotOffered
	}
	f.Factor = factor
	code, wellFormed := kind.tidy(code)
	if next != "" && wellFormed {
		next, wellFormed = kind.tidy(next)
	}
	if !wellFormed {
		return f, ErrCodeForm
	}
	var replaced bool
	err = s.limits.TryCode(ctx, f.Visitor, f.id, factor, func(tx *db.WriteTx, try *limits.CodeTry) error {
		if f, err = s.flow(tx, c, StepVerify); err != nil {
			return err
		}
		if f.Factor = factor; !f.offers(factor) {
			return ErrNotOffered
		}
		proof, err := kind.check(s, tx, try, f, code, next)
		replaced = errors.Is(err, ErrOldCode)
		if _, wrong := errors.AsType[*limits.Wrong](err); wrong {
			s.saveFlow(tx, f)
			events.Record(tx, events.Event{Kind: events.WrongCode, AccountID: f.Visitor.Account,
				Address: c.address(), Key: try.Key(), Detail: string(factor)})
		}
		if err != nil {
			return err
		}
		return s.passed(tx, c, f, proof)
	})
	if _, wrong := errors.AsType[*limits.Wrong](err); wrong && replaced { // the limiter returns its own verdict alone
		err = errors.Join(err, ErrOldCode)
	}
	return f, err
}

// passed moves a flow on after one of its factors was right.
func (s *Service) passed(tx *db.WriteTx, c *Client, f *Flow, credentialID string) error {
	if f.NewNumber {
		return s.numberProved(tx, c, f)
	}
	a, err := s.flowAccount(tx, f)
	if err != nil {
		return err
	}
	factor, found := a.credential(credentialID)
	if !found {
		return ErrNoFlow
	}
	f.prove(credentialID)
	f.Text, f.Prompt = Text{}, limits.Challenge{}
	switch {
	case f.Purpose == Disputing || a.Frozen():
		s.beginDispute(tx, c, f)
	case f.Purpose == Enrolling:
		return s.finishEnrolment(tx, c, f, factor)
	case f.Purpose == Resetting:
		f.Step = StepNewPassword
		s.saveFlow(tx, f)
	default:
		s.signIn(tx, c, f, a, factor)
	}
	return nil
}

// candidates loads the credentials of a kind that this flow would accept. A
// dispute takes those that were removed or suspended too: that may be the very
// thing disputed. A pretend flow loads a stand-in's and accepts none.
func (s *Service) candidates(tx db.ReadTx, f *Flow, kind Kind) (accountID string, found []Credential, accepted bool) {
	a := &Account{ID: f.AccountID}
	if accepted = true; f.Visitor.Lane == limits.Stranger {
		a, accepted = s.accountOrStandIn(tx, f.AccountID, f.Visitor.Typed)
	} else {
		a.credentials = credentialsOf(tx, a.ID)
	}
	return a.ID, a.where(func(c Credential) bool { return c.Kind == kind && s.accepts(f, c) }), accepted
}

func (s *Service) accepts(f *Flow, c Credential) bool { return f.Purpose == Disputing || s.signsIn(c) }
