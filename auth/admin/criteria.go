package admin

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"holdfast/internal/db"
)

// A search of the accounts walks the index of its narrowest criterion, and checks the other
// criteria on each account that it meets. One page walks only so far, however few match.

const (
	// mostWalked is for a walk that only reads its index, and mostChecked for one that looks up each account.
	mostWalked  = 25_000
	mostChecked = 3000
)

// clause is a condition in which each ? stands for the next argument.
type clause struct {
	text string
	args []any
}

func (c clause) and(other clause) clause {
	if c.text == "" || other.text == "" {
		return clause{text: c.text + other.text, args: slices.Concat(c.args, other.args)}
	}
	return clause{text: c.text + " AND " + other.text, args: slices.Concat(c.args, other.args)}
}

func (c clause) where() db.Where { return db.Where{}.AndIf(c.text != "", c.text, c.args...) }

// criterion is met by the accounts that have some row in a table.
type criterion struct {
	table, id     string // id is the column that names the account
	key, prefix   string // rows are in order of key, which starts with prefix
	indexed, rest clause // further conditions: what the index answers, and what it does not
	repeats       bool   // an account can have several such rows
}

// rowsAfter is the part of the criterion that its index answers, from just after a key.
func (c criterion) rowsAfter(after string) clause {
	rows := c.indexed
	switch {
	case after != "" && after >= c.prefix:
		rows = rows.and(clause{text: c.key + " > ?", args: []any{after}})
	case c.prefix != "":
		rows = rows.and(clause{text: c.key + " >= ?", args: []any{c.prefix}})
	}
	return rows
}

// upTo ends the rows at a key or, given none, where the prefix ends. It sets only one
// bound, since of two SQLite may walk to the further.
func (c criterion) upTo(last string) clause {
	switch {
	case last != "":
		return clause{text: c.key + " <= ?", args: []any{last}}
	case c.prefix != "":
		return clause{text: c.key + " < ?", args: []any{c.prefix + string(unicode.MaxRune)}}
	}
	return clause{}
}

func (c criterion) allRows() clause { return c.rowsAfter("").and(c.upTo("")) }

// size counts the rows that a walk would read, up to most.
func (c criterion) size(tx db.ReadTx, most int) (n int) {
	clauses, args := c.allRows().where().Clauses(c.key, most)
	tx.Row("SELECT COUNT(*) FROM (SELECT 1 FROM "+c.table+" "+clauses+") counted", args...).Scan(&n)
	return n
}

// lookUp is 1 if an account has a row that meets the criterion and a further condition, and else NULL.
// Unlike EXISTS, PostgreSQL never turns it into a join that reads the whole table.
func (c criterion) lookUp(account string, further clause) clause {
	rows := clause{text: c.id + " = " + account}.and(c.allRows()).and(c.rest).and(further)
	return clause{text: "(SELECT 1 FROM " + c.table + " WHERE " + rows.text + " LIMIT 1)", args: rows.args}
}

// narrowest picks the criterion to walk. Later pages keep to the one that their place is in.
func narrowest(tx db.ReadTx, all []criterion, after string) (best int) {
	if len(all) == 1 {
		return 0
	}
	isWalking := func(c criterion) bool { return c.repeats && c.prefix != "" && strings.HasPrefix(after, c.prefix) }
	if i := slices.IndexFunc(all, isWalking); i >= 0 && strings.Contains(after, " ") {
		return i
	}
	fewest := 3 * mostChecked
	for i, c := range all {
		if n := c.size(tx, fewest); n < fewest {
			best, fewest = i, n
		}
	}
	return best
}

// stretchEnd is the last key that one page may walk to, or "" if it may walk to the end.
func (c criterion) stretchEnd(tx db.ReadTx, after string, length int) (last string) {
	clauses, args := c.rowsAfter(after).and(c.upTo("")).where().Clauses(c.key, 1)
	tx.Row("SELECT "+c.key+" FROM "+c.table+" "+clauses+" OFFSET "+strconv.Itoa(length), args...).Scan(&last)
	return last
}

// findAccounts returns a page of the accounts that meet every criterion, and where the next starts, if anywhere.
func findAccounts(tx db.ReadTx, all []criterion, after string, most int) (ids []string, next string) {
	i := narrowest(tx, all, after)
	walked, others := all[i], slices.Concat(all[:i], all[i+1:])
	switch {
	case len(others) > 0:
		next = walked.stretchEnd(tx, after, mostChecked)
	case walked.rest.text != "":
		next = walked.stretchEnd(tx, after, mostWalked)
	}
	account := "found." + walked.id
	rows := walked.rowsAfter(after).and(walked.upTo(next)).and(walked.rest)
	for _, other := range others {
		met := other.lookUp(account, clause{})
		rows = rows.and(clause{text: met.text + " IS NOT NULL", args: met.args})
	}
	if walked.repeats {
		earlier := walked.lookUp(account, clause{text: walked.key + " < found." + walked.key})
		rows = rows.and(clause{text: earlier.text + " IS NULL", args: earlier.args})
	}

	clauses, args := rows.where().Clauses(walked.key, most+1)
	var keys []string
	for row := range tx.Rows("SELECT "+account+", "+walked.key+" FROM "+walked.table+" found "+clauses, args...) {
		var id, key string
		row.Scan(&id, &key)
		ids = append(ids, id)
		keys = append(keys, key)
	}
	if len(ids) > most {
		return ids[:most], keys[most-1]
	}
	return ids, next
}
