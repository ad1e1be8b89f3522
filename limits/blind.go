package limits

import (
	"context"
	"time"

	"holdfast/internal/db"
)

// A blind sign-in is counted twice over. What the visitor is shown is counted as a stranger's,
// alike for a right and a wrong password. Behind that, a right password's texts and codes are
// charged to the account's password lane, in silence. Whenever nothing is charged there, the
// same work is done on decoys, so that a reply's time says no more than its page.

// Behind is the account behind a blind sign-in.
type Behind struct {
	// Visitor is in the password lane of the account that was typed, or of its stand-in.
	Visitor Visitor
	// Right says that the password was right, and that the account can sign in this way.
	Right bool
}

// TryBlindPassword handles a password that is to get no verdict. Right or wrong, it starts a
// delay, makes proofs of work harder, and counts against its source as an unanswered send.
// Only then is it compared. begin stores the sign-in, and calls ChargeBlind.
func (l *Limiter) TryBlindPassword(
	ctx context.Context, v Visitor, compare func() bool, begin func(tx *db.WriteTx, s *Send, right bool) error,
) error {
	t := l.passwordTry(v)
	t.sources = nil // it is no failure of theirs
	if err := t.charge(ctx); err != nil {
		return err
	}
	s, err := l.reserveSend(ctx, v)
	if err != nil {
		t.refundDelay(ctx)
		return err
	}
	ctx = context.WithoutCancel(ctx) // hanging up must not dodge the count
	l.noteFailure(ctx, v, t.at)
	right := compare()
	return s.write(ctx, func(tx *db.WriteTx, s *Send) error {
		countPasswords(tx, PasswordHour{Hour: tx.Now(), Blind: 1})
		return begin(tx, s, right)
	})
}

// TryBlindSend is TrySend for a text that a blind sign-in asks for. fn calls ChargeBlind.
func (l *Limiter) TryBlindSend(ctx context.Context, v Visitor, fn func(*db.WriteTx, *Send) error) error {
	s, err := l.reserveSend(ctx, v)
	if err != nil {
		return err
	}
	return s.write(ctx, fn)
}

// NextBlindSend is when a blind sign-in that has just asked for its nth text may ask again. The
// wait is that sign-in's own. One that strangers shared would let them keep the owner waiting.
func (p *Policy) NextBlindSend(n int, now time.Time) Refusal {
	return Refusal{Until: now.Add(p.SendWaits[min(n, len(p.SendWaits))-1])}
}

// BlindText is what became of a blind sign-in's text.
type BlindText struct {
	Receipt Receipt
	// Unpaid, unless nil, is the refusal of the source's share of texts. The visitor may see it.
	Unpaid error
	// Goes says that the text is really to be sent. The visitor must never learn this.
	Goes bool
	// Behind is kept with the code that was really sent.
	Behind Receipt
}

// ChargeBlind counts a text for the blind sign-in named by flow. to is empty if the account is
// to get none, as when it has an authenticator app.
func (s *Send) ChargeBlind(tx *db.WriteTx, flow string, behind Behind, to Identifier) (BlindText, error) {
	l, owner := s.l, behind.Visitor
	if err := l.sourceHold(tx, s.sources); err != nil {
		return BlindText{}, err
	}
	s.charged = true
	text := BlindText{Receipt: s.receipt}
	text.Receipt.Text, text.Unpaid = l.ChargeText(tx, s.visitor.TextSender())

	codesHeld := l.load(tx, l.CodeKey(owner, SMS)).heldUntil().After(tx.Now())
	sends := l.load(tx, l.sendID(owner, to))
	tooSoon := l.Policy.nextSend(sends.Tally, Password, tx.Now()).Until.After(tx.Now())
	dayIsSpent := !l.answeredFreeAt(tx, owner).IsZero()
	wanted := behind.Right && to != "" && text.Unpaid == nil
	text.Goes = wanted && !codesHeld && !tooSoon && !dayIsSpent
	text.Behind.Cooldown = l.cooldownReceipt(owner, to, flow)
	if !text.Goes {
		sends = sends.decoy()
	}
	sends.add(tx.Now(), tagOf(flow))
	sends.save(tx, day)
	next := l.Policy.nextSend(sends.Tally, Password, tx.Now())
	hold := Hold{Reason: TooManySends, Since: sends.within(tx.Now(), day).first(), Ends: next.Until}
	l.rehearseHold(tx, owner, sends, hold, text.Goes && next.Held)
	return text, tx.Err()
}

