package admin

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/userfile"
)

// An update brings an account's groups and disabled flag into line with the file.
type update struct {
	accountID     string
	to            *arrival
	disablesAdmin bool
}

func (n *arrival) changesGroups(a *account.Account) bool {
	return n.gives.Groups && n.groups != strings.Join(a.Groups, ",")
}

func (n *arrival) changesDisabled(a *account.Account) bool {
	return n.gives.Disabled && n.disabled != a.Disabled
}

// planUpdate notes what the file changes about an account that is here already, if anything.
func (im *Import) planUpdate(n *arrival, a *account.Account) {
	if n.changesGroups(a) || n.changesDisabled(a) {
		disablesAdmin := a.Admin && n.disabled && n.changesDisabled(a)
		im.updates = append(im.updates, update{accountID: a.ID, to: n, disablesAdmin: disablesAdmin})
	}
}

// checkKeepsAdmin refuses a file that would disable every administrator who can sign in.
func (im *Import) checkKeepsAdmin(tx db.ReadTx, accounts *account.Store) {
	var leaving []string
	var line int
	for _, u := range im.updates {
		if u.disablesAdmin {
			leaving = append(leaving, u.accountID)
			line = u.to.line
		}
	}
	if accounts.AreLastAdmins(tx, leaving) {
		im.fault(line, account.ErrLastAdmin)
	}
}

// applyUpdate loads the account again, since it may have changed or gone after the plan was made.
func (s *Service) applyUpdate(tx *db.WriteTx, by Actor, from account.Origin, u update) error {
	a, found := account.Load(tx, u.accountID)
	if !found {
		return nil
	}
	if u.to.changesGroups(a) {
		a.Groups = u.to.groupList()
		a.Save(tx)
		groups := cmp.Or(strings.Join(a.Groups, ", "), "none")
		from.Record(tx, events.AccountEdited, a.ID, "groups set to "+groups+": "+from.Reason())
	}
	switch {
	case !u.to.changesDisabled(a):
	case !u.to.disabled:
		enable(tx, from, a)
	default:
		if err := s.disable(tx, by, from, a); err != nil {
			return &userfile.LineError{Line: u.to.line, Err: err}
		}
	}
	return nil
}

// inOrderOfUpdating puts those who are enabled first, so that an administrator's successor is there in time.
func (im *Import) inOrderOfUpdating() []update {
	enabled := slices.DeleteFunc(slices.Clone(im.updates), func(u update) bool { return u.to.disabled })
	disabled := slices.DeleteFunc(slices.Clone(im.updates), func(u update) bool { return !u.to.disabled })
	return append(enabled, disabled...)
}
