package admin

import (
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// role is how much of the console an account may use.
type role struct{ admin, support bool }

func roleOf(a *account.Account) role { return role{admin: a.Admin, support: a.Support} }

// roleAfter is an account's role once an edit is made. Being given one role ends the other.
func (e Edit) roleAfter(a *account.Account) (role, error) {
	makesAdmin := e.Admin != nil && *e.Admin
	makesSupport := e.Support != nil && *e.Support
	switch {
	case makesAdmin && makesSupport:
		return role{}, ErrTwoRoles
	case makesAdmin || makesSupport:
		return role{admin: makesAdmin, support: makesSupport}, nil
	}
	return role{admin: a.Admin && e.Admin == nil, support: a.Support && e.Support == nil}, nil
}

// given is how the event log tells that an account got the role.
func (r role) given() string {
	if r.admin {
		return "made an administrator"
	}
	return "made support staff"
}

// setRole changes an account's role, and says how. The caller saves the account.
func (s *Service) setRole(
	tx *db.WriteTx, by Actor, from account.Origin, a *account.Account, to role,
) (change string, err error) {
	if s.accounts.IsLastAdmin(tx, a) {
		return "", account.ErrLastAdmin
	}
	switch {
	case to.admin || to.support:
		if err := s.checkPromotes(tx, by); err != nil {
			return "", err
		}
		if s.awaitsKeysInvitation(a, to) {
			return "", ErrKeysInvitee
		}
		s.accounts.StopRecovery(tx, from, a) // or waiting would be a way into the console
		change = to.given()
	case a.Admin:
		change = "no longer an administrator"
	default:
		change = "no longer support staff"
	}
	a.Admin, a.Support = to.admin, to.support
	return change, nil
}

// awaitsKeysInvitation reports whether an account, in a new role, would be set up through contacts
// that an API key chose. In code mode it is the role itself that makes an invitation necessary.
func (s *Service) awaitsKeysInvitation(a *account.Account, to role) bool {
	promoted := *a
	promoted.Admin, promoted.Support = to.admin, to.support
	return a.AddedByKey && s.accounts.NeedsSetUp(&promoted)
}

// staffIDs are the accounts that may use the console.
func staffIDs(tx db.ReadTx) []string {
	return db.Column[string](tx,
		"SELECT id FROM accounts WHERE is_admin = 1 UNION ALL SELECT id FROM accounts WHERE is_support = 1")
}
