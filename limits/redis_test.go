package limits

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db/dbtest"
	waiting "holdfast/internal/rig"
	"holdfast/internal/secret"
)

var redisNow = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type redisLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *redisLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *redisLog) count(words string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), words)
}

// redisInstance is one instance's view of the transient counters.
type redisInstance struct {
	*Limiter
	shared *Redis
	log    *redisLog
}

func newRedisInstance(t testing.TB, address string, keys *secret.Keys) redisInstance {
	t.Helper()
	log := &redisLog{}
	shared, err := NewRedis(address, keys, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { shared.Close() })
	return redisInstance{&Limiter{transient: shared}, shared, log}
}

func threeRedisInstances(t testing.TB) (all [3]redisInstance) {
	address, keys := dbtest.RedisURL(t), secret.NewKeys(secret.Bytes(32))
	for i := range all {
		all[i] = newRedisInstance(t, address, keys)
	}
	return all
}

func TestRedisSharesAHotQuotaExactly(t *testing.T) {
	t.Parallel()
	instances := threeRedisInstances(t)
	q := quota{id: "hot", limit: 1000, window: time.Minute}
	var passed atomic.Int64
	var crowd sync.WaitGroup
	for i := range 300 {
		crowd.Go(func() {
			for range 5 {
				if _, freeAt := instances[i%3].take(t.Context(), q, redisNow); freeAt.IsZero() {
					passed.Add(1)
				}
			}
		})
	}
	crowd.Wait()
	if passed.Load() != 1000 {
		t.Errorf("%d of 1500 passed a quota of 1000", passed.Load())
	}
	instances[0].forget(t.Context(), q.id)
	for _, in := range instances {
		if n := in.peek(t.Context(), q, redisNow); n != 0 || len(in.shared.queues) != 0 {
			t.Errorf("a forgotten tally counts %d, and %d queues are left", n, len(in.shared.queues))
		}
	}
}

func TestRedisKeysExpireAndRevealNothing(t *testing.T) {
	t.Parallel()
	one, stranger := threeRedisInstances(t)[0], threeRedisInstances(t)[0]
	q := quota{id: "workless", limit: 5, window: time.Minute}
	hungUp, hangUp := context.WithCancel(t.Context())
	hangUp()
	one.take(hungUp, q, redisNow)
	key := one.shared.key(q.id)
	life := one.shared.client.PTTL(t.Context(), key).Val()
	if life <= q.window || life > 2*q.window || strings.Contains(key, q.id) {
		t.Errorf("%s lasts %v", key, life)
	}
	if n := stranger.peek(t.Context(), q, redisNow); n != 0 {
		t.Errorf("another installation counts %d", n)
	}

	one.shared.client.Set(t.Context(), key, "damaged", time.Minute)
	if n, _ := one.take(t.Context(), q, redisNow); n != 1 || one.shared.down.Load() {
		t.Errorf("over a damaged value, the count is %d", n)
	}
}

func TestRedisOutageCarriesTheCountOn(t *testing.T) {
	t.Parallel()
	outages := map[string]func(*dbtest.Relay){"stopped": (*dbtest.Relay).Cut, "silent": (*dbtest.Relay).Freeze}
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay, keys := dbtest.NewRelay(t, dbtest.RedisURL(t)), secret.NewKeys(secret.Bytes(32))
			one, other := newRedisInstance(t, relay.URL, keys), newRedisInstance(t, dbtest.RedisURL(t), keys)
			q := quota{id: "source", limit: 100, window: time.Hour}
			other.take(t.Context(), q, redisNow)
			one.take(t.Context(), q, redisNow)

			outage(relay)
			for want := 3; want <= 100; want++ {
				if n, _ := one.take(t.Context(), q, redisNow); n != want {
					t.Fatalf("the count is %d, want %d", n, want)
				}
			}
			if _, freeAt := one.take(t.Context(), q, redisNow); freeAt.IsZero() {
				t.Error("a full quota let one more pass")
			}

			relay.Restore()
			waiting.Eventually(t, "Redis is used again", func() bool { return one.log.count("Redis is back") == 1 })
			q.id = "afterwards"
			one.take(t.Context(), q, redisNow)
			n := other.peek(t.Context(), q, redisNow)
			warnings := one.log.count("Redis is unavailable")
			if n != 1 || warnings != 1 {
				t.Errorf("the other instance counts %d, after %d warnings", n, warnings)
			}
		})
	}
}

func BenchmarkRedisHotKey(b *testing.B) {
	instances := threeRedisInstances(b)
	q := quota{id: "hot", limit: 1 << 30, window: time.Minute}
	var next atomic.Int64
	b.SetParallelism(48)
	b.RunParallel(func(pb *testing.PB) {
		for in := instances[next.Add(1)%3]; pb.Next(); {
			in.take(b.Context(), q, redisNow)
		}
	})
}
