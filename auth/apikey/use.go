package apikey

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"holdfast/internal/db"
)

// noteUseEvery is how often a busy key's use is written down.
const noteUseEvery = time.Minute

type use struct {
	at   time.Time
	from netip.Addr
}

// uses are those that have not been written yet, by key.
type uses struct {
	mu     sync.Mutex
	latest map[string]use
}

func (s *Store) noteUse(k *known, from netip.Addr) {
	now := s.db.Now()
	if now.Sub(time.UnixMilli(k.noted.Load())).Abs() < noteUseEvery {
		return
	}
	k.noted.Store(now.UnixMilli())
	s.uses.mu.Lock()
	defer s.uses.mu.Unlock()
	if s.uses.latest == nil {
		s.uses.latest = map[string]use{}
	}
	s.uses.latest[k.ID] = use{at: now, from: from}
}

func (u *uses) take() map[string]use {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.latest
	u.latest = nil
	return taken
}

// WriteUses writes down when and from where keys were last used.
func (s *Store) WriteUses(ctx context.Context) error {
	unwritten := s.uses.take()
	if len(unwritten) == 0 {
		return nil
	}
	return s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		for id, u := range unwritten {
			tx.Exec("UPDATE api_keys SET used = $2, used_from = $3 WHERE id = $1", id, u.at, u.from.String())
		}
		return nil
	})
}
