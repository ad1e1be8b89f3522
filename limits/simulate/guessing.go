package simulate

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"time"

	"holdfast/limits"
)

const (
	fullYear = 365 * day
	// Guessing stops at either of these, far past the promise, so that weak
	// settings fail quickly.
	hopelessOdds = 1e-3
	hopelessADay = 100
)

// intruder begins a visit from a fresh address, with the password if one is asked for.
func (w *world) intruder(a *account) (*visit, error) {
	v := w.signingIn(a, w.newAddress())
	if w.mode == codeMode {
		return v, nil
	}
	return v, v.password(true)
}

// challenge gets a code to guess at.
func (v *visit) challenge(f limits.Factor) error {
	if f == limits.SMS {
		return v.send()
	}
	return v.askForApp()
}

// guess enters a wrong code from a fresh address. If it is compared, the chance
// that it would have been right is added to the odds.
func (v *visit) guess(f limits.Factor) error {
	w := v.w
	v.Source = w.newAddress()
	return v.enter(f, func() bool {
		switch f {
		case limits.SMS:
			codes := 1e10
			if v.text.short {
				codes = 1e6
			}
			w.odds += 1 / max(1, codes-float64(v.text.compared)) // no guess is repeated
			v.text.compared++
			w.perCode = max(w.perCode, v.text.compared)
		case limits.TOTP:
			codes := 1e6
			if v.pair {
				codes = 1e12
			}
			w.odds += 3 / codes // drift makes three steps right
		default:
			w.odds += 10 * math.Exp2(-120)
			return false
		}
		made := append(w.guesses[budget{v.Lane, f}], w.now())
		w.guesses[budget{v.Lane, f}] = made
		if w.odds > hopelessOdds || len(made) >= hopelessADay && w.now().Sub(made[len(made)-hopelessADay]) < day {
			w.end, w.cutShort = w.now(), true
		}
		return false
	})
}

