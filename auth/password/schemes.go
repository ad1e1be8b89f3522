package password

import (
	"crypto/pbkdf2"
	"crypto/sha1" //nolint:gosec // imported PBKDF2 hashes only
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"strconv"
	"strings"

	cryptbcrypt "github.com/go-crypt/crypt/algorithm/bcrypt"
	"github.com/go-crypt/crypt/algorithm/shacrypt"
	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/scrypt"
)

// Anyone can make the server compute an imported hash, so its cost is bounded: above the defaults
// of the systems that people move from, and at a few seconds of one core.
const (
	maxMemoryMiB      = 256  // Argon2 and scrypt
	maxWorkMiB        = 1024 // their memory times Argon2's t or scrypt's p
	maxArgon2Lanes    = 64
	maxBcryptCost     = 15
	maxPBKDF2Rounds   = 6_000_000 // iterations times blocks of output
	maxSHACryptRounds = 1_000_000

	// SHA-crypt hashes the whole password in every round, so its length is part of the cost.
	maxSHACryptPassword = 256

	minKeyBytes = 16
)

const (
	num = `(\d{1,15})`
	b64 = `([+./0-9A-Za-z]+)=*`

	endsInSaltAndKey = `\$` + b64 + `\$` + b64 + `$`
)

var (
	argon2Form = regexp.MustCompile(`^(?:argon2)?\$argon2(id|i|d)\$(?:v=` + num + `\$)?m=` + num +
		`,(?:t=` + num + `,p=` + num + `|p=` + num + `,t=` + num + `)` + endsInSaltAndKey)
	bcryptForm       = regexp.MustCompile(`^\$2[aby]\$(\d\d)\$[./0-9A-Za-z]{53}$`)
	bcryptSHA256Form = regexp.MustCompile(`^\$bcrypt-sha256\$v=2,t=2b,r=(\d\d?)\$[./0-9A-Za-z]{22}\$[./0-9A-Za-z]{31}$`)
	scryptForm       = regexp.MustCompile(`^\$scrypt\$ln=(\d\d?),r=` + num + `,p=` + num + endsInSaltAndKey)
	djangoScryptForm = regexp.MustCompile(`^scrypt\$` + num + `\$([!-#%-~]+)\$` + num + `\$` + num + `\$` + b64 + `$`)
	pbkdf2Form       = regexp.MustCompile(`^\$pbkdf2(?:-(sha\d+))?\$(?:i=)?` + num + `(?:,l=` + num + `)?` +
		endsInSaltAndKey)
	djangoPBKDF2Form = regexp.MustCompile(`^pbkdf2_(sha\d+)\$` + num + `\$([!-#%-~]+)\$` + b64 + `$`)
	shaCryptForm     = regexp.MustCompile(`^\$([56])\$(?:rounds=` + num + `\$)?[!-#%-~]{1,16}\$([./0-9A-Za-z]+)$`)
)

var pbkdf2Hashes = map[string]func() hash.Hash{
	"":       sha1.New,
	"sha1":   sha1.New,
	"sha224": sha256.New224,
	"sha256": sha256.New,
	"sha384": sha512.New384,
	"sha512": sha512.New,
}

// shaCryptKeyLengths is how many characters the key has, after $5$ and after $6$.
var shaCryptKeyLengths = map[string]int{"5": 43, "6": 86}

func parseArgon2(encoded string) (digest, error) {
	m := argon2Form.FindStringSubmatch(encoded)
	if m == nil {
		return digest{}, errDamaged
	}
	variant, version := m[1], m[2]
	kib := number(m[3])
	// Libraries write t and p in either order; one of each pair of groups is empty.
	t := number(m[4] + m[7])
	p := number(m[5] + m[6])
	salt := decode(m[8])
	key := decode(m[9])
	validCost := t >= 1 && p >= 1 && kib >= 8*p
	switch {
	case variant == "d" || version != "19":
		return digest{}, errors.New("is Argon2d or older than version 1.3, which is not supported; " + fix)
	case p > maxArgon2Lanes:
		return digest{}, tooCostly("parallelism", p, maxArgon2Lanes)
	}
	if err := checkMemory(kib, t); err != nil {
		return digest{}, err
	}
	if !validCost || !usable(salt, key) {
		return digest{}, errDamaged
	}
	derive := argon2.IDKey
	if variant == "i" {
		derive = argon2.Key
	}
	currentCost := kib == memoryKiB && t == passes && p == lanes
	currentSizes := len(salt) >= saltBytes && len(key) == keyBytes
	return digest{
		memory:  int(kib << 10),
		current: variant == "id" && currentCost && currentSizes,
		matches: func(plain string) bool {
			//nolint:gosec // bounded above
			got := derive([]byte(plain), salt, uint32(t), uint32(kib), uint8(p), uint32(len(key)))
			return equal(key, got)
		},
	}, nil
}

func parseBcrypt(encoded string) (digest, error) {
	encoded = strings.TrimPrefix(encoded, "bcrypt$")
	if err := checkBcrypt(bcryptForm, encoded); err != nil {
		return digest{}, err
	}
	return digest{matches: func(plain string) bool {
		return bcrypt.CompareHashAndPassword([]byte(encoded), []byte(plain)) == nil
	}}, nil
}

func parseDjangoBcryptSHA256(encoded string) (digest, error) {
	inner, err := parseBcrypt(strings.TrimPrefix(encoded, "bcrypt_sha256$"))
	if err != nil {
		return digest{}, err
	}
	return digest{matches: func(plain string) bool {
		sum := sha256.Sum256([]byte(plain))
		return inner.matches(hex.EncodeToString(sum[:]))
	}}, nil
}

