package admin

import (
	"context"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// APIKeys lists the API keys.
func (s *Service) APIKeys(ctx context.Context, by Actor) (keys []apikey.Key, err error) {
	if err := by.need(Keys); err != nil {
		return nil, err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		keys = apikey.List(tx)
		return nil
	})
	return keys, err
}

// AddAPIKey makes an API key and returns it, this once. It outlasts the session that made it,
// as an administrator would, so it needs as fresh a sign-in.
func (s *Service) AddAPIKey(
	ctx context.Context, by Actor, name string, may []string, reason string,
) (token string, err error) {
	if reason == "" && by.May(Override) {
		reason = "new key"
	}
	err = s.administer(ctx, by, Keys, reason, func(tx *db.WriteTx, from account.Origin) (err error) {
		if err := s.checkPromotes(tx, by); err != nil {
			return err
		}
		var key apikey.Key
		token, key, err = s.accounts.APIKeys.Add(tx, name, may, by.name)
		if err != nil {
			return err
		}
		from.Record(tx, events.APIKeyMade, "", key.Name+" ("+key.Allowed()+"): "+from.Reason())
		return nil
	})
	return token, err
}

// RevokeAPIKey ends the API key with a name.
func (s *Service) RevokeAPIKey(ctx context.Context, by Actor, name, reason string) error {
	if reason == "" && by.May(Override) {
		reason = "no longer wanted"
	}
	return s.administer(ctx, by, Keys, reason, func(tx *db.WriteTx, from account.Origin) error {
		if err := apikey.Revoke(tx, name); err != nil {
			return err
		}
		account.VoidApprovalsOfRevokedKeys(tx)
		from.Record(tx, events.APIKeyRevoked, "", name+": "+from.Reason())
		return nil
	})
}
