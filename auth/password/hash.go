package password

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// The parameters of every new hash: OWASP's minimum for Argon2id.
const (
	memoryKiB = 19456
	passes    = 2
	lanes     = 1
	saltBytes = 16
	keyBytes  = 32

	hashMemory = memoryKiB << 10
)

// Hash returns what to store for a password: Argon2id of its NFC form, as a PHC string.
func (s *Slot) Hash(plain string) string {
	if s.pool.Cheap {
		return cheapHash(plain)
	}
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	var key []byte
	s.run(hashMemory, func() {
		key = argon2.IDKey([]byte(norm.NFC.String(plain)), salt, passes, memoryKiB, lanes, keyBytes)
	})
	return encode(salt, key)
}

func encode(salt, key []byte) string {
	text := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$m=%d,t=%d,p=%d$%s$%s", memoryKiB, passes, lanes, text(salt), text(key))
}

// cheapHash protects nothing. No scheme reads it, so it matches no password on a real server.
func cheapHash(plain string) string { return fmt.Sprintf("cheap %x", sha256.Sum256([]byte(plain))) }

// decoy does the work of a current hash and matches nothing.
var decoy = digest{
	memory:  hashMemory,
	current: true,
	matches: func(plain string) bool {
		argon2.IDKey([]byte(plain), make([]byte, saltBytes), passes, memoryKiB, lanes, keyBytes)
		return false
	},
}

// Verify reports whether plain is the password behind stored and, if so, whether stored should be
// replaced by Hash(plain). An empty or unreadable stored takes as long as a current hash, and is false.
func (s *Slot) Verify(stored, plain string) (ok, outdated bool) {
	if s.pool.Cheap {
		return stored == cheapHash(plain), false
	}
	d, err := parse(stored)
	if err != nil {
		d = decoy
	}
	if len(plain) > maxBytes {
		d = decoy
		plain = ""
	}
	if d.current {
		// Another system may have used the same parameters without normalising, so a password
		// that NFC changes is tried both ways. Both always run, or the time would give a verdict.
		normal := norm.NFC.String(plain)
		s.run(d.memory, func() { ok = d.matches(normal) })
		if normal == plain {
			return ok, false
		}
		s.run(d.memory, func() { outdated = d.matches(plain) })
		return ok || outdated, outdated
	}
	s.run(d.memory, func() { ok = d.matches(plain) })
	return ok, ok // a match here had other parameters, or was not normalised
}
