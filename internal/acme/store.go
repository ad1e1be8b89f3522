package acme

import (
	"context"

	"golang.org/x/crypto/acme/autocert"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// store keeps the account key, the certificate and the challenges, encrypted.
type store struct {
	db        *db.DB
	keys      *secret.Keys
	directory string
}

// row names the authority too, so that a test authority's certificate does not outlast the test.
func (s store) row(name string) string { return "acme " + s.keys.Hash("acme", s.directory, name) }

func (s store) Get(ctx context.Context, name string) ([]byte, error) {
	var sealed []byte
	err := s.db.Read(ctx, func(tx db.ReadTx) error {
		found := tx.Row("SELECT value FROM meta WHERE name = $1", s.row(name)).Scan(&sealed)
		if !found {
			return autocert.ErrCacheMiss
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.keys.Open(s.row(name), sealed)
}

func (s store) Put(ctx context.Context, name string, data []byte) error {
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		tx.Exec(`INSERT INTO meta (name, value) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET value = excluded.value`, s.row(name), s.keys.Seal(s.row(name), data))
		return nil
	})
}

func (s store) Delete(ctx context.Context, name string) error {
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		tx.Exec("DELETE FROM meta WHERE name = $1", s.row(name))
		return nil
	})
}
