package account

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"holdfast/internal/db"
)

// The table search_words lets the console find one account in a million by a word of its
// username, name, email address or groups. Saving an account keeps its words up to date.

// Words splits text into runs of letters and digits, without case or Latin accents.
func Words(text string) []string {
	plain := strings.Map(dropAccent, norm.NFKD.String(foldCase(text)))
	return strings.FieldsFunc(plain, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) })
}

func foldCase(text string) string { return strings.ToLower(cases.Fold().String(text)) }

func dropAccent(r rune) rune {
	if r >= '\u0300' && r <= '\u036f' {
		return -1
	}
	return r
}

// GroupWord stands for a group's whole name. No other word has a comma, so none starts with it.
func GroupWord(group string) string { return "," + norm.NFKC.String(foldCase(group)) + "," }

// searchable is what an account is found by. Its groups have commas between.
type searchable struct{ username, name, email, groups string }

func (a *Account) searchable() searchable {
	return searchable{username: a.Username, name: a.Name, email: a.Email(), groups: strings.Join(a.Groups, ",")}
}

func (s searchable) entries() (all []string) {
	words := Words(strings.Join([]string{s.username, s.name, s.email, s.groups}, " "))
	for group := range strings.SplitSeq(s.groups, ",") {
		if group != "" {
			words = append(words, GroupWord(group))
		}
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		all = append(all, word+" "+s.username)
	}
	return all
}

func (s searchable) store(tx *db.WriteTx, accountID string) {
	for _, entry := range s.entries() {
		tx.Exec("INSERT INTO search_words (entry, account_id) VALUES ($1, $2) ON CONFLICT (entry) DO NOTHING",
			entry, accountID)
	}
}

// updateWords stores the account's words, if they have changed since it was loaded.
func (a *Account) updateWords(tx *db.WriteTx) {
	now := a.searchable()
	if now == a.wordsOf {
		return
	}
	if a.wordsOf != (searchable{}) {
		tx.Exec("DELETE FROM search_words WHERE account_id = $1", a.ID)
	}
	now.store(tx, a.ID)
	a.wordsOf = now
}

const wordsBatch = 1000

// FillWords stores the words of accounts from before there were any, in writes that let others pass between
// them. It writes nothing if there are none.
func (s *Store) FillWords(ctx context.Context) error {
	for {
		var waiting bool
		err := s.DB.Read(ctx, func(tx db.ReadTx) error {
			waiting = tx.Exists("SELECT 1 FROM search_backlog LIMIT 1")
			return nil
		})
		if err != nil || !waiting {
			return err
		}
		if err := s.DB.Write(ctx, fillSomeWords); err != nil {
			return err
		}
	}
}

func fillSomeWords(tx *db.WriteTx) error {
	const query = `SELECT id, username, name, group_names, COALESCE((SELECT value FROM credentials
			WHERE account_id = accounts.id AND kind = 'email' AND removed_in = 0), '')
		FROM accounts WHERE id IN (SELECT account_id FROM search_backlog ORDER BY account_id LIMIT $1)`
	batch := map[string]searchable{}
	for row := range tx.Rows(query, wordsBatch) {
		var id string
		var s searchable
		row.Scan(&id, &s.username, &s.name, &s.groups, &s.email)
		batch[id] = s
	}
	tx.Exec(`DELETE FROM search_backlog
		WHERE account_id IN (SELECT account_id FROM search_backlog ORDER BY account_id LIMIT $1)`, wordsBatch)
	tx.Bulk(func() {
		for id, s := range batch {
			s.store(tx, id)
		}
	})
	return nil
}
