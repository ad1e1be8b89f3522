package events

import (
	"sort"
	"time"

	"holdfast/internal/db"
)

// Filter narrows the log. Its zero value lets everything through.
type Filter struct {
	AccountID, Address, Key string
	Kind                    Kind
	Actor                   string    // "command" also finds "command (root)"
	Administered            bool      // only what administrators and commands did
	From, Until             time.Time // Until is left out
}

// notWrongCode is the condition of the index on kind, which spares the write that floods make.
const notWrongCode = "kind <> 'wrong_code'"

// Find returns a page of the events that pass a filter, newest first.
func Find(tx db.ReadTx, f Filter, c db.Cursor) db.Page[Event] {
	var indexed db.Where
	switch {
	case f.AccountID != "":
		indexed = indexed.And("account_id = ?", f.AccountID)
	case f.Administered || f.Actor != "":
		indexed = indexed.And("actor <> ''")
	case f.Kind != "" && f.Kind != WrongCode:
		indexed = indexed.And("kind = ? AND "+notWrongCode, f.Kind)
	}
	if f.AccountID == "" && !f.From.IsZero() {
		indexed = indexed.And("id >= ?", firstAt(tx, f.From))
	}
	if f.AccountID == "" && !f.Until.IsZero() && c.Before <= 0 {
		c.Before = firstAt(tx, f.Until)
	}
	where, next := db.Stretch(tx, "events", indexed, c.Before)
	clauses, args := where.
		AndIf(f.Kind != "", "kind = ?", f.Kind).
		AndIf(f.Address != "", "address = ?", f.Address).
		AndIf(f.Actor != "", "(actor = ? OR actor > ? AND actor < ?)", f.Actor, f.Actor+" (", f.Actor+" )").
		AndIf(f.Key != "", "counter_id = ?", f.Key).
		AndIf(f.Administered && f.AccountID != "", "actor <> ''").
		AndIf(!f.From.IsZero(), "at >= ?", f.From).
		AndIf(!f.Until.IsZero(), "at < ?", f.Until).
		Clauses("id DESC", c.Most+1)
	return db.Cut(list(tx, clauses, args...), c.Most, next, func(e Event) int64 { return e.ID })
}

func lastID(tx db.ReadTx) (id int64) {
	tx.Row("SELECT COALESCE(MAX(id), 0) FROM events").Scan(&id)
	return id
}

// firstAt is the number of the first event at or after a time. Events are numbered
// in the order of their times, so halving takes the place of an index.
func firstAt(tx db.ReadTx, when time.Time) int64 {
	lastBefore := sort.Search(int(lastID(tx)), func(id int) bool {
		var at time.Time
		found := tx.Row("SELECT at FROM events WHERE id > $1 ORDER BY id LIMIT 1", id).Scan(&at)
		return !found || !at.Before(when)
	})
	return int64(lastBefore) + 1
}

// CountAccounts counts the accounts that have had an event of a kind since a time, up to most.
func CountAccounts(tx db.ReadTx, kind Kind, since time.Time, most int) (n int) {
	tx.Row(`SELECT COUNT(*) FROM (SELECT DISTINCT account_id FROM events
		WHERE kind = $1 AND `+notWrongCode+` AND id >= $2 LIMIT $3) accounts`, kind, firstAt(tx, since), most).Scan(&n)
	return n
}

// Kinds lists the kinds of event that the log has, after WrongCode.
func Kinds(tx db.ReadTx) []Kind {
	// Stepping from kind to kind reads one entry of the index for each.
	const nextKind = "SELECT kind FROM events WHERE kind > $1 AND " + notWrongCode + " ORDER BY kind LIMIT 1"
	kinds := []Kind{WrongCode}
	var kind Kind
	for {
		if found := tx.Row(nextKind, kind).Scan(&kind); !found {
			return kinds
		}
		kinds = append(kinds, kind)
	}
}

// Sweep deletes up to batch events from before cutoff, and returns how many.
func Sweep(tx *db.WriteTx, cutoff time.Time, batch int) int64 {
	return tx.Count("DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT $2) AND at < $1",
		cutoff, batch)
}

// Thin deletes the kinds of event that anyone can cause in bulk, once newest others
// have followed them. A flood thus pushes out only floods, and never the record of a
// sign-in, a change or an administrator's action. Thin looks at batch numbers after
// done, and returns how far it has now got.
func Thin(tx *db.WriteTx, done, newest int64, batch int) int64 {
	var first int64
	tx.Row("SELECT id FROM events WHERE id > $1 ORDER BY id LIMIT 1", done).Scan(&first)
	upTo := min(first+int64(batch), lastID(tx)-newest)
	if first == 0 || upTo < first {
		return done
	}
	tx.Exec("DELETE FROM events WHERE id >= $1 AND id <= $2 AND kind IN ($3, $4, $5)",
		first, upTo, WrongCode, HoldStarted, BrowserVouched)
	return upTo
}
