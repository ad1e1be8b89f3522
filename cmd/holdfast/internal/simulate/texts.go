package simulate

import (
	"fmt"
	"strings"
	"time"

	"holdfast/auth"
)

const (
	pumpedRanges = "+919800"

	pumpsRanges   = 2 * time.Hour
	pumpsAtRandom = 26 * time.Hour
)

// pumping is promise 5. It works through ten ranges of numbers, and then random numbers for over a day.
func pumping(s *study) []Row {
	share := s.DailyTexts * s.Policy.StrangersPercent / 100
	isOwners := map[string]bool{}
	worlds := s.play(inPasswordMode(func(w *world) {
		var owners []*account
		for range min(1+s.DailyTexts/25, 20) {
			a := w.newAccount()
			owners = append(owners, a)
			isOwners[a.phone] = true
		}
		w.settleIn(owners...)
		for _, a := range owners {
			w.start(w.between(0, pumpsRanges+pumpsAtRandom), func() { w.visit(a, true, habits{}) })
		}
		w.pumpRanges(s.numbers)
		w.pumpAtRandom(min(4*share+100, s.numbers))
	}))
	sent := &worlds[0].gateway
	pumped := sent.textTimes(func(m message) bool { return strings.HasPrefix(m.to, pumpedRanges) })
	strangers := sent.textTimes(func(m message) bool { return !isOwners[m.to] })
	missed := countVisits(worlds, outcome.waited)
	return under(fmt.Sprintf("Pumping texts to %s numbers in 10 ranges, then to random numbers", grouped(s.numbers)),
		atMost("range_texts", "texts an hour to those ranges", busiest(pumped, time.Hour), 100),
		atMost("strangers_texts", "texts a day for strangers", busiest(strangers, day), share),
		noneOf("known_without_text", "known browsers left without a text", missed, countVisits(worlds, everyVisit)),
	)
}

func (w *world) pumpRanges(numbers int) {
	for i := 0; i < numbers && !w.broken(); i++ {
		path := signUpPath
		if w.chance(0.2) {
			path = "/reset"
		}
		w.stranger().post(path, form{"identifier": fmt.Sprintf("%s%02d%04d", pumpedRanges, i%10, i/10)})
		w.sleep(pumpsRanges / time.Duration(numbers))
	}
}

// pumpAtRandom also answers the codes, to look like real people.
func (w *world) pumpAtRandom(numbers int) {
	for i := 0; i < numbers && !w.broken(); i++ {
		next := w.now().Add(pumpsAtRandom / time.Duration(numbers))
		b := w.stranger()
		phone := w.newPhone()
		b.post(signUpPath, form{"identifier": phone})
		m, came := w.gateway.await(phone, "code", 3*deliveryTakes)
		if came {
			b.post(codePath, form{"code": m.code})
		}
		w.sleepUntil(next)
	}
}

// floodPhone asks for texts to an account's phone for ever, in every way open to a stranger:
// as a new number, by signing in, and by each name that a reset or a recovery takes.
func (w *world) floodPhone(a *account) {
	keepAsking := func(path, typed string) {
		w.start(w.between(0, time.Hour), func() {
			for w.goesOn() {
				w.waitOut(w.stranger().post(path, form{"identifier": typed}), 5*time.Minute)
			}
		})
	}
	keepAsking(signUpPath, a.phone)
	keepAsking("/recover", a.phone)
	keepAsking("/recover", a.name)
	if w.mode == auth.CodeMode {
		keepAsking(signInPath, a.phone)
		return
	}
	keepAsking("/reset", a.phone)
	keepAsking("/reset", a.name)
}

func phoneFlood(s *study) []Row {
	worlds := s.play(inBothModes(func(w *world) {
		a := w.draftAccount()
		a.email = "" // so that every link goes by text
		w.lasts(3 * day)
		w.floodPhone(w.add(a))
	})...)
	var most int
	for _, w := range worlds {
		asked := w.gateway.textTimes(func(m message) bool { return m.kind != "hold" })
		most = max(most, busiest(asked, day))
	}
	return under("Flooding one phone through every form",
		atMost("flood_texts", "codes and links a day from strangers", most, 15))
}
