package limits

import (
	"math/bits"
	"time"
)

// The functions here take a time and a tally and do no I/O.

// Challenge is the budget of one SMS code or one TOTP prompt.
type Challenge struct {
	Expires time.Time
	Tries   int // wrong codes that it can still take
	// Unsent says that a new number's code was never texted. It matches nothing, so guesses at it need
	// not be kept, and only texts that the budget paid for can leave a count for a year.
	Unsent bool `json:",omitempty"`
}

// NewChallenge starts a challenge.
func (p *Policy) NewChallenge(now time.Time) Challenge {
	return Challenge{Expires: now.Add(p.CodeLife), Tries: p.CodeTries}
}

// NewPrompt starts the challenge for an app's code. Each such code expires by itself, so the
// prompt lasts as long as its sign-in.
func (p *Policy) NewPrompt(now time.Time) Challenge {
	return Challenge{Expires: now.Add(p.StepsLife), Tries: p.CodeTries}
}

// Live reports whether the challenge still takes codes.
func (c Challenge) Live(now time.Time) bool { return c.Tries > 0 && now.Before(c.Expires) }

// Repeats reports whether a resend repeats the challenge's code.
func (p *Policy) Repeats(c Challenge, now time.Time) bool {
	return c.Live(now) && c.Expires.Sub(now) >= p.CodeRenewUnder
}

// delay is the wait after so many failures in a row.
func (p *Policy) delay(failures int) time.Duration {
	wait := p.DelayFirst
	for ; failures > 1 && wait < p.DelayLongest; failures-- {
		wait *= 2
	}
	return min(wait, p.DelayLongest)
}

// codeHold is the hold, if any, that the tally's newest wrong code starts.
func (p *Policy) codeHold(t Tally, now time.Time) (length time.Duration, reason Reason) {
	inHour := t.within(now, time.Hour).count()
	inDay := t.within(now, day).count()
	switch {
	case inDay >= p.LongHoldAfter:
		return p.LongHold, ManyWrongCodes
	case inHour >= p.MediumHoldAfter || inDay == p.MediumHoldAfter:
		return max(p.MediumHold, p.ShortHold), WrongCodes
	case inHour == p.ShortHoldAfter:
		return p.ShortHold, WrongCodes
	}
	return 0, ""
}

// trimLong keeps what the long-code rule can still need: every mark whose sign-in
// might yet be forgiven, and the newest of the others.
func (p *Policy) trimLong(t Tally, now time.Time) Tally {
	t = t.within(now, p.LongCodesWindow)
	forgivable := len(t.within(now, 2*p.StepsLife).marks)
	needed := forgivable + max(p.LongCodesAfter, p.LongCodesKnownAfter)
	t.marks = t.marks[max(0, len(t.marks)-needed):]
	return t
}

// nextSend is when the next send may go. A cap is a hold, except for a known
// browser. Sends that ended in a sign-in are untagged and count only for the caps.
func (p *Policy) nextSend(t Tally, lane Lane, now time.Time) Refusal {
	anHour := p.SendsAnHour
	if lane == Known {
		anHour = p.SendsAnHourKnown
	}
	capped := later(t.freeAt(now, anHour, time.Hour), t.freeAt(now, p.SendsADay, day))
	next := Refusal{Until: capped, Held: !capped.IsZero() && lane != Known}
	open := t.past(now).within(now, time.Hour).without(untagged)
	if open.count() > 0 {
		wait := p.SendWaits[min(open.count(), len(p.SendWaits))-1]
		next.Until = later(next.Until, open.last().Add(wait))
	}
	return next
}

// work is how many derivations a proof of work may take.
func (p *Policy) work(onName, onServer int) int {
	forName := onName / p.WorkNameFailures
	forServer := bits.Len(uint(onServer / p.WorkAllFailures)) // one more each time the failures double
	doublings := max(forName, forServer)
	return min(p.WorkEasiest<<min(doublings, 20), p.WorkHardest)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
