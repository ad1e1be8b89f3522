package db

import (
	"sync"
	"time"
)

const (
	// doubtHours is how long a step of the clock must stand before anything is destroyed on its word.
	doubtHours = 24
	// SmallStep is the most that clocks are expected to differ, or to be corrected by.
	SmallStep = time.Minute
)

// steps remembers where the clock stood against the time that really passed.
type steps struct {
	mu     sync.Mutex
	total  func() time.Duration
	lowest map[int64]time.Duration // the lowest total in each recent hour
}

// doubt is how far the clock is ahead of the earliest setting that it had in the last day.
func (s *steps) doubt(clock func() time.Time) (ahead time.Duration) {
	if s.total == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.total()
	hour := clock().Add(-total).Unix() / 3600
	if lowest, seen := s.lowest[hour]; !seen || total < lowest {
		s.lowest[hour] = total
	}
	for then, lowest := range s.lowest {
		if hour-then > doubtHours {
			delete(s.lowest, then)
		} else if total-lowest > SmallStep {
			ahead = max(ahead, total-lowest)
		}
	}
	return ahead
}

// times returns a write's Now and TrustedNow. It asks twice, in case the step falls in between.
func (d *DB) times() (now, trusted time.Time) {
	before := d.steps.doubt(d.clock)
	now = d.Now()
	after := d.steps.doubt(d.clock)
	return now, now.Add(-max(before, after))
}

// SystemSteps is how far the system's clock has been set forward since the program
// started. A machine's sleep may count as such a step.
func SystemSteps() time.Duration {
	now := time.Now()
	onTheClock := now.Round(0).Sub(started.Round(0)) // Round(0) drops the monotonic reading
	reallyPassed := now.Sub(started)
	return onTheClock - reallyPassed
}
