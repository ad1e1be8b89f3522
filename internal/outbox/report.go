package outbox

import (
	"time"

	"holdfast/internal/db"
	"holdfast/internal/send"
)

// The reports look at no more than this many of the newest messages and problems.
const (
	MostReported = 15_000
	MostProblems = 2000
)

// Answers is how many of the codes texted to a country came back. Pumped texts never do.
type Answers struct {
	Country  string `json:"country"`
	Sent     int    `json:"sent"`
	Answered int    `json:"answered"`
}

// AnswersSince counts delivered codes by country, the busiest first.
func AnswersSince(tx db.ReadTx, since time.Time) []Answers {
	all := []Answers{}
	for row := range tx.Rows(`SELECT country, COUNT(*), SUM(answered)
		FROM (SELECT country, answered, kind, state FROM outbox
			WHERE created >= $1 ORDER BY created DESC LIMIT $2) newest
		WHERE kind = 'code' AND state = 'sent' GROUP BY country ORDER BY 2 DESC, 1`, since, MostReported) {
		var a Answers
		row.Scan(&a.Country, &a.Sent, &a.Answered)
		all = append(all, a)
	}
	return all
}

// Problem is the messages that one reason has kept from being delivered.
type Problem struct {
	Channel  send.Channel `json:"channel"`
	Reason   string       `json:"reason"`
	Failed   int          `json:"failed"`
	Retrying int          `json:"retrying"`
	Latest   time.Time    `json:"latest"`
}

// ProblemsSince returns the commonest reasons why messages failed or are being retried.
func ProblemsSince(tx db.ReadTx, since time.Time, most int) []Problem {
	all := []Problem{}
	for row := range tx.Rows(`SELECT channel, problem,
			COUNT(*) FILTER (WHERE state = 'failed'), COUNT(*) FILTER (WHERE state = 'queued'), MAX(created)
		FROM (SELECT channel, problem, state, created FROM outbox
			WHERE problem <> '' AND created >= $1 ORDER BY created DESC LIMIT $2) newest
		GROUP BY channel, problem ORDER BY COUNT(*) DESC, problem LIMIT $3`, since, MostProblems, most) {
		var p Problem
		row.Scan(&p.Channel, &p.Reason, &p.Failed, &p.Retrying, &p.Latest)
		all = append(all, p)
	}
	return all
}

// Sweep deletes up to batch messages that will never be sent again, if they are from
// before cutoff or newest others have followed them. It returns how many.
func Sweep(tx *db.WriteTx, cutoff time.Time, newest int64, batch int) int64 {
	return tx.Count(`DELETE FROM outbox
		WHERE id IN (SELECT id FROM outbox WHERE state <> 'queued' OR expires < $1 ORDER BY id LIMIT $3)
		AND (created < $1 OR id <= (SELECT MAX(id) FROM outbox) - $2)`, cutoff, newest, batch)
}
