package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// CodeForm is a typed code. Next is the second of a pair from an authenticator app.
type CodeForm struct {
	Factor     limits.Factor // if empty, the flow's present one
	Code, Next string
}

// codeFactor is how one kind of typed code is checked. A new one is a file that
// fills this in, and a line in codeFactors.
type codeFactor struct {
	// parse respells a typed code, and reports whether it has the right form.
	parse func(typed string) (string, bool)
	// check has try compare the code, and returns the id of the credential that it proves.
	check func(s *Service, tx *db.WriteTx, try *limits.CodeTry, f *Flow, form CodeForm) (string, error)
}

var codeFactors = map[limits.Factor]codeFactor{
	limits.SMS:          {parse: parseSMSCode, check: (*Service).checkSMSCode},
	limits.TOTP:         {parse: parseTOTPCode, check: (*Service).checkTOTP},
	limits.RecoveryCode: {parse: parseRecoveryCode, check: (*Service).checkRecoveryCode},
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
func (s *Service) offer(tx db.ReadTx, f *Flow, a *account.Account, factors []limits.Factor) {
	f.Step = StepVerify
	f.Offers = factors
	f.Factor = ""
	if f.offers(limits.SMS) {
		f.Phone = a.Phone()
	}
	if len(factors) > 0 {
		s.prompt(tx, f, factors[0])
	}
}

// prompt turns a flow to a factor. Returning to a live prompt renews nothing.
func (s *Service) prompt(tx db.ReadTx, f *Flow, factor limits.Factor) {
	f.Factor = factor
	if factor != limits.TOTP {
		return
	}
	if !f.Prompt.Live(tx.Now()) {
		f.Prompt = s.policy.NewPrompt(tx.Now())
	}
	f.Pair = !f.IsBlind && s.needsPair(tx, f) // a blind page offers a second code, and never demands it
}

// Choose turns to another factor, or starts a dead challenge again. It sends a
// text only if no code is live.
func (s *Service) Choose(ctx context.Context, b *Browser, factor limits.Factor) (*Flow, error) {
	f, err := s.inFlow(ctx, b, []Step{StepVerify, StepUndo}, func(tx *db.WriteTx, f *Flow) error {
		if !f.offers(factor) {
			return ErrNotOffered
		}
		f.Step = StepVerify
		f.Blind.Texted = false // the page is no longer the first
		s.prompt(tx, f, factor)
		s.saveFlow(tx, f)
		return nil
	})
	if err != nil {
		return f, err
	}
	return s.sendCodeIfWaiting(ctx, b, f)
}

// Standing is what a code page needs beyond the flow itself.
type Standing struct {
	Hold *limits.Refusal
}

// Verifying returns the browser's flow, brought up to date for showing. It writes nothing.
func (s *Service) Verifying(ctx context.Context, b *Browser) (f *Flow, standing Standing, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err = s.flow(tx, b)
		if err != nil || f.Step != StepVerify {
			return err
		}
		if f.IsBlind { // nothing else is the same for a right and a wrong password
			standing.Hold, _ = errors.AsType[*limits.Refusal](s.limits.SourceHold(tx, f.Visitor))
			return nil
		}
		standing = s.standing(tx, f)
		return nil
	})
	return f, standing, err
}

// standing also brings the flow up to date with its counters.
func (s *Service) standing(tx db.ReadTx, f *Flow) (standing Standing) {
	standing.Hold, _ = errors.AsType[*limits.Refusal](s.limits.CodeHold(tx, f.Visitor, f.Factor))
	switch f.Factor {
	case limits.TOTP:
		f.Pair = s.needsPair(tx, f)
	case limits.SMS:
		f.SMS.Again = s.limits.NextSend(tx, f.Visitor, f.Phone)
		if f.Visitor.Lane != limits.Stranger {
			s.endOutgrownCode(tx, f)
		}
	}
	return standing
}

// Verify checks a typed code. It returns the flow, moved on or not, unless there is none.
func (s *Service) Verify(ctx context.Context, b *Browser, typed CodeForm) (*Flow, error) {
	f, err := s.lastSeenFlow(ctx, b)
	if err != nil {
		return nil, err
	}
	form, err := f.parseCode(typed)
	if err != nil {
		return f, err
	}
	if f.IsBlind {
		return s.verifyBlind(ctx, b, f, form)
	}
	var verdict error // the limiter returns its own part of it alone
	err = s.limits.TryCode(ctx, f.Visitor, f.id, form.Factor, func(tx *db.WriteTx, try *limits.CodeTry) error {
		f, err = s.flow(tx, b, StepVerify)
		if err != nil {
			return err
		}
		verdict = s.checkCode(tx, b, try, f, form)
		return verdict
	})
	if wrong, isWrong := errors.AsType[*limits.Wrong](err); isWrong {
		wrong.Last = form.Factor != limits.RecoveryCode && !f.Challenge().Live(s.db.Now())
		return f, verdict
	}
	return f, err
}

// Challenge is the one that the flow's present factor answers.
func (f *Flow) Challenge() limits.Challenge {
	if f.Factor == limits.TOTP {
		return f.Prompt
	}
	return f.SMS.Challenge
}

// CodeDelay returns when a flow may give its next code; zero if it may now. A new code does
// not end the delay that wrong ones began.
func (s *Service) CodeDelay(ctx context.Context, f *Flow) time.Time {
	return s.limits.CodeDelay(ctx, f.id)
}

