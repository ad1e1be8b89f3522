package secret

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"holdfast/internal/db"
)

const (
	dataKeyName  = "data key"
	minKeyLength = 32
)

// Unlock returns the database's keys. The secret key is given, or else kept in
// the file at path, which is made along with a new database.
func Unlock(ctx context.Context, store *db.DB, given, path string) (*Keys, error) {
	var data []byte
	err := store.Write(ctx, func(tx *db.Tx) error {
		var wrapped []byte
		used := tx.Row("SELECT value FROM meta WHERE name = $1", dataKeyName).Scan(&wrapped)
		if tx.Err() != nil {
			return tx.Err()
		}
		key, err := secretKey(given, path, used)
		if err != nil {
			return err
		}
		if !used {
			data = Bytes(32)
			wrap(tx, key, data)
		} else if data, err = NewKeys([]byte(key)).Open(dataKeyName, wrapped); err != nil {
			return fmt.Errorf("the secret key does not belong to this database: put the one it was used with in %s or in secret_key", path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return NewKeys(data), nil
}

func secretKey(given, path string, used bool) (string, error) {
	if given == "" {
		text, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && used:
			return "", fmt.Errorf("this database needs its secret key, and %s is missing: restore that file, or set secret_key", path)
		case errors.Is(err, fs.ErrNotExist):
			return newKeyFile(path)
		case err != nil:
			return "", err
		}
		given = string(text)
	}
	if given = strings.TrimSpace(given); len(given) < minKeyLength {
		return "", fmt.Errorf("the secret key needs at least %d characters: make one with `openssl rand -hex 32`", minKeyLength)
	}
	return given, nil
}

// newKeyFile writes a new key and syncs it, as the database is about to depend on it.
func newKeyFile(path string) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".key") // owner-only
	if err != nil {
		return "", err
	}
	key := hex.EncodeToString(Bytes(32))
	_, err = file.WriteString(key + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = errors.Join(dir.Sync(), dir.Close()) // Windows cannot sync a folder
	}
	return key, nil
}

func wrap(tx *db.Tx, key string, data []byte) {
	tx.Exec(`INSERT INTO meta (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
		dataKeyName, NewKeys([]byte(key)).Seal(dataKeyName, data))
}