// guessAway guesses at one factor for ever, with a new sign-in for each challenge.
// rest is its pause after each guess that was compared.
func (w *world) guessAway(a *account, f limits.Factor, rest func() time.Duration) {
	w.repeat(func() {
		v, reply := w.intruder(a)
		if reply == nil {
			reply = v.challenge(f)
		}
		for reply == nil && w.goesOn() {
			if reply = v.guess(f); !isWrong(reply) {
				break
			}
			w.sleepUntil(later(waitOf(reply).Until, w.now().Add(rest())))
			if reply = nil; !v.prompt.Live(w.now()) && !v.text.Live(w.now()) {
				break
			}
		}
		w.waitOut(reply)
	})
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// bestFactor is the one at which a short guess is worth most. Strangers always
// give two codes from an app.
func (w *world) bestFactor() limits.Factor {
	if w.mode == codeMode {
		return limits.SMS
	}
	return limits.TOTP
}

// greedy spends its short guesses where they are worth most, and then goes flat out.
func greedy(w *world, a *account) {
	w.start(0, func() {
		w.spendShortCodes(a, w.bestFactor())
		w.guessFlatOut(a)
	})
}

// guessFlatOut guesses at both factors as fast as it is let, and sits out every hold.
func (w *world) guessFlatOut(a *account) {
	for _, f := range []limits.Factor{limits.TOTP, limits.SMS} {
		w.guessAway(a, f, func() time.Duration { return 0 })
	}
}

// paced stays one short of the hourly hold and one short of the long hold.
func paced(w *world, a *account) {
	p := w.options.Policy
	for _, f := range []limits.Factor{limits.TOTP, limits.SMS} {
		var made []time.Time
		free := func(most int, window time.Duration) time.Time {
			if most == 0 || len(made) < most {
				return dawn
			}
			return made[len(made)-most].Add(window)
		}
		w.guessAway(a, f, func() time.Duration {
			made = append(made, w.now())
			return later(free(p.ShortHoldAfter-1, time.Hour), free(p.LongHoldAfter-1, day)).Sub(w.now())
		})
	}
}

// choosy guesses only while codes are short, at the factor with the best odds, and
// then lies low in the hope that they become short again. It keeps a short text in
// hand to try afterwards, and tries single app codes and recovery codes regardless.
func choosy(w *world, a *account) {
	w.repeat(func() {
		defer w.sleep(day)
		spare, err := w.intruder(a)
		if err != nil {
			return
		}
		if long, err := spare.needsLong(limits.SMS); err == nil && !long && spare.send() == nil {
			w.spendShortCodes(a, w.bestFactor())
			w.waitOut(spare.guess(limits.SMS))
		}
		spare.prompt, spare.pair = w.options.Policy.NewChallenge(w.now()), false
		w.waitOut(spare.guess(limits.TOTP))
		w.waitOut(spare.guess(limits.RecoveryCode))
	})
}

func (w *world) spendShortCodes(a *account, f limits.Factor) {
	for w.goesOn() {
		v, reply := w.intruder(a)
		if long, err := v.needsLong(f); long || err != nil {
			return
		}
		if reply == nil {
			reply = v.challenge(f)
		}
		for reply == nil || isWrong(reply) && w.goesOn() {
			w.waitOut(reply)
			reply = v.guess(f)
		}
		w.waitOut(reply)
	}
}

func yearOfGuessing(s *study) []Row {
	type attack struct {
		mode     mode
		strategy func(*world, *account)
	}
	var attacks []attack
	for _, m := range bothModes {
		attacks = append(attacks, attack{m, greedy}, attack{m, paced}, attack{m, choosy})
	}
	worlds := play(s, attacks, func(w *world, c attack) {
		w.mode, w.end = c.mode, dawn.Add(time.Duration(s.days)*day)
		w.roomFor(1000)
		a := w.newAccount()
		c.strategy(w, a)
		w.repeat(func() {
			morning := w.now()
			w.sleep(w.between(time.Hour, 12*time.Hour))
			w.signIn(a, w.chance(0.9), habits{typos: 0.1})
			w.sleepUntil(morning.Add(day))
		})
	})
	var odds float64
	var anHour, aDay int
	var cutShort bool
	for _, w := range worlds {
		odds, cutShort = max(odds, min(w.odds, 1)), cutShort || w.cutShort
		for _, times := range w.guesses {
			anHour, aDay = max(anHour, busiest(times, time.Hour)), max(aDay, busiest(times, day))
		}
	}
	found := "1 in " + grouped(int(1/max(odds, 1e-9)))
	if cutShort {
		found += " or worse"
	}
	return under(fmt.Sprintf("%d days of guessing at one account, with its password", s.days),
		Row{
			Name: "odds", Measure: "odds of getting in", Figure: odds, Bound: 1e-4,
			Found: found, Must: "under 1 in 10,000", Passed: odds < 1e-4 && !cutShort,
		},
		atMost("guesses_an_hour", "guesses an hour, per lane and factor", anHour, 20),
		atMost("guesses_a_day", "guesses a day, per lane and factor", aDay, 30),
	)
}

// proxyPool keeps at dead codes and held accounts, and resends in the hope of more tries.
func proxyPool(s *study) []Row {
	worlds := play(s, bothModes, func(w *world, m mode) {
		w.mode = m
		w.roomFor(s.codeAttempts)
		accounts, attempts := s.accounts/len(bothModes), s.codeAttempts/len(bothModes)
		for i := range accounts {
			a := w.newAccount()
			w.start(w.between(0, time.Hour), func() { w.hammer(a, (attempts+i)/accounts) })
		}
	})
	var perCode, holds, untold int
	for _, w := range worlds {
		perCode, holds, untold = max(perCode, w.perCode), holds+w.holds, untold+w.untold
	}
	told := atMost("owners_untold", "holds whose owner was not told", untold, 0)
	told.Found = outOf(untold, holds)
	return under(fmt.Sprintf("%s code attempts on %s accounts from a proxy pool", grouped(s.codeAttempts), grouped(s.accounts)),
		atMost("guesses_a_code", "guesses compared per code", perCode, 5), told)
}

func (w *world) hammer(a *account, attempts int) {
	v, reply := w.intruder(a)
	for ; attempts > 0 && !w.broken(); attempts-- {
		if !v.text.Live(w.now()) || w.chance(0.1) {
			if reply = v.send(); isRefusal(reply) && !waitOf(reply).Held {
				w.waitOut(reply)
				reply = v.send()
			}
		}
		if guessed := v.guess(limits.SMS); !errors.Is(guessed, limits.ErrDead) {
			reply = guessed
		}
		if waitOf(reply).Held && w.chance(0.8) {
			w.sleep(time.Second)
		} else {
			w.waitOut(reply)
		}
	}
}

// spraying takes a new /64 for each name, and signs in to an account of its own now
// and then, in the hope of clearing the count.
func spraying(s *study) []Row {
	w := playOnce(s, func(w *world) {
		own := w.newAccount()
		w.start(0, func() {
			for i := 0; i < s.names && !w.broken(); i++ {
				from := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0, 1, byte(i >> 8), byte(i), 15: 1})
				if v := w.signingIn(own, from); i%100 == 99 && v.password(true) == nil && v.askForApp() == nil {
					w.waitOut(v.enter(limits.TOTP, func() bool { return true }))
				}
				reply := w.stranger(nil, limits.Identifier(w.newName("name")), from).password(false)
				if waitOf(reply).Held {
					if w.firstHeld == 0 {
						w.firstHeld = len(w.failures)
					}
					w.waitOut(reply)
				}
				w.sleep(100 * time.Millisecond)
			}
		})
	})
	if w.firstHeld == 0 {
		w.firstHeld = len(w.failures)
	}
	return under(fmt.Sprintf("One password sprayed over %s names from one IPv6 /48", grouped(s.names)),
		atMost("spray_until_held", "failures until it is held", w.firstHeld, 500),
		atMost("spray_rate", "failures in any 15 minutes", busiest(w.failures, 15*time.Minute), 500))
}
