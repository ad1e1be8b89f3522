package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// Edit is what to change about an account. Nil fields stay as they are.
type Edit struct {
	Name   *string
	Groups *[]string
	// Join and Leave add and remove groups, and leave the others as they are.
	Join, Leave []string
	Admin       *bool
	Support     *bool
	// Seen is the DetailsMark of the user that a form showed. The edit is refused if that is out of date.
	Seen *string
}

// DetailsMark changes whenever the user's name, groups or role does.
func (u User) DetailsMark() string {
	details := fmt.Appendf(nil, "%q %q %t %t", u.Name, u.Groups, u.Admin, u.Support)
	return fmt.Sprintf("%x", sha256.Sum256(details))
}

// EditUser changes an account's name, groups or role.
func (s *Service) EditUser(ctx context.Context, by Actor, id string, e Edit, reason string) error {
	return s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		return s.edit(tx, by, from, a, e)
	})
}

func (s *Service) edit(tx *db.WriteTx, by Actor, from account.Origin, a *account.Account, e Edit) error {
	if e.Seen != nil && *e.Seen != s.user(tx, a).DetailsMark() {
		return ErrStaleDetails
	}
	changed, err := e.applyDetails(a)
	if err != nil {
		return err
	}
	newRole, err := e.roleAfter(a)
	if err != nil {
		return err
	}
	if newRole != roleOf(a) {
		change, err := s.setRole(tx, by, from, a, newRole)
		if err != nil {
			return err
		}
		changed = append(changed, change)
	}
	if len(changed) == 0 {
		return ErrNoChange
	}
	a.Save(tx)
	from.Record(tx, events.AccountEdited, a.ID, strings.Join(changed, "; ")+": "+from.Reason())
	return nil
}

// applyDetails sets the name and the groups, and says what changed. The caller saves the account.
func (e Edit) applyDetails(a *account.Account) (changed []string, err error) {
	if e.Name != nil && strings.TrimSpace(*e.Name) != a.Name {
		name, err := account.ParseName(*e.Name)
		if err != nil {
			return nil, err
		}
		a.Name = name
		changed = append(changed, fmt.Sprintf("name set to %q", name))
	}
	if e.Groups != nil || len(e.Join)+len(e.Leave) > 0 {
		groups, err := e.groupsOf(a)
		if err != nil {
			return nil, err
		}
		if !slices.Equal(groups, a.Groups) {
			changed = append(changed, "groups set to "+cmp.Or(strings.Join(groups, ", "), "none"))
		}
		a.Groups = groups
	}
	return changed, nil
}

// groupsOf returns the groups that the edit gives an account.
func (e Edit) groupsOf(a *account.Account) ([]string, error) {
	groups := a.Groups
	if e.Groups != nil {
		groups = *e.Groups
	}
	left, err := parseGroups(e.Leave)
	if err != nil {
		return nil, err
	}
	kept := slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return slices.Contains(left, group) })
	return parseGroups(append(kept, e.Join...))
}
