package auth

import (
	"context"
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
	ID      string    `json:"id"`
	Browser string    `json:"browser"`
	Address string    `json:"address"`
	Seen    time.Time `json:"last_sign_in"`
}

// newToken makes a token for the row with this id, and the hash to store there.
func (s *Service) newToken(id string) (token, hash string) {
	token = id + "." + secret.NewToken()
	return token, s.tokenHash(token)
}

func (s *Service) tokenHash(token string) string { return s.keys.Hash("token", token) }

// tokenID returns the row that a token claims to be for.
func tokenID(token string) string {
	id, _, _ := strings.Cut(token, ".")
	if strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return id
}

// knownDevice returns the id of the client's device for an account, or "".
func (s *Service) knownDevice(tx db.ReadTx, c *Client, accountID string) string {
	for token := range strings.FieldsSeq(c.Devices) {
		if tx.Exists("SELECT 1 FROM devices WHERE id = $1 AND account_id = $2 AND token_hash = $3 AND expires > $4",
			tokenID(token), accountID, s.tokenHash(token), tx.Now()) {
			return tokenID(token)
		}
	}
	return ""
}

// issueDevice replaces the browser's token for an account. The id stays, and with
// it the counts.
func (s *Service) issueDevice(tx *db.WriteTx, c *Client, accountID string) (id string) {
	if id = s.knownDevice(tx, c, accountID); id == "" {
		id = secret.NewID()
	}
	token, hash := s.newToken(id)
	tx.Exec(`INSERT INTO devices (id, account_id, token_hash, browser, address, seen, expires) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (id) DO UPDATE SET token_hash = excluded.token_hash, browser = excluded.browser,
			address = excluded.address, seen = excluded.seen, expires = excluded.expires`,
		id, accountID, hash, c.browser(), c.address(), tx.Now(), tx.Now().Add(s.policy.DeviceLife))
	others := slices.DeleteFunc(strings.Fields(c.Devices), func(other string) bool { return tokenID(other) == id })
	tokens := append([]string{token}, others[:min(len(others), accountsPerBrowser-1)]...)
	tx.AfterCommit(func() { c.Devices = strings.Join(tokens, " ") })
	return id
}

func devicesOf(tx db.ReadTx, accountID string) (all []Device) {
	for row := range tx.Rows(`SELECT id, browser, address, seen FROM devices
		WHERE account_id = $1 AND expires > $2 ORDER BY seen DESC LIMIT $3`, accountID, tx.Now(), longestList) {
		var d Device
		row.Scan(&d.ID, &d.Browser, &d.Address, &d.Seen)
		all = append(all, d)
	}
	return all
}

// revokeDevice also ends the sign-ins under way in that browser's lane.
func revokeDevice(tx *db.WriteTx, accountID, id string) {
	if tx.Exec("DELETE FROM devices WHERE account_id = $1 AND id = $2", accountID, id) > 0 {
		tx.Exec("DELETE FROM flows WHERE account_id = $1 AND device_id = $2", accountID, id)
	}
}

// revokeDevices revokes all of an account's devices but one, which may be "".
func revokeDevices(tx *db.WriteTx, accountID, except string) {
	for _, id := range db.Column[string](tx, "SELECT id FROM devices WHERE account_id = $1 AND id <> $2", accountID, except) {
		revokeDevice(tx, accountID, id)
	}
}

func (s *Service) revokeFailingDevice(tx *db.WriteTx, v limits.Visitor) {
	revokeDevice(tx, v.Account, v.Browser)
	(&Client{Source: v.Source}).record(tx, events.BrowserRevoked, v.Account, "too many failures")
}

// ForgetBrowser revokes one known browser, or all others if id is empty.
func (s *Service) ForgetBrowser(ctx context.Context, c *Client, session *Session, id string) error {
	return s.act(ctx, session, Tidy, func(tx *db.WriteTx, a *Account) error {
		if id == "" {
			revokeDevices(tx, a.ID, session.DeviceID)
		} else {
			revokeDevice(tx, a.ID, tokenID(id))
		}
		c.record(tx, events.BrowserRevoked, a.ID, "")
		return nil
	})
}
