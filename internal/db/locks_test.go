package db_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/fair"
	"holdfast/internal/rig"
)

// addOne reads a number and stores the next, which loses a count unless the key keeps others off.
func addOne(tx *db.WriteTx, key string) {
	tx.Lock(key)
	var stored []byte
	tx.Row("SELECT value FROM meta WHERE name = $1", key).Scan(&stored)
	n, _ := strconv.Atoi(string(stored))
	tx.Exec("INSERT INTO meta (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
		key, []byte(strconv.Itoa(n+1)))
}

func TestKeyedWritesLoseNoCountInWhateverOrderTheyLock(t *testing.T) {
	t.Parallel()
	options := dbtest.Options(t, time.Now)
	stores := []*db.DB{dbtest.Open(t, options), dbtest.Open(t, options), dbtest.Open(t, options)}
	random := rand.New(rand.NewPCG(1, 2))
	want := map[string]int{}
	var commits atomic.Int64
	var writers sync.WaitGroup
	const writes = 45
	for i := range writes {
		keys := []string{fmt.Sprint("key ", random.IntN(12)), fmt.Sprint("key ", random.IntN(12))}
		want[keys[0]]++
		want[keys[1]]++
		write := stores[i%3].WriteKeyed
		if i%10 == 0 {
			write = stores[i%3].Write
		}
		writers.Go(func() {
			err := write(t.Context(), func(tx *db.WriteTx) error {
				addOne(tx, keys[0])
				addOne(tx, keys[1])
				tx.AfterCommit(func() { commits.Add(1) })
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	for key, n := range want {
		got := columnOf[[]byte](t, stores[0], "SELECT value FROM meta WHERE name = $1", key)
		if len(got) != 1 || string(got[0]) != strconv.Itoa(n) {
			t.Errorf("%s was counted %s times, not %d", key, got, n)
		}
	}
	if commits.Load() != writes {
		t.Errorf("%d writes were followed by %d commits", writes, commits.Load())
	}
}

// holdKey starts a write that stops once it has a key, and returns what lets it go on.
func holdKey(t *testing.T, store *db.DB, key string) (thaw func()) {
	t.Helper()
	holding, thawed, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		_ = store.WriteKeyed(context.Background(), func(tx *db.WriteTx) error { // a slow machine may lose its lock
			addOne(tx, key)
			tx.Signal(key)
			tx.Flush()
			close(holding)
			<-thawed
			return nil
		})
	}()
	<-holding
	return func() {
		close(thawed)
		<-ended
	}
}

func TestAFrozenWriteHoldsUpOnlyThoseAboutItsKey(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	frozen, other := openAt(t, address), openAt(t, address)
	add := func(sender, key string) {
		ctx, ticket := fair.Issue(t.Context(), fair.Stores)
		ticket.PaidBy(sender, nil)
		err := other.WriteKeyed(ctx, func(tx *db.WriteTx) error {
			addOne(tx, key)
			tx.Signal(key)
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
	thaw := holdKey(t, frozen, "busy")
	var passed atomic.Int64
	var flood sync.WaitGroup
	for range 40 { // more than there are writers
		flood.Go(func() {
			add("flood", "busy")
			passed.Add(1)
		})
	}
	rig.Eventually(t, "the flood waits", func() bool { return other.Crowded(t.Context(), 1) })

	add("owner", "free")
	if _, err := other.Settled(t.Context(), "signals"); err != nil {
		t.Error(err)
	}
	if passed.Load() > 0 {
		t.Error("the owner's write came only after the frozen one had lost its lock")
	}
	thaw()
	flood.Wait()
}

func TestNoRowTurnsUpBehindASettledOne(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	slow, quick := openAt(t, address), openAt(t, address)
	var committing sync.WaitGroup
	committing.Go(func() {
		err := slow.WriteKeyed(t.Context(), func(tx *db.WriteTx) error {
			tx.Signal("first numbered")
			tx.ExecAtCommit("SELECT pg_sleep(1)") // as a slow disk would
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
	rig.Eventually(t, "the slow write has its number", func() bool {
		return columnOf[bool](t, quick, "SELECT is_called FROM signals_id_seq")[0]
	})
	err := quick.WriteKeyed(t.Context(), func(tx *db.WriteTx) error {
		tx.Signal("first committed")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	settled, err := quick.Settled(t.Context(), "signals")
	got := columnOf[string](t, quick, "SELECT subject FROM signals WHERE id <= $1 ORDER BY id", settled)
	if err != nil || !slices.Equal(got, []string{"first numbered", "first committed"}) {
		t.Errorf("up to %d there are %q (%v)", settled, got, err)
	}
	committing.Wait()
}

func TestWorkThatIsCalledOffWhileItsLockIsAwaitedIsNotDone(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	owner, upkeep := openAt(t, address), openAt(t, address)
	writeOrStop(t, owner, putName("called off"))
	writeOrStop(t, owner, putName("due"))
	var due []string
	var sweeping sync.WaitGroup
	err := owner.WriteKeyed(t.Context(), func(tx *db.WriteTx) error {
		tx.Lock("called off")
		tx.Count("DELETE FROM meta WHERE name = 'called off'")
		var began atomic.Bool
		sweeping.Go(func() {
			_ = upkeep.WriteKeyed(t.Context(), func(tx *db.WriteTx) error { // a failure leaves nothing due
				tx.Flush()
				began.Store(true)
				due = tx.LockAll("SELECT name FROM meta")
				return nil
			})
		})
		rig.Eventually(t, "the sweep has begun", began.Load)
		return nil
	})
	sweeping.Wait()
	if err != nil || !slices.Equal(due, []string{"due"}) {
		t.Errorf("%q came due (%v)", due, err)
	}
}

func TestARehearsalLeavesNothingAtTheCommit(t *testing.T) {
	t.Parallel()
	store := dbtest.Open(t, dbtest.Options(t, time.Now))
	err := store.WriteKeyed(t.Context(), func(tx *db.WriteTx) error {
		tx.Signal("before")
		tx.Rehearse(func() (keep bool) {
			tx.Signal("kept")
			tx.Rehearse(func() (keep bool) {
				tx.Signal("pretended")
				return false
			})
			return true
		})
		return nil
	})
	got := columnOf[string](t, store, "SELECT subject FROM signals ORDER BY id")
	if err != nil || !slices.Equal(got, []string{"before", "kept"}) {
		t.Errorf("the signals are %q (%v)", got, err)
	}
}

func TestAWriteThatPersistsIsNotRunAgain(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	frozen, other := openAt(t, address), openAt(t, address)
	thaw := holdKey(t, frozen, "shared")
	var patientRuns, hastyRuns atomic.Int64
	var writers sync.WaitGroup
	write := func(runs *atomic.Int64, persists bool) {
		err := other.WriteKeyed(t.Context(), func(tx *db.WriteTx) error {
			runs.Add(1)
			if persists {
				tx.Persist()
			}
			addOne(tx, "shared")
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
	writers.Go(func() { write(&patientRuns, true) })
	writers.Go(func() { write(&hastyRuns, false) })
	rig.Eventually(t, "an ordinary write has started again twice", func() bool { return hastyRuns.Load() > 2 })
	thaw()
	writers.Wait()
	if patientRuns.Load() != 1 {
		t.Errorf("it ran %d times", patientRuns.Load())
	}
}
