package simulate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const day = 24 * time.Hour

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type mode int

const (
	passwordMode mode = iota
	codeMode
)

var bothModes = []mode{passwordMode, codeMode}

// world is one server and the actors around it. Actors are coroutines: one runs at
// a time, and the clock jumps to the next that wakes, so a seed fixes the outcome.
type world struct {
	*rand.Rand
	record
	ctx     context.Context
	options limits.Options
	mode    mode
	end     time.Time // when actors that would go on for ever stop
	err     error

	db       *db.DB
	limiter  *limits.Limiter
	accounts map[string]*account
	serial   int

	passed   atomic.Int64 // since dawn; the database reads it from other goroutines
	sleepers []*actor     // the next to wake is last
	running  *actor
}

type actor struct {
	wakes  time.Time
	resume func() (struct{}, bool)
	pause  func(struct{}) bool
}

func newWorld(ctx context.Context, o limits.Options, seed uint64) *world {
	return &world{
		Rand: rand.New(rand.NewPCG(seed, 1)), ctx: ctx, options: o, end: dawn.Add(fullYear),
		accounts: map[string]*account{}, record: record{guesses: map[budget][]time.Time{}},
	}
}

// run opens the server, and returns when every actor has finished.
func (w *world) run(parent string) {
	dir, err := os.MkdirTemp(parent, "")
	if err == nil {
		w.db, err = db.Open(w.ctx, db.Options{Path: filepath.Join(dir, "scratch.db"), Scratch: true, Clock: w.now})
	}
	if w.err = err; err != nil {
		return
	}
	w.limiter = limits.New(w.db, secret.NewKeys([]byte("simulation")), w.options)
	w.limiter.Hooks.Held = w.held
	w.limiter.Hooks.Revoke = func(_ *db.WriteTx, v limits.Visitor) { w.accounts[v.Account].device = "" }
	for len(w.sleepers) > 0 {
		w.running, w.sleepers = w.sleepers[len(w.sleepers)-1], w.sleepers[:len(w.sleepers)-1]
		w.passed.Store(int64(w.running.wakes.Sub(dawn)))
		if _, sleeps := w.running.resume(); sleeps {
			w.schedule(w.running)
		}
	}
	w.err = errors.Join(w.err, w.ctx.Err(), w.db.Close())
}

// start adds an actor, who begins after a wait.
func (w *world) start(after time.Duration, act func()) {
	a := &actor{wakes: w.now().Add(after)}
	a.resume = func() (struct{}, bool) {
		if w.broken() {
			return struct{}{}, false
		}
		// Every actor runs to its end, so none needs stopping.
		a.resume, _ = iter.Pull(func(pause func(struct{}) bool) {
			a.pause = pause
			act()
		})
		return a.resume()
	}
	w.schedule(a)
}

func (w *world) schedule(a *actor) {
	i := sort.Search(len(w.sleepers), func(i int) bool { return !w.sleepers[i].wakes.After(a.wakes) })
	w.sleepers = slices.Insert(w.sleepers, i, a)
}

// repeat adds an actor who takes step after step until the world ends.
func (w *world) repeat(step func()) {
	w.start(0, func() {
		for w.goesOn() {
			step()
		}
	})
}

func (w *world) now() time.Time { return dawn.Add(time.Duration(w.passed.Load())) }

func (w *world) broken() bool { return w.err != nil || w.ctx.Err() != nil }
func (w *world) goesOn() bool { return !w.broken() && w.now().Before(w.end) }

func (w *world) sleep(d time.Duration) {
	w.running.wakes = w.now().Add(max(d, time.Millisecond))
	w.running.pause(struct{}{})
}

func (w *world) sleepUntil(t time.Time) { w.sleep(t.Sub(w.now())) }

// waitOut sleeps for exactly as long as a reply said to.
func (w *world) waitOut(reply error) {
	if errors.Is(reply, errNoTexts) {
		w.sleep(time.Hour)
	}
	w.sleepUntil(waitOf(reply).Until)
}

// waitOf returns the wait that a reply announced, if any.
func waitOf(reply error) limits.Refusal {
	if wrong, ok := errors.AsType[*limits.Wrong](reply); ok {
		return wrong.Next
	}
	if refusal, ok := errors.AsType[*limits.Refusal](reply); ok {
		return *refusal
	}
	return limits.Refusal{}
}

func isWrong(reply error) bool   { return errors.As(reply, new(*limits.Wrong)) }
func isRefusal(reply error) bool { return errors.As(reply, new(*limits.Refusal)) }

// checked passes a reply on, and breaks the world if no visitor should ever get it.
func (w *world) checked(reply error) error {
	expected := reply == nil || isWrong(reply) || isRefusal(reply) ||
		errors.Is(reply, limits.ErrDead) || errors.Is(reply, limits.ErrNeedsLong) || errors.Is(reply, errNoTexts)
	if !expected && w.err == nil {
		w.err = reply
	}
	return reply
}

// roomFor raises the day's texts, for scenarios that the budget would cut short.
func (w *world) roomFor(texts int) {
	w.options.DailyTexts = max(w.options.DailyTexts, texts*100/w.options.Policy.StrangersPercent)
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Int64N(int64(most-least)+1))
}

func (w *world) newName(kind string) string {
	w.serial++
	return fmt.Sprint(kind, w.serial)
}

// newAddress is in reserved space, which no operator's network list covers.
func (w *world) newAddress() netip.Addr {
	w.serial++
	return netip.AddrFrom4([4]byte{240, byte(w.serial >> 16), byte(w.serial >> 8), byte(w.serial)})
}

func (w *world) newPhone() limits.Identifier {
	return limits.Identifier(fmt.Sprintf("+9199%08d", w.IntN(1e8)))
}
