package auth

import (
	"context"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/limits"
)

// periods are the spans that a Status can cover. The empty one is the default.
var periods = map[string]int{"": 24, "24h": 24, "7d": 7 * 24, "30d": 30 * 24}

// topOfStatus is the length of a Status's lists.
const topOfStatus = 8

// Status is how the server is faring, now and over a period of whole hours.
type Status struct {
	LiveHolds    int           `json:"live_holds"`
	Longest      []Hold        `json:"longest_live_holds"`
	OpenDisputes int           `json:"open_disputes"`
	Recoveries   int           `json:"pending_recoveries"`
	Texts        limits.Budget `json:"texts"` // always of the last 24 hours

	From       time.Time         `json:"from"`
	Hours      int               `json:"hours"`
	Holds      int               `json:"holds"`
	OnAccounts int               `json:"holds_on_accounts"`
	Followed   int               `json:"followed_by_sign_in"`
	ByHour     []limits.HoldHour `json:"holds_by_hour"`
	Targets    []limits.Rank     `json:"most_targeted"`
	Sources    []limits.Rank     `json:"noisiest_sources"`
	Answers    []outbox.Answers  `json:"answers_by_country"`
	Problems   []outbox.Problem  `json:"failed_deliveries"`
}

// Status reports on the last "24h", "7d" or "30d".
func (s *Service) Status(ctx context.Context, period string) (st Status, err error) {
	if st.Hours = periods[period]; st.Hours == 0 {
		return st, SearchError("the period must be 24h, 7d or 30d")
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		st.LiveHolds, st.Texts = limits.CountLiveHolds(tx), s.limits.Budget(tx)
		st.Longest = namedHolds(tx, limits.LiveHolds(tx, limits.HoldFilter{}, db.Cursor{Most: topOfStatus})).Items
		tx.Row("SELECT COUNT(*) FROM disputes WHERE settled = 0").Scan(&st.OpenDisputes)
		tx.Row("SELECT COUNT(*) FROM recoveries").Scan(&st.Recoveries)

		st.From = tx.Now().Truncate(time.Hour).Add(-time.Duration(st.Hours-1) * time.Hour)
		st.ByHour = limits.HoldHours(tx, st.From)
		for _, h := range st.ByHour {
			st.Holds, st.OnAccounts, st.Followed = st.Holds+h.Holds, st.OnAccounts+h.OnAccounts, st.Followed+h.Followed
		}
		st.Targets, st.Sources = limits.MostHeld(tx, st.From, topOfStatus)
		name := usernames(tx)
		for i, target := range st.Targets {
			st.Targets[i].Name = name(target.Name)
		}
		st.Answers, st.Problems = outbox.AnswersSince(tx, st.From), outbox.ProblemsSince(tx, st.From, topOfStatus)
		return nil
	})
	return st, err
}

// The outbox's figures, named here so that pages need no access to the outbox itself.
type (
	Answers         = outbox.Answers
	DeliveryProblem = outbox.Problem
)
