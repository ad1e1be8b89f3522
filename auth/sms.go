package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const (
	shortDigits = 6
	longDigits  = 10
)

// SMSChallenge is the code that a flow has texted.
type SMSChallenge struct {
	limits.Challenge
	Code    string
	OldCode string         `json:",omitempty"` // the one before, so that a late text gets a clear answer
	Again   limits.Refusal // when a resend may go
	Message int64
	Receipt limits.Receipt
	// BySecond says that the last send was asked for by the second gateway.
	BySecond bool `json:",omitempty"`
}

// Sent reports whether a code has been asked for at all.
func (c SMSChallenge) Sent() bool { return c.Code != "" }

func (f *Flow) hasLiveText(now time.Time) bool { return f.SMS.Sent() && f.SMS.Live(now) }

func (c SMSChallenge) short() bool { return len(c.Code) == shortDigits }

func newCode(digits int) string {
	n, err := rand.Int(rand.Reader, big.NewInt(int64(math.Pow10(digits))))
	if err != nil {
		panic(err) // the system's generator does not fail
	}
	return fmt.Sprintf("%0*d", digits, n)
}

func allDigits(code string) bool { return strings.Trim(code, "0123456789") == "" }

func parseSMSCode(typed string) (string, bool) {
	code := limits.Digits(typed)
	return code, allDigits(code) && (len(code) == shortDigits || len(code) == longDigits)
}

// Resend texts the live code again, or a new one if that is dead or nearly so. The
// second gateway changes only how it travels: it is charged, dropped or pretended like any other.
func (s *Service) Resend(ctx context.Context, b *Browser) (*Flow, error) {
	f, err := s.lastSeenFlow(ctx, b)
	if err != nil {
		return nil, err
	}
	offersSecond := s.SecondGateway(f) != "" && f.SMS.Sent()
	if !f.offers(limits.SMS) || b.BySecond && !offersSecond {
		return f, ErrNotOffered
	}
	return s.sendCode(ctx, b, f)
}

// SecondGateway is the operator's name for another way to get a flow's code, or "" if there is none.
func (s *Service) SecondGateway(f *Flow) string {
	kind := "code"
	if f.Purpose == Approving {
		kind = "approval"
	}
	if !slices.Contains(s.accounts.Outbox.SecondKinds, kind) {
		return ""
	}
	return s.accounts.Outbox.SecondName
}

// sendCodeIfWaiting sends a code to a flow that waits for one and has none live.
func (s *Service) sendCodeIfWaiting(ctx context.Context, b *Browser, f *Flow) (*Flow, error) {
	waitsForText := f.Step == StepVerify && f.Factor == limits.SMS
	if !waitsForText || f.hasLiveText(s.db.Now()) {
		return f, nil
	}
	return s.sendCode(ctx, b, f)
}

// sendCodeWait returns the refusal that a text would meet, as far as memory knows. It asks
// in the order that queueCode does, so the answer is the same with or without a query.
func (s *Service) sendCodeWait(v limits.Visitor, to limits.Identifier) error {
	return cmp.Or(s.limits.CodeWait(v, limits.SMS), s.limits.SendWait(v, to))
}

// trySendCode runs queue in a write, unless the flow's text is refused before that.
func (s *Service) trySendCode(
	ctx context.Context, b *Browser, f *Flow, queue func(*db.WriteTx, *limits.Send) error,
) error {
	if err := s.sendCodeWait(f.Visitor, f.Phone); err != nil {
		return err
	}
	if err := s.limits.Admit(ctx, f.Visitor, b.Work); err != nil {
		return err
	}
	return s.limits.TrySend(ctx, f.Visitor, f.Phone, queue)
}

