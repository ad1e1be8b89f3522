package events

import (
	"time"

	"holdfast/internal/db"
)

// Signals are what an app needs of an event to judge a risk, without asking again.
type Signals struct {
	ClientID   string    `json:"client_id,omitempty" doc:"Of the OpenID Connect app that it is about."`
	KnownSince time.Time `json:"browser_known_since,omitzero" doc:"Of the browser that signed in."`
	// CoolingUntil is given as the browser's own, and Record makes it the later of that and the account's.
	CoolingUntil time.Time `json:"cooling_off_until,omitzero" doc:"The end of the cooling-off that was running."`
}

// coolingUntil is the end of the cooling-off that is running at an event, or zero.
func coolingUntil(tx db.ReadTx, e Event) (until time.Time) {
	// Strangers cause these, and the look-up's time would show that the account exists.
	byStrangers := e.Kind == WrongCode || e.Kind == HoldStarted
	if e.AccountID == "" || byStrangers {
		return time.Time{}
	}
	if e.Kind != SignedIn { // a sign-in has the account at hand, and gives its cooling-off too
		tx.Row("SELECT cooling_until FROM accounts WHERE id = $1", e.AccountID).Scan(&until)
	}
	if e.CoolingUntil.After(until) {
		until = e.CoolingUntil
	}
	if !until.After(tx.Now()) {
		return time.Time{}
	}
	return until
}
