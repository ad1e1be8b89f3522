package auth

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"sync"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
)

// Keys are made when first needed, never at start-up. The database alone says which
// key signs and which are published, so all instances agree at every moment.

const signingKeyBits = 2048

// SigningKey signs ID tokens. It is RSA, the one kind that every client must accept.
type SigningKey struct {
	ID      string
	Private *rsa.PrivateKey
}

type storedKey struct {
	id     string
	sealed []byte
	starts time.Time // it signs from then until a newer key starts
}

// keyring saves parsing a key twice, and making two at once.
type keyring struct {
	parsed sync.Map // id to *rsa.PrivateKey
	making sync.Mutex
}

// liveKeys returns, newest first, any key that is yet to start, the one that signs,
// and those whose tokens may still be live.
func (s *Service) liveKeys(tx db.ReadTx) (live []storedKey) {
	for row := range tx.Rows("SELECT id, secret, starts FROM signing_keys ORDER BY serial DESC") {
		var k storedKey
		row.Scan(&k.id, &k.sealed, &k.starts)
		// Twice a token's life leaves room for clocks that differ.
		if live = append(live, k); tx.Now().Sub(k.starts) >= 2*s.policy.OIDCTokenLife {
			break
		}
	}
	return live
}

func (s *Service) keyIsDue(live []storedKey, now time.Time) bool {
	return len(live) == 0 || now.Sub(live[0].starts) >= s.policy.OIDCKeyLife
}

// currentKeys is liveKeys, after making the next key if that is due.
func (s *Service) currentKeys(ctx context.Context) (live []storedKey, err error) {
	var due bool
	load := func(tx db.ReadTx) error {
		live = s.liveKeys(tx)
		due = s.keyIsDue(live, tx.Now())
		return nil
	}
	if err := s.db.Read(ctx, load); err != nil || !due {
		return live, err
	}
	s.keyring.making.Lock()
	defer s.keyring.making.Unlock()
	if err := s.db.Read(ctx, load); err != nil || !due {
		return live, err
	}
	next, err := s.newSigningKey()
	if err != nil {
		return nil, err
	}
	err = s.db.Write(context.WithoutCancel(ctx), func(tx *db.WriteTx) error {
		if err := load(tx); err != nil || !due { // another instance was quicker
			return err
		}
		if next.starts = tx.Now(); len(live) > 0 {
			next.starts = tx.Now().Add(s.policy.OIDCKeyNotice) // apps that cache the keys learn of it first
			tx.Exec("DELETE FROM signing_keys WHERE serial < (SELECT serial FROM signing_keys WHERE id = $1)", live[len(live)-1].id)
		}
		next.insert(tx)
		return load(tx)
	})
	return live, err
}

func (s *Service) newSigningKey() (storedKey, error) {
	private, err := rsa.GenerateKey(rand.Reader, signingKeyBits)
	if err != nil {
		return storedKey{}, err
	}
	id := secret.NewID()
	return storedKey{id: id, sealed: s.keys.Seal("signing key "+id, x509.MarshalPKCS1PrivateKey(private))}, nil
}

func (k storedKey) insert(tx *db.WriteTx) {
	tx.Exec("INSERT INTO signing_keys (id, secret, starts) VALUES ($1, $2, $3)", k.id, k.sealed, k.starts)
}

func (s *Service) openKey(k storedKey) (SigningKey, error) {
	if private, ok := s.keyring.parsed.Load(k.id); ok {
		return SigningKey{ID: k.id, Private: private.(*rsa.PrivateKey)}, nil
	}
	plain, err := s.keys.Open("signing key "+k.id, k.sealed)
	if err != nil {
		return SigningKey{}, fmt.Errorf("signing key %s: %w", k.id, err)
	}
	private, err := x509.ParsePKCS1PrivateKey(plain)
	if err != nil {
		return SigningKey{}, fmt.Errorf("signing key %s: %w", k.id, err)
	}
	s.keyring.parsed.Store(k.id, private)
	return SigningKey{ID: k.id, Private: private}, nil
}

// signingKey returns the newest key that has started.
func (s *Service) signingKey(ctx context.Context) (SigningKey, error) {
	live, err := s.currentKeys(ctx)
	if err != nil {
		return SigningKey{}, err
	}
	for len(live) > 1 && live[0].starts.After(s.db.Now()) {
		live = live[1:]
	}
	return s.openKey(live[0])
}

// PublishedKeys returns the keys that apps should accept, by id.
func (s *Service) PublishedKeys(ctx context.Context) (map[string]*rsa.PublicKey, error) {
	live, err := s.currentKeys(ctx)
	if err != nil {
		return nil, err
	}
	published := map[string]*rsa.PublicKey{}
	for _, stored := range live {
		key, err := s.openKey(stored)
		if err != nil {
			return nil, err
		}
		published[key.ID] = &key.Private.PublicKey
	}
	return published, nil
}

// RotateSigningKey makes a new key sign at once, and returns its id. With withdraw,
// older keys are deleted instead of staying published while their tokens live.
func (s *Service) RotateSigningKey(ctx context.Context, by Actor, reason string, withdraw bool) (string, error) {
	next, err := s.newSigningKey()
	if err != nil {
		return "", err
	}
	return next.id, s.administer(ctx, by, reason, func(tx *db.WriteTx, reason string) error {
		if withdraw {
			tx.Exec("DELETE FROM signing_keys")
		}
		next.starts = tx.Now()
		next.insert(tx)
		events.Record(tx, events.Event{Kind: events.SigningKeyRotated, Actor: by.name, Detail: reason})
		return nil
	})
}