// beginWithCode texts the first code of a new flow, which is stored only if it has a code.
func (s *Service) beginWithCode(ctx context.Context, b *Browser, f *Flow) (*Flow, error) {
	f.Factor = limits.SMS
	asked := *f
	err := s.trySendCode(ctx, b, f, func(tx *db.WriteTx, send *limits.Send) error {
		*f = asked // the write may be run again
		s.begin(tx, b, f)
		return s.queueCode(tx, b, send, f)
	})
	if b.Flow != "" && errors.As(err, new(*limits.Refusal)) {
		err = s.beginWithKeptCode(ctx, b, f, err)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// sendCode texts a stored flow's code. After a refusal, the flow says when to ask again.
func (s *Service) sendCode(ctx context.Context, b *Browser, f *Flow) (*Flow, error) {
	if f.IsBlind {
		return s.sendBlindCode(ctx, b, f)
	}
	f.Factor = limits.SMS
	err := s.trySendCode(ctx, b, f, func(tx *db.WriteTx, send *limits.Send) (err error) {
		f, err = s.flow(tx, b, StepVerify)
		if err != nil {
			return err
		}
		f.Factor = limits.SMS
		return s.queueCode(tx, b, send, f)
	})
	if refusal, ok := errors.AsType[*limits.Refusal](err); ok {
		f.SMS.Again = *refusal
	}
	return f, err
}

func (s *Service) queueCode(tx *db.WriteTx, b *Browser, send *limits.Send, f *Flow) error {
	// A text during a hold could only be paid for and refused.
	if err := s.limits.CodeHold(tx, f.Visitor, limits.SMS); err != nil {
		return err
	}
	a, share, err := s.codeRecipient(tx, f)
	if err != nil {
		return err
	}
	s.forgiveFailedText(tx, f)
	receipt, err := chargeCode(tx, send, f)
	if err != nil {
		return err
	}
	var rangeIsFull bool
	if s.IsOnOneScreen(f) {
		rangeIsFull = !s.limits.CountInRange(tx, f.Visitor.Typed, &receipt)
	}
	receipt.Text, err = s.limits.ChargeText(tx, textSender(f, share))
	if err != nil {
		return err
	}
	before := f.SMS
	s.refreshCode(tx, f)
	f.SMS.Receipt = receipt
	f.SMS.BySecond = b.BySecond

	to := f.Phone
	if f.Visitor.Lane == limits.Stranger {
		to = f.Visitor.Typed
	}
	m := s.codeMessage(tx, b, a, to, f.SMS, share)
	if f.Purpose == Approving {
		if err := s.quoteApproval(tx, &m, f.Approval); err != nil {
			return err
		}
	}
	reaches := send.Reaches(tx, to)
	dropped := !reaches || f.Phone == "" || rangeIsFull && s.isNewcomers(f)
	budgetIsSpent := s.newNumbersBudgetIsSpent(tx, f)
	if f.Visitor.ProvesNumber() {
		goes := !dropped && !budgetIsSpent
		wentBefore := f.SMS.Code == before.Code && !before.Unsent
		f.SMS.Unsent = !goes && !wentBefore
	}
	if dropped {
		m.To = "" // a pretend text
	}
	f.SMS.Message = s.accounts.Outbox.Add(tx, m)
	if f.Visitor.NewContact {
		standIn := standInMessage(tx, to) // asked either way, so that the work is the same
		if !reaches {
			f.SMS.Message = standIn
		}
	}
	f.SMS.Again = s.limits.NextSend(tx, f.Visitor, f.Phone)
	s.saveFlow(tx, f)
	return nil
}

// newNumbersBudgetIsSpent reports whether the outbox would drop a text to a new number. It is asked
// for everybody on the one screen, so that the work is the same.
func (s *Service) newNumbersBudgetIsSpent(tx db.ReadTx, f *Flow) bool {
	if !f.Visitor.NewContact && !s.IsOnOneScreen(f) {
		return false
	}
	return !s.policy.Affords(s.limits.Budget(tx), limits.StrangersShare)
}

func (s *Service) codeMessage(
	tx db.ReadTx, b *Browser, a *account.Account, to limits.Identifier, c SMSChallenge, share limits.Share,
) outbox.Message {
	minutes := max(1, int(c.Expires.Sub(tx.Now()).Minutes()))
	vars := map[string]string{"code": c.Code, "minutes": strconv.Itoa(minutes)}
	m := s.accounts.Message(b.Origin, a, Credential{Kind: Phone, Value: string(to)}, "code", vars)
	m.Share = string(share)
	m.First = true
	m.BySecond = b.BySecond
	m.Expires = c.Expires
	return m
}

// codeRecipient returns the account that a code is worded for, and the share that pays for it.
// Only someone who is no stranger is told that the text cannot go.
func (s *Service) codeRecipient(tx db.ReadTx, f *Flow) (*account.Account, limits.Share, error) {
	if f.Visitor.Lane == limits.Stranger {
		return &account.Account{Language: account.LanguageOf(tx, f.AccountID)}, limits.StrangersShare, nil
	}
	a, _ := account.Load(tx, f.AccountID)
	share := s.accounts.ShareOf(f.Visitor.Lane.Share(), a, tx.Now())
	if f.Phone == "" || !s.policy.Affords(s.limits.Budget(tx), share) {
		return nil, "", ErrNoTexts
	}
	return a, share, nil
}

// textSender is whose share of the day's texts a flow's code is charged to.
func textSender(f *Flow, share limits.Share) limits.TextSender {
	by := f.Visitor.TextSender()
	by.OnPassword = share == limits.PasswordShare
	if f.Purpose == Adding { // an account can use any number of addresses
		by.Account, by.Lane = f.AccountID, limits.Stranger
	}
	if f.Purpose == Approving { // a day of payments must leave the texts for signing in
		by.Lane = limits.Stranger
	}
	if share == limits.StrangersShare { // and one address can sign up any number of accounts
		by.Source = f.Visitor.Source
	}
	return by
}

func chargeCode(tx *db.WriteTx, send *limits.Send, f *Flow) (limits.Receipt, error) {
	if f.NewNumber {
		return send.ChargeNewNumber(tx, f.id, f.Phone)
	}
	return send.Charge(tx, f.id)
}

// refreshCode leaves a flow with the code to send: the live one, or else a new one.
func (s *Service) refreshCode(tx db.ReadTx, f *Flow) {
	digits := shortDigits
	if s.limits.LongCodes(tx, f.Visitor, limits.SMS) {
		digits = longDigits
	}
	repeats := s.policy.Repeats(f.SMS.Challenge, tx.Now())
	outgrown := len(f.SMS.Code) < digits
	switch {
	case repeats && !outgrown:
	case repeats && f.Visitor.Lane == limits.Stranger:
		// The challenge keeps its time and tries, or the page would show that an account is behind it.
		f.SMS.Code = newCode(digits)
	default:
		f.SMS.Challenge = s.newChallenge(tx, f)
		f.SMS.OldCode = cmp.Or(f.SMS.Code, f.SMS.OldCode)
		f.SMS.Code = newCode(digits)
	}
}

// endOutgrownCode shows a short code as dead once the account needs long ones.
func (s *Service) endOutgrownCode(tx db.ReadTx, f *Flow) {
	if f.SMS.short() && s.limits.LongCodes(tx, f.Visitor, limits.SMS) {
		f.SMS.Tries = 0
	}
}

func (s *Service) checkSMSCode(tx *db.WriteTx, try *limits.CodeTry, f *Flow, form CodeForm) (string, error) {
	sms := &f.SMS
	err := try.Compare(tx, &sms.Challenge, sms.short(), func() bool {
		return secret.Equal(form.Code, sms.Code) && f.Phone != ""
	})
	wrong, isWrong := errors.AsType[*limits.Wrong](err)
	switch {
	case errors.Is(err, limits.ErrNeedsLong):
		sms.Tries = 0
		return "", limits.ErrDead
	case isWrong && wrong.Long && sms.short():
		sms.Tries = 0
	case isWrong && secret.Equal(form.Code, sms.OldCode):
		return "", errors.Join(ErrOldCode, err)
	}
	if err != nil {
		return "", err
	}
	s.limits.Answered(tx, sms.Receipt)
	outbox.Answered(tx, sms.Message)
	for _, c := range account.CredentialsOf(tx, f.AccountID) {
		if c.Value == string(f.Phone) && s.accepts(f, c) {
			return c.ID, nil
		}
	}
	return "", nil // a new number, or one that has stopped signing in meanwhile
}
