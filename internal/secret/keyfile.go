package secret

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"holdfast/internal/db"
	"holdfast/internal/files"
)

const (
	dataKeyName  = "data key"
	minKeyLength = 32
	// pending ends the name of the key file that a rotation is about to put in place.
	pending = ".new"
)

// KeyError says that the secret key is missing, unusable or another database's.
type KeyError struct{ error }

// Unlock returns the database's keys. The secret key is given, or else kept in
// the file at path, which is made along with a new database.
func Unlock(ctx context.Context, store *db.DB, given, path string) (*Keys, error) {
	var data []byte
	err := store.Write(ctx, func(tx *db.WriteTx) (err error) {
		_, data, err = unwrap(tx, given, path)
		if err != nil && tx.Err() == nil {
			return KeyError{err}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return NewKeys(data), nil
}

// unwrap returns the secret key and the data key, making whichever a new database lacks.
// It runs in a write, which keeps other processes away from the key files too.
func unwrap(tx *db.WriteTx, given, path string) (key string, data []byte, err error) {
	var wrapped []byte
	used := tx.Row("SELECT value FROM meta WHERE name = $1", dataKeyName).Scan(&wrapped)
	if tx.Err() != nil {
		return "", nil, tx.Err()
	}
	if given == "" && used {
		if err := finishRotation(path, wrapped); err != nil {
			return "", nil, err
		}
	}
	key, err = secretKey(given, path, used)
	if err != nil {
		return "", nil, err
	}
	if !used {
		data = Bytes(32)
		wrap(tx, key, data)
		return key, data, nil
	}
	data, err = NewKeys([]byte(key)).Open(dataKeyName, wrapped)
	if err != nil {
		return "", nil, fmt.Errorf("the secret key does not belong to this database: "+
			"put the one it was used with in %s or in secret_key", path)
	}
	return key, data, nil
}

func secretKey(given, path string, used bool) (string, error) {
	if given == "" {
		text, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && used:
			return "", fmt.Errorf("this database needs its secret key, and %s is missing: "+
				"restore that file, or set secret_key", path)
		case errors.Is(err, fs.ErrNotExist):
			key := newKey()
			return key, writeKey(path, key, path)
		case err != nil:
			return "", err
		}
		given = string(text)
	}
	return checkKey(given)
}

func checkKey(key string) (string, error) {
	key = strings.TrimSpace(key)
	if len(key) < minKeyLength {
		return "", fmt.Errorf("the secret key needs at least %d characters: "+
			"make one with `openssl rand -hex 32`", minKeyLength)
	}
	return key, nil
}

func newKey() string { return hex.EncodeToString(Bytes(32)) }

// writeKey keeps the owner of the key file at current, if there is one.
func writeKey(path, key, current string) error {
	return files.Write(path, func(file *os.File) error {
		_, err := file.WriteString(key + "\n")
		return errors.Join(err, files.MatchOwner(file, current))
	})
}

func wrap(tx *db.WriteTx, key string, data []byte) {
	tx.Exec(`INSERT INTO meta (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
		dataKeyName, NewKeys([]byte(key)).Seal(dataKeyName, data))
}
