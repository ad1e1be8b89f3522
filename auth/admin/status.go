package admin

import (
	"context"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/limits"
)

// periods are the spans that a Status can cover. The empty one is the default.
var periods = map[string]int{"": 24, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}

var errPeriod = badSearch("the period must be 24h, 7d or 30d")

// periodStart is the start of the last so many whole hours, this one included.
func periodStart(now time.Time, hours int) time.Time {
	return now.Truncate(time.Hour).Add(-time.Duration(hours-1) * time.Hour)
}

// topOfStatus is the length of a Status's lists.
const topOfStatus = 8

// Status is how the server is faring, now and over a period of whole hours.
type Status struct {
	LiveHolds    int           `json:"live_holds"`
	Longest      []Hold        `json:"longest_live_holds"`
	OpenDisputes int           `json:"open_disputes"`
	Recoveries   int           `json:"pending_recoveries"`
	Texts        limits.Budget `json:"texts"` // always of the last 24 hours

	From       time.Time             `json:"from"`
	Hours      int                   `json:"hours"`
	Holds      int                   `json:"holds"`
	OnAccounts int                   `json:"holds_on_accounts"`
	Followed   int                   `json:"followed_by_sign_in"`
	ByHour     []limits.HoldHour     `json:"holds_by_hour"`
	Passwords  []limits.PasswordHour `json:"passwords_by_hour"`
	Targets    []limits.Rank         `json:"most_targeted"`
	Sources    []limits.Rank         `json:"noisiest_sources"`
	Answers    []outbox.Answers      `json:"answers_by_country"`
	Problems   []outbox.Problem      `json:"failed_deliveries"`
}

// Status reports on the last "24h", "7d" or "30d".
func (s *Service) Status(ctx context.Context, by Actor, period string) (st Status, err error) {
	if err := by.need(Read); err != nil {
		return st, err
	}
	hours, known := periods[period]
	if !known {
		return st, errPeriod
	}
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		st.Texts = s.accounts.Limits.Budget(tx)
		st.readPresent(tx)
		st.readPeriod(tx, hours)
		return nil
	})
	return st, err
}

func (st *Status) readPresent(tx db.ReadTx) {
	st.LiveHolds = limits.CountLiveHolds(tx, limits.HoldFilter{})
	longest := limits.LiveHolds(tx, limits.HoldFilter{}, db.Cursor{Most: topOfStatus})
	st.Longest = namedHolds(tx, longest).Items
	tx.Row("SELECT COUNT(*) FROM disputes WHERE settled = 0").Scan(&st.OpenDisputes)
	tx.Row("SELECT COUNT(*) FROM recoveries").Scan(&st.Recoveries)
}

func (st *Status) readPeriod(tx db.ReadTx, hours int) {
	st.Hours = hours
	st.From = periodStart(tx.Now(), hours)
	st.ByHour = limits.HoldHours(tx, st.From)
	for _, h := range st.ByHour {
		st.Holds += h.Holds
		st.OnAccounts += h.OnAccounts
		st.Followed += h.Followed
	}
	st.Passwords = limits.PasswordHours(tx, st.From)
	st.Targets, st.Sources = limits.MostHeld(tx, st.From, topOfStatus)
	for i, target := range st.Targets {
		st.Targets[i].Name = usernameOf(tx, target.Name) // the limiter knows only ids
	}
	st.Answers = outbox.AnswersSince(tx, st.From)
	st.Problems = outbox.ProblemsSince(tx, st.From, topOfStatus)
}

// The outbox's figures, named here so that pages need no access to the outbox itself.
type (
	Answers         = outbox.Answers
	DeliveryProblem = outbox.Problem
)
