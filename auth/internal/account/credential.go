package account

import (
	"bytes"
	"cmp"
	"iter"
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

// The states. A factor in any but the first is disowned: it may be in a thief's hands. It
// gets notices but no link that helps anyone in, and lifts a freeze only after a wait.
const (
	Active    State = ""
	Suspended State = "suspended" // the account page can resume it
	Unproven  State = "unproven"  // an undo put it back, and it must be shown before it signs in
	// NoTexts is never stored. It is how Standing describes an active phone whose texts are off.
	NoTexts State = "no_texts"
)

// Credential is a contact or a factor. A change never edits one: it ends the row
// and adds another, so undoing is a matter of going back to a version.
type Credential struct {
	ID       string
	Kind     Kind
	Value    string
	Given    string // of an email address: as it was given, if that is not its Value
	Label    string
	State    State
	TextsOff bool // of a phone: it gets notices but no codes
	Created  time.Time
	Secret   []byte `json:"-"` // encrypted or hashed
	LastStep int64  // of an authenticator app: the last one accepted
	AddedIn  int64  // the account's first version to have it

	removedIn   int64 // the first version without it
	doubtedIn   int64 // the version whose undo left it Unproven, or spending or spent
	confirmedIn int64 // the version in which it was shown, and became Active again
}

// A disowned factor can freeze the account once. Its doubtedIn is then spending, for as long
// as that freeze lasts, and spent afterwards.
const (
	spending = -1
	spent    = -2
)

// Standing is the state that people are shown.
func (c Credential) Standing() State {
	if c.State == Active && c.TextsOff {
		return NoTexts
	}
	return c.State
}

// Disowned reports whether it is suspended, or was put back by an undo and not shown since.
func (c Credential) Disowned() bool { return c.State != Active }

// TakenOff reports whether it is a contact that an undo erased. No version of the account has
// it. It is kept while the freeze lasts, to be told of a lifting.
func (c Credential) TakenOff() bool { return c.removedIn > 0 && c.removedIn == c.AddedIn }

// ContactOf makes a credential of an email address or a phone number.
func ContactOf(value limits.Identifier) Credential {
	if value.IsPhone() {
		return Credential{Kind: Phone, Value: string(value)}
	}
	return Credential{Kind: Email, Value: string(value)}
}

// EmailOf makes a credential of an address that mail is to go to as it was given.
func EmailOf(address limits.Mailbox) Credential {
	return Credential{Kind: Email, Value: string(address.ID), Given: address.Given}
}

// Destination is where a contact's messages go.
func (c Credential) Destination() string { return cmp.Or(c.Given, c.Value) }

// Shown is the Value that people and apps see. Of weiß@ that is not weiss@, which nobody has proved.
func (c Credential) Shown() string {
	return limits.Mailbox{ID: limits.Identifier(c.Value), Given: c.Given}.Shown()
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

// IsAmong reports whether one of the rows is for the same thing.
func (c Credential) IsAmong(rows []Credential) bool { return slices.ContainsFunc(rows, c.SameAs) }

// IsContact reports whether it is an email address or a phone.
func (c Credential) IsContact() bool { return c.Kind == Email || c.Kind == Phone }

// TakesLinks reports whether a contact is trusted with links that help someone in.
func (c Credential) TakesLinks() bool { return c.IsContact() && c.Live() && !c.Disowned() }

// CodeHashSize is the length of each keyed hash in the Secret of a set of recovery codes.
const CodeHashSize = 32

// CodesLeft is how many recovery codes of a set are unspent.
func (c Credential) CodesLeft() int { return len(c.Secret) / CodeHashSize }

// SignsIn reports whether a credential is a factor that works on this server today.
func (s *Store) SignsIn(c Credential) bool {
	return c.Live() && c.Standing() == Active && c.Kind != Email && s.CanProve(c)
}

// SignsInOnceShown is SignsIn, for a credential that may first have to be confirmed.
func (s *Store) SignsInOnceShown(c Credential) bool {
	c.State = Active
	return s.SignsIn(c)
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

// Email returns the account's address as it is shown, or "".
func (a *Account) Email() string {
	c, _ := a.One(Email)
	return c.Shown()
}

// EmailID returns the account's address as it is compared, or "".
func (a *Account) EmailID() limits.Identifier {
	c, _ := a.One(Email)
	return limits.Identifier(c.Value)
}

// Phone returns the account's number, or "".
func (a *Account) Phone() limits.Identifier {
	c, _ := a.One(Phone)
	return limits.Identifier(c.Value)
}

// CredentialsOf loads an account's credentials, oldest first.
func CredentialsOf(tx db.ReadTx, accountID string) []Credential {
	tx.Lock(accountID)
	return scanCredentials(tx.Rows(credentialsQuery, accountID))
}

const credentialsQuery = `SELECT id, kind, value, label, state, texts_off, created, secret, last_step,
	added_in, removed_in, doubted_in, confirmed_in, given FROM credentials WHERE account_id = $1`

func scanCredentials(rows iter.Seq[db.Row]) (all []Credential) {
	for row := range rows {
		var c Credential
		row.Scan(&c.ID, (*string)(&c.Kind), &c.Value, &c.Label, (*string)(&c.State), &c.TextsOff, &c.Created,
			&c.Secret, &c.LastStep, &c.AddedIn, &c.removedIn, &c.doubtedIn, &c.confirmedIn, &c.Given)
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
	c = a.insertCredential(tx, c)
	a.Credentials = append(a.Credentials, c)
	a.updateWords(tx)
	return c
}

func (a *Account) insertCredential(tx *db.WriteTx, c Credential) Credential {
	c.ID = secret.NewID()
	c.AddedIn, c.removedIn = a.version, 0
	c.doubtedIn, c.confirmedIn = 0, 0
	if c.Created.IsZero() {
		c.Created = tx.Now()
	}
	tx.Exec(`INSERT INTO credentials
		(account_id, id, kind, value, label, state, texts_off, created, secret, last_step, added_in, given)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		a.ID, c.ID, c.Kind, c.Value, c.Label, c.State, c.TextsOff, c.Created, c.Secret, c.LastStep, c.AddedIn,
		c.Given)
	return c
}

// Replace is Add for an account that is in use: a new number takes over its texts being off.
func (a *Account) Replace(tx *db.WriteTx, c Credential) {
	old, _ := a.One(c.Kind)
	c.TextsOff = old.TextsOff
	a.Add(tx, c)
}

// Amend gives the account an altered copy of one of its credentials, in place of that one.
func (a *Account) Amend(tx *db.WriteTx, altered Credential) {
	a.Remove(tx, altered)
	a.Add(tx, altered)
}

// Confirm lets the disowned ones among the credentials sign in again, as of the present version.
func (a *Account) Confirm(tx *db.WriteTx, shown ...Credential) {
	for i, c := range a.Credentials {
		if c.Live() && c.Disowned() && c.IsAmong(shown) {
			c.State, c.confirmedIn = Active, a.version
			a.Credentials[i] = c
			saveStanding(tx, a.ID, c)
		}
	}
}

// saveStanding stores the fields that an undo or a confirmation alters in place.
func saveStanding(tx *db.WriteTx, accountID string, c Credential) {
	tx.Exec(`UPDATE credentials SET state = $3, texts_off = $4, removed_in = $5, doubted_in = $6, confirmed_in = $7
		WHERE account_id = $1 AND id = $2`,
		accountID, c.ID, c.State, c.TextsOff, c.removedIn, c.doubtedIn, c.confirmedIn)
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
	stopWaitingLifting(tx, a.ID) // it may rest on one of them
	// An account that has lost its factors must never pass for one that awaits an invitation.
	a.version++
	a.Save(tx)
}

func deleteCredential(tx *db.WriteTx, accountID, id string) {
	tx.Exec("DELETE FROM credentials WHERE account_id = $1 AND id = $2", accountID, id)
}

// CheckContactFree refuses a contact that an account other than accountID has.
func CheckContactFree(tx db.ReadTx, contact limits.Identifier, accountID string) error {
	tx.Lock("contact " + string(contact))
	owner := OwnerOf(tx, contact)
	switch {
	case owner == "" || owner == accountID:
		return nil
	case contact.IsPhone():
		return ErrPhoneTaken
	}
	return ErrEmailTaken
}
