package account

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// accountsPerBrowser bounds the cookie, and the look-ups that it costs.
const accountsPerBrowser = 10

// Device is a browser that has completed a sign-in. Its token buys it a budget of
// its own, and never replaces a factor.
type Device struct {
	ID         string    `json:"id"`
	Browser    string    `json:"browser"`
	Address    string    `json:"address"`
	Seen       time.Time `json:"last_sign_in"`
	KnownSince time.Time `json:"known_since"`
}

// KnownDevice returns the id of the account's device that one of the tokens is for, or "".
// A browser holds a token for each account that knows it, with spaces between.
func (s *Store) KnownDevice(tx db.ReadTx, tokens, accountID string) string {
	id, _ := s.knownDevice(tx, tokens, accountID)
	return id
}

func (s *Store) knownDevice(tx db.ReadTx, tokens, accountID string) (id string, since time.Time) {
	const query = `SELECT known_since FROM devices
		WHERE id = $1 AND account_id = $2 AND token_hash = $3 AND expires > $4`
	tx.Lock(accountID)
	for token := range strings.FieldsSeq(tokens) {
		id = TokenID(token)
		found := tx.Row(query, id, accountID, s.tokenHash(token), tx.Now()).Scan(&since)
		if found {
			return id, since
		}
	}
	return "", time.Time{}
}

// NewestDevice returns the first of a browser's devices that is still known, whichever
// account it is for, or "".
func (s *Store) NewestDevice(tx db.ReadTx, tokens string) (id, accountID string) {
	const query = "SELECT account_id FROM devices WHERE id = $1 AND token_hash = $2 AND expires > $3"
	for token := range strings.FieldsSeq(tokens) {
		id = TokenID(token)
		found := tx.Row(query, id, s.tokenHash(token), tx.Now()).Scan(&accountID)
		if found {
			return id, accountID
		}
	}
	return "", ""
}

// IssuedDevice is a browser that has just completed a sign-in.
type IssuedDevice struct {
	ID         string
	Tokens     string // all that it is to hold now
	IsNew      bool
	KnownSince time.Time
}

// IssueDevice replaces a browser's token for an account. The id stays, and with it the counts.
func (s *Store) IssueDevice(tx *db.WriteTx, from Origin, tokens, accountID string) IssuedDevice {
	id, knownSince := s.knownDevice(tx, tokens, accountID)
	isNew := id == ""
	if isNew {
		id, knownSince = secret.NewID(), tx.Now()
		tx.Exec("UPDATE accounts SET newest_browser = $2 WHERE id = $1", accountID, tx.Now())
	}
	token, hash := s.newToken(id)
	tx.Exec(`INSERT INTO devices (id, account_id, token_hash, browser, address, seen, known_since, expires)
		VALUES ($1, $2, $3, $4, $5, $6, $6, $7)
		ON CONFLICT (id) DO UPDATE SET token_hash = excluded.token_hash, browser = excluded.browser,
			address = excluded.address, seen = excluded.seen, expires = excluded.expires`,
		id, accountID, hash, from.BrowserName(), from.Address(), tx.Now(), tx.Now().Add(s.Policy.DeviceLife))
	trimSometimes(tx, "devices", accountID, id)

	others := slices.DeleteFunc(strings.Fields(tokens), func(other string) bool { return TokenID(other) == id })
	others = others[:min(len(others), accountsPerBrowser-1)]
	held := strings.Join(append([]string{token}, others...), " ")
	return IssuedDevice{ID: id, Tokens: held, IsNew: isNew, KnownSince: knownSince}
}

// DevicesOf lists an account's known browsers, the most recently used first.
func DevicesOf(tx db.ReadTx, accountID string) (all []Device) {
	const query = `SELECT id, browser, address, seen, known_since FROM devices
		WHERE account_id = $1 AND expires > $2 ORDER BY seen DESC LIMIT $3`
	for row := range tx.Rows(query, accountID, tx.Now(), LongestList) {
		var d Device
		row.Scan(&d.ID, &d.Browser, &d.Address, &d.Seen, &d.KnownSince)
		all = append(all, d)
	}
	return all
}

// RevokeDevice also ends the sign-ins under way in that browser's lane.
func RevokeDevice(tx *db.WriteTx, accountID, id string) {
	tx.Lock(accountID)
	revoked := tx.Count("DELETE FROM devices WHERE account_id = $1 AND id = $2", accountID, id)
	if revoked > 0 {
		tx.Exec("DELETE FROM flows WHERE account_id = $1 AND device_id = $2", accountID, id)
	}
}

// RevokeDevices revokes all of an account's devices but one, which may be "".
func RevokeDevices(tx *db.WriteTx, accountID, except string) {
	ids := db.Column[string](tx, "SELECT id FROM devices WHERE account_id = $1 AND id <> $2", accountID, except)
	for _, id := range ids {
		RevokeDevice(tx, accountID, id)
	}
}

// revokeFailingDevice is the limiter's hook.
func revokeFailingDevice(tx *db.WriteTx, v limits.Visitor) {
	RevokeDevice(tx, v.Account, v.Browser)
	Origin{Source: v.Source}.Record(tx, events.BrowserRevoked, v.Account, "too many failures")
}
