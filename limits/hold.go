package limits

import (
	"net/http"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/problem"
)

// Reason is why a hold began. Only administrators see it.
type Reason string

// The reasons.
const (
	WrongCodes     Reason = "wrong_codes"
	ManyWrongCodes Reason = "many_wrong_codes" // the long hold
	WrongPasswords Reason = "wrong_passwords"  // from vouched browsers
	TooManySends   Reason = "too_many_sends"
	SourceFailures Reason = "source_failures"
)

// Hold is the record of a counter that refuses until a set time.
type Hold struct {
	ID         int64     `json:"id"`
	Key        string    `json:"key"`
	AccountID  string    `json:"account_id,omitempty"`
	Reason     Reason    `json:"reason"`
	Lane       Lane      `json:"lane"`
	Factor     Factor    `json:"factor,omitempty"`
	Source     string    `json:"source,omitempty"`     // the one held, or that of the last try
	APIKey     string    `json:"api_key,omitempty"`    // the one whose verification began it
	NumberEnd  string    `json:"number_end,omitempty"` // of that verification's number
	Since      time.Time `json:"counted_since"`
	Started    time.Time `json:"started"`
	Ends       time.Time `json:"ends"`
	Followed   time.Time `json:"followed_by_sign_in,omitzero"`
	Released   time.Time `json:"released,omitzero"`
	ReleasedBy string    `json:"released_by,omitempty"`
	ReleaseWhy string    `json:"release_reason,omitempty"`
}

// Verification describes the one that began the hold, or is "" if none did.
func (h Hold) Verification() string {
	if h.APIKey == "" {
		return ""
	}
	return "number ending " + h.NumberEnd + ", key " + h.APIKey
}

// Live reports whether the hold still refuses.
func (h Hold) Live(now time.Time) bool { return h.Released.IsZero() && now.Before(h.Ends) }

// Reasons why a hold cannot be released.
var (
	ErrNoHold    = problem.New(http.StatusNotFound, "no_hold", "there is no hold with that number")
	ErrHoldEnded = problem.Conflict("hold_ended", "that hold has already ended")
)

// startHold records a hold on c, which the caller saves.
func (l *Limiter) startHold(tx *db.WriteTx, v Visitor, c *counter, h Hold) Refusal {
	h.Key = c.id
	h.AccountID = v.Account
	h.Lane = v.Lane
	h.Started = tx.Now()
	if v.Source.IsValid() {
		h.Source = v.Source.String()
	}
	var numberID string
	if v.Verifies() {
		h.APIKey, h.NumberEnd, numberID = v.Verifier, v.Typed.End(), l.NumberID(v.Typed)
	}
	c.until = h.Ends.UnixMilli()
	tx.Row(`INSERT INTO holds
		(counter_id, account_id, reason, lane, factor, source, since, started, ends, api_key, number_id, number_end)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING id`,
		h.Key, h.AccountID, h.Reason, h.Lane, h.Factor, h.Source, h.Since, h.Started, h.Ends,
		h.APIKey, numberID, h.NumberEnd).Scan(&h.ID)
	countHold(tx, h)
	events.Record(tx, events.Event{
		Kind: events.HoldStarted, AccountID: h.AccountID, Address: h.Source, Key: h.Key, Detail: string(h.Reason),
	})
	l.Hooks.Held(tx, v, h)
	refusal := Refusal{Until: h.Ends, Held: true, Shared: h.Reason == SourceFailures}
	l.rememberOnceDurable(tx, *c, refusal)
	return refusal
}

// Release ends a hold and empties the counter behind it.
func (l *Limiter) Release(tx *db.WriteTx, id int64, by, why string) error {
	h, found := HoldByID(tx, id)
	if !found {
		return ErrNoHold
	}
	if !h.Live(tx.Now()) {
		return ErrHoldEnded
	}
	tx.Exec("UPDATE holds SET released = $2, released_by = $3, release_why = $4 WHERE id = $1", id, tx.Now(), by, why)
	drop(tx, h.Key)
	drop(tx, reachID(h.Key))
	tx.Signal(h.Key)
	events.Record(tx, events.Event{
		Kind: events.HoldReleased, AccountID: h.AccountID, Actor: by, Key: h.Key, Detail: why,
	})
	return nil
}

// HoldByID returns one hold.
func HoldByID(tx db.ReadTx, id int64) (Hold, bool) {
	if found := holds(tx, "WHERE id = $1", id); len(found) > 0 {
		return found[0], true
	}
	return Hold{}, false
}

func holds(tx db.ReadTx, clauses string, args ...any) []Hold {
	var all []Hold
	for row := range tx.Rows(`SELECT id, counter_id, account_id, reason, lane, factor, source, api_key, number_end,
		since, started, ends, followed, released, released_by, release_why FROM holds `+clauses, args...) {
		var h Hold
		row.Scan(&h.ID, &h.Key, &h.AccountID, &h.Reason, &h.Lane, &h.Factor, &h.Source, &h.APIKey, &h.NumberEnd,
			&h.Since, &h.Started, &h.Ends, &h.Followed, &h.Released, &h.ReleasedBy, &h.ReleaseWhy)
		all = append(all, h)
	}
	return all
}
