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

// verdictCharge is a stranger's password, counted as wrong before it is compared.
type verdictCharge struct {
	at   time.Time
	last bool // if it is wrong, the step is blind for this name from now on
}

// verdictCounters are the wrong passwords for what was typed, and on the whole server.
// Nothing resets them.
func (l *Limiter) verdictCounters(tx db.ReadTx, typed Identifier) (onName, onServer counter) {
	return l.load(tx, l.keys.Hash("verdicts", string(typed))), l.load(tx, l.keys.Hash("verdicts"))
}

// nameIsBlind reports whether a name has had its verdicts.
func (p *Policy) nameIsBlind(wrong Tally, now time.Time) bool {
	return wrong.within(now, day).count() >= p.VerdictsADay || wrong.within(now, year).count() >= p.VerdictsAYear
}

// serverIsBlind reports whether wrong passwords are many, and outnumber sign-ins.
func (l *Limiter) serverIsBlind(tx *db.WriteTx, onServer Tally) bool {
	wrong := onServer.within(tx.Now(), time.Hour).count()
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
// Only writes use the count that is kept, and they run one at a time.
func (l *Limiter) recentSignIns(tx *db.WriteTx, wrong int) int {
	if tx.Now().Sub(l.signIns.at).Abs() >= recountEvery {
		accounts := events.CountAccounts(tx, events.SignedIn, tx.Now().Add(-time.Hour), 2*wrong)
		l.signIns = signInCount{accounts: accounts, at: tx.Now()}
	}
	return l.signIns.accounts
}

// strangersPassword gives a verdict, or returns ErrBlind.
func (t *try) strangersPassword(ctx context.Context, compare func() bool) error {
	charge, err := t.chargeVerdict(ctx)
	if err != nil {
		return err
	}
	t.compared = true
	right := compare()
	switch {
	case right:
		return t.refundVerdict(ctx, charge)
	case charge.last:
		err = t.l.db.Write(ctx, func(tx *db.WriteTx) error {
			t.l.Hooks.WentBlind(tx, t.visitor)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return &Wrong{}
}

func (t *try) chargeVerdict(ctx context.Context) (charge verdictCharge, err error) {
	l := t.l
	err = l.Write(ctx, t.visitor, func(tx *db.WriteTx) error {
		if err := l.sourceHold(tx, t.sources); err != nil {
			return err
		}
		onName, onServer := l.verdictCounters(tx, t.visitor.Typed)
		if l.Policy.nameIsBlind(onName.Tally, tx.Now()) || l.serverIsBlind(tx, onServer.Tally) {
			return ErrBlind
		}
		onName.add(tx.Now(), untagged)
		onName.save(tx, year)
		onServer.add(coarse(tx.Now(), time.Hour), untagged)
		onServer.save(tx, time.Hour)
		countPasswords(tx, PasswordHour{Hour: tx.Now(), Wrong: 1})
		charge = verdictCharge{at: tx.Now(), last: l.Policy.nameIsBlind(onName.Tally, tx.Now())}
		return nil
	})
	return charge, err
}

func (t *try) refundVerdict(ctx context.Context, charge verdictCharge) error {
	return t.l.db.Write(ctx, func(tx *db.WriteTx) error {
		onName, onServer := t.l.verdictCounters(tx, t.visitor.Typed)
		onName.takeBack(charge.at, untagged)
		onName.save(tx, year)
		onServer.takeBack(coarse(charge.at, time.Hour), untagged)
		onServer.save(tx, time.Hour)
		countPasswords(tx, PasswordHour{Hour: charge.at, Wrong: -1})
		return nil
	})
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
	tx.Exec(`INSERT INTO password_hours (hour, wrong, blind) VALUES ($1, $2, $3) ON CONFLICT (hour) DO UPDATE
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
