package limits

import (
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"holdfast/internal/db"
)

// Reasons and Lanes list the values that a hold can have.
var (
	Reasons = []Reason{WrongCodes, ManyWrongCodes, WrongPasswords, TooManySends, SourceFailures}
	Lanes   = []Lane{Known, Vouched, Password, Stranger}
)

// HoldFilter narrows the record of holds. Empty fields let everything through.
type HoldFilter struct {
	AccountID string
	// Used are addresses of the account's. The holds on the first few of them are found with its own.
	Used []netip.Addr
	// Number is a NumberID. The holds of its verifications are found with the account's, or else alone.
	Number string
	Source netip.Prefix // an address also finds the holds on its IPv6 networks
	Reason Reason
	Lane   Lane
	From   time.Time // the earliest start
}

// mostUsedSources is how many addresses and networks a search by account looks at.
const mostUsedSources = 24

// usedSources always lists mostUsedSources names, so that the query's text stays the same.
func (f HoldFilter) usedSources() []any {
	var names []any
	for _, address := range f.Used {
		held := []string{address.String()}
		if address.Is6() {
			held = []string{networkOf(address, 64), networkOf(address, 48)}
		}
		for _, name := range held {
			if !slices.Contains(names, any(name)) {
				names = append(names, name)
			}
		}
	}
	return append(names, slices.Repeat(names[:1], mostUsedSources)...)[:mostUsedSources]
}

// indexed is the part of the filter that an index can answer.
func (f HoldFilter) indexed() (w db.Where) {
	address := f.Source.Addr()
	switch {
	case f.AccountID != "" || f.Number != "":
		return f.ofPerson()
	case address.Is6():
		return w.And("source IN (?, ?, ?)", address.String(), networkOf(address, 64), networkOf(address, 48))
	}
	return w.AndIf(address.IsValid(), "source = ?", address.String())
}

// ofPerson finds the holds on an account, on the addresses that it has used and on a number.
func (f HoldFilter) ofPerson() (w db.Where) {
	var either []string
	var args []any
	if f.AccountID != "" {
		either = append(either, "account_id = ?")
		args = append(args, f.AccountID)
	}
	if len(f.Used) > 0 {
		either = append(either, "reason = ? AND source IN (?"+strings.Repeat(", ?", mostUsedSources-1)+")")
		args = append(append(args, SourceFailures), f.usedSources()...)
	}
	if f.Number != "" {
		either = append(either, "number_id = ? AND number_id <> ''") // the second names the index
		args = append(args, f.Number)
	}
	return w.And("("+strings.Join(either, " OR ")+")", args...)
}

// narrowed adds the rest of the filter.
func (f HoldFilter) narrowed(w db.Where) db.Where {
	w = w.AndIf(f.Reason != "", "reason = ?", f.Reason)
	w = w.AndIf(f.Lane != "", "lane = ?", f.Lane)
	return w.AndIf(!f.From.IsZero(), "started + 0 >= ?", f.From) // the sum keeps the search off that column's index
}

func (f HoldFilter) live(now time.Time) db.Where {
	return f.narrowed(f.indexed().And("ends > ? AND released = 0", now))
}

// past is the condition of the ended holds in one stretch of the record, and where the next stretch starts.
func (f HoldFilter) past(tx db.ReadTx, before int64) (w db.Where, next int64) {
	w = f.indexed()
	if !f.From.IsZero() {
		first := int64(math.MaxInt64)
		tx.Row("SELECT id FROM holds WHERE started >= $1 ORDER BY started, id LIMIT 1", f.From).Scan(&first)
		w = w.And("id >= ?", first)
	}
	w, next = db.Stretch(tx, "holds", w, before)
	return f.narrowed(w.And("(ends <= ? OR released > 0)", tx.Now())), next
}

func pageOfHolds(tx db.ReadTx, w db.Where, order string, most int, next int64) db.Page[Hold] {
	clauses, args := w.Clauses(order, most+1)
	return db.Cut(holds(tx, clauses, args...), most, next, func(h Hold) int64 { return h.ID })
}

// LiveHolds returns a page of the holds that still refuse, the longest to run first.
func LiveHolds(tx db.ReadTx, f HoldFilter, c db.Cursor) db.Page[Hold] {
	w := f.live(tx.Now()).AndIf(c.Before > 0, "(ends, id) < (SELECT ends, id FROM holds WHERE id = ?)", c.Before)
	return pageOfHolds(tx, w, "ends DESC, id DESC", c.Most, 0)
}

// PastHolds returns a page of the holds that have ended or were released, newest first.
func PastHolds(tx db.ReadTx, f HoldFilter, c db.Cursor) db.Page[Hold] {
	w, next := f.past(tx, c.Before)
	return pageOfHolds(tx, w, "id DESC", c.Most, next)
}

// CountLiveHolds counts the holds that still refuse.
func CountLiveHolds(tx db.ReadTx, f HoldFilter) int { return f.live(tx.Now()).Count(tx, "holds") }

// CountPastHolds counts the ended holds in the newest stretch of the record, and reports whether that is all of it.
func CountPastHolds(tx db.ReadTx, f HoldFilter) (n int, whole bool) {
	w, next := f.past(tx, 0)
	return w.Count(tx, "holds"), next == 0
}

