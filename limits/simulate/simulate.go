// Package simulate shows whether a policy keeps Holdfast's promises. It plays
// attackers and honest people against the real limiter and a scratch database, on
// a virtual clock, and counts the guesses compared and the texts paid for.
//
// Everyone is assumed to solve the proof of work, at no cost, and attackers to
// pick numbers in allowed countries. No promise leans on either check.
package simulate

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"holdfast/limits"
)

// scenario plays one or more worlds and returns its rows of the report.
type scenario func(*study) []Row

var scenarios = []scenario{yearOfGuessing, proxyPool, lockOut, crowd, pumping, flooding, spraying, honestUsers}

// sizes are how big the scenarios are.
type sizes struct {
	days, accounts, codeAttempts, siegeHours, signUps, numbers, names, users int
}

var fullSize = sizes{
	days: 365, accounts: 600, codeAttempts: 14_000, siegeHours: 26,
	signUps: 1800, numbers: 10_000, names: 10_000, users: 400,
}

// Run plays every scenario under the operator's options. The same options and
// seed give the same report.
func Run(ctx context.Context, o limits.Options, seed uint64) (Report, error) {
	return run(ctx, o, seed, fullSize, scenarios...)
}

func run(ctx context.Context, o limits.Options, seed uint64, size sizes, chosen ...scenario) (Report, error) {
	if err := o.Policy.Check(); err != nil {
		return Report{}, err
	}
	if o.DailyTexts <= 0 {
		return Report{}, errors.New("sms.daily_limit must be above zero")
	}
	// Each world has counters of its own, and never touches the operator's Redis.
	o.Transient, o.ProofOfWork = nil, false
	dir, err := os.MkdirTemp("", "holdfast-simulate-")
	if err != nil {
		return Report{}, err
	}
	defer os.RemoveAll(dir)

	group, ctx := errgroup.WithContext(ctx)
	rows, cores := make([][]Row, len(chosen)), make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, play := range chosen {
		group.Go(func() error {
			s := &study{sizes: size, ctx: ctx, options: o, dir: dir, cores: cores, seeds: rand.New(rand.NewPCG(seed, 0))}
			rows[i] = play(s)
			return s.err
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	return Report{Seed: seed, Rows: slices.Concat(rows...)}, nil
}

// study is one scenario being played.
type study struct {
	sizes
	ctx     context.Context
	options limits.Options
	dir     string
	cores   chan struct{}
	seeds   *rand.Rand
	err     error
}

// play runs a fresh world for each case, side by side. cast starts its actors.
func play[C any](s *study, cases []C, cast func(*world, C)) []*world {
	var running sync.WaitGroup
	worlds := make([]*world, len(cases))
	for i, c := range cases {
		w := newWorld(s.ctx, s.options, s.seeds.Uint64())
		worlds[i] = w
		running.Go(func() {
			s.cores <- struct{}{}
			defer func() { <-s.cores }()
			cast(w, c)
			w.run(s.dir)
		})
	}
	running.Wait()
	for _, w := range worlds {
		if w.err != nil {
			s.err = w.err
		}
	}
	return worlds
}

// playOnce is play for a scenario with one world.
func playOnce(s *study, cast func(*world)) *world {
	return play(s, []mode{passwordMode}, func(w *world, _ mode) { cast(w) })[0]
}
