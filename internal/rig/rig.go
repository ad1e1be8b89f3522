// Package rig is for tests that visit the whole program: a clock to move, a
// visitor and a real browser to press buttons, and an inbox for what is sent.
// Everything in it talks to loopback only, and cleans up when its test ends.
package rig

import (
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long, for busy machines; only a failing test uses it up.
const patience = time.Minute

// Clock is a clock that moves only when told to. It is safe for concurrent use.
type Clock struct {
	mu    sync.RWMutex
	now   time.Time
	steps time.Duration
}

// NewClock returns a clock that stands at start.
func NewClock(start time.Time) *Clock {
	return &Clock{now: start.Round(0)}
}

// Now is the time on the clock.
func (c *Clock) Now() time.Time {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.now
}

// Advance moves the clock on by d.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}

// Set moves the clock to now, forwards or back.
func (c *Clock) Set(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = now.Round(0)
}

// Step sets the clock forwards or back by d while no time passes, as a wrong time server would.
func (c *Clock) Step(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	c.steps += d
}

// Steps is the sum of the steps so far.
func (c *Clock) Steps() time.Duration {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.steps
}

// Eventually waits for something that happens in the background.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	if !eventually(happened) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(happened func() bool) bool {
	deadline := time.Now().Add(patience)
	for !happened() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func squeeze(s string) string {
	return strings.Join(strings.Fields(s), " ")
}
