package admin

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// Contacts are an email address and a phone number as they were typed. A nil one stays as it is,
// and a blank one is removed.
type Contacts struct{ Email, Phone *string }

// CorrectContacts replaces the contacts of an account that is not set up yet. Its invitation may
// have gone to a stranger, so that ends. A new one comes back, if the account still needs one.
func (s *Service) CorrectContacts(
	ctx context.Context, by Actor, id string, typed Contacts, reason string,
) (link OwnerLink, err error) {
	err = s.manage(ctx, by, Users, id, reason, func(tx *db.WriteTx, from account.Origin, a *account.Account) error {
		if err := s.checkInvitable(a); err != nil {
			return err
		}
		link, err = s.correctContacts(tx, by, from, a, typed)
		return err
	})
	return link, err
}

func (s *Service) correctContacts(
	tx *db.WriteTx, by Actor, from account.Origin, a *account.Account, typed Contacts,
) (link OwnerLink, err error) {
	wanted, err := s.parseCredentials(typed.over(a), a.ID)
	if err != nil {
		return link, err
	}
	had := a.Where(account.Credential.IsContact)
	dropped, added := lacking(had, wanted), lacking(wanted, had)
	if len(dropped)+len(added) == 0 {
		return link, ErrNoChange
	}
	if err := s.checkCorrects(by, a); err != nil {
		return link, err
	}
	// They are told, or an imported account could be handed to someone else unseen.
	told := s.accounts.Contacts(a, func(c account.Credential) bool { return c.IsAmong(dropped) })
	s.accounts.Tell(tx, from, a, told, administered("confiscated").About(dropped...))
	if err := swapContacts(tx, a, dropped, added); err != nil {
		return link, err
	}
	from.Record(tx, events.AccountEdited, a.ID, "contacts corrected: "+from.Reason())
	if s.accounts.NeedsSetUp(a) {
		return s.inviteAgain(tx, by, from, a), nil
	}
	a.InvitedByKey = false // a number was all that it lacked
	a.Save(tx)
	return link, nil
}

// checkCorrects keeps a key from the contacts of any account but a fresh one that a key invited.
// An imported account is somebody's already, even if they have yet to set it up here.
func (s *Service) checkCorrects(by Actor, a *account.Account) error {
	isFresh := a.InvitedByKey && s.accounts.NeedsSetUp(a)
	if by.isKey() && !isFresh {
		return ErrKeyContacts
	}
	return s.checkInvitable(a)
}

// over fills in what was not typed from the account.
func (c Contacts) over(a *account.Account) NewUser {
	address, _ := a.One(account.Email)
	u := NewUser{Email: address.Destination(), Phone: string(a.Phone())}
	if c.Email != nil {
		u.Email = *c.Email
	}
	if c.Phone != nil {
		u.Phone = *c.Phone
	}
	return u
}

// lacking returns the contacts that are not among the others.
func lacking(contacts, others []account.Credential) []account.Credential {
	return slices.DeleteFunc(slices.Clone(contacts), func(c account.Credential) bool {
		return slices.ContainsFunc(others, func(other account.Credential) bool { return other.Shown() == c.Shown() })
	})
}

// swapContacts also ends whatever was sent to, or begun from, the contacts so far.
func swapContacts(tx *db.WriteTx, a *account.Account, dropped, added []account.Credential) error {
	for _, c := range dropped {
		a.Remove(tx, c)
	}
	for _, c := range added {
		if err := account.CheckContactFree(tx, limits.Identifier(c.Value), a.ID); err != nil {
			return err
		}
		a.Add(tx, c)
	}
	a.Save(tx)
	tx.Exec("DELETE FROM links WHERE account_id = $1", a.ID)
	tx.Exec("DELETE FROM recoveries WHERE account_id = $1", a.ID)
	account.EndFlows(tx, a.ID)
	return nil
}
