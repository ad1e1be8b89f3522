// Package apikey has the keys that an operator's own backend calls the API with: what each
// may do, how it is recognised and charged, and how a request is made safe to repeat.
package apikey

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/problem"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Permission names something that a key may do. None includes another.
type Permission string

// The permissions.
const (
	Read          Permission = "read"
	Support       Permission = "support"
	Users         Permission = "users"
	Approvals     Permission = "approvals"
	Verifications Permission = "verifications"
)

// Permissions lists them all.
var Permissions = []Permission{Read, Support, Users, Approvals, Verifications}

// Problems with making and revoking a key.
var (
	ErrName = problem.Invalid(problem.Name, "bad_key_name",
		"name the key with up to 40 small letters, digits, hyphens and underscores")
	ErrNameTaken   = problem.Taken(problem.Name, "key_name_taken", "another key has that name")
	ErrPermissions = problem.Invalid(problem.NoField, "bad_permissions",
		"give the key one or more of these permissions: read, support, users, approvals, verifications")
	ErrTooMany   = problem.Conflict("too_many_keys", "there are 100 keys already: revoke one first")
	ErrNoSuchKey = problem.New(http.StatusNotFound, "no_such_key", "there is no key with that name")
)

// A key is a prefix, 130 random bits and a check, which tells an invented one without a query.
const (
	prefix      = "hfk_"
	checkLength = 8
	mostKeys    = 100
)

var namePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// Key describes a key. The key itself is never stored.
type Key struct {
	ID        string       `json:"-"`
	Name      string       `json:"name"`
	May       []Permission `json:"permissions"`
	Created   time.Time    `json:"created"`
	CreatedBy string       `json:"created_by"`
	Used      time.Time    `json:"last_used,omitzero"`
	UsedFrom  string       `json:"last_used_from,omitempty"`
}

// Actor is the key's name in the event log. No username has a space.
func (k Key) Actor() string { return "key (" + k.Name + ")" }

// Store is the keys of one installation. It checks nobody's right to make or revoke one.
type Store struct {
	db      *db.DB
	secrets *secret.Keys
	limits  *limits.Limiter
	known   *db.Cache[*known]
	uses    uses
}

// NewStore wires a Store.
func NewStore(database *db.DB, secrets *secret.Keys, limiter *limits.Limiter) *Store {
	const roomForRevoked = 10
	cache := db.NewCache[*known](database, mostKeys*roomForRevoked)
	return &Store{db: database, secrets: secrets, limits: limiter, known: cache}
}

func (s *Store) idOf(token string) string { return s.secrets.Hash("api key", token) }

func (s *Store) withCheck(random string) string {
	return random + s.secrets.Hash("api key check", random)[:checkLength]
}

// madeHere reports whether a key was made by this installation, even if it has been revoked since.
func (s *Store) madeHere(token string) bool {
	random := token[:max(0, len(token)-checkLength)]
	return secret.Equal(token, s.withCheck(random))
}

// Add stores a new key, and returns it.
func (s *Store) Add(tx *db.WriteTx, name string, may []string, createdBy string) (token string, key Key, err error) {
	if !namePattern.MatchString(name) {
		return "", key, ErrName
	}
	permissions, err := parsePermissions(may)
	if err != nil {
		return "", key, err
	}
	if tx.Exists("SELECT 1 FROM api_keys WHERE name = $1", name) {
		return "", key, ErrNameTaken
	}
	if count := (db.Where{}).Count(tx, "api_keys"); count >= mostKeys {
		return "", key, ErrTooMany
	}
	token = s.withCheck(prefix + secret.NewToken())
	key = Key{ID: s.idOf(token), Name: name, May: permissions, Created: tx.Now(), CreatedBy: createdBy}
	tx.Exec("INSERT INTO api_keys (id, name, permissions, created, created_by) VALUES ($1, $2, $3, $4, $5)",
		key.ID, name, key.Allowed(), key.Created, createdBy)
	return token, key, nil
}

// parsePermissions returns the permissions in their usual order, without repeats.
func parsePermissions(typed []string) (may []Permission, err error) {
	for _, name := range typed {
		p := Permission(strings.TrimSpace(name))
		if !slices.Contains(Permissions, p) {
			return nil, ErrPermissions
		}
		may = append(may, p)
	}
	if len(may) == 0 {
		return nil, ErrPermissions
	}
	unwanted := func(p Permission) bool { return !slices.Contains(may, p) }
	return slices.DeleteFunc(slices.Clone(Permissions), unwanted), nil
}

// Allowed is the key's permissions, with commas between.
func (k Key) Allowed() string {
	names := make([]string, len(k.May))
	for i, p := range k.May {
		names[i] = string(p)
	}
	return strings.Join(names, ",")
}

// List returns every key, by name.
func List(tx db.ReadTx) []Key { return find(tx, "ORDER BY name") }

func find(tx db.ReadTx, clauses string, args ...any) []Key {
	const query = "SELECT id, name, permissions, created, created_by, used, used_from FROM api_keys "
	all := []Key{}
	for row := range tx.Rows(query+clauses, args...) {
		var k Key
		var may string
		row.Scan(&k.ID, &k.Name, &may, &k.Created, &k.CreatedBy, &k.Used, &k.UsedFrom)
		for name := range strings.SplitSeq(may, ",") {
			k.May = append(k.May, Permission(name))
		}
		all = append(all, k)
	}
	return all
}

// Revoke ends a key: here at the commit, and on other instances within a second.
func Revoke(tx *db.WriteTx, name string) error {
	var id string
	found := tx.Row("SELECT id FROM api_keys WHERE name = $1", name).Scan(&id)
	if !found {
		return ErrNoSuchKey
	}
	tx.Exec("DELETE FROM api_keys WHERE id = $1", id)
	tx.Signal(id)
	return nil
}
