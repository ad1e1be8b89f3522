package limits

import (
	"cmp"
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
	if v.Verifies() {
		return l.keys.Hash("codes of number", string(v.Typed), string(v.Lane))
	}
	return l.keys.Hash("codes", v.subject(), string(v.Lane), string(f))
}

func guessable(f Factor) bool { return f == SMS || f == TOTP }

// canBeHeld reports whether a visitor's wrong codes lead to holds. A known browser is revoked instead.
func (v Visitor) canBeHeld(f Factor) bool { return guessable(f) && v.Lane != Known }

// lock comes before any counter's, so that writes about one account take their locks in one order.
func (v Visitor) lock(tx db.ReadTx) { tx.Lock(cmp.Or(v.Account, string(v.Typed))) }

// ExpectCode asks ahead for the counters that asking for a code, or checking one, will read.
func (l *Limiter) ExpectCode(tx db.ReadTx, v Visitor) {
	if !tx.IsRemote() {
		return
	}
	l.expectSources(tx, l.sources(v))
	l.expect(tx, l.longID(v))
	if v.Lane == Known {
		l.expect(tx, l.ownLongID(v), l.failuresID(v.Browser), l.sendID(v, ""))
	} else {
		l.expect(tx, l.CodeKey(v, SMS), l.CodeKey(v, TOTP))
	}
}

