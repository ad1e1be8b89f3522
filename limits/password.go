package limits

import (
	"context"
	"time"

	"holdfast/internal/db"
)

// The password step is never held on an identifier alone: anyone can type one.
func (l *Limiter) passwordTry(v Visitor) *try {
	t := &try{l: l, visitor: v, at: l.db.Now(), sources: l.sources(v)}
	if v.trusted() || v.Lane == App {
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
	var early bool
	l.transient.Update(ctx, t.delayID, delayMemory, func(delay *Tally) bool {
		t.next, early = l.delayEnds(*delay, t.at)
		return false
	})
	if early {
		return &Refusal{Until: t.next}
	}
	return nil
}

// TryPassword charges a try and then calls compare, outside any transaction. It
// returns nil, a *Wrong or a *Refusal. Other long-lived secrets use it too.
func (l *Limiter) TryPassword(ctx context.Context, v Visitor, compare func() bool) error {
	t := l.passwordTry(v)
	return t.attempt(ctx, func() error {
		if v.trusted() {
			return t.trustedPassword(context.WithoutCancel(ctx), compare)
		}
		if err := l.db.Read(ctx, func(tx db.ReadTx) error { return l.sourceHold(tx, t.sources) }); err != nil {
			return err
		}
		if t.compared = true; !compare() {
			return &Wrong{}
		}
		return nil
	})
}

// trustedPassword keeps a durable count, since these browsers pass the source limits.
func (t *try) trustedPassword(ctx context.Context, compare func() bool) error {
	l, v := t.l, t.visitor
	id, window := l.failuresID(v.Browser), l.Policy.DeviceLife
	if v.Lane == Vouched {
		id, window = l.keys.Hash("vouched passwords", v.Account), time.Hour
	}
	var charged time.Time
	var last bool
	err := l.db.Write(ctx, func(tx *db.WriteTx) (err error) {
		if charged = tx.Now(); v.Lane == Known {
			_, last, err = l.chargeKnown(tx, v)
			return err
		}
		c := l.load(tx, id)
		if free := c.freeAt(tx.Now(), l.Policy.VouchedPasswords, window); !free.IsZero() {
			return &Refusal{Until: free, Held: true}
		}
		c.add(tx.Now(), untagged)
		c.save(tx, window)
		last = c.within(tx.Now(), window).count() >= l.Policy.VouchedPasswords
		return nil
	})
	if err != nil {
		return err
	}
	t.compared = true
	right, wrong := compare(), &Wrong{}
	if !right && !last {
		return wrong
	}
	err = l.db.Write(ctx, func(tx *db.WriteTx) error {
		c := l.load(tx, id)
		switch free := c.freeAt(tx.Now(), l.Policy.VouchedPasswords, window); {
		case right:
			c.takeBack(charged, untagged)
		case v.Lane == Known:
			l.Hooks.Revoke(tx, v)
		case !free.IsZero():
			wrong.Next = l.startHold(tx, v, &c, Hold{Reason: WrongPasswords, Since: c.first(), Ends: free})
		}
		c.save(tx, window)
		return nil
	})
	if err != nil || right {
		return err
	}
	return wrong
}
