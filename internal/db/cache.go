package db

import (
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	pollEvery = 200 * time.Millisecond
	// trustFor is how long caches answer after the database was last heard.
	trustFor = 3 * time.Second
	// maxSignals is the longest backlog that is read; a longer one empties the caches.
	maxSignals = 10000
)

var (
	started = time.Now()
	seed    = maphash.MakeSeed()
)

// watch knows when each subject last changed, in any process. Subjects share
// slots: a collision costs a reload, never a stale answer.
type watch struct {
	tick    atomic.Uint64
	floor   atomic.Uint64 // when everything last counted as changed
	slots   [1 << 16]atomic.Uint64
	trusted atomic.Int64 // until this long after started
	seen    int64        // the last signal read
}

func (w *watch) slot(subject string) *atomic.Uint64 {
	return &w.slots[maphash.String(seed, subject)%uint64(len(w.slots))]
}

// changed moves a slot on to a new tick, unless a later change has got there first.
func (w *watch) changed(slot *atomic.Uint64) {
	now := w.tick.Add(1)
	for {
		old := slot.Load()
		if old >= now {
			return
		}
		swapped := slot.CompareAndSwap(old, now)
		if swapped {
			return
		}
	}
}

// Signal makes every cache forget what it holds about subject: here at the
// commit, and in other processes within a second.
func (tx *WriteTx) Signal(subject string) {
	tx.ExecAtCommit("INSERT INTO signals (subject) VALUES ($1)", subject)
	w := &tx.db.watch
	tx.AfterCommit(func() { w.changed(w.slot(subject)) })
}

// SweepSignals drops the signals that no process would still read.
func (tx *WriteTx) SweepSignals() {
	tx.Exec("DELETE FROM signals WHERE id < (SELECT MAX(id) FROM signals) - $1", maxSignals)
}

func (d *DB) runWatch(ctx context.Context) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// While polls fail the caches fall silent, and requests report why.
			asked := time.Now()
			err := d.poll()
			if d.postgres && ctx.Err() == nil {
				d.heard(err, time.Since(asked))
			}
		}
	}
}

func (d *DB) poll() error {
	tx := &reading{local: d.prepareRead}
	if d.postgres {
		tx = &reading{remote: &pipeline{send: d.sendPoll}}
	}
	w := &d.watch
	asked := time.Since(started)
	var newest int64
	err := d.read(tx, func(ReadTx) error {
		tx.Row("SELECT COALESCE(MAX(id), 0) FROM signals").Scan(&newest)
		if newest != w.seen {
			newest = tx.settled("signals")
		}
		switch behind := newest - w.seen; {
		case behind < 0 || behind > maxSignals:
			w.changed(&w.floor)
		case behind > 0:
			for _, subject := range Column[string](tx, "SELECT subject FROM signals WHERE id > $1", w.seen) {
				w.changed(w.slot(subject))
			}
		}
		return nil
	})
	if err == nil {
		w.seen = newest
		w.trusted.Store(int64(asked + trustFor))
	}
	return err
}

// Cache keeps a bounded number of values that were read from the database, each
// until its subject is signalled.
type Cache[V any] struct {
	watch   *watch
	entries *lru.Cache[string, cached[V]]
}

type cached[V any] struct {
	value V
	slot  *atomic.Uint64
	stamp Stamp
}

// Stamp is a moment before a read. A signal that follows it spoils the value read.
type Stamp uint64

// Stamp marks the present moment.
func (d *DB) Stamp() Stamp { return Stamp(d.watch.tick.Load()) }

// NewCache makes a cache of up to size values.
func NewCache[V any](d *DB, size int) *Cache[V] {
	entries, err := lru.New[string, cached[V]](size)
	if err != nil {
		panic(err) // only a size below one
	}
	return &Cache[V]{watch: &d.watch, entries: entries}
}

// Get returns the value if it is still known to be right.
func (c *Cache[V]) Get(key string) (value V, ok bool) {
	e, ok := c.entries.Peek(key) // reordering on each use would cost more than the rare reload
	if !ok {
		return value, false
	}
	lastChange := Stamp(max(e.slot.Load(), c.watch.floor.Load()))
	if lastChange > e.stamp || !c.watch.answering() {
		return value, false
	}
	return e.value, true
}

// Put keeps a value about subject that was read after stamp.
func (c *Cache[V]) Put(key, subject string, stamp Stamp, value V) {
	c.entries.Add(key, cached[V]{value: value, slot: c.watch.slot(subject), stamp: stamp})
}

// Remove forgets a value in this process only.
func (c *Cache[V]) Remove(key string) { c.entries.Remove(key) }
