package account

import (
	"context"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// An app password stands in for a session at one protected host, for git, WebDAV and scripts.
// It is a prefix, 130 random bits and a check, which tells an invented one without a query.

// AppPasswordPrefix tells an app password from the app's own credentials.
const AppPasswordPrefix = "hfap_"

const appPasswordCheckLength = 8

// AppPassword is an app password as a list shows it.
type AppPassword struct {
	ID      string    `json:"-"`
	Host    string    `json:"host"`
	Label   string    `json:"name"`
	Created time.Time `json:"created"`
	Used    time.Time `json:"last_used,omitzero"`
}

func (s *Store) appPasswordID(host, password string) string {
	return s.Keys.Hash("app password", host, password)
}

func (s *Store) withCheck(random string) string {
	return random + s.Keys.Hash("app password check", random)[:appPasswordCheckLength]
}

// MadeAppPassword reports whether a password was made here, even if it has ended since.
func (s *Store) MadeAppPassword(password string) bool {
	random := password[:max(0, len(password)-appPasswordCheckLength)]
	return secret.Equal(password, s.withCheck(random))
}

// AddAppPassword stores a new app password for a session's account, and returns it.
func (s *Store) AddAppPassword(tx *db.WriteTx, session *Session, host, label string) (password string) {
	password = s.withCheck(AppPasswordPrefix + secret.NewToken())
	tx.Exec("INSERT INTO app_passwords (id, account_id, host, label, methods, created) VALUES ($1, $2, $3, $4, $5, $6)",
		s.appPasswordID(host, password), session.AccountID, host, label, strings.Join(session.Methods, ","), tx.Now())
	return password
}

// AppPasswordsOf lists an account's app passwords, the newest first.
func (s *Store) AppPasswordsOf(tx db.ReadTx, accountID string) (all []AppPassword) {
	const query = `SELECT id, host, label, created, used FROM app_passwords
		WHERE account_id = $1 ORDER BY created DESC, id`
	for row := range tx.Rows(query, accountID) {
		var p AppPassword
		row.Scan(&p.ID, &p.Host, &p.Label, &p.Created, &p.Used)
		p.Used = s.appPasswordUse.latest(p.ID, p.Used)
		all = append(all, p)
	}
	return all
}

// AppPasswordSession returns what an app password opens at a host, in the form of a session
// that no sign-in started, or ErrNoSession. A cached one costs no query and no write.
func (s *Store) AppPasswordSession(ctx context.Context, host, password string) (*Session, error) {
	// No cookie or host can begin with a NUL, so no other kind of token can reach these entries.
	key := "\x00" + host + "\x00" + password
	session, cached := s.sessions.Get(key)
	if !cached {
		if !s.MadeAppPassword(password) {
			return nil, ErrNoSession
		}
		var err error
		session, err = s.cacheSession(ctx, key, func(tx db.ReadTx) (*Session, bool) {
			return loadAppPassword(tx, s.appPasswordID(host, password))
		})
		if err != nil {
			return nil, err
		}
	}
	s.noteUse(&s.appPasswordUse, session, s.DB.Now())
	return session, nil
}

func loadAppPassword(tx db.ReadTx, id string) (*Session, bool) {
	var accountID, methods string
	var used time.Time
	found := tx.Row("SELECT account_id, methods, used FROM app_passwords WHERE id = $1", id).
		Scan(&accountID, &methods, &used)
	if !found {
		return nil, false
	}
	a, found := Load(tx, accountID)
	if !found || a.Disabled || a.Frozen() {
		return nil, false
	}
	session := &Session{
		ID: id, AccountID: a.ID, Methods: strings.Split(methods, ","),
		Username: a.Username, Name: a.Name, Email: a.Email(), Groups: a.Groups, CoolingUntil: a.CoolingUntil,
	}
	session.stored.Store(used.UnixMilli())
	return session, true
}

func markAppPasswordUsed(tx *db.WriteTx, id string, at time.Time) {
	tx.Exec("UPDATE app_passwords SET used = $2 WHERE id = $1 AND used < $2", id, at)
}

// EndAppPassword ends one of an account's app passwords, and returns its host, or "" if there was none.
func EndAppPassword(tx *db.WriteTx, accountID, id string) (host string) {
	found := tx.Row("SELECT host FROM app_passwords WHERE account_id = $1 AND id = $2", accountID, id).Scan(&host)
	if found {
		tx.Exec("DELETE FROM app_passwords WHERE id = $1", id)
		tx.Signal(accountID)
	}
	return host
}

// EndAppPasswords ends all of an account's app passwords, and returns how many there were.
func EndAppPasswords(tx *db.WriteTx, accountID string) int64 {
	ended := tx.Count("DELETE FROM app_passwords WHERE account_id = $1", accountID)
	if ended > 0 {
		tx.Signal(accountID)
	}
	return ended
}
