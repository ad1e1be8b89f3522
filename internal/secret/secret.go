// Package secret makes random tokens, and hashes and encrypts what is stored.
//
// Everything is keyed from one data key. The database holds that key encrypted
// under the operator's secret key, so rotating the secret key rewrites one row.
package secret

import (
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"
)

const idBytes = 12

// NewID returns 96 random bits in hex.
func NewID() string { return hex.EncodeToString(Bytes(idBytes)) }

// IsID reports whether text has the form of what NewID returns.
func IsID(text string) bool {
	raw, err := hex.DecodeString(text)
	return err == nil && len(raw) == idBytes
}

// NewToken returns 130 random bits that fit a cookie or a link.
func NewToken() string { return rand.Text() }

// Bytes returns n random bytes.
func Bytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// Keys hash and encrypt under the data key.
type Keys struct {
	data   []byte
	aead   cipher.AEAD
	hashes sync.Pool
}

// NewKeys derives the working keys from a data key.
func NewKeys(data []byte) *Keys {
	k := &Keys{data: data}
	// The long nonce is safe to draw at random for any number of messages.
	k.aead = must(chacha20poly1305.NewX(k.Derive("seal")))
	hashKey := k.Derive("hash")
	k.hashes.New = func() any { return hmac.New(sha256.New, hashKey) }
	return k
}

// Derive returns a 32-byte key that serves one purpose.
func (k *Keys) Derive(purpose string) []byte {
	return must(hkdf.Key(sha256.New, k.data, nil, "holdfast "+purpose, 32))
}

// Hash returns a keyed hash of the parts, as 32 hex digits.
func (k *Keys) Hash(parts ...string) string {
	buffer := make([]byte, 0, 128)
	for _, part := range parts {
		// Lengths go in too, so that ("a", "bc") and ("ab", "c") differ.
		buffer = binary.AppendUvarint(buffer, uint64(len(part)))
		buffer = append(buffer, part...)
	}
	mac := k.hashes.Get().(hash.Hash)
	defer k.hashes.Put(mac)
	mac.Reset()
	mac.Write(buffer)
	return hex.EncodeToString(mac.Sum(buffer[:0])[:16])
}

// Equal compares two secrets in constant time.
func Equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// Seal encrypts plain so that it opens only with the same label.
func (k *Keys) Seal(label string, plain []byte) []byte {
	size := k.aead.NonceSize()
	nonce := make([]byte, size, size+len(plain)+k.aead.Overhead())
	rand.Read(nonce)
	return k.aead.Seal(nonce, nonce, plain, []byte(label))
}

// Open reverses Seal.
func (k *Keys) Open(label string, sealed []byte) ([]byte, error) {
	size := k.aead.NonceSize()
	if len(sealed) < size {
		return nil, errors.New("encrypted value is cut short")
	}
	return k.aead.Open(nil, sealed[:size], sealed[size:], []byte(label))
}

// SealJSON encrypts a value of a type that JSON can always hold.
func (k *Keys) SealJSON(label string, value any) []byte {
	return k.Seal(label, must(json.Marshal(value)))
}

// OpenJSON reverses SealJSON.
func (k *Keys) OpenJSON(label string, sealed []byte, into any) error {
	plain, err := k.Open(label, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

// must is for calls that fail only on arguments that this package fixes.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
