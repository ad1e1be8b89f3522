package limits

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"
)

var lanes = []Lane{Known, Vouched, Password, Stranger}

func isWrong(err error) bool   { return errors.As(err, new(*Wrong)) }
func isRefusal(err error) bool { return errors.As(err, new(*Refusal)) }

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func seeded(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func TestNoInterleavingExceedsABudget(t *testing.T) {
	seeded(t, func(t *testing.T, random *rand.Rand) {
		r := newRig(t)
		var elapsed time.Duration // real time, which a clock stepped back does not shorten
		var mu sync.Mutex
		spent := map[string][]time.Duration{}
		spend := func(budget string) {
			mu.Lock()
			defer mu.Unlock()
			spent[budget] = append(spent[budget], elapsed)
		}
		for range 40 {
			challenge, perCode := r.Policy.NewChallenge(r.Now()), r.unique()
			var burst sync.WaitGroup
			for range 30 {
				v, kind := r.owner(Password), random.IntN(6)
				burst.Go(func() {
					switch {
					case kind == 0 && r.sendOnly(v) == nil:
						spend("sends")
					case kind == 1 && isWrong(r.enter(v, code{challenge: &challenge})):
						spend("codes")
						spend(perCode)
					case kind == 2 && isWrong(r.enter(v, code{})):
						spend("codes")
					case kind == 3 && isWrong(r.enter(v, code{factor: TOTP, short: true})):
						spend("short codes")
					case kind == 4 && isWrong(r.password(newlyVouched(r), false)):
						spend("passwords")
					case kind == 5 && isWrong(r.password(r.owner(Known), false)):
						spend("known")
					}
				})
			}
			burst.Wait()
			if len(spent[perCode]) > 5 {
				t.Fatalf("%d guesses at one code", len(spent[perCode]))
			}
			switch random.IntN(10) {
			case 0:
				r.restart()
			case 1:
				r.Advance(-pick(random, time.Second, time.Hour))
			default:
				step := pick(random, time.Minute, 15*time.Minute, time.Hour-time.Millisecond, time.Hour, 5*time.Hour)
				r.Advance(step)
				elapsed += step
			}
		}
		for _, b := range []struct {
			name   string
			most   int
			window time.Duration
		}{
			{"codes", 20, time.Hour}, {"codes", 30, day}, {"short codes", 20, 365 * day},
			{"sends", 5, time.Hour}, {"sends", 15, day}, {"passwords", 10, time.Hour}, {"known", 20, 365 * day},
		} {
			times := spent[b.name]
			if len(times) == 0 {
				t.Errorf("no %s got through", b.name)
			}
			for i := b.most; i < len(times); i++ {
				if times[i]-times[i-b.most] < b.window {
					t.Fatalf("more than %d %s in %v: %v", b.most, b.name, b.window, times)
				}
			}
		}
	})
}

func TestParallelPasswordsStopAtTheSourceLimit(t *testing.T) {
	r := newRig(t)
	var burst sync.WaitGroup
	for range 200 {
		burst.Go(func() { _ = r.password(r.nobody("192.0.2.1"), false) })
	}
	burst.Wait()
	if r.compared.Load() > 50 || len(r.liveHolds()) != 1 {
		t.Errorf("%d compared, %d holds", r.compared.Load(), len(r.liveHolds()))
	}
}

// request is something that a visitor does, after a pause. Its codes are long, so
// the one rule that lanes share, which only lengthens codes, changes no answer.
type request struct {
	pause time.Duration
	lane  Lane
	kind  int
	flow  string
	right bool
}

func requests(random *rand.Rand, n int, among ...Lane) []request {
	all := make([]request, n)
	for i := range all {
		lane := pick(random, among...)
		all[i] = request{
			pause: pick(random, 0, 0, time.Second, 5*time.Second, time.Minute), lane: lane,
			kind: pick(random, 0, 1, 2, 3, 3, 3), flow: fmt.Sprint(lane, i/8), right: random.IntN(15) == 0,
		}
	}
	return all
}

// do makes a request. The two lanes that count their source each have their own.
func (r *rig) do(q request) error {
	v := r.owner(q.lane)
	v.Source = netip.MustParseAddr("192.0.2.1")
	if q.lane == Password {
		v.Source = v.Source.Next()
	}
	switch q.kind {
	case 0:
		_, err := r.send(v, q.flow)
		return err
	case 1:
		return r.password(v, q.right)
	case 2:
		return r.enter(v, code{flow: q.flow, factor: TOTP, right: q.right})
	}
	return r.enter(v, code{flow: q.flow, right: q.right})
}

func TestNoLaneChangesAnothersAnswer(t *testing.T) {
	seeded(t, func(t *testing.T, random *rand.Rand) {
		together, alone := newRig(t, neverBlind), map[Lane]*rig{}
		for _, lane := range lanes {
			alone[lane] = newRig(t, neverBlind)
		}
		for i, q := range requests(random, 400, lanes...) {
			together.Advance(q.pause)
			for _, r := range alone {
				r.Advance(q.pause)
			}
			if got, want := together.answer(together.do(q)), together.answer(alone[q.lane].do(q)); got != want {
				t.Fatalf("request %d, %+v: %q, but %q with no other lane", i, q, got, want)
			}
		}
		if len(together.liveHolds()) == 0 {
			t.Error("the requests reached no hold")
		}
	})
}

func TestARefusedRequestCountsForNothing(t *testing.T) {
	seeded(t, func(t *testing.T, random *rand.Rand) {
		pestered, calm, refusals := newRig(t), newRig(t), 0
		for i, q := range requests(random, 300, Password, Stranger) {
			pestered.Advance(q.pause)
			calm.Advance(q.pause)
			reply := pestered.do(q)
			if isRefusal(reply) {
				refusals++
				pestered.want(pestered.do(q), pestered.answer(reply))
			} else if got, want := pestered.answer(reply), calm.answer(calm.do(q)); got != want {
				t.Fatalf("request %d, %+v: %q, but %q without the refused ones", i, q, got, want)
			}
		}
		if refusals == 0 || !slices.Equal(pestered.liveHolds(), calm.liveHolds()) {
			t.Errorf("after %d refusals: holds %+v, want %+v", refusals, pestered.liveHolds(), calm.liveHolds())
		}
	})
}

func TestNoRequestExtendsAHold(t *testing.T) {
	seeded(t, func(t *testing.T, random *rand.Rand) {
		r := newRig(t)
		r.wrongCodes(Password, 9)
		r.want(r.enter(r.owner(Password), code{}), "wrong, held 15m0s")
		for left := 15 * time.Minute; left > 0; left -= 10 * time.Second {
			_ = r.do(requests(random, 1, lanes...)[0])
			r.want(r.enter(r.owner(Password), code{}), "held "+left.String())
			r.Advance(10 * time.Second)
		}
		r.want(r.enter(r.owner(Password), code{right: true}), "ok")
	})
}

func TestSigningInResetsNothingElsewhere(t *testing.T) {
	seeded(t, func(t *testing.T, random *rand.Rand) {
		busy, calm := newRig(t), newRig(t)
		for i, q := range requests(random, 200, Stranger) {
			busy.Advance(q.pause)
			calm.Advance(q.pause)
			q.right = false
			if got, want := busy.answer(busy.do(q)), calm.answer(calm.do(q)); got != want {
				t.Fatalf("request %d, %+v: %q, but %q without the intruder's own sign-ins", i, q, got, want)
			}
			own := Visitor{
				Lane: pick(random, lanes...), Typed: "intruder", Account: "intruder", Browser: "intruder's",
				Source: netip.MustParseAddr("192.0.2.1"),
			}
			if busy.password(own, true) == nil {
				busy.want(busy.enter(own, code{right: true}), "ok")
			}
		}
	})
}

func newlyVouched(r *rig) Visitor {
	return Visitor{Lane: Vouched, Account: "owner", Browser: r.unique()}
}
