package simulate

import (
	"time"

	"holdfast/limits"
)

// record is what happened in a world, noted where it happened: in the comparison,
// at the payment, in the hold hook. Nothing is read from the limiter's counters.
type record struct {
	guesses   map[budget][]time.Time // attackers' codes that were compared
	odds      float64                // that one of them was right
	cutShort  bool                   // guessing was stopped early
	perCode   int                    // the most compared against one text's code
	texts     []text
	holds     int // on accounts
	untold    int // holds whose owner has no notice with a live link
	failures  []time.Time
	firstHeld int // failures until a source was held
	signIns   []outcome
}

type budget struct {
	lane   limits.Lane
	factor limits.Factor
}

// text is one that was paid for.
type text struct {
	at        time.Time
	to        limits.Identifier
	strangers bool // a stranger caused it
}

func (r *record) textTimes(keep func(text) bool) (times []time.Time) {
	for _, t := range r.texts {
		if keep(t) {
			times = append(times, t.at)
		}
	}
	return times
}

// busiest is the most of the times, which are in order, that fit in one window.
func busiest(times []time.Time, window time.Duration) (most int) {
	first := 0
	for last, at := range times {
		for at.Sub(times[first]) >= window {
			first++
		}
		most = max(most, last-first+1)
	}
	return most
}

// countSignIns returns how many of the worlds' sign-ins match, and how many there were.
func countSignIns(match func(outcome) bool, worlds ...*world) (matching, all int) {
	for _, w := range worlds {
		for _, o := range w.signIns {
			if all++; match(o) {
				matching++
			}
		}
	}
	return matching, all
}
