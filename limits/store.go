package limits

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"holdfast/internal/db"
)

// counter is a durable tally, as read in the present transaction.
type counter struct {
	Tally
	id    string
	stamp db.Stamp
}

func (l *Limiter) load(tx db.ReadTx, id string) counter {
	c := counter{id: id, stamp: l.db.Stamp()}
	var stored []byte
	if tx.Row("SELECT tally FROM counters WHERE id = $1", id).Scan(&stored) {
		var err error
		c.Tally, err = decodeTally(stored)
		tx.Fail(err)
	}
	return c
}

// save stores the last window of the counter.
func (c counter) save(tx *db.WriteTx, window time.Duration) {
	t := c.within(tx.TrustedNow(), window)
	if len(t.marks) == 0 && !t.heldUntil().After(tx.TrustedNow()) {
		drop(tx, c.id)
		return
	}
	expires := t.heldUntil()
	if len(t.marks) > 0 {
		expires = later(expires, t.last().Add(window))
	}
	tx.Exec(`INSERT INTO counters (id, tally, expires) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET tally = excluded.tally, expires = excluded.expires`, c.id, t.encode(), expires)
}

func drop(tx *db.WriteTx, id string) { tx.Exec("DELETE FROM counters WHERE id = $1", id) }

// refuse returns r if it still applies, and remembers it so that the next request
// is refused without a query.
func (l *Limiter) refuse(c counter, r Refusal, now time.Time) error {
	if !now.Before(r.Until) {
		return nil
	}
	l.remember(c.id, c.stamp, r)
	return &r
}

// rememberOnceDurable spares even the first refusal a query.
func (l *Limiter) rememberOnceDurable(tx *db.WriteTx, c counter, r Refusal) {
	tx.AfterCommit(func() { l.remember(c.id, c.stamp, r) })
}

func (l *Limiter) refuseIfHeld(tx db.ReadTx, c counter) error {
	return l.refuse(c, Refusal{Until: c.heldUntil(), Held: true}, tx.Now())
}

// learnt is a refusal in memory. It is worked out again if the clock goes back behind it.
type learnt struct {
	Refusal
	at time.Time
}

func (l *Limiter) remember(id string, stamp db.Stamp, r Refusal) {
	l.waits.Put(id, id, stamp, learnt{Refusal: r, at: l.db.Now()})
}

// remembered returns the refusal that a counter is known to give.
func (l *Limiter) remembered(id string, now time.Time) error {
	if r, ok := l.waits.Get(id); ok && now.Before(r.Until) && r.at.Sub(now) <= db.SmallStep {
		return &r.Refusal
	}
	return nil
}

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
	switch changed := change(t); {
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
}

// take spends one from the quota, or says when one will be free.
func (l *Limiter) take(ctx context.Context, q quota, now time.Time) (count int, freeAt time.Time) {
	l.transient.Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
		*t = t.within(now, q.window)
		if freeAt = t.freeAt(now, q.limit, q.window); freeAt.IsZero() {
			t.add(coarse(now, q.window), untagged)
		}
		count = t.count()
		return freeAt.IsZero()
	})
	return count, freeAt
}

// giveBack reverses a take that was made at the given time.
func (l *Limiter) giveBack(ctx context.Context, q quota, at time.Time) {
	l.transient.Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
		t.takeBack(coarse(at, q.window), untagged)
		return true
	})
}

// takeAll spends one from every quota or from none. It returns those that are now full.
func (l *Limiter) takeAll(ctx context.Context, quotas []quota, now time.Time) (full []int, freeAt time.Time) {
	for i, q := range quotas {
		count, freeAt := l.take(ctx, q, now)
		if !freeAt.IsZero() {
			for _, taken := range quotas[:i] {
				l.giveBack(ctx, taken, now)
			}
			return nil, freeAt
		}
		if count >= q.limit {
			full = append(full, i)
		}
	}
	return full, time.Time{}
}

func (l *Limiter) peek(ctx context.Context, q quota, now time.Time) (count int) {
	l.transient.Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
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
