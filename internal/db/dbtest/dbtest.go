// Package dbtest is where every test gets its database, so that one place
// decides which engine the suite runs on.
package dbtest

import (
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db"
)

// Options names a new, empty database that lasts as long as the test. Opening
// the same options again is a restart, or a second instance.
func Options(t testing.TB, clock func() time.Time) db.Options {
	if OnPostgres() {
		return db.Options{URL: PostgresURL(t), Connections: 18, Clock: clock}
	}
	return db.Options{Path: filepath.Join(t.TempDir(), "holdfast.db"), Scratch: true, Clock: clock}
}

// Open opens a database, and closes it when the test ends.
func Open(t testing.TB, o db.Options) *db.DB {
	t.Helper()
	store, err := db.Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

// Clock moves only when told to. The zero value is ready.
type Clock struct{ passed atomic.Int64 }

// Now reads the clock.
func (c *Clock) Now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(c.passed.Load()))
}

// Advance moves the clock, backwards if d is negative.
func (c *Clock) Advance(d time.Duration) { c.passed.Add(int64(d)) }
