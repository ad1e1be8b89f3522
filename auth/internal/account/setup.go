package account

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// NeedsSetUp reports whether an account that an administrator made still lacks
// something without which it cannot sign in.
func (s *Store) NeedsSetUp(a *Account) bool {
	hasBeenUsed := a.version > 0 || a.Frozen() || !a.setUpUntil.IsZero()
	if hasBeenUsed {
		return false
	}
	if !s.UsesPassword(a) {
		return a.Phone() == "" || s.neverHadFactor(a)
	}
	return !a.HasPassword() || len(s.FactorsOf(a)) == 0
}

// neverHadFactor tells an account that was given a number which cannot be texted from one whose number
// has stopped working, as when the settings change. A link alone must not claim the second kind.
func (s *Store) neverHadFactor(a *Account) bool {
	isDraft := a.Created.IsZero()
	hasSignedIn := !a.NewestBrowser.IsZero()
	return (isDraft || a.madeWithoutFactor) && !hasSignedIn && len(s.FactorsOf(a)) == 0
}

// Welcome tells the contacts of a new account that needs no set-up how to sign in.
func (s *Store) Welcome(tx *db.WriteTx, from Origin, a *Account) {
	for _, to := range s.Contacts(a, Credential.Live) {
		s.Queue(tx, from, a, to, Notice{Kind: "welcome", Life: s.Policy.InviteLinkLife, Share: limits.OwnersShare})
	}
}

// Invite makes an invitation, and sends it to the contacts.
func (s *Store) Invite(tx *db.WriteTx, from Origin, a *Account, contacts []Credential) (address string) {
	life := s.Policy.InviteLinkLife
	address = s.NewLink(tx, Link{AccountID: a.ID, Purpose: InviteLink}, life)
	for _, to := range contacts {
		s.Queue(tx, from, a, to, Notice{Kind: "invite", Link: address, Life: life, Share: limits.OwnersShare})
	}
	return address
}

// FinishSetUp saves an account that has just got its first factor. For a while, adding
// more is no change.
func (s *Store) FinishSetUp(tx *db.WriteTx, a *Account) {
	a.setUpUntil = tx.Now().Add(s.Policy.SetUpGrace)
	a.Save(tx)
	EndLinks(tx, a.ID, InviteLink)
}

// SetRecoveryCodes is a change, unless they are the first of an account that is being set up.
func (s *Store) SetRecoveryCodes(tx *db.WriteTx, from Origin, a *Account, set Credential) {
	_, replaces := a.One(RecoveryCodes)
	if replaces || !a.settingUp(tx.Now()) {
		s.Change(tx, from, a, RecoveryCodesChanged, func() { a.Add(tx, set) })
		return
	}
	a.Add(tx, set)
	from.Record(tx, events.Added, a.ID, string(RecoveryCodesChanged))
	news := News{Kind: "added", Vars: map[string]string{"change": string(RecoveryCodesChanged)}}
	s.TellEveryContact(tx, from, a, news)
}

func (a *Account) settingUp(now time.Time) bool { return now.Before(a.setUpUntil) }

// EndSetUpGrace makes every addition a change from now on. The caller saves the account.
func (a *Account) EndSetUpGrace(now time.Time) {
	if a.settingUp(now) {
		a.setUpUntil = now
	}
}
