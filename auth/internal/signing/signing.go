// Package signing keeps the keys that sign ID tokens.
//
// Keys are made when first needed, never at start-up. The database alone says which
// key signs and which are published, so all instances agree at every moment.
package signing

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"sync"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/fair"
	"holdfast/internal/secret"
	"holdfast/limits"
)

const keyBits = 2048

// Key signs ID tokens. It is RSA, the one kind that every client must accept.
type Key struct {
	ID      string
	Private *rsa.PrivateKey
}

// Sealed is a key as it is stored.
type Sealed struct {
	ID      string
	private []byte
	starts  time.Time // it signs from then until a newer key starts
}

// Generate makes a key. That is slow, so it must not be done in a write.
func Generate(keys *secret.Keys) (Sealed, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return Sealed{}, err
	}
	id := secret.NewID()
	return Sealed{ID: id, private: keys.Seal("signing key "+id, x509.MarshalPKCS1PrivateKey(private))}, nil
}

// Publish stores the key, to sign from a given time.
func (k Sealed) Publish(tx *db.WriteTx, starts time.Time) {
	tx.Exec("INSERT INTO signing_keys (id, secret, starts) VALUES ($1, $2, $3)", k.ID, k.private, starts)
}

// WithdrawAll deletes every key, so that apps stop accepting what they signed.
func WithdrawAll(tx *db.WriteTx) { tx.Exec("DELETE FROM signing_keys") }

// Ring hands out the keys, and replaces them as they age.
type Ring struct {
	db     *db.DB
	keys   *secret.Keys
	policy *limits.Policy

	parsed sync.Map   // id to *rsa.PrivateKey
	making sync.Mutex // so that two requests do not each make a key
}

// NewRing makes no key yet.
func NewRing(database *db.DB, keys *secret.Keys, policy *limits.Policy) *Ring {
	return &Ring{db: database, keys: keys, policy: policy}
}

// Signer returns the newest key that has started.
func (r *Ring) Signer(ctx context.Context) (Key, error) {
	live, err := r.current(ctx)
	if err != nil {
		return Key{}, err
	}
	for len(live) > 1 && live[0].starts.After(r.db.Now()) {
		live = live[1:]
	}
	return r.open(live[0])
}

// Published returns the keys that apps should accept, by id.
func (r *Ring) Published(ctx context.Context) (map[string]*rsa.PublicKey, error) {
	live, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	published := map[string]*rsa.PublicKey{}
	for _, sealed := range live {
		key, err := r.open(sealed)
		if err != nil {
			return nil, err
		}
		published[key.ID] = &key.Private.PublicKey
	}
	return published, nil
}

// live returns, newest first, any key that is yet to start, the one that signs, and
// those whose tokens may still be live. It also says whether a new key is due.
func (r *Ring) live(tx db.ReadTx) (live []Sealed, due bool) {
	for row := range tx.Rows("SELECT id, secret, starts FROM signing_keys ORDER BY serial DESC") {
		var k Sealed
		row.Scan(&k.ID, &k.private, &k.starts)
		live = append(live, k)
		// Twice a token's life leaves room for clocks that differ.
		if tx.Now().Sub(k.starts) >= 2*r.policy.OIDCTokenLife {
			break
		}
	}
	return live, len(live) == 0 || tx.Now().Sub(live[0].starts) >= r.policy.OIDCKeyLife
}

func (r *Ring) readLive(ctx context.Context) (live []Sealed, due bool, err error) {
	err = r.db.Read(ctx, func(tx db.ReadTx) error {
		live, due = r.live(tx)
		return nil
	})
	return live, due, err
}

// current returns the live keys, after making the next one if that is due.
func (r *Ring) current(ctx context.Context) ([]Sealed, error) {
	live, due, err := r.readLive(ctx)
	if err != nil || !due {
		return live, err
	}
	r.making.Lock()
	defer r.making.Unlock()
	live, due, err = r.readLive(ctx)
	if err != nil || !due {
		return live, err
	}
	next, err := Generate(r.keys)
	if err != nil {
		return nil, err
	}
	err = r.db.Write(fair.Own(context.WithoutCancel(ctx)), func(tx *db.WriteTx) error {
		r.succeed(tx, next)
		live, _ = r.live(tx)
		return nil
	})
	return live, err
}

// succeed publishes the next key, and deletes those that are no longer live.
func (r *Ring) succeed(tx *db.WriteTx, next Sealed) {
	live, due := r.live(tx)
	switch {
	case !due: // another instance was quicker
	case len(live) == 0:
		next.Publish(tx, tx.Now())
	default:
		oldest := live[len(live)-1]
		tx.Exec("DELETE FROM signing_keys WHERE serial < (SELECT serial FROM signing_keys WHERE id = $1)", oldest.ID)
		next.Publish(tx, tx.Now().Add(r.policy.OIDCKeyNotice)) // apps that cache the keys learn of it first
	}
}

func (r *Ring) open(k Sealed) (Key, error) {
	if private, ok := r.parsed.Load(k.ID); ok {
		return Key{ID: k.ID, Private: private.(*rsa.PrivateKey)}, nil
	}
	plain, err := r.keys.Open("signing key "+k.ID, k.private)
	if err != nil {
		return Key{}, fmt.Errorf("signing key %s: %w", k.ID, err)
	}
	private, err := x509.ParsePKCS1PrivateKey(plain)
	if err != nil {
		return Key{}, fmt.Errorf("signing key %s: %w", k.ID, err)
	}
	r.parsed.Store(k.ID, private)
	return Key{ID: k.ID, Private: private}, nil
}
