package db_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
)

var errRefused = errors.New("refused")

func open(t *testing.T) (*db.DB, db.Options) {
	o := dbtest.Options(t, new(dbtest.Clock).Now)
	return dbtest.Open(t, o), o
}

func put(tx *db.WriteTx, id string) {
	tx.Exec("INSERT INTO counters (id, tally, expires) VALUES ($1, $2, $3)", id, []byte{0}, tx.Now())
}

func write(t *testing.T, store *db.DB, fn func(*db.WriteTx)) {
	t.Helper()
	if err := store.Write(t.Context(), func(tx *db.WriteTx) error { fn(tx); return nil }); err != nil {
		t.Fatal(err)
	}
}

func wantStored(t *testing.T, store *db.DB, want ...string) {
	t.Helper()
	var got []string
	err := store.Read(t.Context(), func(tx db.ReadTx) error {
		got = db.Column[string](tx, "SELECT id FROM counters ORDER BY id")
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("stored %q (%v), want %q", got, err, want)
	}
}

func TestWritesThatShareACommitFailAlone(t *testing.T) {
	store, _ := open(t)
	endings := map[string]struct {
		end  func(*db.WriteTx) error
		want string
	}{
		"done":     {func(*db.WriteTx) error { return nil }, ""},
		"refused":  {func(*db.WriteTx) error { return errRefused }, "refused"},
		"kept":     {func(tx *db.WriteTx) error { tx.CommitDespiteError(); return errRefused }, "refused"},
		"panicked": {func(tx *db.WriteTx) error { tx.CommitDespiteError(); panic("oops") }, "panic: oops"},
		"broken": {func(tx *db.WriteTx) error {
			tx.CommitDespiteError()
			put(tx, "broken")
			return nil
		}, "unavailable"},
	}
	var asked, writers sync.WaitGroup
	var committed, afterwards sync.Map
	asked.Add(len(endings))
	for id, c := range endings {
		writers.Go(func() {
			asked.Done()
			err := store.Write(t.Context(), func(tx *db.WriteTx) error {
				asked.Wait() // the first write holds its commit open for the others
				put(tx, id)
				tx.AfterCommit(func() { committed.Store(id, true) })
				tx.AfterCommitInCaller(func(context.Context) { afterwards.Store(id, true) })
				return c.end(tx)
			})
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v", id, err)
			}
			_, quick := committed.Load(id)
			if _, slow := afterwards.Load(id); quick != slow || quick != (id == "done" || id == "kept") {
				t.Errorf("%s: AfterCommit ran: %v, AfterCommitInCaller ran: %v", id, quick, slow)
			}
		})
	}
	writers.Wait()
	wantStored(t, store, "done", "kept")
}

func TestTwoHandlesWriteOneAtATime(t *testing.T) {
	first, o := open(t)
	var writers sync.WaitGroup
	for _, store := range slices.Repeat([]*db.DB{first, dbtest.Open(t, o)}, 4) {
		writers.Go(func() {
			err := store.Write(t.Context(), func(tx *db.WriteTx) error {
				var n int
				tx.Row("SELECT COUNT(*) FROM counters").Scan(&n)
				put(tx, string(rune('a'+n)))
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantStored(t, first, strings.Split("abcdefgh", "")...)
}

func TestARehearsalIsKeptOnlyIfAsked(t *testing.T) {
	store, _ := open(t)
	var ran []string
	write(t, store, func(tx *db.WriteTx) {
		put(tx, "before")
		for _, id := range []string{"dropped", "kept"} {
			tx.Rehearse(func() bool {
				put(tx, id)
				tx.AfterCommit(func() { ran = append(ran, id) })
				return id == "kept"
			})
		}
	})
	wantStored(t, store, "before", "kept")
	if !slices.Equal(ran, []string{"kept"}) {
		t.Errorf("ran %q", ran)
	}
}

func TestASignalReachesEveryHandle(t *testing.T) {
	first, o := open(t)
	second := dbtest.Open(t, o)
	here, there := db.NewCache[int](first, 10), db.NewCache[int](second, 10)
	stale := first.Stamp()
	there.Put("key", "subject", second.Stamp(), 1)
	if _, ok := there.Get("key"); !ok {
		t.Fatal("nothing was cached")
	}
	write(t, first, func(tx *db.WriteTx) { tx.Signal("subject") })
	here.Put("key", "subject", stale, 1)
	if _, ok := here.Get("key"); ok {
		t.Error("a value read before the signal was served")
	}
	// The watcher polls on the wall clock, which cannot be injected.
	tooLate, tick := time.After(2*time.Second), time.Tick(10*time.Millisecond)
	for ok := true; ok; _, ok = there.Get("key") {
		select {
		case <-tooLate:
			t.Fatal("the other handle still serves the value")
		case <-tick:
		}
	}
}

func TestSweepingEverySliceDropsOnlyWhatExpired(t *testing.T) {
	store, _ := open(t)
	write(t, store, func(tx *db.WriteTx) {
		for _, id := range []string{"0000", "7fff", "ffffr", "abcd"} {
			put(tx, id)
		}
		tx.Exec("UPDATE counters SET expires = $1 WHERE id = 'abcd'", tx.Now().Add(time.Millisecond))
		for slice := range 256 {
			tx.Sweep("counters", uint8(slice))
		}
	})
	wantStored(t, store, "abcd")
}

func TestANewerFormatIsRefused(t *testing.T) {
	store, o := open(t)
	write(t, store, func(tx *db.WriteTx) {
		tx.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)")
	})
	if _, err := db.Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), "run the newer Holdfast") {
		t.Errorf("got %v", err)
	}
}

func TestAClosedDatabaseIsUnavailable(t *testing.T) {
	store, _ := open(t)
	store.Close()
	if err := store.Write(t.Context(), func(*db.WriteTx) error { return nil }); !errors.Is(err, db.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestProgramsOpeningANewFileTogetherAllStart(t *testing.T) {
	t.Parallel()
	for range 3 {
		o := db.Options{Path: filepath.Join(t.TempDir(), "holdfast.db"), Clock: time.Now}
		var opening sync.WaitGroup
		for range 4 {
			opening.Go(func() {
				if store, err := db.Open(t.Context(), o); err != nil {
					t.Error(err)
				} else {
					store.Close()
				}
			})
		}
		opening.Wait()
	}
}
