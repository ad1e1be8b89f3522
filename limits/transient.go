package limits

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Transient keeps the counters that a flood would otherwise write to SQL. Losing
// them is safe: no hold and no code guess is kept here.
type Transient interface {
	// Update changes a tally atomically and keeps it for at least keep. It may call
	// change more than once; change reports whether it changed anything.
	Update(ctx context.Context, id string, keep time.Duration, change func(*Tally) bool)
}

// Memory is a Transient that forgets the least recently used tallies when full.
type Memory struct {
	mu      sync.Mutex
	tallies *simplelru.LRU[string, *Tally]
}

// NewMemory makes room for size tallies.
func NewMemory(size int) *Memory {
	tallies, err := simplelru.NewLRU[string, *Tally](size, nil)
	if err != nil {
		panic(err) // only a size below one
	}
	return &Memory{tallies: tallies}
}

// Update implements Transient.
func (m *Memory) Update(_ context.Context, id string, _ time.Duration, change func(*Tally) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, found := m.tallies.Get(id)
	if !found {
		t = new(Tally)
	}
	changed := change(t)
	switch {
	case changed && t.empty():
		m.tallies.Remove(id)
	case changed && !found:
		m.tallies.Add(id, t)
	}
}

// quota is a transient sliding window.
type quota struct {
	id     string
	limit  int
	window time.Duration
	local  bool // not shared between instances
}

func (l *Limiter) storeOf(q quota) Transient {
	if q.local {
		return l.local
	}
	return l.transient
}

// take spends one from the quota, or says when one will be free.
func (l *Limiter) take(ctx context.Context, q quota, now time.Time) (count int, freeAt time.Time) {
	l.storeOf(q).Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
		*t = t.within(now, q.window)
		freeAt = t.freeAt(now, q.limit, q.window)
		if freeAt.IsZero() {
			t.add(coarse(now, q.window), untagged)
		}
		count = t.count()
		return freeAt.IsZero()
	})
	return count, freeAt
}

// giveBack reverses a take that was made at the given time.
func (l *Limiter) giveBack(ctx context.Context, q quota, at time.Time) {
	l.storeOf(q).Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
		t.takeBack(coarse(at, q.window), untagged)
		return true
	})
}

func (l *Limiter) giveAllBack(ctx context.Context, quotas []quota, at time.Time) {
	for _, q := range quotas {
		l.giveBack(ctx, q, at)
	}
}

// takeAll spends one from every quota or from none. It returns those that are now full.
func (l *Limiter) takeAll(ctx context.Context, quotas []quota, now time.Time) (full []int, freeAt time.Time) {
	for i, q := range quotas {
		count, freeAt := l.take(ctx, q, now)
		if !freeAt.IsZero() {
			l.giveAllBack(ctx, quotas[:i], now)
			return nil, freeAt
		}
		if count >= q.limit {
			full = append(full, i)
		}
	}
	return full, time.Time{}
}

// peek returns how much of a quota is spent.
func (l *Limiter) peek(ctx context.Context, q quota, now time.Time) (count int) {
	l.storeOf(q).Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
		count = t.within(now, q.window).count()
		return false
	})
	return count
}

func (l *Limiter) forget(ctx context.Context, id string) {
	l.transient.Update(ctx, id, time.Minute, func(t *Tally) bool {
		*t = Tally{}
		return true
	})
}