// rehearseHold does the work of starting a hold, and keeps it only if the hold is real.
func (l *Limiter) rehearseHold(tx *db.WriteTx, v Visitor, c counter, h Hold, isReal bool) {
	tx.Rehearse(func() (keep bool) {
		l.startHold(tx, v, &c, h)
		c.save(tx, day)
		return isReal
	})
}

// BlindTry is one code of a blind sign-in.
type BlindTry struct {
	try
	flow tag
}

// TryBlindCode is TryCode for a blind sign-in. Only its own delay and its source can refuse it.
// fn calls Judge and returns its error.
func (l *Limiter) TryBlindCode(
	ctx context.Context, v Visitor, flow string, fn func(*db.WriteTx, *BlindTry) error,
) error {
	t := &BlindTry{
		try:  try{l: l, visitor: v, at: l.db.Now(), delayID: codeDelayID(flow), sources: l.sources(v)},
		flow: tagOf(flow),
	}
	return t.attempt(ctx, func() error {
		return l.Write(ctx, v, func(tx *db.WriteTx) error { return fn(tx, t) })
	})
}

// Judge has check compare a code, as for any sign-in, and hides why it failed. shown is the
// challenge that the visitor sees, or nil for a recovery code; the caller stores it.
//
// It returns nil, ErrDead, the source's *Refusal, or a *Wrong, which is committed.
func (t *BlindTry) Judge(tx *db.WriteTx, shown *Challenge, behind Behind, f Factor, check func(*CodeTry) error) error {
	l := t.l
	if err := l.sourceHold(tx, t.sources); err != nil {
		return err
	}
	if shown != nil && !shown.Live(tx.Now()) {
		return ErrDead
	}
	t.compared = true
	err := check(&CodeTry{
		try:    try{l: l, visitor: behind.Visitor},
		factor: f,
		key:    l.CodeKey(behind.Visitor, f),
		flow:   t.flow,
		behind: &behind,
	})
	if err == nil {
		return nil
	}
	if shown != nil {
		shown.Tries--
	}
	tx.CommitDespiteError()
	return &Wrong{}
}

// compareBehind is Compare behind a blind sign-in. A code counts only if the password was right
// and an ordinary sign-in would have had it compared. Any other is wrong whatever it is.
func (t *CodeTry) compareBehind(tx *db.WriteTx, challenge *Challenge, short bool, matches func() bool) error {
	counts := t.loadCounts(tx, short)
	refusal := t.refusal(tx, counts, challenge)
	t.counted = t.behind.Right && refusal == nil
	if !t.counted {
		counts.useDecoys()
	}
	if err := t.chargeCode(tx, &counts); err != nil {
		return err
	}
	right := matches()
	if right && t.counted {
		t.refundCode(tx, &counts)
		return nil
	}
	if guessable(t.factor) {
		challenge.Tries--
		hold, isDue := t.holdAfter(tx, counts.codes)
		t.l.rehearseHold(tx, t.visitor, counts.codes, hold, isDue && t.counted)
	}
	return &Wrong{}
}

// Counted reports whether a code behind a blind sign-in was charged to the account.
func (t *CodeTry) Counted() bool { return t.counted }

// BlindSignedIn takes back what a blind sign-in cost its source, now that it has proved honest.
func (l *Limiter) BlindSignedIn(tx *db.WriteTx, v Visitor, receipts ...Receipt) {
	for _, r := range receipts {
		l.Answered(tx, r)
	}
	delayID := l.passwordTry(v).delayID
	tx.AfterCommitInCaller(func(ctx context.Context) { l.forget(ctx, delayID) })
}

// SourceHold returns the hold, if any, on a visitor's source.
func (l *Limiter) SourceHold(tx db.ReadTx, v Visitor) error { return l.sourceHold(tx, l.sources(v)) }
