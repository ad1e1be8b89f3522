package db_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/rig"
)

func openAt(t *testing.T, address string) *db.DB {
	t.Helper()
	return dbtest.Open(t, db.Options{URL: address, Connections: 18, Clock: time.Now})
}

func putName(name string) func(*db.WriteTx) error {
	return func(tx *db.WriteTx) error {
		tx.Exec("INSERT INTO meta (name, value) VALUES ($1, $2)", name, []byte{1})
		return nil
	}
}

func columnOf[T any](t *testing.T, store *db.DB, query string, args ...any) (all []T) {
	t.Helper()
	if err := store.Read(t.Context(), func(tx db.ReadTx) error {
		all = db.Column[T](tx, query, args...)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

func writeOrStop(t *testing.T, store *db.DB, fn func(*db.WriteTx) error) {
	t.Helper()
	if err := store.Write(t.Context(), fn); err != nil {
		t.Fatal(err)
	}
}

func TestTextIsAlikeOnBothEngines(t *testing.T) {
	t.Parallel()
	store := dbtest.Open(t, dbtest.Options(t, time.Now))
	for _, name := range []string{"é", "b", "a-z", "B", "ab", "nul\x00", "bad\xff"} {
		writeOrStop(t, store, putName(name))
	}
	want := []string{"B", "a-z", "ab", "b", "bad\uFFFD", "nul\uFFFD", "é"}
	if got := columnOf[string](t, store, "SELECT name FROM meta ORDER BY name"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	type named string
	if got := columnOf[string](t, store, "SELECT name FROM meta WHERE name = $1", named("ab\x00")); got != nil {
		t.Errorf("text with a NUL found %q", got)
	}
}

func TestInstancesOpeningTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	var opening sync.WaitGroup
	for range 5 {
		opening.Go(func() {
			if store, err := db.Open(t.Context(), db.Options{URL: address, Clock: time.Now}); err != nil {
				t.Error(err)
			} else {
				store.Close()
			}
		})
	}
	opening.Wait()
	versions := columnOf[int](t, openAt(t, address), "SELECT version_id FROM goose_db_version ORDER BY version_id")
	if len(versions) < 2 || len(slices.Compact(slices.Clone(versions))) != len(versions) {
		t.Errorf("the versions applied are %v", versions)
	}
}

func TestServerDefaultsCannotWeakenAWrite(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t) + "&synchronous_commit=off&default_transaction_isolation=serializable"
	stores := []*db.DB{openAt(t, address), openAt(t, address), openAt(t, address)}
	var writers sync.WaitGroup
	for i := range 90 {
		writers.Go(func() {
			err := stores[i%3].Write(t.Context(), func(tx *db.WriteTx) error {
				var rows int
				var synced string
				tx.Row("SELECT COUNT(*), current_setting('synchronous_commit') FROM meta").Scan(&rows, &synced)
				if synced != "on" {
					return fmt.Errorf("synchronous_commit is %q", synced)
				}
				return putName(fmt.Sprint(rows))(tx) // collides unless every earlier write is seen
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
}

func TestAFrozenInstanceLosesTheLock(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	frozen, other := openAt(t, address), openAt(t, address)
	holding, thaw, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- frozen.Write(t.Context(), func(tx *db.WriteTx) error {
			err := putName("before the freeze")(tx)
			tx.Flush()
			close(holding)
			<-thaw
			return errors.Join(err, putName("after the freeze")(tx))
		})
	}()
	<-holding
	err := other.Write(t.Context(), putName("other"))
	close(thaw)
	if err != nil {
		t.Errorf("the other instance's write: %v", err)
	}
	if err := <-ended; !errors.Is(err, db.ErrUnavailable) {
		t.Errorf("the write that lost its lock returned %v", err)
	}
	writeOrStop(t, frozen, putName("thawed"))
	got := columnOf[string](t, other, "SELECT name FROM meta ORDER BY name")
	if !slices.Equal(got, []string{"other", "thawed"}) {
		t.Errorf("the database has %q", got)
	}
}

func TestALongWriteElsewhereRefusesTheWholeQueue(t *testing.T) {
	t.Parallel()
	address := dbtest.PostgresURL(t)
	busy, other := openAt(t, address), openAt(t, address)
	writeOrStop(t, other, putName("first"))
	holding, ended := make(chan struct{}), make(chan error)
	var enough atomic.Bool
	go func() {
		ended <- busy.Write(t.Context(), func(tx *db.WriteTx) error {
			for close(holding); !enough.Load() && tx.Err() == nil; {
				tx.Count("SELECT pg_sleep(0.1)")
			}
			return nil
		})
	}()
	<-holding
	began := time.Now()
	var waiting sync.WaitGroup
	for i := range 20 {
		waiting.Go(func() {
			if err := other.Write(t.Context(), putName(fmt.Sprint(i))); !errors.Is(err, db.ErrUnavailable) {
				t.Errorf("got %v", err)
			}
		})
	}
	waiting.Wait()
	if time.Since(began) > 18*time.Second {
		t.Errorf("the last write waited %v", time.Since(began))
	}
	enough.Store(true)
	if err := <-ended; err != nil {
		t.Errorf("the long write: %v", err)
	}
	writeOrStop(t, other, putName("second"))
}

func TestALostConnectionCostsNoRequest(t *testing.T) {
	t.Parallel()
	relay := dbtest.NewRelay(t, dbtest.PostgresURL(t))
	name := rand.Text()
	store := openAt(t, relay.URL+"&application_name="+name)
	for i := range 8 {
		writeOrStop(t, store, putName(fmt.Sprint(i)))
		if got := columnOf[string](t, store, "SELECT name FROM meta"); len(got) != i+1 {
			t.Fatalf("after %d writes, the database has %q", i+1, got)
		}
		if i%2 == 0 {
			relay.Cut()
			relay.Restore()
		} else { // as a server that is shutting down does
			terminate := "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity " +
				"WHERE application_name = '" + name + "'"
			dbtest.Exec(t, relay.URL, terminate)
		}
	}
}

func TestASilentServerStallsNobodyForLong(t *testing.T) {
	t.Parallel()
	relay := dbtest.NewRelay(t, dbtest.PostgresURL(t))
	store := openAt(t, relay.URL)
	writeOrStop(t, store, putName("first"))
	read := func(tx db.ReadTx) error { tx.Exists("SELECT 1 FROM meta"); return nil }

	relay.Freeze()
	began := time.Now()
	var waiting sync.WaitGroup
	for i := range 300 { // more than the queue and the readers hold
		waiting.Go(func() {
			errs := []error{store.Write(t.Context(), putName(fmt.Sprint(i))), store.Read(t.Context(), read)}
			for _, err := range errs {
				if !errors.Is(err, db.ErrUnavailable) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
	waiting.Wait()
	if time.Since(began) > 11*time.Second {
		t.Errorf("the last caller waited %v", time.Since(began))
	}

	relay.Restore()
	rig.Eventually(t, "the database is used again", func() bool {
		return store.Write(t.Context(), putName("second")) == nil
	})
	got := columnOf[string](t, store, "SELECT name FROM meta ORDER BY name")
	if !slices.Equal(got, []string{"first", "second"}) {
		t.Errorf("the database has %q", got)
	}
}

func TestOpenErrorsHoldNoPassword(t *testing.T) {
	t.Parallel()
	const password = "never-to-be-shown"
	wrong, err := url.Parse(dbtest.PostgresURL(t))
	if err != nil {
		t.Fatal(err)
	}
	wrong.User = url.UserPassword("no_such_user", password)
	for _, address := range []string{
		wrong.String(),
		"postgres://holdfast:" + password + "%zz@127.0.0.1:port/holdfast",
		"postgres://127.0.0.1/holdfast?sslmode=sometimes&password=" + password,
		"host=127.0.0.1 password = '" + password,
	} {
		if _, err := db.Open(t.Context(), db.Options{URL: address, Clock: time.Now}); err == nil ||
			strings.Contains(err.Error(), password) || !strings.Contains(err.Error(), "database_url") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

// copyPair is a SQLite database and an unused PostgreSQL one, each with a table that the
// copy cannot know by name.
func copyPair(t *testing.T, check string) (source, target *db.DB) {
	t.Helper()
	address := dbtest.PostgresURL(t)
	source = dbtest.Open(t, db.Options{Path: filepath.Join(t.TempDir(), "holdfast.db"), Scratch: true, Clock: time.Now})
	target = openAt(t, address)
	dbtest.Exec(t, address, "CREATE TABLE later (id BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, "+
		"words TEXT "+check+", data BYTEA)")
	writeOrStop(t, source, func(tx *db.WriteTx) error {
		tx.Exec("CREATE TABLE later (id INTEGER PRIMARY KEY AUTOINCREMENT, words TEXT, data BLOB)")
		tx.Exec(`INSERT INTO later (words, data) VALUES ($1, x'005cff'), ('', x''), ('none', NULL), ('gone', NULL)`,
			"tab\t\\N\nहिन्दी")
		tx.Exec("DELETE FROM later WHERE words = 'gone'")
		return putName("kept")(tx)
	})
	return source, target
}

func TestCopyKeepsValuesAndSequences(t *testing.T) {
	t.Parallel()
	source, target := copyPair(t, "")
	copied, err := source.CopyTo(t.Context(), target)
	if err != nil || !slices.Contains(copied, db.Copied{Table: "later", Rows: 3}) {
		t.Fatalf("copied %v, %v", copied, err)
	}
	writeOrStop(t, target, func(tx *db.WriteTx) error {
		tx.Exec("INSERT INTO later (words) VALUES ('new')")
		return nil
	})
	got := columnOf[string](t, target,
		"SELECT id || '|' || words || '|' || COALESCE(encode(data, 'hex'), 'null') FROM later ORDER BY id")
	if want := []string{"1|tab\t\\N\nहिन्दी|005cff", "2||", "3|none|null", "5|new|null"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := source.CopyTo(t.Context(), target); !errors.Is(err, db.ErrUsed) {
		t.Errorf("a second copy returned %v", err)
	}
}

func TestAFailedCopyLeavesNothing(t *testing.T) {
	t.Parallel()
	source, target := copyPair(t, "CHECK (words <> 'none')")
	if _, err := source.CopyTo(t.Context(), target); err == nil || !strings.Contains(err.Error(), "table later") {
		t.Fatalf("got %v", err)
	}
	if got := columnOf[string](t, target, "SELECT name FROM meta"); got != nil {
		t.Errorf("an earlier table kept %q", got)
	}
}
