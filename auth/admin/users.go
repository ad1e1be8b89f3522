package admin

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

const longestSearch = 254

// UserState is something about an account that a search can ask for.
type UserState string

// userStates has the condition of each state. Where an index other than the one on
// usernames should answer it, byName is an expression that no index has.
var userStates = map[UserState]struct {
	condition, byName string
	timed             bool
}{
	"admin":      {condition: "is_admin = 1", byName: "username || ''"},
	"cooling":    {condition: "cooling_until > 0 AND cooling_until > ?", byName: "username || ''", timed: true},
	"recovering": {condition: "accounts.id IN (SELECT account_id FROM recoveries)", byName: "username || ''"},
	"leaving":    {condition: "delete_at > 0", byName: "username || ''"},
	"frozen":     {condition: "frozen_from > 0", byName: "username"},
	"disabled":   {condition: "disabled = 1", byName: "username"},
}

// UserSearch is a search of the accounts, as it was typed.
type UserSearch struct {
	// For is the start of a username. If no username starts so, it is the start of an
	// email address or a phone number.
	For   string
	State string
	After string // the next that the page before returned
	Most  int
}

// Users returns a page of accounts in order, and what to search After for the next, if any.
func (s *Service) Users(ctx context.Context, by Actor, q UserSearch) (users []User, next string, err error) {
	if err := by.need(Read); err != nil {
		return nil, "", err
	}
	state, err := oneOf("state", q.State, slices.Sorted(maps.Keys(userStates)))
	if err != nil {
		return nil, "", err
	}
	typed := strings.TrimSpace(q.For)
	if !account.IsLine(typed, longestSearch) || !account.IsLine(q.After, longestSearch) {
		return nil, "", badSearch("search for up to 254 characters, on one line")
	}
	query := userQuery{prefix: s.accounts.Limits.Prefix(typed), state: state, after: q.After, most: q.Most}
	users = []User{}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		var ids []string
		ids, next = query.find(tx)
		for _, id := range ids {
			if a, found := account.Load(tx, id); found {
				users = append(users, s.user(tx, a))
			}
		}
		return nil
	})
	return users, next, err
}

// userQuery is a UserSearch that has been checked.
type userQuery struct {
	prefix, after string
	state         UserState
	most          int
}

// end sorts after everything that starts with the prefix.
func (q userQuery) end() string { return q.prefix + string(unicode.MaxRune) }

// find returns a page of account ids, and where the next page starts, if there is one.
func (q userQuery) find(tx db.ReadTx) (ids []string, next string) {
	tables, key, w := q.source(tx)
	if q.after >= q.prefix {
		w = w.And(key+" > ?", q.after)
	} else {
		w = w.And(key+" >= ?", q.prefix)
	}
	w = w.AndIf(q.prefix != "", key+" < ?", q.end())
	clauses, args := w.Clauses(key, q.most+1)
	var keys []string
	for row := range tx.Rows("SELECT accounts.id, "+key+" FROM "+tables+" "+clauses, args...) {
		var id, matched string
		row.Scan(&id, &matched)
		ids = append(ids, id)
		keys = append(keys, matched)
	}
	if len(ids) > q.most {
		return ids[:q.most], keys[q.most-1]
	}
	return ids, ""
}

// source chooses between usernames and contacts. The key is what to match and sort by.
func (q userQuery) source(tx db.ReadTx) (tables, key string, w db.Where) {
	key = "username"
	state, hasState := userStates[q.state]
	if hasState {
		key = state.byName
		if state.timed {
			w = w.And(state.condition, tx.Now())
		} else {
			w = w.And(state.condition)
		}
	}
	if q.matchesUsernames(tx) {
		return "accounts", key, w
	}
	tables, key = "credentials CROSS JOIN accounts", "value"
	if hasState { // few accounts are in any state, so start from those
		tables, key = "accounts CROSS JOIN credentials", "value || ''"
	}
	w = w.And("account_id = accounts.id AND " + key + " <> '' AND removed_in = 0 AND kind IN ('email', 'phone')")
	return tables, key, w
}

func (q userQuery) matchesUsernames(tx db.ReadTx) bool {
	if q.prefix == "" {
		return true
	}
	return tx.Exists("SELECT 1 FROM accounts WHERE username >= $1 AND username < $2 LIMIT 1", q.prefix, q.end())
}

// UserID returns the id of the account with a username, email address or phone number.
func (s *Service) UserID(ctx context.Context, by Actor, typed string) (id string, err error) {
	if err := by.need(Read); err != nil {
		return "", err
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		id = s.ownerOf(tx, typed)
		if id == "" {
			return ErrNoAccount
		}
		return nil
	})
	return id, err
}
