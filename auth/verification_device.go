package auth

import (
	"cmp"
	"context"
	"time"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// A right code earns a device token, which buys the known lane for that number and key. These are
// kept apart from the tokens of accounts' browsers, so neither kind is worth anything as the other.

// tokensNumber goes by the key's name, so that tokens outlast a key that is replaced.
func (s *Service) tokensNumber(by apikey.Caller, phone limits.Identifier) string {
	return s.keys.Hash("verified number", by.Name, string(phone))
}

func (s *Service) deviceTokenHash(token string) string { return s.keys.Hash("verified device", token) }

// deviceOfToken returns the id of a live token's device, or "".
func (s *Service) deviceOfToken(
	tx db.ReadTx, by apikey.Caller, phone limits.Identifier, token string,
) (id string, knownSince time.Time) {
	const query = `SELECT id, created FROM verified_devices
		WHERE id = $1 AND number_id = $2 AND token_hash = $3 AND expires > $4`
	tx.Row(query, account.TokenID(token), s.tokensNumber(by, phone), s.deviceTokenHash(token), tx.Now()).
		Scan(&id, &knownSince)
	return id, knownSince
}

// hasVerified reports whether any device has a live token for a number, from keys of this name.
func (s *Service) hasVerified(tx db.ReadTx, by apikey.Caller, phone limits.Identifier) bool {
	const query = "SELECT 1 FROM verified_devices WHERE number_id = $1 AND expires > $2 LIMIT 1"
	return tx.Exists(query, s.tokensNumber(by, phone), tx.Now())
}

// issueToken replaces the token of a verification's device, or makes a new device. The id stays,
// and with it the counts.
func (s *Service) issueToken(tx *db.WriteTx, by apikey.Caller, v *verification) (token string, knownSince time.Time) {
	id := cmp.Or(v.Device, secret.NewID())
	token = id + "." + secret.NewToken()
	tx.Row(`INSERT INTO verified_devices (id, number_id, token_hash, created, expires) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET token_hash = excluded.token_hash, expires = excluded.expires
		RETURNING created`,
		id, s.tokensNumber(by, v.Phone), s.deviceTokenHash(token), tx.Now(), tx.Now().Add(s.policy.DeviceLife)).
		Scan(&knownSince)
	return token, knownSince
}

// lostItsDevice reports whether the device that it was asked for on has been revoked since.
func (v *verification) lostItsDevice(tx db.ReadTx) bool {
	return v.Device != "" && !tx.Exists("SELECT 1 FROM verified_devices WHERE id = $1", v.Device)
}

// revokeFailingToken is the limiter's hook.
func revokeFailingToken(tx *db.WriteTx, v limits.Visitor) {
	tx.Exec("DELETE FROM verified_devices WHERE id = $1", v.Browser)
	recordOfNumber(tx, events.DeviceTokensRevoked, v, "")
}

// RevokeDeviceTokens revokes those that a key has been given for a number, and returns how many. With
// a token it revokes only that device, even if the token has been replaced since.
func (s *Service) RevokeDeviceTokens(
	ctx context.Context, by apikey.Caller, number, token string,
) (revoked int64, err error) {
	if err := by.Need(apikey.Verifications); err != nil {
		return 0, err
	}
	phone, err := s.limits.ParsePhone(number)
	if err != nil {
		return 0, err
	}
	err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		tx.Lock(string(phone)) // as the limiter does for each send and check
		if err := by.Recheck(tx); err != nil {
			return err
		}
		const query = "DELETE FROM verified_devices WHERE number_id = $1"
		if token == "" {
			revoked = tx.Count(query, s.tokensNumber(by, phone))
		} else {
			revoked = tx.Count(query+" AND id = $2", s.tokensNumber(by, phone), account.TokenID(token))
		}
		if revoked > 0 {
			recordOfNumber(tx, events.DeviceTokensRevoked, limits.Visitor{Typed: phone, Verifier: by.Name}, "")
		}
		return nil
	})
	return revoked, err
}
