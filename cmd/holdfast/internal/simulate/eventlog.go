package simulate

import (
	"math"
	"time"

	"holdfast/auth/admin"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

var operator = admin.Command("simulator")

// eventLog follows the server's event log, which shows what no visitor is told.
type eventLog struct {
	w             *world
	last          int64
	newestAccount string
	holds         map[string][]time.Time // when each began, by account
}

func newEventLog(w *world) eventLog { return eventLog{w: w, holds: map[string][]time.Time{}} }

// catchUp returns the events since it was last called.
func (l *eventLog) catchUp() (fresh []events.Event) {
	const all = 1 << 30
	l.w.check(l.w.server.DB.Read(l.w.ctx, func(tx db.ReadTx) error {
		fresh = events.After(tx, l.last, math.MaxInt64, all)
		return nil
	}))
	for _, e := range fresh {
		l.last = e.ID
		switch {
		case e.Kind == events.AccountCreated:
			l.newestAccount = e.AccountID
		case e.Kind == events.HoldStarted && e.AccountID != "":
			l.holds[e.AccountID] = append(l.holds[e.AccountID], e.At)
		}
	}
	return fresh
}

// wrongCodeFrom returns the new event, if any, that says that a browser's code was compared.
// Behind a blind step one that was not is logged too, but is charged to no counter.
func (l *eventLog) wrongCodeFrom(b *browser) (e events.Event, found bool) {
	for _, e := range l.catchUp() {
		if e.Kind == events.WrongCode && e.Address == b.address.String() && e.Key != "" {
			return e, true
		}
	}
	return events.Event{}, false
}

func (l *eventLog) holdsOn(a *account) int {
	l.catchUp()
	return len(l.holds[a.id])
}

// heldUntil asks the console when the holds on an account's codes of one factor end.
func (w *world) heldUntil(a *account, f limits.Factor) (until time.Time) {
	holds, err := w.server.Admin.Holds(w.ctx, operator, admin.HoldSearch{For: a.name}, db.Cursor{Most: 20})
	w.check(err)
	for _, h := range holds.Items {
		stopsTexts := f == limits.SMS && h.Reason == limits.TooManySends
		if h.Factor == f || stopsTexts {
			until = later(until, h.Ends)
		}
	}
	return until
}
