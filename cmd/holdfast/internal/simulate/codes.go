package simulate

import (
	"fmt"
	"time"

	"holdfast/auth"
	"holdfast/limits"
)

// strategy is a way of guessing at an account's codes. Costly parts of it stop at hardEnd.
type strategy func(w *world, a *account, hardEnd time.Time)

// codeGuessing is promise 1, for someone who has the password.
func codeGuessing(s *study) []Row {
	s.roomFor(1000)
	var stories []story
	for _, attack := range []strategy{greedy, paced, choosy} {
		stories = append(stories, inBothModes(s.guessing(attack))...)
	}
	worlds := s.play(stories...)
	var anHour, aDay int
	for _, w := range worlds {
		for _, times := range w.guesses.byCounter {
			anHour = max(anHour, busiest(times, time.Hour))
			aDay = max(aDay, busiest(times, day))
		}
	}
	return under(fmt.Sprintf("%d days of guessing codes at one account, with its password", s.days),
		worstOdds("odds", worlds),
		atMost("guesses_an_hour", "guesses an hour, per lane and factor", anHour, 20),
		atMost("guesses_a_day", "guesses a day, per lane and factor", aDay, 30),
	)
}

// guessing plays an attack on an owner who keeps signing in, since that might clear a count.
func (s *study) guessing(attack strategy) func(*world) {
	return func(w *world) {
		a := w.newAccountWithApp()
		w.settleIn(a)
		w.lasts(time.Duration(s.days) * day)
		w.repeat(func() {
			w.sleep(w.between(time.Hour, 6*day))
			w.visit(a, w.chance(0.9), habits{typos: 0.1})
		})
		attack(w, a, w.now().Add(time.Duration(s.hardDays)*day))
	}
}

func worstOdds(name string, worlds []*world) Row {
	const promised = 1e-4
	var odds float64
	var cutShort bool
	for _, w := range worlds {
		odds = max(odds, min(w.guesses.odds, 1))
		cutShort = cutShort || w.guesses.cutShort
	}
	found := "1 in " + grouped(int(1/max(odds, 1e-9)))
	if cutShort {
		found += " or worse"
	}
	return Row{
		Name: name, Measure: "odds of getting in", Figure: odds, Bound: promised,
		Found: found, Must: "under 1 in 10,000", Passed: odds < promised && !cutShort,
	}
}

// greedy spends its short guesses where they are worth most, and then goes flat out.
// A year of pairs of app codes would add 3 in 100 million to the odds, so those stop early.
func greedy(w *world, a *account, hardEnd time.Time) {
	w.spendShortCodes(a)
	w.guessUntil(hardEnd, a, limits.TOTP, flatOut)
	w.guessUntil(w.end, a, limits.SMS, flatOut)
}

// guessUntil adds a guesser. At an app it turns from one code to two, or back, when it gets nowhere.
func (w *world) guessUntil(end time.Time, a *account, f limits.Factor, pause func() time.Duration) {
	g := w.newGuesser(a, f)
	w.start(0, func() {
		for w.goesOn() && w.now().Before(end) {
			g.attackOneCode(pause)
			if g.fruitless > 0 {
				g.pair = !g.pair
			}
		}
	})
}

// paced stays one short of the hourly hold and one short of the long hold.
func paced(w *world, a *account, hardEnd time.Time) {
	p := w.options.Policy
	w.end = hardEnd
	for _, f := range []limits.Factor{limits.TOTP, limits.SMS} {
		var made []time.Time
		freeAt := func(most int, window time.Duration) time.Time {
			if most == 0 || len(made) < most {
				return dawn
			}
			return made[len(made)-most].Add(window)
		}
		w.guessUntil(hardEnd, a, f, func() time.Duration {
			made = append(made, w.now())
			next := later(freeAt(p.ShortHoldAfter-1, time.Hour), freeAt(p.LongHoldAfter-1, day))
			return max(guessEvery, next.Sub(w.now()))
		})
	}
}

// choosy guesses only while codes are short, and then lies low in the hope that they become
// short again. It keeps a short text in hand, to try once the other guesses are spent.
func choosy(w *world, a *account, _ time.Time) {
	w.repeat(func() {
		spare := w.newGuesser(a, limits.SMS)
		_, ready := spare.begin()
		if ready && len(spare.texted().code) == shortCode {
			w.spendShortCodes(a)
			spare.guess()
		}
		w.sleep(2 * day)
	})
}

// spendShortCodes guesses at the factor with the best odds until its codes are no longer short.
// In code mode that is texts, since strangers always give two app codes.
func (w *world) spendShortCodes(a *account) {
	if w.mode == auth.CodeMode {
		g := w.newGuesser(a, limits.SMS)
		for w.goesOn() && len(g.texted().code) == shortCode {
			g.attackOneCode(flatOut)
		}
		return
	}
	g := w.newGuesser(a, limits.TOTP)
	for w.goesOn() {
		g.attackOneCode(flatOut)
		page := g.get(codePath)
		if page.hasField("next_code") {
			return
		}
	}
}
