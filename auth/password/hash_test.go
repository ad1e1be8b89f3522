package password

import (
	"os"
	"runtime"
	"strings"
	"testing"
)

const (
	composed   = "caf\u00e9 au lait"
	decomposed = "cafe\u0301 au lait"
)

func newSlot(t testing.TB) *Slot {
	t.Helper()
	slot, err := NewPool().Acquire(t.Context(), Stranger)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(slot.Release)
	return slot
}

// foreignHashes returns hashes of decomposed, by the name of the tool that made each.
func foreignHashes(t testing.TB) map[string]string {
	t.Helper()
	file, err := os.ReadFile("testdata/hashes.tsv")
	if err != nil || len(file) == 0 {
		t.Fatal("no hashes:", err)
	}
	hashes := map[string]string{}
	for line := range strings.Lines(string(file)) {
		tool, hash, _ := strings.Cut(line, "\t")
		hashes[tool] = hash
	}
	return hashes
}

func TestHashVerifiesHoweverThePasswordIsComposed(t *testing.T) {
	slot := newSlot(t)
	stored := slot.Hash(decomposed)
	if !strings.HasPrefix(stored, "$argon2id$v=19$m=19456,t=2,p=1$") || stored == slot.Hash(decomposed) {
		t.Fatalf("%s has other parameters, or no fresh salt", stored)
	}
	if again, err := Import(stored); again != stored {
		t.Errorf("Import = %q, %v", again, err)
	}
	for plain, want := range map[string]bool{composed: true, decomposed: true, "cafe au lait": false, "": false} {
		if ok, outdated := slot.Verify(stored, plain); ok != want || outdated {
			t.Errorf("Verify(%+q) = %v, %v", plain, ok, outdated)
		}
	}
}

func TestUnreadableHashesCostOneHashAndMatchNothing(t *testing.T) {
	for _, stored := range []string{"", composed, "$argon2id$v=19$m=0,t=0,p=0$$"} {
		slot := newSlot(t)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		ok, outdated := slot.Verify(stored, stored)
		runtime.ReadMemStats(&after)
		if hashes := (after.TotalAlloc - before.TotalAlloc) / hashMemory; ok || outdated || hashes != 1 {
			t.Errorf("Verify(%q) = %v, %v, after %d hashes", stored, ok, outdated, hashes)
		}
	}
}

func TestImportedHashesVerifyUnnormalisedAndAreOutdated(t *testing.T) {
	slot := newSlot(t)
	for tool, hash := range foreignHashes(t) {
		stored, err := Import(hash)
		if err != nil {
			t.Errorf("%s: %v", tool, err)
			continue
		}
		if ok, outdated := slot.Verify(stored, decomposed); !ok || !outdated {
			t.Errorf("%s: the right password gave %v, %v", tool, ok, outdated)
		}
		if ok, outdated := slot.Verify(stored, "cafe au lait"); ok || outdated {
			t.Errorf("%s: a wrong password gave %v, %v", tool, ok, outdated)
		}
	}
}

func TestBcryptStillTakesAPasswordThatItsMakerCutShort(t *testing.T) {
	const hundredXs = "$2b$04$n/jMwyow2IQh0dP9n9qYzOrksq996ALmcVLd1V90j8Y0h.ARrn5zG"
	if ok, _ := newSlot(t).Verify(hundredXs, strings.Repeat("x", 100)); !ok {
		t.Error("refused")
	}
}

const (
	saltAndKey = "$c29tZXNhbHQ$PTI9mmiGFkpNawfr4ZVrL/5WCFLCX7neMFVLy7XxW/U"
	bcryptTail = "$Dghs1YqgT0joc3XMBRWD3u/DK7hGYyaZo8RYJocWY6Dk67//.VCXG"
	sha256Tail = "$cGt38U8EXZr6OLMq$Mox8Ok9wAsBTZfYCKmsiTU/gJJHM08K3CQLj1hTfFwB"
)

