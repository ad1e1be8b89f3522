package auth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// Edit is what to change about an account. Nil fields stay as they are.
type Edit struct {
	Name   *string
	Groups *[]string
	Admin  *bool
}

// EditUser changes an account's name, groups or administrator flag.
func (s *Service) EditUser(ctx context.Context, by Actor, id string, e Edit, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		var changed []string
		if e.Name != nil && strings.TrimSpace(*e.Name) != a.Name {
			if a.Name = strings.TrimSpace(*e.Name); !isText(a.Name, 100) {
				return ErrName
			}
			changed = append(changed, fmt.Sprintf("name set to %q", a.Name))
		}
		if e.Groups != nil {
			groups, err := tidyGroups(*e.Groups)
			if err != nil {
				return err
			}
			if !slices.Equal(groups, a.Groups) {
				changed = append(changed, "groups set to "+cmp.Or(strings.Join(groups, ", "), "none"))
			}
			a.Groups = groups
		}
		if e.Admin != nil && *e.Admin != a.Admin {
			if isLastAdmin(tx, a) {
				return ErrLastAdmin
			}
			if a.Admin = *e.Admin; a.Admin {
				if err := s.mayPromote(tx, by); err != nil {
					return err
				}
				s.stopRecovery(tx, c, a) // or waiting would be a way into the console
				changed = append(changed, "made an administrator")
			} else {
				changed = append(changed, "no longer an administrator")
			}
		}
		if len(changed) == 0 {
			return ErrNoChange
		}
		a.save(tx)
		c.record(tx, events.AccountEdited, a.ID, strings.Join(changed, "; ")+": "+c.reason)
		return nil
	})
}

func signOutEverywhere(tx *db.WriteTx, accountID string) {
	endSessions(tx, accountID, "")
	endFlows(tx, accountID)
	endLinks(tx, accountID, ConfirmLink) // an ended session may have asked for it
}

// DisableUser signs an account out and keeps it out.
func (s *Service) DisableUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if a.Disabled {
			return ErrNoChange
		}
		if isLastAdmin(tx, a) {
			return ErrLastAdmin
		}
		a.Disabled = true
		a.save(tx)
		signOutEverywhere(tx, a.ID)
		// Either may be an intruder's, and the owner could no longer cancel them.
		s.stopRecovery(tx, c, a)
		keepAccount(tx, c, a, "")
		c.record(tx, events.AccountDisabled, a.ID, "")
		return nil
	})
}

// EnableUser lets a disabled account sign in again.
func (s *Service) EnableUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if !a.Disabled {
			return ErrNoChange
		}
		a.Disabled = false
		a.save(tx)
		c.record(tx, events.AccountEnabled, a.ID, "")
		return nil
	})
}

// SignOutUser ends an account's sessions and half-finished sign-ins.
func (s *Service) SignOutUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		signOutEverywhere(tx, a.ID)
		c.record(tx, events.SignedOut, a.ID, "")
		return nil
	})
}

// FreezeUser freezes an account as its owner could, undoing a running cooling-off's changes.
func (s *Service) FreezeUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if a.Frozen() {
			return ErrAlreadyFrozen
		}
		if by.session != nil && isLastAdmin(tx, a) {
			return ErrLastAdmin
		}
		s.freeze(tx, c, a, a.freezeVersion(tx.Now()), func(Credential) bool { return false })
		return nil
	})
}

// DeleteUser deletes an account at once. Its contacts are told, since apps may trust
// whoever is given its username next.
func (s *Service) DeleteUser(ctx context.Context, by Actor, id, reason string) error {
	return s.manage(ctx, by, id, reason, func(tx *db.WriteTx, c *Client, a *Account) error {
		if isLastAdmin(tx, a) {
			return ErrLastAdmin
		}
		deleteAccount(tx, a.ID, c.actor, c.reason)
		a.ID = ""
		s.tellOfAdministrator(tx, c, a, s.contacts(a, Credential.live), "deleted")
		return nil
	})
}
