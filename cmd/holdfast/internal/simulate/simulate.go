// Package simulate shows whether a policy keeps Holdfast's promises. It plays attackers
// and honest people against the whole program, on a scratch database and a virtual clock.
//
// It knows no rule. Its actors send requests to the site's handler, and see what a browser
// or an inbox would. The event log says which of their guesses were really compared.
//
// The proof of work is off, as if everyone solved it at no cost. No promise leans on it.
package simulate

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"holdfast/auth"
	"holdfast/limits"
)

// Options are the operator's choices, and the way to open a server that has them.
type Options struct {
	Policy     limits.Policy
	DailyTexts int
	Seed       uint64
	Open       func(context.Context, Setup) (*Installation, error)
}

// scenario plays one or more worlds and returns its rows of the report.
type scenario func(*study) []Row

var scenarios = []scenario{
	codeGuessing, blindGuessing, proxyPool, passwordGuessing, stuffing, spraying,
	approvalGuessing, verificationGuessing,
	lockOut, routeFloods, keyFloods, pumping, phoneFlood, crowd, honestUsers,
}

// sizes are how big the scenarios are.
type sizes struct {
	days          int // of guessing
	hardDays      int // of guessing that is too costly to play for all of them
	accounts      int // that the proxy pool attacks
	codeAttempts  int
	siegeHours    int
	signUps       int
	numbers       int      // that are pumped
	names         int      // that are sprayed
	floodRequests int      // in each flood's volley, and again after it
	floodedPaths  []string // if any are listed, only these
	stuffingHours int
	users         int
}

var fullSize = sizes{
	days: 365, hardDays: 14, accounts: 600, codeAttempts: 14_000, siegeHours: 26, signUps: 1800,
	numbers: 10_000, names: 10_000, users: 400, stuffingHours: 24, floodRequests: 600,
}

// Run plays every scenario. The same options give the same report.
func Run(ctx context.Context, o Options) (Report, error) {
	return run(ctx, o, fullSize, scenarios...)
}

func run(ctx context.Context, o Options, size sizes, chosen ...scenario) (Report, error) {
	if err := o.Policy.Check(); err != nil {
		return Report{}, err
	}
	group, ctx := errgroup.WithContext(ctx)
	rows := make([][]Row, len(chosen))
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for i, play := range chosen {
		group.Go(func() error {
			s := &study{sizes: size, Options: o, ctx: ctx, cores: cores, seeds: rand.New(rand.NewPCG(o.Seed, 0))}
			rows[i] = play(s)
			return s.err
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	return Report{Seed: o.Seed, Rows: slices.Concat(rows...)}, nil
}

// study is one scenario being played.
type study struct {
	sizes
	Options
	ctx   context.Context
	cores chan struct{}
	seeds *rand.Rand
	err   error
}

// roomFor raises the day's texts, for scenarios that the budget would cut short.
func (s *study) roomFor(texts int) {
	s.DailyTexts = max(s.DailyTexts, texts*100/s.Policy.StrangersPercent)
}

// story is what happens in one world. Its first actor starts the others.
type story struct {
	mode  auth.Mode
	begin func(*world)
}

func inPasswordMode(begin func(*world)) story { return story{auth.PasswordMode, begin} }

func inBothModes(begin func(*world)) []story {
	return []story{{auth.PasswordMode, begin}, {auth.CodeMode, begin}}
}

// play tells each story in a world of its own, side by side.
func (s *study) play(stories ...story) []*world {
	var running sync.WaitGroup
	worlds := make([]*world, len(stories))
	for i, told := range stories {
		w := newWorld(s.ctx, s.Options, told.mode, s.seeds.Uint64())
		worlds[i] = w
		running.Go(func() {
			s.cores <- struct{}{}
			defer func() { <-s.cores }()
			w.run(told.begin)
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
