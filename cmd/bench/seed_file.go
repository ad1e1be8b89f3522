//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"holdfast/internal/db"
	"holdfast/migrations"
)

// copySeeded copies a database that is seeded once a day for each schema.
func copySeeded(ctx context.Context, work string, s size, to string) error {
	prefix := filepath.Join(work, fmt.Sprintf("seed-%d-", s.accounts))
	path := fmt.Sprintf("%s%.4x-%s.db", prefix, schemaDigest(), time.Now().Format(time.DateOnly))
	if _, err := os.Stat(path); err != nil {
		stale, _ := filepath.Glob(prefix + "*")
		for _, old := range stale {
			if err := os.Remove(old); err != nil {
				return err
			}
		}
		if err := seedFile(ctx, path, s); err != nil {
			return err
		}
	}
	return copyFile(path, to)
}

func schemaDigest() []byte {
	schema := sha256.New()
	names, _ := fs.Glob(migrations.Files, "*.sql")
	for _, name := range names {
		text, _ := migrations.Files.ReadFile(name)
		schema.Write(text)
	}
	return schema.Sum(nil)
}

// seedFile works under another name, so that an interrupted seeding is never taken for a whole one.
func seedFile(ctx context.Context, path string, s size) error {
	fmt.Fprintf(os.Stderr, "seeding %d accounts\n", s.accounts)
	store, err := db.Open(ctx, db.Options{Path: path + ".new", Scratch: true, Clock: time.Now})
	if err != nil {
		return err
	}
	cacheErr := store.Write(ctx, func(tx *db.WriteTx) error {
		tx.Exec("PRAGMA cache_size = -2000000") // KiB; the indexes fill in no order
		return nil
	})
	seedErr := seed(ctx, store, s)
	closeErr := store.Close()
	renameErr := os.Rename(path+".new", path)
	if err := errors.Join(cacheErr, seedErr, closeErr, renameErr); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func copyFile(path, to string) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Sync(), file.Close())
}
