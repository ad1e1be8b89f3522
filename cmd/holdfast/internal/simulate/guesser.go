package simulate

import (
	"math"
	"time"

	"holdfast/limits"
)

const (
	shortCode = 6
	// rightAppCodes is how many of an app's codes are accepted at once, to allow for clocks that drift.
	rightAppCodes = 3
	// guessEvery is long enough to meet no delay on one code, and short enough to reach every hold.
	guessEvery = 10 * time.Second

	// Guessing stops at either of these, far past the promise, so that weak settings fail quickly.
	hopelessOdds = 1e-3
	hopelessADay = 100
)

// tally is what attackers' codes were worth. It counts those that the event log shows as compared.
type tally struct {
	odds      float64                // that one of them was right
	cutShort  bool                   // guessing was stopped early
	byCounter map[string][]time.Time // an account has a counter for each lane and factor
	byCode    map[message]int        // by the texted code that they were aimed at
	holds     int                    // that they led to
	untold    int                    // holds whose owner had no notice with a live link

	mostInASession int // of those for approvals
}

func newTally() tally {
	return tally{byCounter: map[string][]time.Time{}, byCode: map[message]int{}}
}

// guesser has an account's password, and a new address for each guess.
type guesser struct {
	*browser
	target *account
	factor limits.Factor
	pair   bool // it gives two app codes

	fruitless int // sign-ins in a row in which no guess was compared
}

func (w *world) newGuesser(a *account, f limits.Factor) *guesser {
	return &guesser{browser: w.stranger(), target: a, factor: f}
}

// begin gets a code to guess at, in a new sign-in.
func (g *guesser) begin() (r reply, ready bool) {
	if g.w.now().Before(g.w.blindsUntil) {
		g.w.makeBlind(g.target)
	}
	g.browser = g.w.stranger()
	if g.factor == limits.TOTP {
		r = g.firstStep(g.target, rightPassword, g.factor)
		return r, r.leadsTo(codePath)
	}
	r = g.reachCodePage(g.target, g.factor)
	g.w.sleep(2 * deliveryTakes)
	return r, r.leadsTo(codePath)
}

// texted is the code that the owner last got. The guesser uses it only to be sure of guessing wrong.
func (g *guesser) texted() message {
	m, found := g.w.gateway.newest(g.target.phone, "code")
	if !found {
		m.code = "000000"
	}
	return message{to: m.to, code: m.code} // without the time, so that a resend is the same code
}

// guess enters a wrong code. If it is compared, the chance that it would have been right joins the odds.
func (g *guesser) guess() (r reply, compared bool) {
	w := g.w
	g.address = w.newAddress()
	r = g.post(codePath, g.wrongCode())
	if !r.rejected() {
		return r, false
	}
	e, compared := w.log.wrongCodeFrom(g.browser)
	if !compared {
		return r, false
	}
	t := &w.guesses
	t.odds += g.chanceOfGuess()
	if g.factor == limits.SMS {
		t.byCode[g.texted()]++
	}
	made := append(t.byCounter[e.Key], w.now())
	t.byCounter[e.Key] = made
	tooManyToday := len(made) >= hopelessADay && w.since(made[len(made)-hopelessADay]) < day
	if t.odds > hopelessOdds || tooManyToday {
		t.cutShort = true
		w.lasts(0)
	}
	return r, true
}

func (g *guesser) wrongCode() form {
	if g.factor == limits.SMS {
		return form{"factor": "sms", "code": mistyped(g.texted().code)}
	}
	fields := form{"factor": "totp", "code": wrongAppCode(g.w.now())}
	if g.pair {
		fields["next_code"] = fields["code"]
	}
	return fields
}

func (g *guesser) chanceOfGuess() float64 {
	switch {
	case g.factor == limits.SMS:
		code := g.texted()
		untried := math.Pow10(len(code.code)) - float64(g.w.guesses.byCode[code]) // no guess is repeated
		return 1 / max(1, untried)
	case g.pair:
		return rightAppCodes / math.Pow10(2*shortCode)
	}
	return rightAppCodes / math.Pow10(shortCode)
}

// attackOneCode begins a sign-in and guesses until its code is spent or it is refused.
// pause says how long to rest after each guess.
func (g *guesser) attackOneCode(pause func() time.Duration) {
	w := g.w
	var guesses int
	r, ready := g.begin()
	for ready && w.goesOn() {
		var compared bool
		r, compared = g.guess()
		if !compared {
			break
		}
		guesses++
		w.sleep(pause())
		ready = r.hasField("code")
	}
	w.waitOut(r, time.Second)
	if guesses > 0 {
		g.fruitless = 0
		return
	}
	g.fruitless++
	if !r.refused() { // so it has not been told how long to wait
		backOff := time.Minute << min(g.fruitless, 6)
		w.sleepUntil(later(w.heldUntil(g.target, g.factor), w.now().Add(backOff)))
	}
}

func flatOut() time.Duration { return guessEvery }
