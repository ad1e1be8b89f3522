package simulate

import (
	"iter"
	"slices"
	"sort"
	"sync/atomic"
	"time"
)

const day = 24 * time.Hour

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// timeline is the virtual clock and the actors that wait on it. Actors are coroutines: one
// runs at a time, and the clock jumps to the next that wakes, so a seed fixes the outcome.
type timeline struct {
	passed   atomic.Int64 // since dawn; the server reads it from other goroutines
	sleepers []*actor     // the next to wake is last
	running  *actor
}

type actor struct {
	wakes  time.Time
	act    func()
	resume func() (struct{}, bool) // nil until it has begun
	pause  func(struct{}) bool
}

func (t *timeline) now() time.Time { return dawn.Add(time.Duration(t.passed.Load())) }

func (t *timeline) since(then time.Time) time.Duration { return t.now().Sub(then) }

// start adds an actor, who begins after a wait.
func (t *timeline) start(after time.Duration, act func()) {
	t.schedule(&actor{wakes: t.now().Add(after), act: act})
}

func (t *timeline) schedule(a *actor) {
	i := sort.Search(len(t.sleepers), func(i int) bool { return !t.sleepers[i].wakes.After(a.wakes) })
	t.sleepers = slices.Insert(t.sleepers, i, a)
}

func (t *timeline) sleep(d time.Duration) {
	t.running.wakes = t.now().Add(max(d, time.Millisecond))
	t.running.pause(struct{}{})
}

func (t *timeline) sleepUntil(then time.Time) { t.sleep(then.Sub(t.now())) }

// step moves the clock to the next actor, and lets it run until it sleeps or ends.
func (t *timeline) step() {
	last := len(t.sleepers) - 1
	a := t.sleepers[last]
	t.sleepers = t.sleepers[:last]
	t.running = a
	t.passed.Store(int64(a.wakes.Sub(dawn)))
	if a.resume == nil {
		// Every actor runs to its end, so none needs stopping.
		a.resume, _ = iter.Pull(func(pause func(struct{}) bool) {
			a.pause = pause
			a.act()
		})
	}
	_, sleeps := a.resume()
	if sleeps {
		t.schedule(a)
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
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
