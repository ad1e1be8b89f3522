package simulate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"holdfast/auth"
)

// upkeepEvery is far slower than a server's upkeep, but still sweeps every table five times a year.
const upkeepEvery = 6 * time.Hour

// world is one server and the actors around it.
type world struct {
	*rand.Rand
	timeline
	ctx     context.Context
	options Options
	mode    auth.Mode
	end     time.Time // when actors that would go on for ever stop
	err     error

	blindsUntil time.Time // till then, guessers make the password step blind before each sign-in

	server    *Installation
	serverLog bytes.Buffer
	gateway   gateway
	log       eventLog
	serial    int

	guesses tally     // what attackers' codes were worth
	visits  []outcome // how honest people fared
}

func newWorld(ctx context.Context, o Options, mode auth.Mode, seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 1)), ctx: ctx, options: o, mode: mode}
	w.gateway = newGateway(w)
	w.log = newEventLog(w)
	w.guesses = newTally()
	return w
}

// run opens the server, and returns when every actor has finished.
func (w *world) run(begin func(*world)) {
	w.err = w.ctx.Err()
	if w.err != nil {
		return
	}
	w.server, w.err = w.options.Open(w.ctx, Setup{
		Mode: w.mode, Policy: w.options.Policy, DailyTexts: w.options.DailyTexts, Apps: protectedApps(),
		Clock: w.now, Gateway: &w.gateway, Log: &w.serverLog,
	})
	if w.err != nil {
		return
	}
	w.start(0, func() { begin(w) })
	w.start(upkeepEvery, w.keepUp)
	for len(w.sleepers) > 0 {
		w.step()
	}
	w.log.catchUp()
	w.err = errors.Join(w.err, w.ctx.Err(), w.server.Close())
	w.server = nil // only the findings are needed now
}

// keepUp runs the server's upkeep, so that a count that is swept away too early shows.
func (w *world) keepUp() {
	for round := 0; len(w.sleepers) > 0 && !w.broken(); round++ {
		w.check(w.server.Upkeep(w.ctx, round))
		w.gateway.wake()
		w.sleep(upkeepEvery)
	}
}

// check breaks the world on an error that no actor should ever meet.
func (w *world) check(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *world) broken() bool { return w.err != nil || w.ctx.Err() != nil }

// lasts sets the end of the world.
func (w *world) lasts(d time.Duration) { w.end = w.now().Add(d) }

func (w *world) goesOn() bool { return !w.broken() && w.now().Before(w.end) }

// repeat adds an actor who takes step after step until the world ends.
func (w *world) repeat(step func()) {
	w.start(0, func() {
		for w.goesOn() {
			step()
		}
	})
}

// waitOut sleeps for as long as a reply said to, and for least in any case.
func (w *world) waitOut(r reply, least time.Duration) { w.sleep(max(r.retryAfter, least)) }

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

// newPhone is a mobile number that is far from the last, and never comes twice.
func (w *world) newPhone() string {
	const stride = 61_803_399 // shares no factor with 100,000,000
	w.serial++
	return fmt.Sprintf("+9199%08d", int64(w.serial)*stride%100_000_000)
}
