package limits

import (
	"net/netip"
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
	Source    netip.Prefix // an address also finds the holds on its IPv6 networks
	Reason    Reason
	Lane      Lane
}

// indexed is the part of the filter that an index can answer.
func (f HoldFilter) indexed() (w db.Where) {
	address := f.Source.Addr()
	switch {
	case f.AccountID != "":
		return w.And("account_id = ?", f.AccountID)
	case address.Is6():
		return w.And("source IN (?, ?, ?)", address.String(), networkOf(address, 64), networkOf(address, 48))
	}
	return w.AndIf(address.IsValid(), "source = ?", address.String())
}

func (f HoldFilter) page(tx db.ReadTx, w db.Where, order string, most int, next int64) db.Page[Hold] {
	w = w.AndIf(f.Reason != "", "reason = ?", f.Reason)
	w = w.AndIf(f.Lane != "", "lane = ?", f.Lane)
	clauses, args := w.Clauses(order, most+1)
	return db.Cut(holds(tx, clauses, args...), most, next, func(h Hold) int64 { return h.ID })
}

// LiveHolds returns a page of the holds that still refuse, the longest to run first.
func LiveHolds(tx db.ReadTx, f HoldFilter, c db.Cursor) db.Page[Hold] {
	w := f.indexed().And("ends > ? AND released = 0", tx.Now()).
		AndIf(c.Before > 0, "(ends, id) < (SELECT ends, id FROM holds WHERE id = ?)", c.Before)
	return f.page(tx, w, "ends DESC, id DESC", c.Most, 0)
}

// PastHolds returns a page of the holds that have ended or were released, newest first.
func PastHolds(tx db.ReadTx, f HoldFilter, c db.Cursor) db.Page[Hold] {
	w, next := db.Stretch(tx, "holds", f.indexed(), c.Before)
	return f.page(tx, w.And("(ends <= ? OR released > 0)", tx.Now()), "id DESC", c.Most, next)
}

// CountLiveHolds counts the holds that still refuse.
func CountLiveHolds(tx db.ReadTx) (n int) {
	tx.Row("SELECT COUNT(*) FROM holds WHERE ends > $1 AND released = 0", tx.Now()).Scan(&n)
	return n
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
	tx.Exec(`INSERT INTO hold_hours (hour, reason, holds, on_accounts) VALUES ($1, $2, 1, $3)
		ON CONFLICT (hour, reason) DO UPDATE
		SET holds = hold_hours.holds + 1, on_accounts = hold_hours.on_accounts + excluded.on_accounts`,
		h.Started.Truncate(time.Hour), h.Reason, h.AccountID != "")
}

// followWithin is how long after a hold's end a sign-in still counts as following it.
const followWithin = time.Hour

// FollowHolds notes that an account was signed in to during or just after its holds.
// Where that is common, the limits are catching owners.
func FollowHolds(tx *db.WriteTx, accountID string) {
	endedAfter := tx.Now().Add(-followWithin)
	for _, h := range holds(tx, "WHERE account_id = $1 AND ends > $2 AND followed = 0", accountID, endedAfter) {
		hour := h.Started.Truncate(time.Hour)
		tx.Exec("UPDATE holds SET followed = $2 WHERE id = $1", h.ID, tx.Now())
		tx.Exec("UPDATE hold_hours SET followed = followed + 1 WHERE hour = $1 AND reason = $2", hour, h.Reason)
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
	tx.Exec("DELETE FROM password_hours WHERE hour < $1", cutoff.Truncate(time.Hour))
	tx.Exec("DELETE FROM hold_hours WHERE hour < $1", cutoff.Truncate(time.Hour))
	return tx.Exec(`DELETE FROM holds WHERE id IN (SELECT id FROM holds WHERE ends <= $4 ORDER BY id LIMIT $3)
		AND (ends < $1 OR id <= (SELECT MAX(id) FROM holds) - $2)`, cutoff, newest, batch, tx.Now())
}
