package account

import (
	"strings"

	"holdfast/internal/secret"
)

// A session's or a device's token is the id of its row, a dot and a random part. Only
// its hash is stored.

// newToken makes a token for the row with this id, and the hash to store there.
func (s *Store) newToken(id string) (token, hash string) {
	token = id + "." + secret.NewToken()
	return token, s.tokenHash(token)
}

func (s *Store) tokenHash(token string) string { return s.Keys.Hash("token", token) }

// TokenID returns the row that a token claims to be for, or "" if it names none.
func TokenID(token string) string {
	id, _, _ := strings.Cut(token, ".")
	if strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return id
}
