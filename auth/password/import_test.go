package password

import (
	"strings"
	"testing"
)

func TestARefusedHashIsNamedForWhatItIs(t *testing.T) {
	const saltAndKey = "$icTHgSWnm49PUaBG1T6B7A$uEVDLWaHbsA6STMEMfBtSA"
	for hash, want := range map[string]string{
		"$y$j9T" + saltAndKey:                                "is yescrypt",
		"{CRYPT}$y$j9T" + saltAndKey:                         "is yescrypt",
		"$fbscrypt$v=1,n=14,r=8,p=1" + saltAndKey:            "Firebase's own scrypt",
		"$argon2id$v=19$m=2097152,t=1,p=4" + saltAndKey:      "Argon2 hash costs too much",
		"$argon2id$v=19$m=99999999999,t=3,p=1" + saltAndKey:  "Argon2 hash costs too much",
		"$argon2id$v=19$m=64,t=99999999999,p=1" + saltAndKey: "Argon2 hash costs too much",
		"$argon2id$v=19$m=65536,t=3,p=99999" + saltAndKey:    "Argon2 hash costs too much",
		"$argon2id$v=19$m=4194304,t=100,p=1$c2FsdA$aGFzaA":   "Argon2 hash costs too much",
	} {
		if _, err := Import(hash); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", hash, err, want)
		}
	}
}
