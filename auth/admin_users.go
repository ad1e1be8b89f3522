package auth

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// User is an account as administrators see it, without secrets.
type User struct {
	ID            string    `json:"id"`
	Username      string    `json:"username"`
	Name          string    `json:"name,omitempty"`
	Email         string    `json:"email,omitempty"`
	Phone         string    `json:"phone,omitempty"`
	Groups        []string  `json:"groups"`
	Admin         bool      `json:"administrator"`
	Disabled      bool      `json:"disabled"`
	Frozen        bool      `json:"frozen"`
	NeedsSetUp    bool      `json:"needs_set_up"`
	Created       time.Time `json:"created"`
	CoolingUntil  time.Time `json:"cooling_off_until,omitzero"` // zero unless one is running
	RecoveryReady time.Time `json:"recovery_ready,omitzero"`
	DeleteAt      time.Time `json:"delete_at,omitzero"`
}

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

// States names, in a word or two each, whatever is out of the ordinary about a user.
func (u User) States() (states []string) {
	for _, state := range []struct {
		name string
		is   bool
	}{
		{"administrator", u.Admin}, {"disabled", u.Disabled}, {"frozen", u.Frozen}, {"not set up", u.NeedsSetUp},
		{"cooling off", !u.CoolingUntil.IsZero()}, {"recovering", !u.RecoveryReady.IsZero()}, {"being deleted", !u.DeleteAt.IsZero()},
	} {
		if state.is {
			states = append(states, state.name)
		}
	}
	return states
}

func (s *Service) user(tx db.ReadTx, a *Account) User {
	r, _ := recoveryOf(tx, a.ID)
	u := User{
		ID: a.ID, Username: a.Username, Name: a.Name, Email: a.Email(), Phone: string(a.Phone()), Groups: append([]string{}, a.Groups...),
		Admin: a.Admin, Disabled: a.Disabled, Frozen: a.Frozen(), NeedsSetUp: s.needsSetUp(a),
		Created: a.Created, RecoveryReady: r.Ready, DeleteAt: a.DeleteAt,
	}
	if a.Cooling(tx.Now()) {
		u.CoolingUntil = a.CoolingUntil
	}
	return u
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
func (s *Service) Users(ctx context.Context, q UserSearch) (users []User, next string, err error) {
	stateName, err := oneOf("state", q.State, slices.Sorted(maps.Keys(userStates)))
	if err != nil {
		return nil, "", err
	}
	if q.For = strings.TrimSpace(q.For); !isText(q.For, 254) || !isText(q.After, 254) {
		return nil, "", SearchError("search for up to 254 characters, on one line")
	}
	prefix := s.limits.Prefix(q.For)
	end := prefix + string(unicode.MaxRune)
	users = []User{}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		var w db.Where
		from, key := "accounts", "username"
		if state, chosen := userStates[stateName]; chosen {
			w, key = w.AndIf(state.timed, state.condition, tx.Now()).AndIf(!state.timed, state.condition), state.byName
		}
		if prefix != "" && !tx.Exists("SELECT 1 FROM accounts WHERE username >= $1 AND username < $2 LIMIT 1", prefix, end) {
			from, key = "credentials CROSS JOIN accounts", "value"
			if stateName != "" { // few accounts are in any state, so start from those
				from, key = "accounts CROSS JOIN credentials", "value || ''"
			}
			w = w.And("account_id = accounts.id AND " + key + " <> '' AND removed_in = 0 AND kind IN ('email', 'phone')")
		}
		if q.After >= prefix {
			w = w.And(key+" > ?", q.After)
		} else {
			w = w.And(key+" >= ?", prefix)
		}
		clauses, args := w.AndIf(prefix != "", key+" < ?", end).Clauses(key, q.Most+1)
		var ids, keys []string
		for row := range tx.Rows("SELECT accounts.id, "+key+" FROM "+from+" "+clauses, args...) {
			var id, matched string
			row.Scan(&id, &matched)
			ids, keys = append(ids, id), append(keys, matched)
		}
		if len(ids) > q.Most {
			ids, next = ids[:q.Most], keys[q.Most-1]
		}
		for _, id := range ids {
			if a, found := s.account(tx, id); found {
				users = append(users, s.user(tx, a))
			}
		}
		return nil
	})
	return users, next, err
}

// UserID returns the id of the account with a username, email address or phone number.
func (s *Service) UserID(ctx context.Context, typed string) (id string, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		if id, _ = s.searchedAccount(tx, typed); id == "" {
			return ErrNoAccount
		}
		return nil
	})
	return id, err
}

// Holding is a contact or factor that an account has, or that an undo could bring back.
type Holding struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Label   string    `json:"label,omitempty"` // the address, the number or a passkey's name
	State   State     `json:"state,omitempty"`
	Added   time.Time `json:"added"`
	Removed bool      `json:"removed"`
}

// holdings lists each contact and factor once, although a change of state makes a new row.
func (a *Account) holdings() []Holding {
	all := []Holding{}
	for i, c := range a.credentials {
		if !c.live() && (slices.ContainsFunc(a.Live(c.Kind), c.sameAs) || slices.ContainsFunc(a.credentials[:i], c.sameAs)) {
			continue
		}
		h := Holding{ID: c.ID, Kind: c.Kind, Label: c.Label, State: c.State, Added: c.Created, Removed: !c.live()}
		if c.isContact() {
			h.Label = c.Value
		}
		all = append(all, h)
	}
	return all
}

// Profile is everything that the console shows of one account.
type Profile struct {
	User
	Holdings []Holding      `json:"contacts_and_factors"`
	Changes  []Change       `json:"undoable_changes,omitempty"`
	Sessions []SessionEntry `json:"sessions,omitempty"`
	Holds    []Hold         `json:"live_holds"`
	Disputes []Case         `json:"open_disputes"`
	Events   []Event        `json:"timeline"`
}

const timelineLength = 20

func (s *Service) profile(tx db.ReadTx, id string) (Profile, error) {
	if !isText(id, 100) {
		return Profile{}, ErrNoAccount
	}
	a, found := s.account(tx, id)
	if !found {
		return Profile{}, ErrNoAccount
	}
	return Profile{
		User: s.user(tx, a), Holdings: a.holdings(), Changes: s.undoable(tx, a), Sessions: s.sessionsOf(tx, id),
		Holds:    namedHolds(tx, limits.LiveHolds(tx, limits.HoldFilter{AccountID: id}, db.Cursor{Most: longestList})).Items,
		Disputes: cases(tx, db.Where{}.And("account_id = ? AND settled = 0", id), db.Cursor{Most: longestList}).Items,
		Events:   findEvents(tx, events.Filter{AccountID: id}, db.Cursor{Most: timelineLength}).Items,
	}, nil
}

// Profile describes the account with an id.
func (s *Service) Profile(ctx context.Context, id string) (p Profile, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		p, err = s.profile(tx, id)
		return err
	})
	return p, err
}
