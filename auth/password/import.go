package password

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// maxHashBytes is several times the length of any real hash.
const maxHashBytes = 1024

// fix ends every refusal. None of them quotes the hash, which may be someone's password.
const fix = "leave the hash out and send this user a link to set a password"

var errDamaged = errors.New("is incomplete or malformed; export it again, or " + fix)

// A digest is a stored hash whose cost is known to be within bounds.
type digest struct {
	matches func(plain string) bool
	memory  int  // bytes that one call of matches allocates
	current bool // has the parameters that Hash uses
}

// schemes are the accepted forms. A prefix without a leading "$" is Django's.
var schemes = []struct {
	prefix, name string
	parse        func(hash string) (digest, error)
}{
	{"$argon2", "Argon2", parseArgon2},
	{"argon2$", "Argon2", parseArgon2},
	{"$2", "bcrypt", parseBcrypt},
	{"bcrypt$", "bcrypt", parseBcrypt},
	{"bcrypt_sha256$", "bcrypt", parseDjangoBcryptSHA256},
	{"$bcrypt-sha256$", "bcrypt", parseBcryptSHA256},
	{"$scrypt$", "scrypt", parseScrypt},
	{"scrypt$", "scrypt", parseDjangoScrypt},
	{"$pbkdf2", "PBKDF2", parsePBKDF2},
	{"pbkdf2_", "PBKDF2", parseDjangoPBKDF2},
	{"$5$", "SHA-crypt", parseSHACrypt},
	{"$6$", "SHA-crypt", parseSHACrypt},
}

// weakSchemes are recognised only so that the refusal can name them.
var weakSchemes = []struct{ prefix, name string }{
	{"$apr1$", "Apache's MD5 (apr1)"},
	{"$1$", "MD5-crypt"},
	{"$P$", "MD5 (phpass)"},
	{"$H$", "MD5 (phpass)"},
	{"md5$", "salted MD5"},
	{"sha1$", "salted SHA-1"},
	{"{SHA}", "unsalted SHA-1 ({SHA})"},
	{"{SSHA}", "salted SHA-1 ({SSHA})"},
	{"$plaintext$", "plain text"},
	{"$base64$", "plain text"},
}

// otherSchemes are sound, but not checked here.
var otherSchemes = []struct{ prefix, name string }{
	{"$y$", "yescrypt"},
	{"$gy$", "gost-yescrypt"},
	{"$7$", "scrypt in its $7$ form"},
	{"$fbscrypt$", "Firebase's own scrypt"},
}

var (
	desCrypt         = regexp.MustCompile(`^[./0-9A-Za-z]{13}$`)
	djangoNoPassword = regexp.MustCompile(`^!([0-9A-Za-z]{40})?$`)
)

// Import checks a hash from another system, without computing it, and returns what to store.
// Importing that again returns it unchanged. An empty hash, or Django's mark for an account
// without a password, gives "".
func Import(hash string) (stored string, err error) {
	hash = strings.TrimSpace(hash)
	if hash == "" || djangoNoPassword.MatchString(hash) {
		return "", nil
	}
	// LDAP directories, and Authelia after them, put a label in front.
	hash = strings.TrimPrefix(strings.TrimPrefix(hash, "{CRYPT}"), "{ARGON2}")
	if _, err := parse(hash); err != nil {
		return "", err
	}
	return hash, nil
}

func parse(hash string) (digest, error) {
	if len(hash) > maxHashBytes {
		return digest{}, fmt.Errorf("the password hash is longer than %d bytes; %s", maxHashBytes, fix)
	}
	for _, scheme := range schemes {
		if strings.HasPrefix(hash, scheme.prefix) {
			d, err := scheme.parse(hash)
			if err != nil {
				return digest{}, fmt.Errorf("the %s hash %w", scheme.name, err)
			}
			return d, nil
		}
	}
	for _, scheme := range weakSchemes {
		if strings.HasPrefix(hash, scheme.prefix) {
			return digest{}, tooWeak(scheme.name)
		}
	}
	for _, scheme := range otherSchemes {
		if strings.HasPrefix(hash, scheme.prefix) {
			return digest{}, fmt.Errorf("the password hash is %s, which Holdfast does not check; %s", scheme.name, fix)
		}
	}
	if desCrypt.MatchString(hash) {
		return digest{}, tooWeak("DES crypt or plain text")
	}
	return digest{}, errors.New("the password is plain text or an unknown kind of hash; " +
		"give an Argon2, bcrypt, scrypt, PBKDF2 or SHA-crypt hash, or " + fix)
}

func tooWeak(scheme string) error {
	return fmt.Errorf("the password is stored as %s, which is too weak to keep; %s", scheme, fix)
}
