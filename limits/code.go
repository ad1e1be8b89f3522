package limits

import (
	"context"
	"time"

	"holdfast/internal/db"
)

// subject is whose budget a visitor spends. A stranger spends that of what they
// typed, so that what they see cannot depend on whether an account has it.
func (v Visitor) subject() string {
	if v.Lane == Stranger {
		return string(v.Typed)
	}
	return v.Account
}

// CodeKey names the counter of a visitor's wrong codes.
func (l *Limiter) CodeKey(v Visitor, f Factor) string {
	return l.keys.Hash("codes", v.subject(), string(v.Lane), string(f))
}

func (l *Limiter) longID(v Visitor) string {
	if v.Account == "" {
		return l.keys.Hash("long codes of nobody", string(v.Typed))
	}
	return l.keys.Hash("long codes", v.Account)
}

func (l *Limiter) ownLongID(v Visitor) string { return l.keys.Hash("long codes of device", v.Browser) }

// longCounters returns the account's count and then, for a known browser, its own.
func (l *Limiter) longCounters(tx db.ReadTx, v Visitor) []counter {
	counters := []counter{l.load(tx, l.longID(v))}
	if v.Lane == Known {
		counters = append(counters, l.load(tx, l.ownLongID(v)))
	}
	return counters
}

func (l *Limiter) areLong(counters []counter, now time.Time) bool {
	p := &l.Policy
	after := [...]int{p.LongCodesAfter, p.LongCodesKnownAfter}
	for i, c := range counters {
		if c.within(now, p.LongCodesWindow).count() < after[i] {
			return false
		}
	}
	return len(counters) > 0
}

func (l *Limiter) saveLong(tx *db.WriteTx, v Visitor, c counter) {
	window := l.Policy.LongCodesWindow
	if v.Account == "" {
		window = day // guards nothing, and is kept so that the work looks the same
	}
	c.Tally = l.Policy.trimLong(c.Tally, tx.TrustedNow())
	c.save(tx, window)
}

// LongCodes reports whether this visitor needs a long SMS code or two TOTP codes.
// Strangers always give two, so that the page says nothing about the account.
func (l *Limiter) LongCodes(tx db.ReadTx, v Visitor, f Factor) bool {
	return v.alwaysLong(f) || l.areLong(l.longCounters(tx, v), tx.Now())
}

func (v Visitor) alwaysLong(f Factor) bool { return v.Lane == Stranger && f == TOTP }

func guessable(f Factor) bool { return f == SMS || f == TOTP }

// CodeHold returns the hold, if any, that a code for this factor would meet.
func (l *Limiter) CodeHold(tx db.ReadTx, v Visitor, f Factor) error {
	if f == Passkey {
		return nil
	}
	if guessable(f) && v.Lane != Known {
		if err := l.refuseIfHeld(tx, l.load(tx, l.CodeKey(v, f))); err != nil {
			return err
		}
	}
	return l.sourceHold(tx, l.sources(v))
}

// CodeWait returns the hold that a code for this factor would meet, as far as memory knows.
func (l *Limiter) CodeWait(v Visitor, f Factor) error {
	return l.remembered(l.CodeKey(v, f), l.db.Now())
}

// CodeTry is one code on its way to being compared.
type CodeTry struct {
	try
	factor Factor
	key    string
	flow   tag
}

// TryCode handles one code of the sign-in named by flow. Unless the code is refused
// from memory, it runs fn in a write; fn calls Compare and returns its error.
func (l *Limiter) TryCode(ctx context.Context, v Visitor, flow string, f Factor, fn func(*db.WriteTx, *CodeTry) error) error {
	now, key := l.db.Now(), l.CodeKey(v, f)
	if err := l.remembered(key, now); err != nil {
		return err
	}
	t := &CodeTry{
		try:    try{l: l, visitor: v, at: now, delayID: "delay " + flow, sources: l.sources(v)},
		factor: f, key: key, flow: tagOf(flow),
	}
	return t.attempt(ctx, func() error {
		return l.Write(ctx, v, func(tx *db.WriteTx) error { return fn(tx, t) })
	})
}

// Key names the counter that the code is charged to.
func (t *CodeTry) Key() string { return t.key }

