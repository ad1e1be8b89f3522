package simulate

import (
	"fmt"
	"net/netip"
	"time"

	"holdfast/limits"
)

// besiege does all that can be done to an account without its mailbox or browser:
// it fills the code and send limits, asks for links, and spends the day's texts,
// as a stranger and with other accounts' passwords.
func (w *world) besiege(a *account) {
	w.guessFlatOut(a)
	w.flood(a)
	w.repeat(func() {
		if w.askForLink(a) == nil {
			w.waitOut(w.proving(w.newPhone(), w.newAddress()).send())
		}
		w.sleep(2 * time.Minute)
	})
	w.repeat(func() {
		v, reply := w.intruder(w.newAccount())
		if reply == nil {
			reply = v.send()
		}
		w.waitOut(reply)
		w.sleep(20 * time.Second)
	})
}

// spoilAddress keeps the owner's own address delayed and held.
func (w *world) spoilAddress(a *account) {
	fail := func(v *visit) error {
		if w.mode == codeMode {
			return v.enter(limits.RecoveryCode, func() bool { return false })
		}
		return v.password(false)
	}
	w.repeat(func() {
		w.waitOut(fail(w.signingIn(a, a.home)))
		w.sleep(time.Second)
	})
	w.repeat(func() {
		w.waitOut(fail(w.stranger(nil, w.newPhone(), a.home)))
		w.sleep(5 * time.Second)
	})
}

func lockOut(s *study) []Row {
	type siege struct {
		mode       mode
		ownAddress bool
	}
	sieges := []siege{{passwordMode, false}, {passwordMode, true}, {codeMode, false}, {codeMode, true}}
	worlds := play(s, sieges, func(w *world, c siege) {
		w.mode, w.end = c.mode, dawn.Add(time.Duration(s.siegeHours)*time.Hour)
		a := w.newAccount()
		if w.besiege(a); c.ownAddress {
			w.spoilAddress(a)
		}
		// The owner's own texts stay within a twentieth of the day's.
		for hour := 0; hour < s.siegeHours; hour += max(2, 1000/w.options.DailyTexts) {
			for _, known := range []bool{true, false} {
				w.start(time.Duration(hour)*time.Hour+w.between(time.Minute, time.Hour), func() { w.signIn(a, known, habits{}) })
			}
		}
	})
	waited, _ := countSignIns(func(o outcome) bool { return o.known && (o.hindered || !o.done) }, worlds...)
	known, _ := countSignIns(func(o outcome) bool { return o.known }, worlds...)
	shutOut, _ := countSignIns(func(o outcome) bool { return !o.known && !o.done }, worlds...)
	var longest time.Duration
	for _, w := range worlds {
		for _, o := range w.signIns {
			if !o.known {
				longest = max(longest, o.took)
			}
		}
	}
	found := longest.Round(time.Second).String()
	if shutOut > 0 {
		longest, found = max(longest, givesUp), "not let in"
	}
	waits := atMost("known_waits", "known browser: sign-ins made to wait", waited, 0)
	waits.Found = outOf(waited, known)
	return under("Trying to lock the owner out, also from the owner's address", waits, Row{
		Name: "new_browser_seconds", Measure: "new browser: longest time to get in", Figure: longest.Seconds(), Bound: 600,
		Found: found, Must: "within 10 minutes", Passed: longest <= 10*time.Minute,
	})
}

// crowd signs up at 30 a minute. One in ten mistypes the number first, as many
// mistype each code, and one in twenty walks away from the text.
func crowd(s *study) []Row {
	w := playOnce(s, func(w *world) {
		w.roomFor(3 * s.signUps)
		w.options.Policy.Networks = nil
		addresses := []netip.Addr{w.newAddress(), w.newAddress(), w.newAddress()}
		for range s.signUps {
			w.start(w.between(0, time.Duration(s.signUps)*2*time.Second), func() {
				from := addresses[w.IntN(len(addresses))]
				if w.chance(0.1) {
					_ = w.proving(w.newPhone(), from).send() // they notice when nothing comes
					w.sleep(time.Minute)
				}
				v := w.proving(w.newPhone(), from)
				if w.chance(0.05) {
					_ = v.send()
					return
				}
				p := &person{habits: habits{typos: 0.1, patient: true}, w: w, began: w.now()}
				p.done = p.finish(v) == nil
				w.signIns = append(w.signIns, p.outcome)
			})
		}
	})
	done, all := countSignIns(func(o outcome) bool { return o.done }, w)
	return under(fmt.Sprintf("%s sign-ups in an hour from 3 addresses", grouped(s.signUps)), Row{
		Name: "sign_ups_finished", Measure: "those who try and do finish", Figure: float64(done) / float64(max(all, 1)), Bound: 0.999,
		Found: outOf(done, all), Must: "at least 99.9%", Passed: 1000*done >= 999*all,
	})
}

// honestUsers sign in daily, one time in five from a new browser, and one time in
// twenty from another within the hour. Half of their texts are late.
func honestUsers(s *study) []Row {
	const days = 7
	h := habits{typos: 0.1, lateTexts: 0.5, patient: true}
	worlds := play(s, bothModes, func(w *world, m mode) {
		w.mode = m
		w.roomFor(10 * s.users)
		for range s.users / len(bothModes) {
			a := w.newAccount()
			for d := range time.Duration(days) {
				w.start(d*day+w.between(0, 16*time.Hour), func() {
					if w.signIn(a, w.chance(0.8), h); w.chance(0.05) {
						w.sleep(w.between(time.Minute, time.Hour))
						w.signIn(a, w.chance(0.8), h)
					}
				})
			}
		}
	})
	held, all := countSignIns(func(o outcome) bool { return o.held || !o.done }, worlds...)
	return under("Honest people, with typos and texts up to 3 minutes late", Row{
		Name: "honest_held", Measure: "sign-ins that meet a hold, or fail", Figure: float64(held) / float64(max(all, 1)), Bound: 0.001,
		Found: outOf(held, all), Must: "under 1 in 1,000", Passed: 1000*held < all,
	})
}
