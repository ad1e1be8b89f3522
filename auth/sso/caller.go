package sso

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Caller is a request that says it comes from an app. Its secret is not yet checked.
type Caller struct {
	From   account.Origin
	App    *apps.App
	Secret string
}

// secretTries makes tries at an app's secret take turns. A try is charged before it
// is compared, so two right ones at once would otherwise refuse each other. The
// turns are this process's own, and so its counters are too.
type secretTries struct {
	process string
	seed    maphash.Seed
	turns   [64]sync.Mutex
}

func (t *secretTries) turnOf(key string) *sync.Mutex {
	return &t.turns[maphash.String(t.seed, key)%uint64(len(t.turns))]
}

// present opens a caller's token and then checks the caller's secret, in that order.
// Without a live token the secret is never compared, so knowing a client id buys no
// guess and spends nobody's budget.
func (s *Service) present(ctx context.Context, caller Caller, token string, kinds ...ticketKind) (ticket, error) {
	needsSecret := !caller.App.PublicClient()
	gaveSecret := caller.Secret != ""
	switch {
	case needsSecret && !gaveSecret:
		return ticket{}, badClient("the app sent no secret: enter its client_secret in the app")
	case gaveSecret && !needsSecret:
		return ticket{}, badClient("the app sent a secret, but has none here: add client_secret to its [[app]]")
	}
	t, err := s.ticketOf(ctx, caller.From, token, kinds...)
	if err != nil {
		return ticket{}, err
	}
	var accountID string
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		g, found := loadGrant(tx, t.Grant)
		if !found {
			return errEnded
		}
		if g.clientID != caller.App.ClientID {
			return badToken("the code or token is another app's: check the client id in the app")
		}
		accountID = g.accountID
		return nil
	})
	if err != nil {
		return ticket{}, err
	}
	payer := limits.Payer{Account: accountID, Proof: limits.TokenProof, Holder: t.Grant}
	if err := s.accounts.Limits.ChargeRequest(ctx, payer); err != nil {
		return ticket{}, err
	}
	if needsSecret {
		if err := s.checkSecret(ctx, caller, accountID); err != nil {
			return ticket{}, err
		}
	}
	return t, nil
}

// checkSecret charges the try to the account whose token came with it, so a person who
// guesses delays only themselves.
func (s *Service) checkSecret(ctx context.Context, caller Caller, accountID string) error {
	keys := s.accounts.Keys
	key := keys.Hash("app secret", s.secretTries.process, caller.App.ClientID, accountID)
	turn := s.secretTries.turnOf(key)
	turn.Lock()
	defer turn.Unlock()
	err := s.accounts.Limits.TryAppSecret(ctx, key, func() bool {
		// Many clients leave a + unescaped in the Authorization header, where it reads as a space.
		given := strings.ReplaceAll(caller.Secret, " ", "+")
		// Comparing hashes hides the secret's length.
		return secret.Equal(keys.Hash("token", given), keys.Hash("token", caller.App.ClientSecret))
	})
	if limits.IsWrong(err) {
		return badClient(adviceOnSecret(caller.Secret))
	}
	return err
}

func adviceOnSecret(wrong string) string {
	if strings.HasSuffix(wrong, "\n") {
		return "the app gave the wrong client secret, and it ends in a line break: remove that from the app's file"
	}
	return "the app gave the wrong client secret: make it the same as client_secret in its [[app]]"
}
