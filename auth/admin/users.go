package admin

import (
	"context"
	"maps"
	"slices"
	"strings"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/limits"
)

const (
	longestSearch = 254
	// mostWords bounds the work of a search, and the number of different queries.
	mostWords = 8
)

// UserState is something about an account that a search can ask for.
type UserState string

// userStates has the condition of each state. Where an index other than the one on
// usernames should answer it, byName is an expression that no index has.
var userStates = map[UserState]struct {
	condition, byName string
	timed             bool
}{
	"admin":      {condition: "is_admin = 1", byName: "username || ''"},
	"support":    {condition: "is_support = 1", byName: "username || ''"},
	"cooling":    {condition: "cooling_until > 0 AND cooling_until > ?", byName: "username || ''", timed: true},
	"recovering": {condition: "id IN (SELECT account_id FROM recoveries)", byName: "username || ''"},
	"leaving":    {condition: "delete_at > 0", byName: "username || ''"},
	"frozen":     {condition: "frozen_from > 0", byName: "username"},
	"disabled":   {condition: "disabled = 1", byName: "username"},
}

// UserSearch is a search of the accounts, as it was typed.
type UserSearch struct {
	For   string // words of a username, name, email address or group, or a part of an address or number
	Group string // a whole name
	State string
	After string // the next that the page before returned
	Most  int
}

// Users returns a page of accounts in order, and what to search After for the next, if any.
// A page may be short, or empty, and still have a next.
func (s *Service) Users(ctx context.Context, by Actor, q UserSearch) (users []User, next string, err error) {
	if err := by.need(Read); err != nil {
		return nil, "", err
	}
	users = []User{}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		all, err := s.criteriaOf(tx, q)
		if err != nil {
			return err
		}
		var ids []string
		ids, next = findAccounts(tx, all, q.After, q.Most)
		for _, id := range ids {
			if a, found := account.Load(tx, id); found {
				users = append(users, s.user(tx, a))
			}
		}
		return nil
	})
	return users, next, err
}

// criteriaOf checks a search, and returns at least one criterion.
func (s *Service) criteriaOf(tx db.ReadTx, q UserSearch) (all []criterion, err error) {
	state, err := oneOf("state", q.State, slices.Sorted(maps.Keys(userStates)))
	if err != nil {
		return nil, err
	}
	typed, group := strings.TrimSpace(q.For), strings.TrimSpace(q.Group)
	if !account.IsLine(typed, longestSearch) || !account.IsLine(group, longestSearch) {
		return nil, badSearch("search for up to 254 characters, on one line")
	}
	if !account.IsLine(q.After, 4*longestSearch) {
		return nil, badSearch("that is not a place in the list")
	}
	if typed != "" {
		all, err = s.matching(tx, typed)
	}
	if group != "" {
		all = append(all, hasWord(account.GroupWord(group)))
	}
	if state != "" {
		all = append(all, isIn(tx, state))
	}
	if len(all) == 0 {
		all = append(all, usernameStarts(""))
	}
	return all, err
}

// matching reads what was typed in the first way that could find something: as the start of
// a username or contact, as the starts of words, or else as any part of a contact.
func (s *Service) matching(tx db.ReadTx, typed string) ([]criterion, error) {
	if isID(tx, typed) {
		return []criterion{{table: "accounts", id: "id", key: "username", indexed: clause{"id = ?", []any{typed}}}}, nil
	}
	spelt := s.accounts.Limits.Prefix(typed)
	words := distinctWords(typed)
	isOneWord := len(words) == 1 && words[0] == spelt // whose matches include the usernames that start so
	for _, start := range []criterion{usernameStarts(spelt), contactStarts(spelt)} {
		if !isOneWord && start.size(tx, 1) > 0 {
			return []criterion{start}, nil
		}
	}
	if len(words) > mostWords {
		return nil, badSearch("search for up to 8 words")
	}
	var all []criterion
	for _, word := range words {
		all = append(all, hasWord(word))
	}
	findsNothing := func(c criterion) bool { return c.size(tx, 1) == 0 }
	if len(all) > 0 && !slices.ContainsFunc(all, findsNothing) {
		return all, nil
	}
	if digits := limits.Digits(typed); digits != "" && strings.Trim(digits, "0123456789") == "" {
		spelt = digits
	}
	return []criterion{contactHas(spelt)}, nil
}

// distinctWords leaves out each word that another starts with, since it would narrow nothing.
func distinctWords(typed string) (distinct []string) {
	words := account.Words(typed)
	slices.Sort(words)
	for i, word := range words {
		if i == len(words)-1 || !strings.HasPrefix(words[i+1], word) {
			distinct = append(distinct, word)
		}
	}
	return distinct
}

func usernameStarts(prefix string) criterion {
	return criterion{table: "accounts", id: "id", key: "username", prefix: prefix}
}

func hasWord(prefix string) criterion {
	return criterion{table: "search_words", id: "account_id", key: "entry", prefix: prefix, repeats: true}
}

const isLiveContact = "removed_in = 0 AND kind IN ('email', 'phone')"

func contactStarts(prefix string) criterion {
	return criterion{
		table: "credentials", id: "account_id", key: "value", prefix: prefix,
		indexed: clause{text: "value <> ''"},
		rest:    clause{text: isLiveContact},
	}
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func contactHas(part string) criterion {
	c := contactStarts("")
	pattern := "%" + likeEscaper.Replace(part) + "%"
	c.rest = clause{text: "value LIKE ? ESCAPE '!' AND " + isLiveContact, args: []any{pattern}}
	c.repeats = true
	return c
}

func isIn(tx db.ReadTx, name UserState) criterion {
	state := userStates[name]
	c := criterion{table: "accounts", id: "id", key: state.byName, indexed: clause{text: state.condition}}
	if state.timed {
		c.indexed.args = []any{tx.Now()}
	}
	return c
}

// UserID returns the id of the account with an id, username, email address or phone number.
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
