package auth

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Kind is a sort of contact or factor.
type Kind string

// The kinds. A phone is both a contact and a factor; an email address is never a factor.
const (
	Email         Kind = "email"
	Phone         Kind = "phone"
	TOTP          Kind = "totp"
	Passkey       Kind = "passkey"
	RecoveryCodes Kind = "recovery"
)

// State says whether a credential signs in.
type State string

// The states.
const (
	Active    State = ""
	NoTexts   State = "no_texts"  // a phone that gets notices but no codes
	Suspended State = "suspended" // lost: gets notices and counts as older, but signs nobody in
	// Unproven is a factor that an undo left in doubt: it may be in a thief's hands.
	// It counts towards lifting that freeze, which proves it. Failing that it signs
	// nobody in, gets no link and undoes nothing later.
	Unproven State = "unproven"
)

// Credential is a contact or a factor. A change never edits one: it ends the row
// and adds another, so undoing is a matter of going back to a version.
type Credential struct {
	ID      string
	Kind    Kind
	Value   string
	Label   string
	State   State
	Created time.Time

	secret             []byte
	lastStep           int64
	addedIn, removedIn int64
	doubtedIn          int64 // the version whose undo left it Unproven
}

func (c Credential) live() bool { return c.removedIn == 0 }

// olderThan reports whether the account had it just before a version.
func (c Credential) olderThan(version int64) bool {
	return c.addedIn < version && (c.live() || c.removedIn >= version)
}

// undoes reports whether it is proof enough to reverse a change. An Unproven one
// reverses nothing later, or its holder could freeze the account for ever. It keeps
// its hold on earlier changes, or an intruder could disarm it with an undo of their own.
func (c Credential) undoes(change Change) bool {
	return c.olderThan(change.undoTo) && (c.State != Unproven || change.undoTo < c.doubtedIn)
}

// sameAs reports whether two rows are for one address, number, app, passkey or set of codes.
func (c Credential) sameAs(other Credential) bool {
	return c.ID == other.ID || c.Value != "" && c.Value == other.Value ||
		c.Kind == TOTP && other.Kind == TOTP && bytes.Equal(c.secret, other.secret)
}

func (c Credential) isContact() bool { return c.Kind == Email || c.Kind == Phone }

// takesLinks reports whether a contact is trusted with links that help someone in.
func (c Credential) takesLinks() bool {
	return c.isContact() && c.live() && c.State != Suspended && c.State != Unproven
}

// factorOf names the factor that each kind of credential is.
var factorOf = map[Kind]limits.Factor{Phone: limits.SMS, TOTP: limits.TOTP, Passkey: limits.Passkey, RecoveryCodes: limits.RecoveryCode}

// signsIn reports whether a credential is a factor that works on this server today.
func (s *Service) signsIn(c Credential) bool {
	if !c.live() || c.State != Active {
		return false
	}
	switch c.Kind {
	case Phone:
		return s.reachable(c)
	case Passkey:
		return s.webauthn != nil
	case RecoveryCodes:
		return c.CodesLeft() > 0
	}
	return c.Kind == TOTP
}

// factorsOf lists the factors that an account can sign in with, in the order to offer them.
func (s *Service) factorsOf(a *Account) (factors []limits.Factor) {
	for _, kind := range []Kind{TOTP, Passkey, Phone, RecoveryCodes} {
		if slices.ContainsFunc(a.Live(kind), s.signsIn) {
			factors = append(factors, factorOf[kind])
		}
	}
	return factors
}

func (a *Account) where(keep func(Credential) bool) (found []Credential) {
	for _, c := range a.credentials {
		if keep(c) {
			found = append(found, c)
		}
	}
	return found
}

// Live returns the account's present credentials of a kind, oldest first.
func (a *Account) Live(kind Kind) []Credential {
	return a.where(func(c Credential) bool { return c.live() && c.Kind == kind })
}

// One returns the account's present credential of a kind that it has at most one of.
func (a *Account) One(kind Kind) (Credential, bool) {
	return a.first(func(c Credential) bool { return c.live() && c.Kind == kind })
}

func (a *Account) first(match func(Credential) bool) (Credential, bool) {
	if i := slices.IndexFunc(a.credentials, match); i >= 0 {
		return a.credentials[i], true
	}
	return Credential{}, false
}

func (a *Account) credential(id string) (Credential, bool) {
	return a.first(func(c Credential) bool { return c.ID == id })
}

// Email returns the account's address, or "".
func (a *Account) Email() string {
	c, _ := a.One(Email)
	return c.Value
}

// Phone returns the account's number, or "".
func (a *Account) Phone() limits.Identifier {
	c, _ := a.One(Phone)
	return limits.Identifier(c.Value)
}

func credentialsOf(tx db.ReadTx, accountID string) (all []Credential) {
	for row := range tx.Rows(`SELECT id, kind, value, label, state, created, secret, last_step, added_in, removed_in, doubted_in
		FROM credentials WHERE account_id = $1`, accountID) {
		var c Credential
		row.Scan(&c.ID, (*string)(&c.Kind), &c.Value, &c.Label, (*string)(&c.State), &c.Created, &c.secret, &c.lastStep, &c.addedIn, &c.removedIn, &c.doubtedIn)
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b Credential) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return all
}

// add gives the account a credential as of its present version. It replaces the
// one of that kind, except that passkeys pile up.
func (a *Account) add(tx *db.WriteTx, c Credential) Credential {
	if old, has := a.One(c.Kind); has && c.Kind != Passkey {
		a.remove(tx, old)
	}
	c.ID, c.addedIn, c.removedIn = secret.NewID(), a.version, 0
	if c.Created.IsZero() {
		c.Created = tx.Now()
	}
	tx.Exec(`INSERT INTO credentials (account_id, id, kind, value, label, state, created, secret, last_step, added_in)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		a.ID, c.ID, c.Kind, c.Value, c.Label, c.State, c.Created, c.secret, c.lastStep, c.addedIn)
	a.credentials = append(a.credentials, c)
	return c
}

// remove ends a credential as of the account's present version.
func (a *Account) remove(tx *db.WriteTx, c Credential) {
	i := slices.IndexFunc(a.credentials, func(other Credential) bool { return other.ID == c.ID })
	if c.addedIn == a.version { // no earlier version had it
		tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND id = $2", a.ID, c.ID)
		a.credentials = slices.Delete(a.credentials, i, i+1)
	} else {
		tx.Exec("UPDATE credentials SET removed_in = $3 WHERE account_id = $1 AND id = $2", a.ID, c.ID, a.version)
		a.credentials[i].removedIn = a.version
	}
	if c.isContact() {
		endLinks(tx, a.ID, VouchLink, ResetLink, RecoverLink)
	}
}

// contactFree refuses a contact that another account has.
func contactFree(tx db.ReadTx, contact limits.Identifier, accountID string) error {
	switch owner := ownerOf(tx, contact); {
	case owner == "" || owner == accountID:
		return nil
	case contact.IsPhone():
		return ErrPhoneTaken
	}
	return ErrEmailTaken
}

func contactOf(value limits.Identifier) Credential {
	if value.IsPhone() {
		return Credential{Kind: Phone, Value: string(value)}
	}
	return Credential{Kind: Email, Value: string(value)}
}

// Find returns one of the account's present credentials.
func (a *Account) Find(id string) (Credential, bool) {
	c, found := a.credential(id)
	return c, found && c.live()
}
