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
	const count = 100_000
	file := bytes.NewBufferString("username,email,phone,password_hash,totp_secret,groups\n")
	for n := range count {
		fmt.Fprintf(file, "%[1]s,%[1]s@example.com,%[2]s,\"$argon2id$v=19$m=19456,t=2,p=1$%021[3]dA$%042[3]dA\",%[4]s,staff\n", username(n), phone(n), n, everyTOTP)
	}
	path := filepath.Join(r.dir, "users.csv")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		return err
	}
	command := r.command(nil, "user", "import", path)
	command.Env = append(command.Env, "HOLDFAST_DATA_DIR="+filepath.Join(r.dir, "import")) // the last one wins
	began := time.Now()
	if printed, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %.1000s", err, printed)
	}
	r.note("Importing %d users takes %.1f s and %d MiB.", count, time.Since(began).Seconds(), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss/1024)
	return nil
}
