package account

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
)

// This file is for work on very many accounts at once, while the server runs.

// InTurn makes one write of a long series, and then leaves the database to others for a while. A process that
// waits for SQLite looks again only now and then, and the less often the longer it has waited.
func (s *Store) InTurn(ctx context.Context, write func() error) error {
	const longestRest = 150 * time.Millisecond // it looks at least every 100
	began := time.Now()
	if err := write(); err != nil {
		return err
	}
	select {
	case <-time.After(min(time.Since(began)/3, longestRest)):
	case <-ctx.Done(): // the next write reports it
	}
	return nil
}

// InsertWhole stores a new account with the credentials that it holds. It reads nothing, so suits WriteTx.Bulk.
func (s *Store) InsertWhole(tx *db.WriteTx, a *Account) {
	a.madeWithoutFactor = len(s.FactorsOf(a)) == 0
	s.Insert(tx, a)                             // its words take in the address
	a.Credentials = slices.Clone(a.Credentials) // the caller may keep its draft
	for i, c := range a.Credentials {
		a.Credentials[i] = a.insertCredential(tx, c)
	}
}

// OwnersOf is OwnerOf for many identifiers. It leaves out those that nobody has.
func OwnersOf(tx db.ReadTx, identifiers []string) map[string]string {
	const query = `SELECT username, id FROM accounts WHERE username IN (%[1]s) UNION ALL
		SELECT value, account_id FROM credentials WHERE value IN (%[1]s) AND value <> '' AND removed_in = 0`
	owners := map[string]string{}
	for places, values := range inLists(identifiers) {
		for row := range tx.Rows(fmt.Sprintf(query, places), values...) {
			var value, id string
			row.Scan(&value, &id)
			owners[value] = id
		}
	}
	return owners
}

// FormerUsernamesAmong is IsFormerUsername for many names.
func (s *Store) FormerUsernamesAmong(tx db.ReadTx, names []string) (isFormer func(name string) bool) {
	var ids, found []string
	for _, name := range names {
		ids = append(ids, s.formerUsernameID(name))
	}
	for places, values := range inLists(ids) {
		query := "SELECT id FROM former_usernames WHERE id IN (" + places + ")"
		found = append(found, db.Column[string](tx, query, values...)...)
	}
	slices.Sort(found)
	return func(name string) bool {
		if len(found) == 0 {
			return false
		}
		_, isFormer := slices.BinarySearch(found, s.formerUsernameID(name))
		return isFormer
	}
}

// inLists cuts values into lists for SQL's IN. All have one length, so that one prepared statement serves.
func inLists(values []string) iter.Seq2[string, []any] {
	const length = 100
	places := make([]string, length)
	for i := range places {
		places[i] = fmt.Sprint("$", i+1)
	}
	return func(yield func(places string, values []any) bool) {
		for chunk := range slices.Chunk(values, length) {
			list := make([]any, length)
			for i := range list {
				list[i] = chunk[min(i, len(chunk)-1)]
			}
			if !yield(strings.Join(places, ", "), list) {
				return
			}
		}
	}
}
