package limits

import (
	"context"
	"time"

	"holdfast/internal/db"
)

// The password step is never held on an identifier alone: anyone can type one.
func (l *Limiter) passwordTry(v Visitor) *try {
	t := &try{l: l, visitor: v, at: l.db.Now(), sources: l.sources(v)}
	if v.trusted() || v.Lane == appLane {
		t.delayID = l.keys.Hash("password delay", v.Browser)
	} else {
		t.delayID = l.keys.Hash("password delay", t.sources[0].name, string(v.Typed))
	}
	return t
}

// PasswordWait returns the refusal that a password would meet, as far as memory
// knows. It charges nothing, so it can run before the queue for hashing.
func (l *Limiter) PasswordWait(ctx context.Context, v Visitor) error {
	t := l.passwordTry(v)
	if err := l.rememberedSourceHold(t.sources, t.at); err != nil {
		return err
	}
	if until := l.runningDelay(ctx, t.delayID, t.at); !until.IsZero() {
		return &Refusal{Until: until}
	}
	return nil
}

// TryPassword charges a try and then calls compare, outside any transaction. Its error is a *Wrong
// or a *Refusal, and for a stranger may be ErrBlind. A right password counts as wrong until the
// caller's next write applies its Refund.
func (l *Limiter) TryPassword(ctx context.Context, v Visitor, compare func() bool) (refund Refund, err error) {
	t := l.passwordTry(v)
	judge := t.strangersPassword
	if v.trusted() {
		judge = t.trustedPassword
	}
	err = t.attempt(ctx, func() (err error) {
		refund, err = judge(context.WithoutCancel(ctx), compare)
		return err
	})
	return refund, err
}

// Refund takes back the charge for a password that was right.
type Refund struct {
	l *Limiter
	passwordCharge
}

// Expect asks ahead for what Apply will read.
func (r Refund) Expect(tx db.ReadTx) { r.l.expect(tx, r.id) }

// Apply takes the charge back, even if the write goes on to return an error.
func (r Refund) Apply(tx *db.WriteTx) {
	tx.CommitDespiteError()
	c := r.l.load(tx, r.id)
	c.takeBack(r.at, untagged)
	c.save(tx, r.window)
	r.addToTotals(tx, -1)
}

// tryTransient is TryPassword for what only a delay and the source need to count.
func (l *Limiter) tryTransient(ctx context.Context, v Visitor, compare func() bool) error {
	t := l.passwordTry(v)
	return t.attempt(ctx, func() error {
		if err := l.db.Read(ctx, func(tx db.ReadTx) error { return l.sourceHold(tx, t.sources) }); err != nil {
			return err
		}
		t.compared = true
		right := compare()
		if !right {
			return &Wrong{}
		}
		return nil
	})
}

// trustedPassword keeps a durable count, since these browsers pass the source limits.
func (t *try) trustedPassword(ctx context.Context, compare func() bool) (Refund, error) {
	charge, err := t.chargePassword(ctx)
	if err != nil {
		return Refund{}, err
	}
	t.compared = true
	right := compare()
	if right {
		return Refund{l: t.l, passwordCharge: charge}, nil
	}
	if !charge.last {
		return Refund{}, &Wrong{}
	}
	return Refund{}, t.lastWrongPassword(ctx, charge)
}

// passwordCharge is a password, counted as wrong before it is compared.
type passwordCharge struct {
	id     string // of the counter
	window time.Duration
	at     time.Time
	last   bool // it filled the counter
	// strangers says that it also counts towards the whole server's step going blind.
	strangers bool
}

func (charge passwordCharge) addToTotals(tx *db.WriteTx, more int) {
	if charge.strangers {
		countVerdicts(tx, charge.at, more)
	}
	countPasswords(tx, PasswordHour{Hour: charge.at, Wrong: more})
}

func (t *try) chargePassword(ctx context.Context) (passwordCharge, error) {
	l, v := t.l, t.visitor
	charge := passwordCharge{id: l.failuresID(v.Browser), window: l.Policy.DeviceLife}
	if v.Lane == Vouched {
		charge = passwordCharge{id: l.keys.Hash("vouched passwords", v.Account), window: time.Hour}
	}
	err := l.db.WriteKeyed(ctx, func(tx *db.WriteTx) (err error) {
		v.lock(tx)
		charge.at = tx.Now()
		charge.addToTotals(tx, 1)
		if v.Lane == Known {
			_, charge.last, err = l.chargeKnown(tx, v)
			return err
		}
		c := l.load(tx, charge.id)
		if free := c.freeAt(tx.Now(), l.Policy.VouchedPasswords, charge.window); !free.IsZero() {
			return &Refusal{Until: free, Held: true}
		}
		c.add(tx.Now(), untagged)
		c.save(tx, charge.window)
		charge.last = c.within(tx.Now(), charge.window).count() >= l.Policy.VouchedPasswords
		return nil
	})
	return charge, err
}

// lastWrongPassword revokes a known browser, or holds the account's vouched ones.
// It returns a *Wrong unless the write fails.
func (t *try) lastWrongPassword(ctx context.Context, charge passwordCharge) error {
	l, v := t.l, t.visitor
	wrong := &Wrong{}
	err := l.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		v.lock(tx)
		wrong.Next = Refusal{}
		c := l.load(tx, charge.id)
		if v.Lane == Known {
			l.Hooks.Revoke(tx, v)
		} else if free := c.freeAt(tx.Now(), l.Policy.VouchedPasswords, charge.window); !free.IsZero() {
			wrong.Next = l.startHold(tx, v, &c, Hold{Reason: WrongPasswords, Since: c.first(), Ends: free})
		}
		c.save(tx, charge.window)
		return nil
	})
	if err != nil {
		return err
	}
	return wrong
}