func parseBcryptSHA256(encoded string) (digest, error) {
	if err := checkBcrypt(bcryptSHA256Form, encoded); err != nil {
		return digest{}, err
	}
	d, err := cryptbcrypt.Decode(encoded)
	if err != nil {
		return digest{}, errDamaged
	}
	return digest{matches: d.Match}, nil
}

func checkBcrypt(form *regexp.Regexp, encoded string) error {
	m := form.FindStringSubmatch(encoded)
	if m == nil || number(m[1]) < int64(bcrypt.MinCost) {
		return errDamaged
	}
	if cost := number(m[1]); cost > maxBcryptCost {
		return tooCostly("cost", cost, maxBcryptCost)
	}
	return nil
}

func parseScrypt(encoded string) (digest, error) {
	m := scryptForm.FindStringSubmatch(encoded)
	if m == nil {
		return digest{}, errDamaged
	}
	return scryptDigest(1<<number(m[1]), number(m[2]), number(m[3]), decode(m[4]), decode(m[5]))
}

func parseDjangoScrypt(encoded string) (digest, error) {
	m := djangoScryptForm.FindStringSubmatch(encoded)
	if m == nil {
		return digest{}, errDamaged
	}
	return scryptDigest(number(m[1]), number(m[3]), number(m[4]), []byte(m[2]), decode(m[5]))
}

func scryptDigest(n, r, p int64, salt, key []byte) (digest, error) {
	// The upper bounds are far past any real hash. They keep the products below from overflowing.
	powerOfTwo := n&(n-1) == 0
	validN := n >= 2 && n <= 1<<32 && powerOfTwo
	validR := r >= 1 && r <= 256
	validP := p >= 1 && p <= 256
	validCost := validN && validR && validP
	if !validCost || !usable(salt, key) {
		return digest{}, errDamaged
	}
	if err := checkMemory(128*r*n>>10, p); err != nil {
		return digest{}, err
	}
	return digest{
		memory: int(128 * r * (n + p)),
		matches: func(plain string) bool {
			got, err := scrypt.Key([]byte(plain), salt, int(n), int(r), int(p), len(key))
			return err == nil && equal(key, got)
		},
	}, nil
}

// parsePBKDF2 reads passlib's and Authelia's form, and the PHC form (i=…,l=…) that Auth0 uses.
func parsePBKDF2(encoded string) (digest, error) {
	m := pbkdf2Form.FindStringSubmatch(encoded)
	if m == nil {
		return digest{}, errDamaged
	}
	key := decode(m[5])
	if m[3] != "" && number(m[3]) != int64(len(key)) {
		return digest{}, errDamaged
	}
	return pbkdf2Digest(m[1], number(m[2]), decode(m[4]), key)
}

func parseDjangoPBKDF2(encoded string) (digest, error) {
	m := djangoPBKDF2Form.FindStringSubmatch(encoded)
	if m == nil {
		return digest{}, errDamaged
	}
	return pbkdf2Digest(m[1], number(m[2]), []byte(m[3]), decode(m[4]))
}

func pbkdf2Digest(hashName string, iterations int64, salt, key []byte) (digest, error) {
	newHash := pbkdf2Hashes[hashName]
	if newHash == nil || iterations < 1 || !usable(salt, key) {
		return digest{}, errDamaged
	}
	size := newHash().Size()
	blocks := int64((len(key) + size - 1) / size)
	if limit := maxPBKDF2Rounds / blocks; iterations > limit {
		return digest{}, tooCostly("iteration count", iterations, limit)
	}
	return digest{matches: func(plain string) bool {
		got, err := pbkdf2.Key(newHash, plain, salt, int(iterations), len(key))
		return err == nil && equal(key, got)
	}}, nil
}

func parseSHACrypt(encoded string) (digest, error) {
	m := shaCryptForm.FindStringSubmatch(encoded)
	if m == nil {
		return digest{}, errDamaged
	}
	variant, statedRounds, key := m[1], m[2], m[3]
	if len(key) != shaCryptKeyLengths[variant] {
		return digest{}, errDamaged
	}
	rounds := number(statedRounds)
	if rounds > maxSHACryptRounds {
		return digest{}, tooCostly("round count", rounds, maxSHACryptRounds)
	}
	if statedRounds != "" && rounds < shacrypt.IterationsMin {
		return digest{}, errDamaged
	}
	d, err := shacrypt.Decode(encoded)
	if err != nil {
		return digest{}, errDamaged
	}
	return digest{matches: func(plain string) bool {
		cut := plain[:min(len(plain), maxSHACryptPassword)]
		return d.Match(cut) && cut == plain
	}}, nil
}

// usable reports whether the salt could be decoded, and the key is too long to match by chance.
func usable(salt, key []byte) bool { return salt != nil && len(key) >= minKeyBytes }

func checkMemory(kib, repeats int64) error {
	mib := (kib + 1023) >> 10
	if mib > maxMemoryMiB {
		return tooCostly("memory in MiB", mib, maxMemoryMiB)
	}
	if work := max(mib, 1) * repeats; work > maxWorkMiB {
		return tooCostly("memory in MiB times passes", work, maxWorkMiB)
	}
	return nil
}

func tooCostly(what string, got, limit int64) error {
	return fmt.Errorf("costs too much to check: its %s is %d and the limit is %d; %s", what, got, limit, fix)
}

// number reads digits that a form has matched. A group that did not take part gives 0.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// decode reads unpadded base64, in which passlib writes "." for "+". Bad input gives nil.
func decode(s string) []byte {
	b, err := base64.RawStdEncoding.DecodeString(strings.ReplaceAll(s, ".", "+"))
	if err != nil {
		return nil
	}
	return b
}

func equal(a, b []byte) bool { return subtle.ConstantTimeCompare(a, b) == 1 }
