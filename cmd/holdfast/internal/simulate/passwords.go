package simulate

import (
	"fmt"
	"math"
	"net/netip"
	"time"

	"holdfast/limits"
)

// promisedVerdicts is how many passwords a year someone with only a name may learn the verdict on.
const promisedVerdicts = 100

// gotVerdict has a stranger try a wrong password, and reports whether they were told that it is wrong.
func (w *world) gotVerdict(name string) bool {
	return w.stranger().post(signInPath, form{"identifier": name, "password": wrongPassword}).rejected()
}

// useUpVerdicts guesses at a name until it is told nothing three times running, or most times.
func (w *world) useUpVerdicts(name string, most int) (verdicts int) {
	for silent := 0; silent < 3 && verdicts < most && w.goesOn(); w.sleep(guessEvery) {
		told := w.gotVerdict(name)
		if told {
			verdicts++
			silent = 0
		} else {
			silent++
		}
	}
	return verdicts
}

// passwordGuessing is promise 1, for someone who has only a name.
func passwordGuessing(s *study) []Row {
	var verdicts int
	worlds := s.play(inPasswordMode(func(w *world) {
		a := w.newAccount()
		w.settleIn(a)
		w.lasts(time.Duration(s.days) * day)
		w.repeat(func() {
			w.sleep(w.between(time.Hour, day))
			w.visit(a, w.chance(0.5), habits{})
		})
		for w.goesOn() && verdicts < 10*promisedVerdicts { // so that weak settings fail quickly
			verdicts += w.useUpVerdicts(a.name, promisedVerdicts)
			w.sleep(6 * time.Hour)
		}
	}))
	waited := countVisits(worlds, outcome.waited)
	return under(fmt.Sprintf("%d days of guessing passwords at one name, from unlimited addresses", s.days),
		atMost("name_verdicts", "passwords known to be wrong", verdicts, promisedVerdicts),
		noneOf("name_owner_waits", "owner's sign-ins made to wait", waited, countVisits(worlds, everyVisit)),
	)
}

// stuffing works through a stolen list at the pace that would finish it in a day. One pair in 200 is right.
// A try that gets no verdict teaches the attacker nothing, so it pauses after each of those.
func stuffing(s *study) []Row {
	const (
		listed, promised = 100_000, 5000
		pause            = 20 * time.Second
	)
	bound := promised * s.stuffingHours / 24
	var verdicts int
	s.play(inPasswordMode(func(w *world) {
		w.lasts(time.Duration(s.stuffingHours) * time.Hour)
		for n := 1; w.goesOn() && verdicts < 2*bound; n++ {
			if n%200 == 0 {
				// Its right password looks like any other, unless wrong ones are being told apart just now.
				w.stranger().firstStep(w.newAccount(), rightPassword, limits.SMS)
			}
			told := w.gotVerdict(w.newName("stolen"))
			if !told {
				w.sleep(pause)
				continue
			}
			verdicts++
			if n%200 == 0 {
				verdicts++
			}
			w.sleep(day / listed)
		}
	}))
	return under(fmt.Sprintf("%s stolen names and passwords in a day, from unlimited addresses", grouped(listed)),
		atMost("stuffing_verdicts", "passwords known to be right or wrong", verdicts, bound))
}

// spraying is played twice. On a quiet server the step soon goes blind, and tries then count as unanswered
// sends. A server with many sign-ins goes on giving verdicts, and only the limit on failures stops them.
func spraying(s *study) []Row {
	quiet := s.spray(time.Hour)
	s.Policy.VerdictsAnHour = math.MaxInt32
	busy := s.spray(7 * day)
	return under(fmt.Sprintf("One password sprayed over %s names from one IPv6 /48", grouped(s.names)),
		atMost("spray_until_held", "failures until it is held", busy.untilHeld, 500),
		atMost("spray_rate", "failures in any 15 minutes", busiest(busy.tries, 15*time.Minute), 500),
		atMost("spray_blind", "tries an hour, blind ones included", len(quiet.tries), 2500),
	)
}

// sprayed is how far a sprayer got.
type sprayed struct {
	tries     []time.Time // that were not refused
	untilHeld int
}

// spray takes a new /64 for each name, and signs in to an account of its own now
// and then, in the hope of clearing the count.
func (s *study) spray(lasting time.Duration) (got sprayed) {
	s.play(inPasswordMode(func(w *world) {
		own := w.newAccountWithApp()
		w.lasts(lasting)
		var held bool
		for i := 0; i < s.names && w.goesOn(); i++ {
			from := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0, 1, byte(i >> 8), byte(i), 15: 1})
			if i%400 == 99 {
				w.browserAt(from).signInWithApp(own)
			}
			r := w.browserAt(from).post(signInPath, form{"identifier": w.newName("name"), "password": wrongPassword})
			if !r.refused() {
				got.tries = append(got.tries, w.now())
			}
			if !held {
				got.untilHeld = len(got.tries)
				held = r.refused()
			}
			w.waitOut(r, 100*time.Millisecond)
		}
	}))
	return got
}