// CodeHold returns the hold, if any, that a code for this factor would meet.
func (l *Limiter) CodeHold(tx db.ReadTx, v Visitor, f Factor) error {
	if f == Passkey {
		return nil
	}
	l.ExpectCode(tx, v)
	if v.canBeHeld(f) {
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

func codeDelayID(flow string) string { return "delay " + flow }

// CodeDelay returns when the sign-in named by flow may give its next code; zero if it may now.
func (l *Limiter) CodeDelay(ctx context.Context, flow string) time.Time {
	return l.runningDelay(ctx, codeDelayID(flow), l.db.Now())
}

// CodeTry is one code on its way to being compared.
type CodeTry struct {
	try
	factor Factor
	key    string
	flow   tag

	behind  *Behind // set behind a blind sign-in
	counted bool
}

// TryCode handles one code of the sign-in named by flow. Unless the code is refused
// from memory, it runs fn in a write; fn calls Compare and returns its error.
func (l *Limiter) TryCode(
	ctx context.Context, v Visitor, flow string, f Factor, fn func(*db.WriteTx, *CodeTry) error,
) error {
	now := l.db.Now()
	key := l.CodeKey(v, f)
	if err := l.remembered(key, now); err != nil {
		return err
	}
	t := &CodeTry{
		try:    try{l: l, visitor: v, at: now, delayID: codeDelayID(flow), sources: l.sources(v)},
		factor: f, key: key, flow: v.guessTag(flow),
	}
	return t.attempt(ctx, func() error {
		return l.Write(ctx, v, func(tx *db.WriteTx) error {
			v.lock(tx)
			l.ExpectCode(tx, v)
			return fn(tx, t)
		})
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
	if t.behind != nil {
		return t.compareBehind(tx, challenge, short, matches)
	}
	if err := t.l.sourceHold(tx, t.sources); err != nil {
		return err
	}
	counts := t.loadCounts(tx, short)
	if err := t.refusal(tx, counts, challenge); err != nil {
		return err
	}
	unsent := guessable(t.factor) && challenge.Unsent
	if unsent {
		counts.useLongDecoys()
	}
	// The try counts as wrong before anyone knows whether it is, so no guess is ever free.
	if err := t.chargeCode(tx, &counts); err != nil {
		return err
	}

	t.compared = true
	if counts.tooShort {
		return t.countWrong(tx, &counts, challenge)
	}
	right := matches() && !unsent
	if !right {
		return t.countWrong(tx, &counts, challenge)
	}
	t.refundCode(tx, &counts)
	return nil
}

// codeCounts is the stored counters that one code is charged to, and what follows from them.
type codeCounts struct {
	codes    counter   // towards a hold, if the visitor can be held
	longs    []counter // towards long codes, if the factor can be guessed
	failures counter   // towards revoking a known browser

	short       bool
	tooShort    bool // a long code is needed, so this one is wrong whatever it is
	lastFailure bool // if this code is wrong, the known browser is revoked
}

// useDecoys makes charging the counts change nothing.
func (counts *codeCounts) useDecoys() {
	counts.codes = counts.codes.decoy()
	counts.useLongDecoys()
}

func (counts *codeCounts) useLongDecoys() {
	for i := range counts.longs {
		counts.longs[i] = counts.longs[i].decoy()
	}
}

// loadCounts reads the counters. It charges nothing.
func (t *CodeTry) loadCounts(tx db.ReadTx, short bool) codeCounts {
	l, v := t.l, t.visitor
	counts := codeCounts{short: short}
	if v.canBeHeld(t.factor) {
		counts.codes = l.load(tx, t.key)
	}
	if !guessable(t.factor) {
		return counts
	}
	counts.longs = l.longCounters(tx, v)
	needsLong := v.alwaysLong(t.factor) || l.areLong(counts.longs, tx.Now())
	counts.tooShort = short && needsLong
	if !short { // only short codes count towards long ones
		counts.useLongDecoys()
	}
	return counts
}

// refusal says why the code may not be tried, or is nil.
func (t *CodeTry) refusal(tx db.ReadTx, counts codeCounts, challenge *Challenge) error {
	l, v := t.l, t.visitor
	if v.canBeHeld(t.factor) {
		if err := l.refuseIfHeld(tx, counts.codes); err != nil {
			return err
		}
	}
	if guessable(t.factor) && !challenge.Live(tx.Now()) {
		return ErrDead
	}
	// Unless all strangers need long codes, saying that this one does would show that the account exists.
	maySaySo := v.mayKnowOfLongCodes() || v.alwaysLong(t.factor)
	if counts.tooShort && maySaySo {
		return ErrNeedsLong
	}
	return nil
}

// chargeCode stores the try as a wrong code. If that fails, the code must not be compared.
func (t *CodeTry) chargeCode(tx *db.WriteTx, counts *codeCounts) error {
	if t.visitor.Lane == Known {
		var err error
		counts.failures, counts.lastFailure, err = t.l.chargeKnown(tx, t.visitor)
		if err != nil {
			return err
		}
	}
	for i := range counts.longs {
		counts.longs[i].add(tx.Now(), t.flow)
		t.l.saveLong(tx, t.visitor, counts.longs[i])
	}
	if t.visitor.canBeHeld(t.factor) {
		counts.codes.add(tx.Now(), t.flow)
		counts.codes.save(tx, day)
	}
	tx.Persist()
	return tx.Err()
}

// refundCode reverses chargeCode, for a code that was right.
func (t *CodeTry) refundCode(tx *db.WriteTx, counts *codeCounts) {
	for i := range counts.longs {
		counts.longs[i].takeBack(tx.Now(), t.flow)
		t.l.saveLong(tx, t.visitor, counts.longs[i])
	}
	if t.visitor.canBeHeld(t.factor) {
		counts.codes.takeBack(tx.Now(), t.flow)
		counts.codes.save(tx, day)
	}
	if t.visitor.Lane == Known {
		counts.failures.takeBack(tx.Now(), untagged)
		counts.failures.save(tx, t.l.Policy.DeviceLife)
	}
}

// countWrong keeps the charge and does what a wrong code leads to.
func (t *CodeTry) countWrong(tx *db.WriteTx, counts *codeCounts, challenge *Challenge) *Wrong {
	l, v := t.l, t.visitor
	tx.CommitDespiteError()
	madeLong := counts.short && l.areLong(counts.longs, tx.Now())
	wrong := &Wrong{Long: madeLong && v.mayKnowOfLongCodes()}
	if guessable(t.factor) {
		challenge.Tries--
	}
	if counts.lastFailure {
		l.revoke(tx, v)
	}
	if hold, isDue := t.holdAfter(tx, counts.codes); isDue {
		wrong.Next = l.startHold(tx, v, &counts.codes, hold)
		counts.codes.save(tx, day)
	}
	return wrong
}

// holdAfter returns the hold, if one is due, that the newest of the wrong codes starts.
func (t *CodeTry) holdAfter(tx db.ReadTx, codes counter) (h Hold, isDue bool) {
	length, reason := t.l.Policy.codeHold(codes.Tally, tx.Now())
	if length == 0 {
		return Hold{}, false
	}
	since := codes.within(tx.Now(), day).first()
	return Hold{Reason: reason, Factor: t.factor, Since: since, Ends: tx.Now().Add(length)}, true
}
