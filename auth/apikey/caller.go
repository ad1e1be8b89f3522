package apikey

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"holdfast/internal/db"
	"holdfast/internal/problem"
)

// Problems with who is calling.
var (
	ErrWrongKey = problem.New(http.StatusUnauthorized, "wrong_key",
		"send a live API key in the header Authorization: Bearer KEY")
	ErrNotPermitted = problem.New(http.StatusForbidden, "not_permitted", "the key lacks the permission for that")
)

// Caller is the key behind one request. The zero value may do nothing.
type Caller struct {
	Key
	store  *Store
	known  *known
	repeat repeat
}

// known is what a process remembers of a key that was made here.
type known struct {
	Key
	revoked  bool
	noted    atomic.Int64 // when its use was last noted, in Unix milliseconds
	searches *semaphore.Weighted
}

// Authenticate returns the caller that has a key.
// A wrong key is charged to its source. Neither writes, and a cached key costs no query.
func (s *Store) Authenticate(ctx context.Context, token string, source netip.Addr) (Caller, error) {
	k, err := s.recognise(ctx, token)
	if err != nil {
		return Caller{}, err
	}
	if k == nil || k.revoked {
		if err := s.limits.WrongKey(ctx, source); err != nil {
			return Caller{}, err
		}
		return Caller{}, ErrWrongKey
	}
	s.noteUse(k, source)
	return Caller{Key: k.Key, store: s, known: k}, nil
}

// recognise returns nil for a key that was never made here.
func (s *Store) recognise(ctx context.Context, token string) (*known, error) {
	k, cached := s.known.Get(token)
	if cached {
		return k, nil
	}
	if !s.madeHere(token) {
		return nil, nil
	}
	id := s.idOf(token)
	stamp := s.db.Stamp()
	var found []Key
	err := s.db.Read(ctx, func(tx db.ReadTx) error {
		found = find(tx, "WHERE id = $1", id)
		return nil
	})
	if err != nil {
		return nil, err
	}
	k = &known{revoked: len(found) == 0, searches: semaphore.NewWeighted(1)}
	if !k.revoked {
		k.Key = found[0]
		k.noted.Store(k.Used.UnixMilli())
	}
	s.known.Put(strings.Clone(token), id, stamp, k)
	return k, nil
}

// Need refuses a caller that lacks a permission.
func (by Caller) Need(p Permission) error {
	if by.store == nil || !slices.Contains(by.May, p) {
		return ErrNotPermitted
	}
	return nil
}

// Recheck refuses, inside a write, a key that has been revoked since its request began.
func (by Caller) Recheck(tx db.ReadTx) error {
	if !tx.Exists("SELECT 1 FROM api_keys WHERE id = $1", by.ID) {
		return ErrWrongKey
	}
	return nil
}

// Pay charges the request in ctx to the key, or returns a *limits.Refusal.
func (by Caller) Pay(ctx context.Context) error { return by.store.limits.ChargeKeyRequest(ctx, by.ID) }

// ChargeText charges one text to the key's day, or charges nothing and returns a *limits.Refusal.
func (by Caller) ChargeText(tx *db.WriteTx) error { return by.store.limits.ChargeKeyText(tx, by.ID) }

// InTurn runs a search once the key's earlier ones are done, so that one key
// cannot keep all of the database's readers busy.
func (by Caller) InTurn(ctx context.Context, search func()) error {
	if err := by.known.searches.Acquire(ctx, 1); err != nil {
		return err
	}
	defer by.known.searches.Release(1)
	search()
	return nil
}
