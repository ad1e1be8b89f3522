package account

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"holdfast/internal/db"
)

// A session check writes nothing. The use of sessions is gathered in memory, and
// written down in the background.

const (
	notesPerIdleLimit = 24
	notesPerWrite     = 200
)

// noteUseEvery is how often a busy session's use is written down. A crash can shorten
// its idle time by that much.
func (s *Store) noteUseEvery() time.Duration { return s.Policy.SessionIdle / notesPerIdleLimit }

func (s *Store) noteUse(a *activity, session *Session, now time.Time) {
	millis := now.UnixMilli()
	session.seen.Store(millis)
	if millis-session.stored.Load() >= s.noteUseEvery().Milliseconds() {
		session.stored.Store(millis)
		a.note(session.ID, now)
	}
}

// activity is the use of sessions, or of app passwords, that has not been written yet.
type activity struct {
	mu   sync.Mutex
	seen map[string]time.Time
}

func (a *activity) note(id string, at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seen == nil {
		a.seen = map[string]time.Time{}
	}
	a.seen[id] = at
}

func (a *activity) latest(id string, stored time.Time) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := a.seen[id]; at.After(stored) {
		return at
	}
	return stored
}

func (a *activity) unwritten() map[string]time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.seen)
}

// forget drops what has been written, but not a session that was used again meanwhile.
func (a *activity) forget(written map[string]time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.seen, func(id string, at time.Time) bool { return at.Equal(written[id]) })
}

func (s *Store) writeActivity(ctx context.Context, a *activity, mark func(*db.WriteTx, string, time.Time)) error {
	unwritten := a.unwritten()
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(unwritten)), notesPerWrite) {
		err := s.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
			for _, id := range ids {
				mark(tx, id, unwritten[id])
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	a.forget(unwritten)
	return nil
}

// MarkSessionUsed starts a session's idle time again.
func MarkSessionUsed(tx *db.WriteTx, id string, at time.Time) {
	tx.Exec("UPDATE sessions SET seen = $2 WHERE id = $1 AND seen < $2", id, at)
}