// Compare charges the try, and only then asks matches whether the code is right.
// short says that the challenge's code has six digits, or that one TOTP code was given.
//
// It returns nil, ErrDead, ErrNeedsLong, a *Refusal or a *Wrong, which is committed.
// The caller stores the challenge. A recovery code cannot be guessed and needs none.
func (t *CodeTry) Compare(tx *db.WriteTx, challenge *Challenge, short bool, matches func() bool) error {
	l, v := t.l, t.visitor
	if err := l.sourceHold(tx, t.sources); err != nil {
		return err
	}
	var codes, failures counter
	var longs []counter
	var outgrown, revoke bool
	ladder := guessable(t.factor) && v.Lane != Known
	if ladder {
		codes = l.load(tx, t.key)
		if err := l.refuseIfHeld(tx, codes); err != nil {
			return err
		}
	}
	if guessable(t.factor) {
		if !challenge.Live(tx.Now()) {
			return ErrDead
		}
		longs = l.longCounters(tx, v)
		// A stranger is told only that the code is wrong: more would show that the account exists.
		outgrown = short && (v.alwaysLong(t.factor) || l.areLong(longs, tx.Now()))
		if outgrown && (v.Lane != Stranger || v.alwaysLong(t.factor)) {
			return ErrNeedsLong
		}
	}
	if v.Lane == Known {
		var err error
		if failures, revoke, err = l.chargeKnown(tx, v); err != nil {
			return err
		}
	}
	count := func(change func(*Tally)) {
		for i := range longs {
			change(&longs[i].Tally)
			l.saveLong(tx, v, longs[i])
		}
		if ladder {
			change(&codes.Tally)
			codes.save(tx, day)
		}
	}
	if count(func(c *Tally) { c.add(tx.Now(), t.flow) }); tx.Err() != nil {
		return tx.Err()
	}

	if t.compared = true; !outgrown && matches() {
		count(func(c *Tally) { c.takeBack(tx.Now(), t.flow) })
		if v.Lane == Known {
			failures.takeBack(tx.Now(), untagged)
			failures.save(tx, l.Policy.DeviceLife)
		}
		return nil
	}

	tx.CommitDespiteError()
	wrong := &Wrong{Long: v.Lane != Stranger && l.areLong(longs, tx.Now())}
	if guessable(t.factor) {
		challenge.Tries--
	}
	if revoke {
		l.Hooks.Revoke(tx, v)
	}
	if length, reason := l.Policy.codeHold(codes.Tally, tx.Now()); length > 0 {
		wrong.Next = l.startHold(tx, v, &codes, Hold{
			Reason: reason, Factor: t.factor, Since: codes.within(tx.Now(), day).first(), Ends: tx.Now().Add(length),
		})
		codes.save(tx, day)
	}
	return wrong
}

// SignedIn forgives the wrong codes of the one sign-in named by flow, and resets
// that browser's own failures and its wait between sends to phone.
func (l *Limiter) SignedIn(tx *db.WriteTx, v Visitor, flow string, phone Identifier) {
	mine := tagOf(flow)
	forgive := func(c *counter) bool {
		before := len(c.marks)
		c.Tally = c.only(func(who tag) bool { return who != mine })
		return len(c.marks) < before
	}
	erred := false
	for _, c := range l.longCounters(tx, v) {
		if forgive(&c) {
			erred = true
			l.saveLong(tx, v, c)
		}
	}
	if erred && v.Lane != Known {
		for _, f := range []Factor{SMS, TOTP} {
			if c := l.load(tx, l.CodeKey(v, f)); forgive(&c) {
				c.save(tx, day)
			}
		}
	}
	if v.Lane == Known {
		drop(tx, l.failuresID(v.Browser))
	}
	l.resetCooldown(tx, v, mine, phone)
}

// NewPassword clears what only a holder of the old password can have caused: the
// password lane, with its holds, and the long-code count.
func (l *Limiter) NewPassword(tx *db.WriteTx, account string, phone Identifier) {
	v := Visitor{Lane: Password, Account: account}
	drop(tx, l.longID(v))
	l.clearLane(tx, v, phone, "new password")
}

// Frozen clears the vouched lane, which the owner needs for lifting the freeze and
// an intruder could have filled from a contact of their own.
func (l *Limiter) Frozen(tx *db.WriteTx, account string, phone Identifier) {
	l.clearLane(tx, Visitor{Lane: Vouched, Account: account}, phone, "account frozen")
}

func (l *Limiter) clearLane(tx *db.WriteTx, v Visitor, phone Identifier, why string) {
	for _, id := range []string{l.CodeKey(v, SMS), l.CodeKey(v, TOTP), l.sendID(v, phone)} {
		drop(tx, id)
		tx.Signal(id)
	}
	tx.Exec(`UPDATE holds SET released = $2, release_why = $4
		WHERE account_id = $1 AND lane = $3 AND ends > $2 AND released = 0`, v.Account, tx.Now(), string(v.Lane), why)
}
