package account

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

var factors = map[Kind]limits.Factor{
	Phone:         limits.SMS,
	TOTP:          limits.TOTP,
	Passkey:       limits.Passkey,
	RecoveryCodes: limits.RecoveryCode,
}

// Factor is the way of signing in that this kind gives, or "" for an email address.
func (k Kind) Factor() limits.Factor { return factors[k] }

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
	ID       string
	Kind     Kind
	Value    string
	Label    string
	State    State
	Created  time.Time
	Secret   []byte `json:"-"` // encrypted or hashed
	LastStep int64  // of an authenticator app: the last one accepted
	AddedIn  int64  // the account's first version to have it

	removedIn int64 // the first version without it
	doubtedIn int64 // the version whose undo left it Unproven
}

// ContactOf makes a credential of an email address or a phone number.
func ContactOf(value limits.Identifier) Credential {
	if value.IsPhone() {
		return Credential{Kind: Phone, Value: string(value)}
	}
	return Credential{Kind: Email, Value: string(value)}
}

// Live reports whether the account still has it.
func (c Credential) Live() bool { return c.removedIn == 0 }

// olderThan reports whether the account had it just before a version.
func (c Credential) olderThan(version int64) bool {
	return c.AddedIn < version && (c.Live() || c.removedIn >= version)
}

// SameAs reports whether two rows are for one address, number, app, passkey or set of codes.
func (c Credential) SameAs(other Credential) bool {
	sameValue := c.Value != "" && c.Value == other.Value
	sameApp := c.Kind == TOTP && other.Kind == TOTP && bytes.Equal(c.Secret, other.Secret)
	return c.ID == other.ID || sameValue || sameApp
}

// IsContact reports whether it is an email address or a phone.
func (c Credential) IsContact() bool { return c.Kind == Email || c.Kind == Phone }

// TakesLinks reports whether a contact is trusted with links that help someone in.
func (c Credential) TakesLinks() bool {
	inDoubt := c.State == Suspended || c.State == Unproven
	return c.IsContact() && c.Live() && !inDoubt
}

// CodeHashSize is the length of each keyed hash in the Secret of a set of recovery codes.
const CodeHashSize = 32

// CodesLeft is how many recovery codes of a set are unspent.
func (c Credential) CodesLeft() int { return len(c.Secret) / CodeHashSize }

// SignsIn reports whether a credential is a factor that works on this server today.
func (s *Store) SignsIn(c Credential) bool {
	return c.Live() && c.State == Active && c.Kind != Email && s.CanProve(c)
}

// CanProve reports whether its holder could show a credential on this server today,
// whatever its state.
func (s *Store) CanProve(c Credential) bool {
	switch c.Kind {
	case Email, Phone:
		return s.Reachable(c)
	case Passkey:
		return s.passkeys
	case RecoveryCodes:
		return c.CodesLeft() > 0
	}
	return c.Kind == TOTP
}

// FactorsOf lists the factors that an account can sign in with, in the order to offer them.
func (s *Store) FactorsOf(a *Account) (usable []limits.Factor) {
	for _, kind := range []Kind{TOTP, Passkey, Phone, RecoveryCodes} {
		if slices.ContainsFunc(a.Live(kind), s.SignsIn) {
			usable = append(usable, kind.Factor())
		}
	}
	return usable
}

// Where returns the credentials that keep accepts, removed ones included.
func (a *Account) Where(keep func(Credential) bool) (found []Credential) {
	for _, c := range a.Credentials {
		if keep(c) {
			found = append(found, c)
		}
	}
	return found
}

// First returns the oldest credential that matches.
func (a *Account) First(match func(Credential) bool) (Credential, bool) {
	if i := slices.IndexFunc(a.Credentials, match); i >= 0 {
		return a.Credentials[i], true
	}
	return Credential{}, false
}

