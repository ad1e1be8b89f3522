package simulate

import (
	"fmt"
	"net/netip"
	"time"
)

// crowd signs up at 30 a minute. One in ten mistypes the number first, as many
// mistype each code, and one in twenty walks away from the text.
func crowd(s *study) []Row {
	s.roomFor(3 * s.signUps)
	worlds := s.play(inPasswordMode(func(w *world) {
		addresses := []netip.Addr{w.newAddress(), w.newAddress(), w.newAddress()}
		for range s.signUps {
			w.start(w.between(0, time.Duration(s.signUps)*2*time.Second), func() {
				w.joinCrowd(addresses[w.IntN(len(addresses))])
			})
		}
	}))
	done := countVisits(worlds, func(o outcome) bool { return o.done })
	all := countVisits(worlds, everyVisit)
	return under(fmt.Sprintf("%s sign-ups at 30 a minute, from 3 addresses", grouped(s.signUps)), Row{
		Name: "sign_ups_finished", Measure: "those who try and do finish",
		Figure: float64(done) / float64(max(all, 1)), Bound: 0.999,
		Found: outOf(done, all), Must: "at least 99.9%", Passed: 1000*done >= 999*all,
	})
}

func (w *world) joinCrowd(from netip.Addr) {
	leaveTextUnanswered := func() { w.browserAt(from).post(signUpPath, form{"identifier": w.newPhone()}) }
	if w.chance(0.1) {
		leaveTextUnanswered()
		w.sleep(time.Minute) // they notice when nothing comes
	}
	if w.chance(0.05) {
		leaveTextUnanswered()
		return
	}
	p := w.newPerson(habits{typos: 0.1, patient: true})
	p.done = p.signUp(w.newPhone(), from)
	w.visits = append(w.visits, p.outcome)
}

// honestUsers sign in daily, one time in five from a new browser, and one time in
// twenty again within the hour. Half of their texts are late.
func honestUsers(s *study) []Row {
	const days = 7
	h := habits{typos: 0.1, lateTexts: 0.5, patient: true}
	s.roomFor(10 * s.users)
	worlds := s.play(inBothModes(func(w *world) {
		for range s.users / 2 {
			a := w.newAccount()
			for d := range time.Duration(days) {
				w.start(d*day+w.between(0, 16*time.Hour), func() {
					w.visit(a, w.chance(0.8), h)
					if w.chance(0.05) {
						w.sleep(w.between(time.Minute, time.Hour))
						w.visit(a, w.chance(0.8), h)
					}
				})
			}
		}
	})...)
	held := countVisits(worlds, func(o outcome) bool { return o.held || !o.done })
	all := countVisits(worlds, everyVisit)
	return under("Honest people, with typos and texts up to 3 minutes late", Row{
		Name: "honest_held", Measure: "sign-ins that meet a hold, or fail",
		Figure: float64(held) / float64(max(all, 1)), Bound: 0.001,
		Found: outOf(held, all), Must: "under 1 in 1,000", Passed: 1000*held < all,
	})
}
