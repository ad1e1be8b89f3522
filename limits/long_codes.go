package limits

import (
	"time"

	"holdfast/internal/db"
)

// guardsAccount reports whether the visitor's codes could open an account.
func (v Visitor) guardsAccount() bool { return v.Account != "" && !v.NewContact }

// ProvesNumber reports whether the visitor's codes guard no account, but would put Typed on one.
func (v Visitor) ProvesNumber() bool { return !v.guardsAccount() && (v.NewContact || v.Newcomer) }

func (l *Limiter) longID(v Visitor) string {
	if v.Verifies() {
		return l.keys.Hash("long codes of number", string(v.Typed))
	}
	if v.ProvesNumber() {
		return l.keys.Hash("long codes of new number", string(v.Typed))
	}
	if !v.guardsAccount() {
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

// areLong reports whether each of the longCounters has reached its limit.
func (l *Limiter) areLong(counters []counter, now time.Time) bool {
	p := &l.Policy
	after := [...]int{p.LongCodesAfter, p.LongCodesKnownAfter} // in the order of longCounters
	for i, c := range counters {
		if c.within(now, p.LongCodesWindow).count() < after[i] {
			return false
		}
	}
	return len(counters) > 0
}

func (l *Limiter) saveLong(tx *db.WriteTx, v Visitor, c counter) {
	window := l.Policy.LongCodesWindow
	guardsNumber := v.Verifies() || v.ProvesNumber() && !c.isDecoy
	if !v.guardsAccount() && !guardsNumber {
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

// mayKnowOfLongCodes is false where being told would show that an account exists.
func (v Visitor) mayKnowOfLongCodes() bool { return v.Lane != Stranger || v.Verifies() }
