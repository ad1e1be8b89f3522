package limits

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"holdfast/internal/secret"
)

const (
	redisTimeout = time.Second
	probeEvery   = 500 * time.Millisecond
	// maxSwaps is how often one update may lose to other instances before it is counted locally.
	maxSwaps = 100
)

// swapScript replaces a value (ARGV[1], empty for none) with another (ARGV[2]) for
// ARGV[3] milliseconds. It returns what it found, so a loser can try again at once.
const swapScript = `
local found = redis.call('GET', KEYS[1]) or ''
if found == ARGV[1] and found ~= ARGV[2] then
	if ARGV[2] == '' then
		redis.call('DEL', KEYS[1])
	else
		redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
	end
end
return found`

// Redis is a Transient that instances share through Redis or Valkey. The rules run
// here, and the server only compares and swaps their results.
//
// Each instance keeps the tallies that it last saw. They are its first guess at what
// the server holds, which makes most updates one round trip, and they carry the count
// on while the server is away.
type Redis struct {
	client *redis.Client
	swap   *redis.Script
	keys   *secret.Keys
	log    *slog.Logger
	local  *Memory
	down   atomic.Bool

	mu     sync.Mutex
	queues map[string]*queue

	open   context.Context
	cancel context.CancelFunc
}

// queue gathers one instance's updates to a tally, so that a crowd costs one swap.
type queue struct {
	turn    chan struct{}
	waiting []*update
	users   int
}

type update struct {
	change func(*Tally) bool
	keep   time.Duration
	done   chan struct{}
}

// NewRedis prepares a client. It connects when it is first used.
func NewRedis(address string, keys *secret.Keys, log *slog.Logger) (*Redis, error) {
	o, err := redis.ParseURL(address)
	if err != nil {
		// The library's error quotes the address, password included.
		return nil, errors.New("redis_url cannot be used: " +
			"write it as redis://:PASSWORD@HOST:6379/0, or with rediss:// for TLS")
	}
	logging.Disable() // it would report every failed connection
	// A swap that was sent twice could be counted twice.
	o.MaxRetries = -1
	o.DialerRetries = 1
	o.DialTimeout = redisTimeout
	o.ContextTimeoutEnabled = true
	o.Protocol = 2
	o.DisableIdentity = true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	r := &Redis{
		client: redis.NewClient(o), swap: redis.NewScript(swapScript), keys: keys, log: log,
		local: NewMemory(memoryCounts), queues: map[string]*queue{},
	}
	r.open, r.cancel = context.WithCancel(context.Background())
	return r, nil
}

// Close disconnects.
func (r *Redis) Close() error {
	r.cancel()
	return r.client.Close()
}

// Check tries the server now, so that a wrong address is logged before anyone signs in.
func (r *Redis) Check() {
	if err := r.probe(); err != nil {
		r.fallBack(err)
	}
}

// Update implements Transient. A visitor who hangs up does not interrupt it.
func (r *Redis) Update(ctx context.Context, id string, keep time.Duration, change func(*Tally) bool) {
	if r.down.Load() {
		r.local.Update(ctx, id, keep, change)
		return
	}
	u := &update{change: change, keep: keep, done: make(chan struct{})}
	q := r.join(id, u)
	defer r.leave(id, q)
	select {
	case <-u.done: // whoever had the turn applied it
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
		r.applyWaiting(ctx, id, q)
	}
}

// applyWaiting applies every update in the queue: on the server if it can, and otherwise here.
func (r *Redis) applyWaiting(ctx context.Context, id string, q *queue) {
	r.mu.Lock()
	batch := q.waiting
	q.waiting = nil
	r.mu.Unlock()
	if len(batch) == 0 {
		return
	}
	shared := r.share(id, batch)
	for _, u := range batch {
		if !shared {
			r.local.Update(ctx, id, u.keep, u.change)
		}
		close(u.done)
	}
}

func (r *Redis) join(id string, u *update) *queue {
	r.mu.Lock()
	defer r.mu.Unlock()
	q := r.queues[id]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		r.queues[id] = q
	}
	q.users++
	q.waiting = append(q.waiting, u)
	return q
}

func (r *Redis) leave(id string, q *queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	q.users--
	if q.users == 0 {
		delete(r.queues, id)
	}
}

// share applies the updates to the server's tally, and reports whether it could.
func (r *Redis) share(id string, batch []*update) bool {
	var before []byte
	r.local.Update(r.open, id, 0, func(t *Tally) bool {
		before = packed(*t)
		return false
	})
	key := r.key(id)
	for try := 0; try < maxSwaps && !r.down.Load(); try++ {
		after, keep := applyAll(batch, before)
		found, err := r.compareAndSwap(key, before, after, keep)
		if err != nil {
			r.fallBack(err)
			return false
		}
		if bytes.Equal(found, before) {
			r.local.Update(r.open, id, keep, func(t *Tally) bool {
				*t = unpacked(after)
				return true
			})
			return true
		}
		before = found
	}
	return false
}

// applyAll returns a packed tally as the updates leave it, and how long to keep it.
func applyAll(batch []*update, before []byte) (after []byte, keep time.Duration) {
	after = before
	keep = time.Second
	for _, u := range batch {
		t := unpacked(after)
		if changed := u.change(&t); changed {
			after = packed(t)
			keep = max(keep, u.keep)
		}
	}
	return after, keep
}

// key hides what is counted, and keeps installations that share a server apart.
func (r *Redis) key(id string) string { return "holdfast:" + r.keys.Hash("redis", id) }

func (r *Redis) compareAndSwap(key string, before, after []byte, keep time.Duration) (found []byte, err error) {
	ctx, cancel := context.WithTimeout(r.open, redisTimeout)
	defer cancel()
	text, err := r.swap.Run(ctx, r.client, []string{key}, before, after, keep.Milliseconds()).Text()
	return []byte(text), err
}

func packed(t Tally) []byte {
	if t.empty() {
		return nil
	}
	return t.encode()
}

// unpacked reads anything that is not a tally as an empty one.
func unpacked(b []byte) Tally {
	t, _ := decodeTally(b)
	return t
}

// probe writes, since a full or read-only server still answers a ping.
func (r *Redis) probe() error {
	_, err := r.compareAndSwap(r.key(secret.NewID()), nil, []byte("probe"), time.Millisecond)
	return err
}

// fallBack stops using the server until it works again.
func (r *Redis) fallBack(cause error) {
	if r.open.Err() != nil {
		return
	}
	wasDown := r.down.Swap(true)
	if wasDown {
		return
	}
	r.log.Warn("Redis is unavailable, so this instance counts on its own", "error", cause)
	go r.probeUntilBack()
}

func (r *Redis) probeUntilBack() {
	ticker := time.NewTicker(probeEvery)
	defer ticker.Stop()
	for {
		select {
		case <-r.open.Done():
			return
		case <-ticker.C:
		}
		if err := r.probe(); err == nil {
			r.down.Store(false)
			r.log.Info("Redis is back")
			return
		}
	}
}