// parseCode settles which factor a code is for, turns the flow to it and respells the code.
func (f *Flow) parseCode(form CodeForm) (CodeForm, error) {
	if form.Factor == "" {
		form.Factor = f.Factor
	}
	if _, isOne := parseRecoveryCode(form.Code); isOne && f.offers(limits.RecoveryCode) {
		form.Factor = limits.RecoveryCode // whichever box it was pasted into
	}
	kind, isTyped := codeFactors[form.Factor]
	if !isTyped || !f.offers(form.Factor) {
		return form, ErrNotOffered
	}
	f.Factor = form.Factor
	var wellFormed bool
	form.Code, wellFormed = kind.parse(form.Code)
	if !wellFormed && f.IsBlind && form.Factor == limits.TOTP { // its first box takes a texted code too
		form.Code, wellFormed = parseSMSCode(form.Code)
	}
	if wellFormed && form.Next != "" {
		form.Next, wellFormed = kind.parse(form.Next)
	}
	if !wellFormed {
		return form, ErrCodeForm
	}
	return form, nil
}

func (s *Service) checkCode(tx *db.WriteTx, b *Browser, try *limits.CodeTry, f *Flow, form CodeForm) error {
	f.Factor = form.Factor
	if !f.offers(form.Factor) {
		return ErrNotOffered
	}
	credentialID, err := codeFactors[form.Factor].check(s, tx, try, f, form)
	if limits.IsWrong(err) {
		s.saveFlow(tx, f)
		events.Record(tx, events.Event{
			Kind:      events.WrongCode,
			AccountID: f.Visitor.Account,
			Address:   b.Address(),
			Key:       try.Key(),
			Detail:    string(form.Factor),
		})
		if f.Purpose == Approving {
			s.accounts.CountApprovalFailure(tx, b.Origin, f.AccountID, f.SessionID)
		}
	}
	if err != nil {
		return err
	}
	return s.passed(tx, b, f, credentialID)
}

// afterFactor moves a flow on once a factor of its account has been shown.
type afterFactor func(s *Service, tx *db.WriteTx, b *Browser, f *Flow, a *account.Account, factor Credential) error

// afterFactorFor names what a right factor leads to for each purpose that asks for one.
// Any other purpose is refused, so that a new one signs nobody in by accident.
func afterFactorFor(purpose Purpose) (afterFactor, error) {
	switch purpose {
	case SigningIn:
		return (*Service).finishSignIn, nil
	case Resetting:
		return (*Service).askForNewPassword, nil
	case Enrolling:
		return (*Service).finishEnrolmentWithOwnFactor, nil
	case Undoing:
		return (*Service).reviewUndoAfterFactor, nil
	case Confirming:
		return (*Service).finishConfirming, nil
	case Approving:
		return (*Service).finishApproving, nil
	}
	return nil, fmt.Errorf("a flow for %q takes no factor: %w", purpose, ErrNotOffered)
}

// passed moves a flow on after one of its factors was right.
func (s *Service) passed(tx *db.WriteTx, b *Browser, f *Flow, credentialID string) error {
	if f.NewNumber {
		return s.numberProved(tx, b, f)
	}
	if s.isNewcomers(f) && f.Factor == limits.SMS {
		return s.newcomersNumberProved(tx, b, f)
	}
	next, err := afterFactorFor(f.Purpose)
	if err != nil {
		return err
	}
	a, err := flowAccount(tx, f)
	if err != nil {
		return err
	}
	factor, found := a.Credential(credentialID)
	if !found {
		return ErrNoFlow
	}
	f.prove(credentialID)
	f.SMS = SMSChallenge{}
	f.Prompt = limits.Challenge{}
	if a.Frozen() { // whatever the flow was for, the factor now counts only towards lifting the freeze
		next = (*Service).reviewUndoAfterFactor
	}
	return next(s, tx, b, f, a, factor)
}

func (s *Service) finishSignIn(tx *db.WriteTx, b *Browser, f *Flow, a *account.Account, factor Credential) error {
	if a.Staff() && f.byTextAlone(factor) { // it became one after the code was sent
		return account.ErrOneFactor
	}
	s.signIn(tx, b, f, a, factor)
	return nil
}

// candidates are the credentials that a code or a passkey is compared with.
type candidates struct {
	accountID   string
	credentials []Credential
	real        bool // if not, they are a stand-in's, and none may be accepted
}

// candidates loads those of a kind that this flow would accept.
func (s *Service) candidates(tx db.ReadTx, f *Flow, kind Kind) candidates {
	a := &account.Account{ID: f.AccountID}
	exists := true
	if f.Visitor.Lane == limits.Stranger {
		a, exists = s.accounts.LoadOrStandIn(tx, f.AccountID, f.Visitor.Typed)
	} else {
		a.Credentials = account.CredentialsOf(tx, a.ID)
	}
	accepted := a.Where(func(c Credential) bool { return c.Kind == kind && s.accepts(f, c) })
	return candidates{accountID: a.ID, credentials: accepted, real: exists}
}

// accepts lets an undo take a factor that was removed or suspended too: that may be the
// very change that it is to undo.
func (s *Service) accepts(f *Flow, c Credential) bool {
	if f.Purpose == Confirming {
		return c.ID == f.Confirms && c.Live() && c.State == Unproven
	}
	return f.Purpose == Undoing || s.accounts.SignsIn(c)
}
