package account

import (
	"strings"

	"holdfast/internal/db"
)

// Apps keep their sessions after ours has expired. The browser's device tokens are then
// all that leads to them.

// BrowserAccount is an account that knows a browser, and the device that it knows it as.
type BrowserAccount struct{ AccountID, DeviceID string }

const onDevice = "account_id = $1 AND device_id = $2"

// LeftInApps returns those of a browser's accounts for which an app may still be keeping a session there.
func (s *Store) LeftInApps(tx db.ReadTx, tokens string) (left []BrowserAccount) {
	all := strings.Fields(tokens)
	for _, token := range all[:min(len(all), accountsPerBrowser)] {
		deviceID, accountID := s.NewestDevice(tx, token)
		tx.Lock(accountID)
		if deviceID != "" && tx.Exists("SELECT 1 FROM app_sessions WHERE "+onDevice, accountID, deviceID) {
			left = append(left, BrowserAccount{AccountID: accountID, DeviceID: deviceID})
		}
	}
	return left
}

// SignOutOfApps ends what the account signed in to by OpenID Connect in the browser.
func (b BrowserAccount) SignOutOfApps(tx *db.WriteTx) {
	endAppSignIns(tx, onDevice, b.AccountID, b.DeviceID)
}

// EndOthersAppSessions has apps told that whoever else used a browser has left it.
func (s *Store) EndOthersAppSessions(tx *db.WriteTx, tokens, accountID string) {
	for _, other := range s.LeftInApps(tx, tokens) {
		if other.AccountID != accountID {
			endAppSessions(tx, onDevice, other.AccountID, other.DeviceID)
		}
	}
}