// Live returns the account's present credentials of a kind, oldest first.
func (a *Account) Live(kind Kind) []Credential {
	return a.Where(func(c Credential) bool { return c.Live() && c.Kind == kind })
}

// One returns the account's present credential of a kind that it has at most one of.
func (a *Account) One(kind Kind) (Credential, bool) {
	return a.First(func(c Credential) bool { return c.Live() && c.Kind == kind })
}

// Credential returns one by its id, even if it has been removed.
func (a *Account) Credential(id string) (Credential, bool) {
	return a.First(func(c Credential) bool { return c.ID == id })
}

// Find returns one of the account's present credentials.
func (a *Account) Find(id string) (Credential, bool) {
	c, found := a.Credential(id)
	return c, found && c.Live()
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

// CredentialsOf loads an account's credentials, oldest first.
func CredentialsOf(tx db.ReadTx, accountID string) (all []Credential) {
	const query = `SELECT id, kind, value, label, state, created, secret, last_step, added_in, removed_in, doubted_in
		FROM credentials WHERE account_id = $1`
	for row := range tx.Rows(query, accountID) {
		var c Credential
		row.Scan(&c.ID, (*string)(&c.Kind), &c.Value, &c.Label, (*string)(&c.State), &c.Created,
			&c.Secret, &c.LastStep, &c.AddedIn, &c.removedIn, &c.doubtedIn)
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b Credential) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	return all
}

// Add gives the account a credential as of its present version. It replaces the
// one of that kind, except that passkeys pile up.
func (a *Account) Add(tx *db.WriteTx, c Credential) Credential {
	if old, has := a.One(c.Kind); has && c.Kind != Passkey {
		a.Remove(tx, old)
	}
	c.ID = secret.NewID()
	c.AddedIn, c.removedIn = a.version, 0
	if c.Created.IsZero() {
		c.Created = tx.Now()
	}
	tx.Exec(`INSERT INTO credentials (account_id, id, kind, value, label, state, created, secret, last_step, added_in)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		a.ID, c.ID, c.Kind, c.Value, c.Label, c.State, c.Created, c.Secret, c.LastStep, c.AddedIn)
	a.Credentials = append(a.Credentials, c)
	a.updateWords(tx)
	return c
}

// Remove ends a credential as of the account's present version.
func (a *Account) Remove(tx *db.WriteTx, c Credential) {
	i := slices.IndexFunc(a.Credentials, func(other Credential) bool { return other.ID == c.ID })
	if c.AddedIn == a.version { // no earlier version had it
		deleteCredential(tx, a.ID, c.ID)
		a.Credentials = slices.Delete(a.Credentials, i, i+1)
	} else {
		tx.Exec("UPDATE credentials SET removed_in = $3 WHERE account_id = $1 AND id = $2", a.ID, c.ID, a.version)
		a.Credentials[i].removedIn = a.version
	}
	if c.IsContact() {
		EndLinks(tx, a.ID, VouchLink, ResetLink, RecoverLink)
	}
}

// Erase deletes credentials from every version of the account, so that they prove
// nothing and no undo brings them back.
func (a *Account) Erase(tx *db.WriteTx, targets []Credential) {
	for _, target := range targets {
		for _, row := range a.Where(target.SameAs) {
			deleteCredential(tx, a.ID, row.ID)
		}
	}
	a.Credentials = CredentialsOf(tx, a.ID)
	a.version++ // an account that has lost its factors must never pass for one that awaits an invitation
	a.Save(tx)
}

func deleteCredential(tx *db.WriteTx, accountID, id string) {
	tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND id = $2", accountID, id)
}

// CheckContactFree refuses a contact that an account other than accountID has.
func CheckContactFree(tx db.ReadTx, contact limits.Identifier, accountID string) error {
	owner := OwnerOf(tx, contact)
	switch {
	case owner == "" || owner == accountID:
		return nil
	case contact.IsPhone():
		return ErrPhoneTaken
	}
	return ErrEmailTaken
}
