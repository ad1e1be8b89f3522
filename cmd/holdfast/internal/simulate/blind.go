package simulate

import (
	"fmt"
	"time"

	"holdfast/limits"
)

// blindGuessing is promise 1 again, for someone who has the password and first makes the step blind.
// There no page says that codes are held or long, so nothing stops a guess from being sent.
func blindGuessing(s *study) []Row {
	s.roomFor(1000)
	var letIn, tried int
	worlds := s.play(inPasswordMode(s.guessing(func(w *world, a *account, hardEnd time.Time) {
		w.blindsUntil = hardEnd // later it is enough to do so every few days
		w.spendBlindShortCodes(a)
		w.guessUntil(hardEnd, a, limits.TOTP, flatOut)
		w.guessUntil(w.end, a, limits.SMS, flatOut)
		for w.goesOn() {
			w.sleep(w.between(day, 5*day))
			w.spendBlindShortCodes(a) // in the hope that they are short again
			gotIn := w.tryCodesWithoutPassword(a)
			if gotIn {
				letIn++
			}
			tried++
		}
	})))
	return under(fmt.Sprintf("%d days of guessing codes through the blind step, with the password", s.days),
		worstOdds("blind_odds", worlds),
		noneOf("blind_wrong_password", "wrong passwords let in by a right code", letIn, tried),
	)
}

// makeBlind uses up a name's verdicts. If they have no end, there is no blind step to guess through.
func (w *world) makeBlind(a *account) {
	for range 2 * promisedVerdicts {
		told := w.gotVerdict(a.name)
		if !told {
			return
		}
	}
	w.guesses.cutShort = true
	w.lasts(0)
}

// spendBlindShortCodes gives single app codes until they go uncompared even after any hold has ended.
func (w *world) spendBlindShortCodes(a *account) {
	g := w.newGuesser(a, limits.TOTP)
	for w.goesOn() && g.fruitless < 2 {
		g.attackOneCode(flatOut)
	}
}

// tryCodesWithoutPassword gives a wrong password, and then the two codes that the owner's app shows.
func (w *world) tryCodesWithoutPassword(a *account) (gotIn bool) {
	w.makeBlind(a)
	b := w.stranger()
	b.firstStep(a, wrongPassword, limits.TOTP)
	return b.post(codePath, rightPair(w.now())).leadsTo(accountPath)
}
