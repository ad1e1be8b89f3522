package account

import (
	"strings"

	"holdfast/internal/db"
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

// mostTokens is about how many sessions, and how many known browsers, one account can have.
const mostTokens = 1000

// trimSometimes drops the least recently used rows of an account that has too many. Counting
// them at every sign-in would be slow, so it does so for one random id in 256.
func trimSometimes(tx *db.WriteTx, table, accountID, newID string) {
	if !strings.HasPrefix(newID, "00") {
		return
	}
	dropped := tx.Count(`DELETE FROM `+table+` WHERE account_id = $1 AND id <> $2 AND id NOT IN
		(SELECT id FROM `+table+` WHERE account_id = $1 ORDER BY seen DESC LIMIT $3)`, accountID, newID, mostTokens)
	if dropped > 0 {
		tx.Signal(accountID)
	}
}
