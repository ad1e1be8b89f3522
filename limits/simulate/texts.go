package simulate

import (
	"fmt"
	"strings"
	"time"

	"holdfast/limits"
)

const pumpedRanges = "+919800"

// pumping works through ten ranges for two hours, and then random numbers for over
// a day. With those it also answers codes, to look like real people.
func pumping(s *study) []Row {
	const inRanges, atRandom = 2 * time.Hour, 26 * time.Hour
	owners := min(1+s.options.DailyTexts/25, 20)
	share := s.options.DailyTexts * s.options.Policy.StrangersPercent / 100
	w := playOnce(s, func(w *world) {
		w.start(0, func() {
			for i := 0; i < s.numbers && !w.broken(); i++ {
				phone := limits.Identifier(fmt.Sprintf("%s%02d%04d", pumpedRanges, i%10, i/10))
				v := w.proving(phone, w.newAddress())
				if w.chance(0.2) { // a sign-in or a reset, for a number that has no account
					v = w.stranger(nil, phone, v.Source)
				}
				_ = v.send() // it goes on whatever the reply
				w.sleep(inRanges / time.Duration(s.numbers))
			}
			numbers := min(4*share+100, s.numbers)
			for i := 0; i < numbers && !w.broken(); i++ {
				if v := w.proving(w.newPhone(), w.newAddress()); v.send() == nil && v.reached {
					_ = v.enter(limits.SMS, func() bool { return true })
				}
				w.sleep(atRandom / time.Duration(numbers))
			}
		})
		for range owners {
			a := w.newAccount()
			w.start(w.between(0, inRanges+atRandom), func() { w.signIn(a, true, habits{}) })
		}
	})
	pumped := w.textTimes(func(t text) bool { return strings.HasPrefix(string(t.to), pumpedRanges) })
	strangers := w.textTimes(func(t text) bool { return t.strangers })
	missed, all := countSignIns(func(o outcome) bool { return o.hindered || !o.done }, w)
	known := atMost("known_without_text", "known browsers left without a text", missed, 0)
	known.Found = outOf(missed, all)
	return under(fmt.Sprintf("Pumping texts to %s numbers in 10 ranges, then to random numbers", grouped(s.numbers)),
		atMost("range_texts", "texts an hour to those ranges", busiest(pumped, time.Hour), 100),
		atMost("strangers_texts", "texts a day for strangers", busiest(strangers, day), share),
		known)
}

// flood asks for texts to an account's phone for ever, in every way open to a
// stranger: as a new number, and by each name that a sign-in or reset takes.
func (w *world) flood(a *account) {
	w.repeat(func() {
		w.waitOut(w.proving(a.phone, w.newAddress()).send())
		w.sleep(time.Minute)
	})
	for _, typed := range []limits.Identifier{a.phone, a.name, a.email} {
		w.start(w.between(0, time.Hour), func() {
			for w.goesOn() {
				w.waitOut(w.stranger(a, typed, w.newAddress()).send())
				w.sleep(time.Minute)
			}
		})
	}
}

func flooding(s *study) []Row {
	w := playOnce(s, func(w *world) {
		w.end = dawn.Add(3 * day)
		w.flood(w.newAccount())
	})
	return under("Flooding one phone through every form",
		atMost("flood_texts", "codes a day from strangers", busiest(w.textTimes(func(text) bool { return true }), day), 15))
}
