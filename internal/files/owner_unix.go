//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// MatchOwner gives a file that root is writing to the owner of another, if that exists,
// so that a command run with sudo leaves nothing that the server cannot read.
func MatchOwner(file *os.File, other string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(other)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
