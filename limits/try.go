package limits

import (
	"context"
	"errors"
	"time"

	"holdfast/internal/db"
)

// delayMemory is how long failures stay "in a row" without another.
const delayMemory = time.Hour

// try is the transient side of one attempt at a secret: its delay and its source.
type try struct {
	l        *Limiter
	visitor  Visitor
	at       time.Time
	delayID  string
	before   Tally     // the delay as this try found it
	next     time.Time // when the delay that this try would earn ends
	sources  []source
	full     []int // which of the sources this try brought to their limit
	compared bool
}

// attempt charges the delay and the source, runs judge, and then keeps the charges
// only if the secret was compared and not right.
func (t *try) attempt(ctx context.Context, judge func() error) error {
	if err := t.charge(ctx); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // hanging up must not dodge the count
	err := judge()
	var wrong *Wrong
	if !errors.As(err, &wrong) {
		right := t.compared && err == nil
		t.refund(ctx, right)
		return err
	}
	wrong.Next.Until = later(wrong.Next.Until, t.next)
	t.l.noteFailure(ctx, t.visitor, t.at)
	for _, i := range t.full {
		until, err := t.l.holdSource(ctx, t.sources[i])
		if err != nil {
			return err
		}
		ownerWasTold := wrong.Next.Held && !wrong.Next.Shared
		wrong.Next = Refusal{Until: later(wrong.Next.Until, until), Held: true, Shared: !ownerWasTold}
	}
	return wrong
}

// charge starts the delay and counts a failure against the sources, as if the secret were wrong.
func (t *try) charge(ctx context.Context) error {
	l := t.l
	if err := l.rememberedSourceHold(t.sources, t.at); err != nil {
		return err
	}
	var early bool
	l.transient.Update(ctx, t.delayID, delayMemory, func(delay *Tally) bool {
		t.next, early = l.delayEnds(*delay, t.at)
		if early {
			return false
		}
		t.before = delay.within(t.at, delayMemory)
		failures := t.before.count() + 1
		t.next = t.at.Add(l.Policy.delay(failures))
		delay.marks = []mark{{at: t.at.UnixMilli(), n: failures}}
		delay.until = t.next.UnixMilli()
		return true
	})
	if early {
		return &Refusal{Until: t.next}
	}
	var freeAt time.Time
	t.full, freeAt = l.takeAll(ctx, l.failureQuotas(t.sources), t.at)
	if !freeAt.IsZero() {
		// Tries still being judged fill the count. They will start a hold or free it.
		t.refundDelay(ctx)
		return &Refusal{Until: t.at.Add(l.Policy.DelayFirst)}
	}
	return nil
}

// delayEnds ignores a delay that only a clock stepped back could have made so long.
func (l *Limiter) delayEnds(delay Tally, now time.Time) (ends time.Time, running bool) {
	ends = delay.heldUntil()
	believable := ends.Sub(now) <= 2*l.Policy.DelayLongest
	return ends, now.Before(ends) && believable
}

// runningDelay returns when a delay ends, or zero if it has. It charges nothing.
func (l *Limiter) runningDelay(ctx context.Context, id string, now time.Time) (until time.Time) {
	l.transient.Update(ctx, id, delayMemory, func(delay *Tally) bool {
		if ends, running := l.delayEnds(*delay, now); running {
			until = ends
		}
		return false
	})
	return until
}

func (t *try) refund(ctx context.Context, right bool) {
	t.l.giveAllBack(ctx, t.l.failureQuotas(t.sources), t.at)
	if right {
		t.l.forget(ctx, t.delayID)
	} else {
		t.refundDelay(ctx)
	}
}

// refundDelay puts the delay back as it was, unless a later try has moved it on.
func (t *try) refundDelay(ctx context.Context) {
	t.l.transient.Update(ctx, t.delayID, delayMemory, func(delay *Tally) bool {
		mine := delay.until == t.next.UnixMilli()
		if mine {
			*delay = t.before
		}
		return mine
	})
}

func (l *Limiter) failuresID(device string) string { return l.keys.Hash("failures", device) }

// chargeKnown counts a failure against a known browser, in advance.
func (l *Limiter) chargeKnown(tx *db.WriteTx, v Visitor) (c counter, last bool, err error) {
	c = l.load(tx, l.failuresID(v.Browser))
	if c.count() >= l.Policy.KnownFailures {
		l.revoke(tx, v)
		tx.CommitDespiteError()
		return c, true, &Refusal{Until: tx.Now().Add(l.Policy.DelayFirst)}
	}
	c.add(tx.Now(), untagged)
	c.save(tx, l.Policy.DeviceLife)
	return c, c.count() >= l.Policy.KnownFailures, tx.Err()
}

func (l *Limiter) revoke(tx *db.WriteTx, v Visitor) {
	if v.Verifies() {
		l.Hooks.RevokeVerified(tx, v)
		return
	}
	l.Hooks.Revoke(tx, v)
}