// HoldHour counts the holds that began in one hour for one reason. Keeping these as
// holds begin makes a month's chart as quick as a day's, and outlasts any sweep.
type HoldHour struct {
	Hour       time.Time `json:"hour"`
	Reason     Reason    `json:"reason"`
	Holds      int       `json:"holds"`
	OnAccounts int       `json:"on_accounts"`
	Followed   int       `json:"followed_by_sign_in"`
}

func countHold(tx *db.WriteTx, h Hold) {
	tx.ExecAtCommit(`INSERT INTO hold_hours (hour, reason, holds, on_accounts) VALUES ($1, $2, 1, $3)
		ON CONFLICT (hour, reason) DO UPDATE
		SET holds = hold_hours.holds + 1, on_accounts = hold_hours.on_accounts + excluded.on_accounts`,
		h.Started.Truncate(time.Hour), h.Reason, h.AccountID != "")
}

// UncountHolds takes an account's holds out of the hourly counts, before they are erased with it.
func UncountHolds(tx *db.WriteTx, accountID string) {
	for _, h := range holds(tx, "WHERE account_id = $1", accountID) {
		tx.ExecAtCommit(`UPDATE hold_hours SET holds = holds - 1, on_accounts = on_accounts - 1,
			followed = followed - $3 WHERE hour = $1 AND reason = $2`,
			h.Started.Truncate(time.Hour), h.Reason, !h.Followed.IsZero())
	}
	tx.ExecAtCommit("DELETE FROM hold_hours WHERE holds <= 0")
}

// followWithin is how long after a hold's end a sign-in still counts as following it.
const followWithin = time.Hour

// FollowHolds notes that an account was signed in to during or just after its holds. Where that is
// common, the limits are catching owners. It asks for them now, and follow does the rest.
func FollowHolds(tx *db.WriteTx, accountID string) (follow func()) {
	const query = "SELECT id, started, reason FROM holds WHERE account_id = $1 AND ends > $2 AND followed = 0"
	rows := tx.Rows(query, accountID, tx.Now().Add(-followWithin))
	return func() {
		var followed []Hold
		for row := range rows {
			var h Hold
			row.Scan(&h.ID, &h.Started, &h.Reason)
			followed = append(followed, h)
		}
		for _, h := range followed {
			tx.Exec("UPDATE holds SET followed = $2 WHERE id = $1", h.ID, tx.Now())
			tx.ExecAtCommit("UPDATE hold_hours SET followed = followed + 1 WHERE hour = $1 AND reason = $2",
				h.Started.Truncate(time.Hour), h.Reason)
		}
	}
}

// HoldHours returns the counts from an hour on, oldest first.
func HoldHours(tx db.ReadTx, from time.Time) []HoldHour {
	all := []HoldHour{}
	for row := range tx.Rows(`SELECT hour, reason, holds, on_accounts, followed FROM hold_hours
		WHERE hour >= $1 AND hour <= $2 ORDER BY hour`, from, tx.Now()) {
		var h HoldHour
		row.Scan(&h.Hour, (*string)(&h.Reason), &h.Holds, &h.OnAccounts, &h.Followed)
		all = append(all, h)
	}
	return all
}

// MostRanked is how many of the newest holds a ranking looks at.
const MostRanked = 5000

// Rank is an account or a source, with its number of holds.
type Rank struct {
	Name  string `json:"name"`
	Holds int    `json:"holds"`
}

// MostHeld ranks the ids of accounts, and sources, by their holds since a time.
func MostHeld(tx db.ReadTx, since time.Time, most int) (accounts, sources []Rank) {
	rank := func(column string) []Rank {
		all := []Rank{}
		for row := range tx.Rows(`SELECT name, COUNT(*)
			FROM (SELECT `+column+` AS name FROM holds WHERE started >= $1 ORDER BY started DESC LIMIT $2) newest
			WHERE name <> '' GROUP BY name ORDER BY 2 DESC, 1 LIMIT $3`, since, MostRanked, most) {
			var r Rank
			row.Scan(&r.Name, &r.Holds)
			all = append(all, r)
		}
		return all
	}
	return rank("account_id"), rank("source")
}

// SweepHolds deletes up to batch holds that have ended, if they did so before cutoff
// or newest others have followed them. It returns how many.
func SweepHolds(tx *db.WriteTx, cutoff time.Time, newest int64, batch int) int64 {
	tx.Exec("DELETE FROM verdict_minutes WHERE minute < $1", tx.TrustedNow().Add(-2*time.Hour))
	tx.Exec("DELETE FROM password_hours WHERE hour < $1", cutoff.Truncate(time.Hour))
	tx.Exec("DELETE FROM hold_hours WHERE hour < $1", cutoff.Truncate(time.Hour))
	return tx.Count(`DELETE FROM holds WHERE id IN (SELECT id FROM holds WHERE ends <= $4 ORDER BY id LIMIT $3)
		AND (ends < $1 OR id <= (SELECT MAX(id) FROM holds) - $2)`, cutoff, newest, batch, tx.Now())
}
