package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

// ErrNoAdministrator is how a new installation stands, until its first link is used.
var ErrNoAdministrator = errors.New("there is no administrator yet")

// CheckConsoleReachable returns an error, which says what to do, unless some administrator
// could open the console under the present settings.
func (s *Service) CheckConsoleReachable(ctx context.Context, by Actor) error {
	if err := by.need(Read); err != nil {
		return err
	}
	return s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		ids := db.Column[string](tx, "SELECT id FROM accounts WHERE is_admin = 1 ORDER BY disabled DESC, username")
		err := ErrNoAdministrator
		for _, id := range ids {
			a, _ := account.Load(tx, id)
			obstacle := s.obstacleToConsole(tx, a)
			if obstacle == "" {
				return nil
			}
			err = fmt.Errorf("no administrator can open it. For one, %s %s", a.Username, obstacle)
		}
		return err
	})
}

// obstacleToConsole says what keeps an administrator out and what mends it, or returns "".
func (s *Service) obstacleToConsole(tx db.ReadTx, a *account.Account) string {
	const liveInvitation = "SELECT 1 FROM links WHERE account_id = $1 AND purpose = $2 AND expires > $3"
	factors := s.accounts.FactorsOf(a)
	hasStrongFactor := slices.Contains(factors, limits.TOTP) || slices.Contains(factors, limits.Passkey)
	switch {
	case a.Disabled:
		return "is disabled: run holdfast user enable"
	case a.Frozen():
		return "is frozen: run holdfast user unfreeze"
	case s.accounts.HasVerifyingPasskey(a), a.HasPassword() && hasStrongFactor:
		return ""
	case s.accounts.NeedsSetUp(a) && tx.Exists(liveInvitation, a.ID, account.InviteLink, tx.Now()):
		return ""
	case s.accounts.NeedsSetUp(a):
		return "is not set up: run holdfast user invite"
	case len(factors) == 0:
		return "has no factor that works: run holdfast user recover"
	case !a.HasPassword():
		return "has no password: run holdfast user reset"
	}
	return "has no authenticator app or passkey that works: sign in and add one"
}
