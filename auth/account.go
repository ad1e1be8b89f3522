package auth

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/limits"
)

// Account is a person's record, with its contacts and factors.
type Account struct {
	ID           string
	Username     string
	Name         string
	Groups       []string
	Admin        bool
	Disabled     bool
	Language     string
	Created      time.Time
	CoolingUntil time.Time
	DeleteAt     time.Time

	passwordHash string
	setUpUntil   time.Time
	// Notices also carry formerLanguages, which has spaces between, until formerUntil.
	formerLanguages string
	formerUntil     time.Time
	// Every change raises version. What dates from before coolingFrom or
	// frozenFrom is older than the cooling-off or the freeze.
	version, coolingFrom, frozenFrom int64
	credentials                      []Credential // removed ones too, while an undo could bring them back
}

// Frozen reports whether the account is frozen.
func (a *Account) Frozen() bool { return a.frozenFrom > 0 }

// Cooling reports whether a cooling-off is running.
func (a *Account) Cooling(now time.Time) bool { return now.Before(a.CoolingUntil) }

// HasPassword reports whether a password is set.
func (a *Account) HasPassword() bool { return a.passwordHash != "" }

func (s *Service) account(tx db.ReadTx, id string) (*Account, bool) {
	a := &Account{}
	var groups string
	if !tx.Row(`SELECT username, name, group_names, is_admin, disabled, language, created, cooling_until, delete_at,
		password_hash, setup_until, version, cooling_from, frozen_from, former_languages, former_until FROM accounts WHERE id = $1`, id).
		Scan(&a.Username, &a.Name, &groups, &a.Admin, &a.Disabled, &a.Language, &a.Created, &a.CoolingUntil, &a.DeleteAt,
			&a.passwordHash, &a.setUpUntil, &a.version, &a.coolingFrom, &a.frozenFrom, &a.formerLanguages, &a.formerUntil) {
		return a, false
	}
	a.ID = id
	if groups != "" {
		a.Groups = strings.Split(groups, ",")
	}
	a.credentials = credentialsOf(tx, id)
	return a, true
}

// insert stores a new account, without credentials.
func (a *Account) insert(tx *db.WriteTx) {
	a.Created = tx.Now()
	tx.Exec(`INSERT INTO accounts (id, username, name, group_names, is_admin, disabled, language, created, password_hash)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		a.ID, a.Username, a.Name, strings.Join(a.Groups, ","), a.Admin, a.Disabled, a.Language, a.Created, a.passwordHash)
}

// save stores the account's own fields, and makes cached sessions reload them.
func (a *Account) save(tx *db.WriteTx) {
	tx.Exec(`UPDATE accounts SET name = $2, group_names = $3, is_admin = $4, disabled = $5, language = $6, cooling_until = $7,
		delete_at = $8, password_hash = $9, setup_until = $10, version = $11, cooling_from = $12, frozen_from = $13,
		former_languages = $14, former_until = $15 WHERE id = $1`,
		a.ID, a.Name, strings.Join(a.Groups, ","), a.Admin, a.Disabled, a.Language, a.CoolingUntil,
		a.DeleteAt, a.passwordHash, a.setUpUntil, a.version, a.coolingFrom, a.frozenFrom, a.formerLanguages, a.formerUntil)
	tx.Signal(a.ID)
}

// ownerOf returns the id of the account that has an identifier, or "". It makes the
// same queries whichever of them finds one, so that its time tells nothing.
func ownerOf(tx db.ReadTx, typed limits.Identifier) string {
	var byContact, byName string
	if typed.IsEmail() || typed.IsPhone() {
		tx.Row("SELECT account_id FROM credentials WHERE value = $1 AND value <> '' AND removed_in = 0", typed).Scan(&byContact)
	}
	if !typed.IsPhone() { // imported usernames may be email addresses
		tx.Row("SELECT id FROM accounts WHERE username = $1", typed).Scan(&byName)
	}
	return cmp.Or(byContact, byName)
}

// formerOwnerOf also knows the contacts that an intruder may have replaced.
func formerOwnerOf(tx db.ReadTx, typed limits.Identifier) string {
	var former string
	tx.Row("SELECT account_id FROM credentials WHERE value = $1 AND value <> '' ORDER BY created DESC LIMIT 1", typed).Scan(&former)
	return cmp.Or(ownerOf(tx, typed), former)
}

// accountOrStandIn loads an account. Where there is none it loads a stand-in,
// always the same one for what was typed, so that an invented name costs the same
// work as a real one. Nothing done for a stand-in may be kept.
func (s *Service) accountOrStandIn(tx db.ReadTx, id string, typed limits.Identifier) (a *Account, exists bool) {
	var standIn string
	tx.Row(`SELECT COALESCE((SELECT MIN(id) FROM accounts WHERE id >= $1), (SELECT MIN(id) FROM accounts), '')`,
		s.keys.Hash("stand-in", string(typed))).Scan(&standIn)
	if id == "" {
		a, _ = s.account(tx, standIn)
		return a, false
	}
	return s.account(tx, id)
}

// visitor finds the lane of a client's best evidence for an account, which may be "".
func (s *Service) visitor(tx db.ReadTx, c *Client, typed limits.Identifier, accountID string) limits.Visitor {
	v := limits.Visitor{Lane: limits.Stranger, Typed: typed, Account: accountID, Source: c.Source}
	if device := s.knownDevice(tx, c, accountID); device != "" {
		v.Lane, v.Browser = limits.Known, device
	} else if vouching := s.vouching(tx, c, accountID); vouching != "" {
		v.Lane, v.Browser = limits.Vouched, vouching
	}
	return v
}

// needsSetUp reports whether an account that an administrator made still lacks
// something without which it cannot sign in.
func (s *Service) needsSetUp(a *Account) bool {
	if a.version > 0 || a.Frozen() || !a.setUpUntil.IsZero() {
		return false
	}
	if s.Mode == CodeMode {
		return a.Phone() == ""
	}
	return !a.HasPassword() || len(s.factorsOf(a)) == 0
}

func admins(tx db.ReadTx) []string {
	return db.Column[string](tx, "SELECT id FROM accounts WHERE is_admin = 1 AND disabled = 0")
}

func isLastAdmin(tx db.ReadTx, a *Account) bool {
	return a.Admin && slices.Equal(admins(tx), []string{a.ID})
}
