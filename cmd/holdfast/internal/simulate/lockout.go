package simulate

import (
	"slices"
	"time"

	"holdfast/auth"
	"holdfast/limits"
)

// lockOut is promise 2.
func lockOut(s *study) []Row {
	s.DailyTexts = min(s.DailyTexts, 1000) // so that the attackers can spend them quickly
	siege := func(fromHome bool) func(*world) {
		return func(w *world) {
			a := w.newAccountWithApp()
			w.settleIn(a)
			w.lasts(time.Duration(s.siegeHours) * time.Hour)
			w.besiege(a)
			if fromHome {
				w.spoilAddress(a)
			}
			w.keepVisiting(a)
		}
	}
	worlds := s.play(slices.Concat(inBothModes(siege(false)), inBothModes(siege(true)))...)
	known := countVisits(worlds, func(o outcome) bool { return o.known })
	waited := countVisits(worlds, func(o outcome) bool { return o.known && o.waited() })
	return under("Trying to lock the owner out, also from the owner's address",
		noneOf("known_waits", "known browser: sign-ins made to wait", waited, known),
		slowestNewBrowser(worlds),
		atMost("digits_after_stranger", "code digits after a stranger's guesses", s.guessAtUndo(), shortCode),
	)
}

// guessAtUndo has a stranger guess for a week at "this wasn't me", which asks for no password.
// It returns the length of the code that the owner is then sent.
func (s *study) guessAtUndo() (digits int) {
	s.play(inPasswordMode(func(w *world) {
		a := w.newAccountWithApp()
		w.lasts(7 * day)
		for w.goesOn() {
			g := w.newGuesser(a, limits.TOTP)
			g.pair = w.chance(0.8)
			g.post("/undo", form{"identifier": a.name})
			g.guess()
			w.sleep(2 * time.Hour)
		}
		w.visit(a, false, habits{})
		m, _ := w.gateway.newest(a.phone, "code")
		digits = len(m.code)
	}))
	return digits
}

func slowestNewBrowser(worlds []*world) Row {
	const promised = 10 * time.Minute
	var longest time.Duration
	for _, w := range worlds {
		for _, o := range w.visits {
			if !o.known {
				longest = max(longest, o.took)
			}
		}
	}
	found := longest.Round(time.Second).String()
	if longest >= givesUp {
		found = "not let in"
	}
	return Row{
		Name: "new_browser_seconds", Measure: "new browser: longest time to get in",
		Figure: longest.Seconds(), Bound: promised.Seconds(),
		Found: found, Must: "within 10 minutes", Passed: longest <= promised,
	}
}

// keepVisiting has the owner use each kind of browser in turn, within a twentieth of the day's texts.
func (w *world) keepVisiting(a *account) {
	every := time.Duration(max(2, 1000/w.options.DailyTexts)) * time.Hour
	w.repeat(func() {
		next := w.now().Add(every)
		for _, onLaptop := range []bool{true, false} {
			w.sleep(w.between(time.Minute, 30*time.Minute))
			w.visit(a, onLaptop, habits{})
		}
		w.sleepUntil(next)
	})
}

// besiege does all that can be done to an account without its mailbox or browser: it fills the code
// and send limits, asks for links, and spends the day's texts, as a stranger and with other passwords.
func (w *world) besiege(a *account) {
	w.guessUntil(w.end, a, limits.TOTP, flatOut)
	w.guessUntil(w.end, a, limits.SMS, flatOut)
	w.floodPhone(a)
	w.repeat(func() {
		w.stranger().post(askLinkPath, form{"identifier": a.name})
		w.sleep(5 * time.Minute)
	})
	w.spendTexts(func() string {
		phone := w.newPhone()
		w.stranger().post(signUpPath, form{"identifier": phone})
		return phone
	})
	w.spendTexts(func() string {
		other := w.newAccount()
		w.stranger().firstStep(other, rightPassword, limits.SMS)
		return other.phone
	})
}

// spendTexts causes one text after another, and rests whenever they stop coming.
func (w *world) spendTexts(cause func() (phone string)) {
	w.repeat(func() {
		_, came := w.gateway.await(cause(), "code", 10*time.Second)
		if !came {
			w.sleep(10 * time.Minute)
		}
	})
}

// spoilAddress keeps the owner's own address delayed and held.
func (w *world) spoilAddress(a *account) {
	w.repeat(func() {
		w.waitOut(w.browserAt(a.home).firstStep(a, wrongPassword, limits.SMS), time.Minute)
	})
	w.repeat(func() {
		b := w.browserAt(a.home)
		r := b.post(auth.LinkPath+w.newName("invented"), nil)
		w.waitOut(r, 5*time.Second)
	})
}
