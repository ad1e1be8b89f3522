// Package files writes files that only their owner can read, and that a crash
// leaves either whole or absent.
package files

import (
	"errors"
	"os"
	"path/filepath"
)

// Write has fill write a temporary file, and then puts it at path.
func Write(path string, fill func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".")
	if err != nil {
		return err
	}
	fillErr := fill(file)
	syncErr := file.Sync()
	closeErr := file.Close()
	err = errors.Join(fillErr, syncErr, closeErr)
	if err == nil {
		err = Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// Rename is os.Rename, made durable.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		_ = dir.Close()
	}
	return nil
}
