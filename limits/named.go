package limits

import (
	"context"
	"errors"
	"net/netip"

	"holdfast/internal/db"
	"holdfast/internal/problem"
)

// The operations here count things that are not a visitor's password, code or text, with
// the same counters. Each says once how its case is counted, so that no caller has to.

// TryUsername counts a name that turns out to be taken as a failure of its source, so that
// one proved contact does not buy the list of usernames. It returns nil, a *Refusal or,
// for a taken name, a *Wrong.
func (l *Limiter) TryUsername(ctx context.Context, source netip.Addr, name Identifier, isFree bool) error {
	v := Visitor{Lane: Stranger, Typed: name, Source: source}
	return l.tryTransient(ctx, v, func() bool { return isFree })
}

// TryAppSecret charges a try at an app's secret, and then calls compare. Such tries have
// a delay under key, and no source, so no stranger can hold them.
func (l *Limiter) TryAppSecret(ctx context.Context, key string, compare func() bool) error {
	return l.tryTransient(ctx, Visitor{Lane: appLane, Browser: key}, compare)
}

// Enrolment is somebody who is confirming a new authenticator app.
type Enrolment struct {
	Flow       string
	Source     netip.Addr
	HasAccount bool // and so came by a link or a session, which passes the source's limits
}

// TryNewApp handles the code that confirms a new authenticator app. Its secret is on the page,
// so this is no guess, and only the delay and the source count it. In one write, matches says
// whether the code is right, and only then enrol runs.
func (l *Limiter) TryNewApp(
	ctx context.Context, e Enrolment, matches func(db.ReadTx) (bool, error), enrol func(*db.WriteTx) error,
) error {
	v := Visitor{Lane: Stranger, Source: e.Source}
	if e.HasAccount {
		v.Lane = Vouched
	}
	t := &try{l: l, visitor: v, at: l.db.Now(), delayID: codeDelayID(e.Flow), sources: l.sources(v)}
	return t.attempt(ctx, func() error {
		return l.Write(ctx, v, func(tx *db.WriteTx) error {
			if err := l.sourceHold(tx, t.sources); err != nil {
				return err
			}
			right, err := matches(tx)
			if err != nil {
				return err
			}
			t.compared = true
			if !right {
				return &Wrong{}
			}
			return enrol(tx)
		})
	})
}

// NumberProved forgives the wrong codes of the one flow that has proved a new number.
func (l *Limiter) NumberProved(tx *db.WriteTx, v Visitor, flow string) { l.SignedIn(tx, v, flow, "") }

// ErrTextsSpent says that a test cannot be paid for.
var ErrTextsSpent = problem.Conflict("texts_spent", "the day's texts are spent: wait, or raise sms.daily_limit")

// ChargeTest counts an operator's test message, and pays for so many texts. Tests have a
// count of their own for each destination, so they delay nobody's sign-in.
func (l *Limiter) ChargeTest(ctx context.Context, to Identifier, texts int) error {
	return l.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		c := l.load(tx, l.keys.Hash("sends of tests", string(to)))
		if next := l.Policy.nextSend(c.Tally, Known, tx.Now()); tx.Now().Before(next.Until) {
			return &next
		}
		c.add(tx.Now(), unanswered)
		c.save(tx, day)
		for range texts {
			paid := l.PayForText(tx, OwnersShare)
			if !paid {
				return ErrTextsSpent
			}
		}
		return nil
	})
}

// IsWrong reports whether a secret was compared and was wrong.
func IsWrong(err error) bool {
	_, wrong := errors.AsType[*Wrong](err)
	return wrong
}
