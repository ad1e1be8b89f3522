package simulate

import (
	"errors"
	"net/netip"
	"time"

	"holdfast/internal/db"
	"holdfast/limits"
)

// This file stands in for package auth, and calls the limiter in the same order.

var errNoTexts = errors.New("no text can be sent")

// account is over a week old, and has a password, a phone, an email address, an
// authenticator app and recovery codes.
type account struct {
	id, device         string
	name, email, phone limits.Identifier
	home               netip.Addr
	linkEnds           time.Time // of the newest link in its mailbox
	holds              int
}

func (w *world) newAccount() *account {
	id := w.newName("owner")
	a := &account{
		id: id, device: w.newName("device"), home: w.newAddress(),
		name: limits.Identifier(id), email: limits.Identifier(id + "@example.com"), phone: w.newPhone(),
	}
	w.accounts[id] = a
	return a
}

// held mails the owner a notice, in the hold's own transaction, if one is due.
func (w *world) held(tx *db.WriteTx, v limits.Visitor, h limits.Hold) {
	a := w.accounts[h.AccountID]
	if a == nil {
		return
	}
	a.holds++
	w.holds++
	if w.limiter.MayTellOfHold(tx, a.id, v.Lane) {
		a.linkEnds = tx.Now().Add(w.options.Policy.HoldLinkLife)
	}
	if !a.linkEnds.After(tx.Now().Add(time.Minute)) {
		w.untold++
	}
}

// askForLink is "send me a link".
func (w *world) askForLink(a *account) error {
	return w.checked(w.db.Write(w.ctx, func(tx *db.WriteTx) error {
		// A link that is about to lapse does not count as live.
		if w.limiter.MaySendLink(tx, a.id, a.linkEnds.Sub(tx.Now()) > min(30*time.Minute, w.options.Policy.HoldLinkLife/2)) {
			a.linkEnds = tx.Now().Add(w.options.Policy.HoldLinkLife)
		}
		return nil
	}))
}

// visit is a sign-in, sign-up or reset under way in one browser.
type visit struct {
	limits.Visitor
	w         *world
	flow      string
	phone     limits.Identifier // where its texts go; empty if they are pretended
	newNumber bool

	text    *code
	receipt limits.Receipt
	reached bool // the last text was paid for
	prompt  limits.Challenge
	pair    bool // the prompt asks for two codes
}

// code is an SMS challenge.
type code struct {
	limits.Challenge
	short    bool
	compared int
}

// stranger begins a visit that names an account, or nobody if a is nil.
func (w *world) stranger(a *account, typed limits.Identifier, from netip.Addr) *visit {
	v := &visit{w: w, flow: w.newName("flow"), text: &code{}}
	v.Visitor = limits.Visitor{Lane: limits.Stranger, Typed: typed, Source: from}
	if a != nil {
		v.Account, v.phone = a.id, a.phone
	}
	return v
}

// signingIn begins a visit with what this world's sign-in page asks for.
func (w *world) signingIn(a *account, from netip.Addr) *visit {
	if w.mode == codeMode {
		return w.stranger(a, a.phone, from)
	}
	return w.stranger(a, a.name, from)
}

// proving begins a sign-up or a change of number, which the limiter treats alike.
func (w *world) proving(phone limits.Identifier, from netip.Addr) *visit {
	v := w.stranger(nil, phone, from)
	v.phone, v.newNumber = phone, true
	return v
}

func (v *visit) password(right bool) error {
	w, l := v.w, v.w.limiter
	err := l.PasswordWait(w.ctx, v.Visitor)
	if err == nil {
		err = l.Admit(w.ctx, v.Visitor, "")
	}
	if err == nil {
		err = l.TryPassword(w.ctx, v.Visitor, func() bool {
			if !right {
				w.failures = append(w.failures, w.now())
			}
			return right
		})
	}
	if err == nil && v.Lane == limits.Stranger {
		v.Lane = limits.Password
	}
	return w.checked(err)
}

// send asks for a text, and pays for it as the outbox would.
func (v *visit) send() error {
	w, l := v.w, v.w.limiter
	err := l.SendWait(v.Visitor, v.phone)
	if err == nil {
		err = l.Admit(w.ctx, v.Visitor, "")
	}
	if err == nil {
		err = l.TrySend(w.ctx, v.Visitor, v.phone, v.queueCode)
	}
	return w.checked(err)
}

func (v *visit) queueCode(tx *db.WriteTx, send *limits.Send) (err error) {
	l, share := v.w.limiter, v.Lane.Share()
	if err := l.CodeHold(tx, v.Visitor, limits.SMS); err != nil {
		return err
	}
	if v.Lane != limits.Stranger && !l.Policy.Affords(l.Budget(tx), share) {
		return errNoTexts
	}
	var receipt limits.Receipt
	if v.newNumber {
		receipt, err = send.ChargeNewNumber(tx, v.flow, v.phone)
	} else {
		receipt, err = send.Charge(tx, v.flow)
	}
	if err != nil {
		return err
	}
	short := !l.LongCodes(tx, v.Visitor, limits.SMS)
	outgrown := v.text.short && !short
	if !l.Policy.Repeats(v.text.Challenge, tx.Now()) || outgrown && v.Lane != limits.Stranger {
		v.text = &code{Challenge: l.Policy.NewChallenge(tx.Now()), short: short}
	} else if outgrown {
		v.text = &code{Challenge: v.text.Challenge}
	}
	to := v.phone
	if to == "" {
		to = v.Typed
	}
	v.receipt = receipt
	if v.reached = send.Reaches(tx, to) && v.phone != "" && l.PayForText(tx, share); v.reached {
		v.w.texts = append(v.w.texts, text{at: tx.Now(), to: to, strangers: v.Lane == limits.Stranger})
	}
	return nil
}

// needsLong reports whether a code of this factor must now be long.
func (v *visit) needsLong(f limits.Factor) (long bool, err error) {
	err = v.w.db.Read(v.w.ctx, func(tx db.ReadTx) error {
		long = v.w.limiter.LongCodes(tx, v.Visitor, f)
		return nil
	})
	return long, v.w.checked(err)
}

// askForApp turns to the authenticator app.
func (v *visit) askForApp() (err error) {
	v.prompt = v.w.options.Policy.NewChallenge(v.w.now())
	v.pair, err = v.needsLong(limits.TOTP)
	return err
}

// enter gives a code. matches runs only if the limiter lets it be compared.
func (v *visit) enter(f limits.Factor, matches func() bool) error {
	l := v.w.limiter
	return v.w.checked(l.TryCode(v.w.ctx, v.Visitor, v.flow, f, func(tx *db.WriteTx, try *limits.CodeTry) error {
		challenge, short := &v.prompt, !v.pair
		if f == limits.SMS {
			challenge, short = &v.text.Challenge, v.text.short
		}
		if err := try.Compare(tx, challenge, short, matches); err != nil {
			return err
		}
		if f == limits.SMS {
			l.Answered(tx, v.receipt)
		}
		if !v.newNumber {
			l.SignedIn(tx, v.Visitor, v.flow, v.phone)
		}
		return nil
	}))
}
