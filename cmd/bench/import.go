//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// importUsers times the import of 100,000 users into an empty installation.
func (r *run) importUsers() error {
	if r.size != small || !r.sqlite {
		return nil
	}
	path, err := r.writeImportFile(0)
	if err != nil {
		return err
	}
	command := r.command(nil, "user", "import", path)
	command.Env = append(command.Env, "HOLDFAST_DATA_DIR="+filepath.Join(r.dir, "import")) // the last one wins
	began := time.Now()
	if printed, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %.1000s", err, printed)
	}
	took := time.Since(began)
	peakKiB := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	r.note("Importing %d users takes %.1f s and %d MiB.", importedUsers, took.Seconds(), peakKiB/1024)
	return nil
}

const importedUsers = 100_000

// writeImportFile numbers its users from first.
func (r *run) writeImportFile(first int) (path string, err error) {
	file := bytes.NewBufferString("username,email,phone,password_hash,totp_secret,groups\n")
	for n := first; n < first+importedUsers; n++ {
		hash := fmt.Sprintf("$argon2id$v=19$m=19456,t=2,p=1$%021dA$%042dA", n, n) // well formed, but of no password
		fmt.Fprintf(file, "%s,%s@example.com,%s,%q,%s,staff\n", username(n), username(n), phone(n), hash, everyTOTP)
	}
	path = filepath.Join(r.dir, "users.csv")
	return path, os.WriteFile(path, file.Bytes(), 0o600)
}
