package limits

import (
	"context"
	"errors"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/events"
)

// A stranger is told at once that a password is wrong only while few have been. Past that the
// step is blind: right or wrong, it leads to the same code page. That is no hold, so the owner
// never waits. This file counts the verdicts, and blind.go has the step without one.

// ErrBlind says that a stranger's password was neither counted nor compared, because it may get
// no verdict. The caller goes on with TryBlindPassword.
var ErrBlind = errors.New("this password may get no verdict")

const year = 365 * day

// verdictID names the count of wrong passwords for what was typed. Nothing resets it.
func (l *Limiter) verdictID(typed Identifier) string { return l.keys.Hash("verdicts", string(typed)) }

// countVerdicts adds to the whole server's count. Every stranger's password comes here, so it is a sum
// and not a tally, and needs no lock. Passwords that are charged at one moment do not see each other in it.
func countVerdicts(tx *db.WriteTx, at time.Time, more int) {
	tx.ExecAtCommit(`INSERT INTO verdict_minutes (minute, wrong) VALUES ($1, $2)
		ON CONFLICT (minute) DO UPDATE SET wrong = verdict_minutes.wrong + excluded.wrong`, coarse(at, time.Hour), more)
}

// nameIsBlind reports whether a name has had its verdicts.
func (p *Policy) nameIsBlind(wrong Tally, now time.Time) bool {
	return wrong.within(now, day).count() >= p.VerdictsADay || wrong.within(now, year).count() >= p.VerdictsAYear
}

// serverIsBlind reports whether the last hour's wrong passwords are many, and outnumber sign-ins.
func (l *Limiter) serverIsBlind(tx *db.WriteTx, wrong int) bool {
	return wrong > l.Policy.VerdictsAnHour && wrong > l.recentSignIns(tx, wrong)
}

// signInCount is how many accounts had signed in during the hour before a moment.
type signInCount struct {
	accounts int
	at       time.Time
}

const recountEvery = 10 * time.Second

// recentSignIns counts the last hour's sign-ins, far enough to compare them with wrong. Each
// account counts once, or an attacker could buy verdicts by signing in to their own.
func (l *Limiter) recentSignIns(tx *db.WriteTx, wrong int) int {
	kept := l.signIns.Load()
	if kept != nil && tx.Now().Sub(kept.at).Abs() < recountEvery {
		return kept.accounts
	}
	accounts := events.CountAccounts(tx, events.SignedIn, tx.Now().Add(-time.Hour), 2*wrong)
	if tx.Err() == nil {
		l.signIns.Store(&signInCount{accounts: accounts, at: tx.Now()})
	}
	return accounts
}

// strangersPassword gives a verdict, or returns ErrBlind.
func (t *try) strangersPassword(ctx context.Context, compare func() bool) (Refund, error) {
	charge, err := t.chargeVerdict(ctx)
	if err != nil {
		return Refund{}, err
	}
	t.compared = true
	right := compare()
	switch {
	case right:
		return Refund{l: t.l, passwordCharge: charge}, nil
	case charge.last:
		err = t.l.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
			t.l.Hooks.WentBlind(tx, t.visitor)
			return nil
		})
		if err != nil {
			return Refund{}, err
		}
	}
	return Refund{}, &Wrong{}
}

func (t *try) chargeVerdict(ctx context.Context) (charge passwordCharge, err error) {
	l := t.l
	err = l.Write(ctx, t.visitor, func(tx *db.WriteTx) error {
		id := l.verdictID(t.visitor.Typed)
		l.expect(tx, id)
		lastHour := tx.Row("SELECT COALESCE(SUM(wrong), 0) FROM verdict_minutes WHERE minute > $1",
			tx.Now().Add(-time.Hour))
		if err := l.sourceHold(tx, t.sources); err != nil {
			return err
		}
		onName := l.load(tx, id)
		var onServer int
		lastHour.Scan(&onServer)
		if l.Policy.nameIsBlind(onName.Tally, tx.Now()) || l.serverIsBlind(tx, onServer) {
			return ErrBlind
		}
		onName.add(tx.Now(), untagged)
		onName.save(tx, year)
		charge = passwordCharge{id: id, window: year, at: tx.Now(), strangers: true}
		charge.last = l.Policy.nameIsBlind(onName.Tally, tx.Now())
		charge.addToTotals(tx, 1)
		return nil
	})
	return charge, err
}

// MayTellOfGuessing counts a notice that one of an account's names has gone blind, if one is due.
func (l *Limiter) MayTellOfGuessing(tx *db.WriteTx, account string) bool {
	return l.countIfDue(tx, l.keys.Hash("guessing notices", account), 0, 1)
}

// PasswordHour counts one hour's passwords, for administrators.
type PasswordHour struct {
	Hour  time.Time `json:"hour"`
	Wrong int       `json:"wrong"` // and told so
	Blind int       `json:"blind"` // right or wrong, these got no verdict
}

func countPasswords(tx *db.WriteTx, more PasswordHour) {
	tx.ExecAtCommit(`INSERT INTO password_hours (hour, wrong, blind) VALUES ($1, $2, $3) ON CONFLICT (hour) DO UPDATE
		SET wrong = password_hours.wrong + excluded.wrong, blind = password_hours.blind + excluded.blind`,
		more.Hour.Truncate(time.Hour), more.Wrong, more.Blind)
}

// PasswordHours returns the hours that had any, from a time on and oldest first.
func PasswordHours(tx db.ReadTx, from time.Time) []PasswordHour {
	const query = `SELECT hour, wrong, blind FROM password_hours
		WHERE hour >= $1 AND hour <= $2 AND wrong + blind > 0 ORDER BY hour`
	all := []PasswordHour{}
	for row := range tx.Rows(query, from, tx.Now()) {
		var h PasswordHour
		row.Scan(&h.Hour, &h.Wrong, &h.Blind)
		all = append(all, h)
	}
	return all
}
