package admin

import (
	"slices"

	"holdfast/auth/apikey"
	"holdfast/auth/internal/account"
	"holdfast/limits"
)

// Permission names something that an actor may do.
type Permission string

// The permissions. None includes another.
const (
	// Read is looking at users, holds, disputes, events and figures.
	Read Permission = "read"
	// Support is releasing holds, signing a user out and freezing.
	Support Permission = "support"
	// Users is adding, inviting, editing, disabling, enabling and deleting users.
	Users Permission = "users"
	// Recover is starting or cancelling a recovery that waits.
	Recover Permission = "recover"
	// Restore is making reset links, lifting a freeze and settling disputes. With Recover, it is
	// also starting a recovery that the owner could not cancel.
	Restore Permission = "restore"
	// Administrators is needed, besides the operation's own permission, to make an
	// administrator or support staff, to act on their accounts or to reuse a deleted account's username.
	Administrators Permission = "administrators"
	// Keys is listing, making and revoking API keys.
	Keys Permission = "keys"
	// Server is importing and exporting users, inviting or signing out everyone,
	// rotating the signing key and sending test messages.
	Server Permission = "server"
	// Override sets aside the safeguards against a stolen console session. It allows
	// skipping a recovery's wait, replacing a pending recovery, recovering an administrator
	// or taking their factors off, freezing the last administrator, giving no reason for a
	// new user, and making an administrator without a fresh sign-in.
	Override Permission = "override"
)

// Actor is who is administering, and what they may do. The zero value may do nothing.
type Actor struct {
	name string
	may  []Permission
	// session, if there is one, is checked again by each write. Having none grants nothing.
	session *account.Session
	// caller is the API key, if it is one. Each write checks that too.
	caller apikey.Caller
}

// NewActor returns an actor who has only the given permissions.
func NewActor(name string, may ...Permission) Actor {
	return Actor{name: name, may: slices.Clone(may)}
}

// Command is whoever can run commands on the server. Cooling-off does not bind them.
func Command(systemUser string) Actor {
	name := "command (" + systemUser + ")"
	return NewActor(name, Read, Support, Users, Recover, Restore, Administrators, Keys, Server, Override)
}

// keyPermissions is all that an API key can be given here.
var keyPermissions = map[apikey.Permission]Permission{apikey.Read: Read, apikey.Support: Support, apikey.Users: Users}

// Key is a backend that calls the API.
func Key(caller apikey.Caller) Actor {
	by := Actor{name: caller.Actor(), caller: caller}
	for held, given := range keyPermissions {
		if caller.Need(held) == nil {
			by.may = append(by.may, given)
		}
	}
	return by
}

func (by Actor) isKey() bool { return by.caller.ID != "" }

func (by Actor) origin(reason string) account.Origin {
	if by.isKey() {
		return account.ByKey(by.caller.Key, reason)
	}
	return account.ByAdministrator(by.name, reason)
}

// Administrator is the person behind a session, if that session may open the console in either role.
func Administrator(session *account.Session) (Actor, error) {
	if err := checkOpensConsole(session); err != nil {
		return Actor{}, err
	}
	by := NewActor(session.Username, Read, Support, Recover)
	if session.Admin {
		by.may = append(by.may, Users, Restore, Administrators, Keys)
	}
	by.session = session
	return by, nil
}

func checkOpensConsole(session *account.Session) error {
	if session == nil {
		return account.ErrNoSession
	}
	if !session.Staff() {
		return ErrNotAdmin
	}
	if session.OneFactor {
		return account.ErrOneFactor
	}
	strong := session.Used(limits.TOTP) || session.Used(limits.Passkey)
	if !strong {
		return ErrWeakSignIn
	}
	return nil
}

// String names the actor in the event log.
func (by Actor) String() string { return by.name }

// May reports whether the actor has a permission.
func (by Actor) May(p Permission) bool { return slices.Contains(by.may, p) }

// need refuses an actor who lacks any of the permissions.
func (by Actor) need(permissions ...Permission) error {
	for _, p := range permissions {
		if !by.May(p) {
			return ErrForbidden
		}
	}
	return nil
}

// checkActsOn keeps the accounts that may use the console from an actor who may not touch them.
func (by Actor) checkActsOn(a *account.Account) error {
	if a.Staff() && !by.May(Administrators) {
		return ErrStaff
	}
	return nil
}