func TestImportAcceptsTheCostsThatSystemsReallyUse(t *testing.T) {
	for _, hash := range []string{
		"$argon2id$v=19$m=65536,t=3,p=4" + saltAndKey,
		"argon2$argon2id$v=19$m=102400,t=2,p=8" + saltAndKey,
		"$scrypt$ln=17,r=8,p=1" + saltAndKey,
		"pbkdf2_sha256$1800000" + saltAndKey,
		"$pbkdf2-sha1$i=1300000,l=64$c29tZXNhbHQ$" + strings.Repeat("A", 86),
		"$2b$14" + bcryptTail,
		"$5$rounds=656000" + sha256Tail,
	} {
		if stored, err := Import(hash); stored != hash {
			t.Errorf("Import(%s): %v", hash, err)
		}
	}
	for _, none := range []string{"", " ", "!", "!" + strings.Repeat("a", 40)} {
		if stored, err := Import(none); stored != "" || err != nil {
			t.Errorf("Import(%q) = %q, %v", none, stored, err)
		}
	}
}

func TestImportNamesTheCauseAndFixWithoutQuotingTheHash(t *testing.T) {
	for hash, cause := range map[string]string{
		"hunter2 is mine":                                    "plain text",
		"!hunter2":                                           "plain text",
		"$plaintext$hunter2":                                 "plain text",
		"$apr1$h30lCbjt$vdi5RfSLv2JpReyUCaEAD1":              "apr1",
		"{SHA}EfatjsUqKYSrqv18O1FlA3hcIHI=":                  "SHA-1",
		"OFHxbWSkfXwtQ":                                      "DES",
		"$argon2id$v=19$m=1048576,t=1,p=8" + saltAndKey:      "is 1024 and the limit is 256",
		"$argon2id$v=19$m=8,t=9999999999,p=1" + saltAndKey:   "costs too much",
		"$argon2id$v=19$m=65536,t=1,p=256" + saltAndKey:      "parallelism",
		"$argon2id$v=19$m=65536,t=0,p=1" + saltAndKey:        "malformed",
		"$argon2d$v=19$m=65536,t=1,p=1" + saltAndKey:         "Argon2d",
		"$argon2i$m=65536,t=1,p=1" + saltAndKey:              "older",
		"$argon2id$v=19$m=65536":                             "incomplete",
		"$scrypt$ln=20,r=8,p=1" + saltAndKey:                 "memory",
		"$scrypt$ln=63,r=8,p=1" + saltAndKey:                 "malformed",
		"$scrypt$ln=16,r=8,p=200" + saltAndKey:               "costs too much",
		"$pbkdf2-sha256$6000001" + saltAndKey:                "iteration count",
		"$pbkdf2$3000001" + saltAndKey:                       "limit is 3000000",
		"$pbkdf2-sha256$1000$c29tZXNhbHQ$AA":                 "incomplete",
		"$pbkdf2-sha256$i=1000,l=64" + saltAndKey:            "incomplete",
		"$2b$16" + bcryptTail:                                "cost is 16",
		"$2b$10" + bcryptTail[:50]:                           "incomplete",
		"$5$rounds=1000001" + sha256Tail:                     "round count",
		"$6" + sha256Tail:                                    "incomplete",
		"$pbkdf2$1$c29tZXNhbHQ$" + strings.Repeat("A", 2000): "longer than",
	} {
		_, err := Import(hash)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), fix) ||
			strings.Contains(err.Error(), hash) {
			t.Errorf("Import(%.60s) = %v, want %q", hash, err, cause)
		}
	}
}

func FuzzImport(f *testing.F) {
	for _, hash := range foreignHashes(f) {
		f.Add(hash)
	}
	f.Fuzz(func(t *testing.T, hash string) {
		stored, err := Import(hash)
		if err != nil || stored == "" {
			return
		}
		if again, err := Import(stored); again != stored {
			t.Fatalf("a second import gave %q, %v", again, err)
		}
		if d, err := parse(stored); err != nil || d.memory < 0 || d.memory > (maxMemoryMiB+8)<<20 {
			t.Fatalf("needs %d bytes: %v", d.memory, err)
		}
	})
}

func BenchmarkImport(b *testing.B) {
	for b.Loop() {
		if _, err := Import("$argon2id$v=19$m=65536,t=3,p=4" + saltAndKey); err != nil {
			b.Fatal(err)
		}
	}
}
