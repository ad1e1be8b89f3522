package secret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/files"
)

// Rotate wraps the data key under a new secret key; given and path are as for Unlock.
// A key that is given needs next, which the operator has stored already. A key file is
// replaced, by a random key if next is empty, and retired names a copy of the old one,
// since earlier backups need it.
//
// The new key is on disk before the database depends on it, so a crash loses nothing.
func Rotate(ctx context.Context, store *db.DB, given, path, next, actor string) (retired string, err error) {
	if given != "" && next == "" {
		return "", errors.New("secret_key is set, so Holdfast cannot store a new key: " +
			"make one with `openssl rand -hex 32 > new.key`, and give --new-key-file new.key")
	}
	next, err = checkKey(cmp.Or(next, newKey()))
	if err != nil {
		return "", err
	}
	err = store.Write(ctx, func(tx *db.WriteTx) error {
		old, data, err := unwrap(tx, given, path)
		if err != nil {
			return err
		}
		if old == next {
			return errors.New("that key is the one in use: make another")
		}
		if given == "" {
			retired = path + ".until-" + tx.Now().Format("2006-01-02") + "-" + NewID()[:6]
			oldErr := writeKey(retired, old, path)
			nextErr := writeKey(path+pending, next, path)
			if err := errors.Join(oldErr, nextErr); err != nil {
				return err
			}
		}
		wrap(tx, next, data)
		events.Record(tx, events.Event{Kind: events.KeyRotated, Actor: actor})
		return nil
	})
	if err != nil {
		return "", err
	}
	if given == "" {
		_, err = Unlock(ctx, store, "", path)
	}
	scrubErr := store.Scrub(ctx)
	if err := errors.Join(err, scrubErr); err != nil {
		return retired, fmt.Errorf("the new key is in force, but the old one may still open the database's files: "+
			"rotate again from the new key (%w)", err)
	}
	return retired, nil
}

// finishRotation puts a pending key file in place, once the database has turned to it.
func finishRotation(path string, wrapped []byte) error {
	text, err := os.ReadFile(path + pending)
	if err != nil {
		return nil // no rotation is under way
	}
	key := strings.TrimSpace(string(text))
	if _, err := NewKeys([]byte(key)).Open(dataKeyName, wrapped); err != nil {
		return nil // the rotation was never committed
	}
	return files.Rename(path+pending, path)
}
