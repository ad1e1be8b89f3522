package password

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"holdfast/internal/fair"

	"golang.org/x/crypto/argon2"
)

func acquire(t testing.TB, p *Pool, priority Priority) *Slot {
	t.Helper()
	slot, err := p.Acquire(t.Context(), priority)
	if err != nil {
		t.Error(err)
	}
	return slot
}

func TestHigherPrioritiesGoFirstAndEqualOnesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Pool{cores: 1}
		first := acquire(t, p, Known)
		served := make(chan int, 6)
		for i, priority := range []Priority{Stranger, Vouched, Known, Stranger, Known, Vouched} {
			go func() {
				defer acquire(t, p, priority).Release()
				served <- i
				time.Sleep(time.Second)
			}()
			synctest.Wait()
		}
		first.Release()
		first.Release()
		time.Sleep(time.Minute)
		got := []int{<-served, <-served, <-served, <-served, <-served, <-served}
		if want := []int{2, 4, 1, 5, 0, 3}; !slices.Equal(got, want) {
			t.Errorf("served %v, want %v", got, want)
		}
	})
}

func TestAFloodIsShedAndDoesNotDelayAKnownBrowser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Pool{cores: 2}
		var served, shed atomic.Int32
		for range 1000 {
			go func() {
				slot, err := p.Acquire(t.Context(), Stranger)
				if errors.Is(err, ErrBusy) {
					shed.Add(1)
					return
				}
				time.Sleep(time.Second)
				served.Add(1)
				slot.Release()
			}()
		}
		synctest.Wait()
		start := time.Now()
		acquire(t, p, Known).Release()
		if waited := time.Since(start); waited != 0 || shed.Load() != 1000-2-maxWaiting {
			t.Errorf("the known browser waited %v; %d were shed", waited, shed.Load())
		}
		time.Sleep(time.Hour)
		if served.Load() != 2+maxWaiting {
			t.Errorf("%d were served", served.Load())
		}
	})
}

func TestOneAccountCannotKeepAStrangerFromItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Pool{cores: 1}
		from := func(sender string) context.Context {
			ctx, ticket := fair.Issue(t.Context(), fair.Hashes)
			ticket.PaidBy(sender, nil)
			return ctx
		}
		end := time.Now().Add(time.Minute)
		for range 300 {
			go func() {
				for time.Now().Before(end) {
					slot, err := p.Acquire(from("account"), Known)
					time.Sleep(time.Second)
					if err == nil {
						slot.Release()
					}
				}
			}()
		}
		time.Sleep(10500 * time.Millisecond)
		for priority, longest := range map[Priority]time.Duration{Stranger: 2 * time.Second, Vouched: time.Second} {
			start := time.Now()
			slot, err := p.Acquire(from("somebody else"), priority)
			if err != nil || time.Since(start) > longest {
				t.Fatalf("priority %d waited %v, and got %v", priority, time.Since(start), err)
			}
			slot.Release()
		}
		time.Sleep(time.Hour)
	})
}

func TestStrangersLeaveACoreFreeJustAfterAKnownBrowser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Pool{cores: 2}
		acquire(t, p, Known).Release()
		acquire(t, p, Stranger)
		ctx, cancel := context.WithTimeout(t.Context(), courtesy)
		defer cancel()
		if _, err := p.Acquire(ctx, Stranger); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the second stranger got %v", err)
		}
		if n := p.waiting[Stranger].Len(); n != 0 {
			t.Errorf("%d still wait after giving up", n)
		}
		acquire(t, p, Stranger)
	})
}

func TestOneBrowserCannotFillItsAccountsLine(t *testing.T) {
	p := &Pool{cores: 1}
	join := func(browser string) (*Slot, error) {
		_, ticket := fair.Issue(t.Context(), fair.Hashes)
		ticket.PaidBy("one account", nil)
		ticket.HeldBy(browser)
		return p.join(ticket, Known)
	}
	var first *Slot
	for range maxOfBrowser {
		slot, err := join("the intruder's")
		if err != nil {
			t.Fatal(err)
		}
		first = cmp.Or(first, slot)
	}
	if _, err := join("the intruder's"); !errors.Is(err, ErrBusy) {
		t.Errorf("one turn too many got %v", err)
	}
	if _, err := join("the owner's"); err != nil {
		t.Errorf("another browser got %v", err)
	}
	first.Release()
	if _, err := join("the intruder's"); err != nil {
		t.Errorf("after a turn ended, the next got %v", err)
	}
}

func TestNoMixOfHashesAndCancellationsPassesTheBudgetOrLosesATurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a repeatable test
		p := &Pool{cores: 16}
		var wg sync.WaitGroup
		var inUse atomic.Int64
		for range 200 {
			priority := Priority(random.IntN(3))
			memory := []int{hashMemory, hashMemory, 64 << 20, 128 << 20}[random.IntN(4)]
			arrival, patience := time.Duration(random.IntN(60))*time.Second, time.Duration(random.IntN(30))*time.Second
			wg.Go(func() {
				time.Sleep(arrival)
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				slot, err := p.Acquire(ctx, priority)
				if err != nil {
					return
				}
				defer slot.Release()
				slot.reserve(memory)
				total := inUse.Add(int64(memory))
				limit := max(memoryBudget, 128<<20) + hashMemory
				if total > int64(limit) {
					t.Errorf("%d bytes in use", total)
				}
				time.Sleep(time.Second)
				inUse.Add(-int64(memory))
			})
		}
		wg.Wait()
		if p.memory != 0 || p.running != [3]int{} {
			t.Errorf("%d bytes and %v turns were never given back", p.memory, p.running)
		}
	})
}

func TestFinishedHashesDoNotPileUpEvenIfTheCollectorNeverRuns(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	slot := newSlot(t)
	for range 8 {
		slot.Hash(composed)
		if size := heapBytes(); size > memoryBudget+hashMemory {
			t.Fatalf("the heap holds %d MiB", size>>20)
		}
	}
}

func BenchmarkBareArgon2id(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			argon2.IDKey([]byte(composed), make([]byte, saltBytes), passes, memoryKiB, lanes, keyBytes)
		}
	})
}

func BenchmarkPool(b *testing.B) {
	p := NewPool()
	b.SetParallelism(max(1, 200/p.cores))
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			slot := acquire(b, p, Stranger)
			slot.Verify("", composed)
			slot.Release()
		}
	})
}
