package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const (
	shortDigits = 6
	longDigits  = 10
)

// Text is a flow's SMS challenge.
type Text struct {
	limits.Challenge
	Code    string
	OldCode string         `json:",omitempty"` // the one before, so that a late text gets a clear answer
	Again   limits.Refusal // when a resend may go
	Message int64
	Receipt limits.Receipt
}

// Sent reports whether a code has been asked for at all.
func (t Text) Sent() bool { return t.Code != "" }

func (t Text) short() bool { return len(t.Code) == shortDigits }

func newCode(digits int) string {
	n, err := rand.Int(rand.Reader, big.NewInt(int64(math.Pow10(digits))))
	if err != nil {
		panic(err) // the system's generator does not fail
	}
	return fmt.Sprintf("%0*d", digits, n)
}

func allDigits(code string) bool { return strings.Trim(code, "0123456789") == "" }

func tidyText(typed string) (string, bool) {
	code := limits.Digits(typed)
	return code, allDigits(code) && (len(code) == shortDigits || len(code) == longDigits)
}

// Resend texts the live code again, or a new one if that is dead or nearly so.
func (s *Service) Resend(ctx context.Context, c *Client) (*Flow, error) {
	f, err := s.lastSeenFlow(ctx, c)
	if err != nil {
		return nil, err
	}
	if !f.offers(limits.SMS) {
		return f, ErrNotOffered
	}
	return s.text(ctx, c, f, false)
}

// textIfWaiting sends a code to a flow that waits for one and has none live.
func (s *Service) textIfWaiting(ctx context.Context, c *Client, f *Flow) (*Flow, error) {
	if f.Step != StepVerify || f.Factor != limits.SMS || f.Text.Live(s.db.Now()) {
		return f, nil
	}
	return s.text(ctx, c, f, false)
}

// textWait returns the refusal that a text would meet, as far as memory knows. It asks
// in the order that queueCode does, so the answer is the same with or without a query.
func (s *Service) textWait(v limits.Visitor, to limits.Identifier) error {
	return cmp.Or(s.limits.CodeWait(v, limits.SMS), s.limits.SendWait(v, to))
}

// text sends a flow's code. A new flow is stored only if the send is allowed.
func (s *Service) text(ctx context.Context, c *Client, f *Flow, isNew bool) (*Flow, error) {
	f.Factor = limits.SMS
	err := s.textWait(f.Visitor, f.Phone)
	if err == nil {
		err = s.limits.Admit(ctx, f.Visitor, c.Work)
	}
	if err == nil {
		err = s.limits.TrySend(ctx, f.Visitor, f.Phone, func(tx *db.WriteTx, send *limits.Send) (err error) {
			if isNew {
				s.begin(tx, c, f)
			} else if f, err = s.flow(tx, c, StepVerify); err != nil {
				return err
			}
			f.Factor = limits.SMS
			return s.queueCode(tx, c, send, f)
		})
	}
	if err != nil && isNew {
		return nil, err
	}
	if refusal, ok := errors.AsType[*limits.Refusal](err); ok {
		f.Text.Again = *refusal
	}
	return f, err
}

func (s *Service) queueCode(tx *db.WriteTx, c *Client, send *limits.Send, f *Flow) (err error) {
	v, t := f.Visitor, f.Text
	// A text during a hold could only be paid for and refused.
	if err := s.limits.CodeHold(tx, v, limits.SMS); err != nil {
		return err
	}
	a, share := &Account{}, limits.StrangersShare
	if v.Lane != limits.Stranger {
		a, _ = s.account(tx, f.AccountID)
		share = s.policy.ShareOf(v.Lane.Share(), a.Created, tx.Now())
		if f.Phone == "" || !s.policy.Affords(s.limits.Budget(tx), share) {
			return ErrNoTexts
		}
	} else {
		a.Language = languageOf(tx, f.AccountID)
	}
	if f.NewNumber {
		t.Receipt, err = send.ChargeNewNumber(tx, f.id, f.Phone)
	} else {
		t.Receipt, err = send.Charge(tx, f.id)
	}
	if err != nil {
		return err
	}

	digits := shortDigits
	if s.limits.LongCodes(tx, v, limits.SMS) {
		digits = longDigits
	}
	outgrown := len(t.Code) < digits
	// A stranger's challenge keeps its time and tries even when its code must grow,
	// or the page would show that an account is behind it.
	if !s.policy.Repeats(t.Challenge, tx.Now()) || outgrown && v.Lane != limits.Stranger {
		t.Challenge, t.OldCode, t.Code = s.newChallenge(tx, f), t.Code, newCode(digits)
	} else if outgrown {
		t.Code = newCode(digits)
	}

	to := f.Phone
	if v.Lane == limits.Stranger {
		to = v.Typed
	}
	minutes := max(1, int(t.Expires.Sub(tx.Now()).Minutes()))
	m := s.message(c, a, contactOf(to), "code", map[string]string{"code": t.Code, "minutes": strconv.Itoa(minutes)})
	if m.Share, m.Expires = string(share), t.Expires; !send.Reaches(tx, to) || f.Phone == "" {
		m.To = ""
	}
	t.Message = s.outbox.Add(tx, m)
	t.Again = s.limits.NextSend(tx, v, f.Phone)
	f.Text = t
	s.saveFlow(tx, f)
	return nil
}

func (s *Service) checkText(tx *db.WriteTx, try *limits.CodeTry, f *Flow, code, _ string) (string, error) {
	t := &f.Text
	err := try.Compare(tx, &t.Challenge, t.short(), func() bool { return secret.Equal(code, t.Code) && f.Phone != "" })
	wrong, isWrong := errors.AsType[*limits.Wrong](err)
	switch {
	case errors.Is(err, limits.ErrNeedsLong):
		t.Tries = 0
		return "", limits.ErrDead
	case isWrong && wrong.Long && t.short():
		t.Tries = 0
	case isWrong && secret.Equal(code, t.OldCode):
		return "", errors.Join(err, ErrOldCode)
	}
	if err != nil {
		return "", err
	}
	s.limits.Answered(tx, t.Receipt)
	outbox.Answered(tx, t.Message)
	for _, c := range credentialsOf(tx, f.AccountID) {
		if c.Value == string(f.Phone) && s.signsIn(c) {
			return c.ID, nil
		}
	}
	return "", nil // a new number, or one that has stopped signing in meanwhile
}
