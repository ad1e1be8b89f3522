package simulate

import (
	"fmt"
	"time"

	"holdfast/limits"
)

// proxyPool keeps at dead codes and held accounts, and resends in the hope of more tries.
func proxyPool(s *study) []Row {
	s.roomFor(s.codeAttempts)
	worlds := s.play(inBothModes(func(w *world) {
		w.lasts(30 * day)
		for range s.accounts / 2 {
			a := w.newAccount()
			w.start(w.between(0, time.Hour), func() {
				w.hammer(a, s.codeAttempts/s.accounts)
				w.sleep(time.Minute)
				w.noteUntoldHolds(a)
			})
		}
	})...)
	var perCode, holds, untold int
	for _, w := range worlds {
		for _, guesses := range w.guesses.byCode {
			perCode = max(perCode, guesses)
		}
		holds += w.guesses.holds
		untold += w.guesses.untold
	}
	title := fmt.Sprintf("%s code attempts on %s accounts from a proxy pool",
		grouped(s.codeAttempts), grouped(s.accounts))
	return under(title,
		atMost("guesses_a_code", "guesses compared per code", perCode, 5),
		noneOf("owners_untold", "holds whose owner was not told", untold, holds),
	)
}

func (w *world) hammer(a *account, attempts int) {
	g := w.newGuesser(a, limits.SMS)
	r, _ := g.begin()
	for ; attempts > 0 && !w.broken(); attempts-- {
		if !r.hasField("code") || w.chance(0.1) {
			g.resend()
		}
		r, _ = g.guess()
		keepsAtHold := r.retryAfter > time.Minute && w.chance(0.8)
		if keepsAtHold {
			w.sleep(time.Second)
		} else {
			w.waitOut(r, guessEvery)
		}
	}
}

// resend asks for the code again, after any short wait. It begins anew if the sign-in has lapsed.
func (g *guesser) resend() {
	r := g.post(resendPath, nil)
	if r.refused() && r.retryAfter <= 10*time.Minute {
		g.w.sleep(r.retryAfter)
		r = g.post(resendPath, nil)
	}
	if r.rejected() {
		g.begin()
	}
	g.w.sleep(2 * deliveryTakes)
}

// noteUntoldHolds counts an account's holds, and those that left its owner without a link a minute later.
func (w *world) noteUntoldHolds(a *account) {
	w.guesses.holds += w.log.holdsOn(a)
	for _, began := range w.log.holds[a.id] {
		if !w.hadLiveLink(a, began.Add(time.Minute)) {
			w.guesses.untold++
		}
	}
}

func (w *world) hadLiveLink(a *account, at time.Time) bool {
	for _, m := range w.gateway.inboxes[a.email] {
		if m.kind == "hold" && m.link != "" && !m.left.After(at) && m.linkEnds.After(at) {
			return true
		}
	}
	return false
}
