package account

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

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
	Support      bool // it may use a part of the console; never set with Admin
	Disabled     bool
	SelfMade     bool // it signed itself up
	Language     string
	Created      time.Time
	CoolingUntil time.Time
	DeleteAt     time.Time
	PasswordHash string `json:"-"`
	// NewestBrowser is when a new browser last signed in. IssueDevice stores it, and Save does not.
	NewestBrowser time.Time
	// InvitedByKey and DisabledByKey say that an API key did so, and that one may therefore change it.
	InvitedByKey, DisabledByKey bool
	// AddedByKey says that an API key chose its first contacts. It never changes.
	AddedByKey bool
	// Credentials includes removed ones, for as long as an undo could bring them back.
	Credentials []Credential

	madeWithoutFactor bool // none that it was made with worked at the time
	passwordVoid      bool // it had a password, and has none now
	// Until setUpUntil, adding a contact or factor is still part of setting up.
	setUpUntil time.Time
	// Notices also carry formerLanguages, which has spaces between, until formerUntil.
	formerLanguages string
	formerUntil     time.Time
	// The name was formerName until the browser renamedBy set it, last at renamed.
	formerName, renamedBy string
	renamed               time.Time
	// actingBrowser is that of the session which the account was loaded for, if any. It is not stored.
	actingBrowser string
	// Every change raises version. What dates from before coolingFrom or
	// frozenFrom is older than the cooling-off or the freeze.
	version, coolingFrom, frozenFrom int64
	// wordsOf is what its stored search words were made from.
	wordsOf searchable
}

// Staff reports whether the account may use the console, in either role.
func (a *Account) Staff() bool { return a.Admin || a.Support }

// Frozen reports whether the account is frozen.
func (a *Account) Frozen() bool { return a.frozenFrom > 0 }

// Cooling reports whether a cooling-off is running.
func (a *Account) Cooling(now time.Time) bool { return now.Before(a.CoolingUntil) }

// HasPassword reports whether a password is set.
func (a *Account) HasPassword() bool { return a.PasswordHash != "" }

// Load locks an account, and with it every row that has its id. If there is none it returns an empty one, never nil.
func Load(tx db.ReadTx, id string) (a *Account, found bool) {
	a = &Account{}
	var groups string
	tx.Lock(id)
	row := tx.Row(`SELECT username, name, group_names, is_admin, disabled, language, created, cooling_until,
		delete_at, password_hash, setup_until, version, cooling_from, frozen_from, former_languages, former_until,
		former_name, renamed_by, renamed, self_made, password_void,
		is_support, invited_by_key, disabled_by_key, newest_browser, added_by_key,
		made_without_factor FROM accounts WHERE id = $1`, id)
	credentials := tx.Rows(credentialsQuery, id)
	found = row.Scan(
		&a.Username, &a.Name, &groups, &a.Admin, &a.Disabled, &a.Language, &a.Created, &a.CoolingUntil,
		&a.DeleteAt, &a.PasswordHash, &a.setUpUntil, &a.version, &a.coolingFrom, &a.frozenFrom,
		&a.formerLanguages, &a.formerUntil, &a.formerName, &a.renamedBy, &a.renamed, &a.SelfMade, &a.passwordVoid,
		&a.Support, &a.InvitedByKey, &a.DisabledByKey, &a.NewestBrowser, &a.AddedByKey, &a.madeWithoutFactor)
	if !found {
		return a, false
	}
	a.ID = id
	if groups != "" {
		a.Groups = strings.Split(groups, ",")
	}
	a.Credentials = scanCredentials(credentials)
	a.wordsOf = a.searchable()
	return a, true
}

// Insert stores a new account, without credentials.
func (s *Store) Insert(tx *db.WriteTx, a *Account) {
	a.Created = tx.Now()
	tx.Exec(`INSERT INTO accounts
		(id, username, name, group_names, is_admin, disabled, language, created, password_hash, self_made, likeness,
		is_support, invited_by_key, added_by_key, made_without_factor)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		a.ID, a.Username, a.Name, strings.Join(a.Groups, ","), a.Admin, a.Disabled, a.Language, a.Created,
		a.PasswordHash, a.SelfMade, s.likeness(a.Username), a.Support, a.InvitedByKey, a.AddedByKey,
		a.madeWithoutFactor)
	a.updateWords(tx)
}

// Save stores the account's own fields, and makes cached sessions reload them.
func (a *Account) Save(tx *db.WriteTx) {
	tx.Exec(`UPDATE accounts SET name = $2, group_names = $3, is_admin = $4, disabled = $5, language = $6,
		cooling_until = $7, delete_at = $8, password_hash = $9, setup_until = $10, version = $11,
		cooling_from = $12, frozen_from = $13, former_languages = $14, former_until = $15,
		password_void = $16, is_support = $17, invited_by_key = $18, disabled_by_key = $19 WHERE id = $1`,
		a.ID, a.Name, strings.Join(a.Groups, ","), a.Admin, a.Disabled, a.Language,
		a.CoolingUntil, a.DeleteAt, a.PasswordHash, a.setUpUntil, a.version,
		a.coolingFrom, a.frozenFrom, a.formerLanguages, a.formerUntil, a.passwordVoid,
		a.Support, a.InvitedByKey, a.DisabledByKey)
	a.updateWords(tx)
	judgeAppSessionsAgain(tx, a.ID)
	tx.Signal(a.ID)
}

// OwnerOf returns the id of the account that has an identifier, or "". It makes the
// same queries whichever of them finds one, so that its time tells nothing.
func OwnerOf(tx db.ReadTx, typed limits.Identifier) string {
	var byContact, byName string
	if typed.IsEmail() || typed.IsPhone() {
		tx.Row("SELECT account_id FROM credentials WHERE value = $1 AND value <> '' AND removed_in = 0", typed).
			Scan(&byContact)
	}
	if !typed.IsPhone() { // imported usernames may be email addresses
		tx.Row("SELECT id FROM accounts WHERE username = $1", typed).Scan(&byName)
	}
	return cmp.Or(byContact, byName)
}

// FormerOwnerOf also knows the contacts that an intruder may have replaced.
func FormerOwnerOf(tx db.ReadTx, typed limits.Identifier) string {
	var former string
	tx.Row("SELECT account_id FROM credentials WHERE value = $1 AND value <> '' ORDER BY created DESC LIMIT 1", typed).
		Scan(&former)
	return cmp.Or(OwnerOf(tx, typed), former)
}

// LoadOrStandIn loads an account. Where there is none it loads a stand-in, always the
// same one for what was typed, so that an invented name costs the same work as a real
// one. Nothing done for a stand-in may be kept.
func (s *Store) LoadOrStandIn(tx db.ReadTx, id string, typed limits.Identifier) (a *Account, exists bool) {
	return loadOr(tx, id, s.standInFor(tx, typed))
}

// LoadNamed is LoadOrStandIn for whoever has what was typed.
func (s *Store) LoadNamed(tx db.ReadTx, typed limits.Identifier) (a *Account, exists bool) {
	standIn := s.standInFor(tx, typed)
	return loadOr(tx, OwnerOf(tx, typed), standIn)
}

func (s *Store) standInFor(tx db.ReadTx, typed limits.Identifier) db.Row {
	return tx.Row(`SELECT COALESCE((SELECT MIN(id) FROM accounts WHERE id >= $1), (SELECT MIN(id) FROM accounts), '')`,
		s.Keys.Hash("stand-in", string(typed)))
}

func loadOr(tx db.ReadTx, id string, standIn db.Row) (a *Account, exists bool) {
	var standInID string
	standIn.Scan(&standInID)
	if id == "" {
		a, _ = Load(tx, standInID)
		return a, false
	}
	return Load(tx, id)
}

func admins(tx db.ReadTx) []string {
	return db.Column[string](tx, "SELECT id FROM accounts WHERE is_admin = 1 AND disabled = 0")
}

// IsLastAdmin reports whether losing an account would leave no administrator, or take away
// the last one who can sign in. One who is about to be deleted is no successor.
func (s *Store) IsLastAdmin(tx db.ReadTx, a *Account) bool {
	return a.Admin && !a.Disabled && s.AreLastAdmins(tx, []string{a.ID})
}

// AreLastAdmins is IsLastAdmin for several enabled administrators who would be lost together.
func (s *Store) AreLastAdmins(tx db.ReadTx, ids []string) bool {
	if len(ids) == 0 {
		return false
	}
	var othersStay, oneCouldSignIn bool
	for _, id := range admins(tx) {
		a, _ := Load(tx, id)
		switch {
		case slices.Contains(ids, id):
			oneCouldSignIn = oneCouldSignIn || s.canSignIn(a)
		case s.canSignIn(a) && a.DeleteAt.IsZero():
			return false
		default:
			othersStay = true
		}
	}
	return !othersStay || oneCouldSignIn
}

// canSignIn reports whether an enabled account is set up, is not frozen and has a working factor.
func (s *Store) canSignIn(a *Account) bool {
	return !s.NeedsSetUp(a) && !a.Frozen() && len(s.FactorsOf(a)) > 0
}

// IsLine reports whether text is one printable line of at most so many characters.
func IsLine(text string, most int) bool {
	return utf8.ValidString(text) &&
		utf8.RuneCountInString(text) <= most &&
		!strings.ContainsFunc(text, unicode.IsControl)
}
