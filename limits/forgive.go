package limits

import (
	"holdfast/internal/db"
)

// SignedIn forgives the wrong codes of the one sign-in named by flow, and resets
// that browser's own failures and its wait between sends to phone.
func (l *Limiter) SignedIn(tx *db.WriteTx, v Visitor, flow string, phone Identifier) {
	l.forgiveCodes(tx, v, v.guessTag(flow))
	if v.Lane == Known {
		drop(tx, l.failuresID(v.Browser))
	}
	l.resetCooldown(tx, v, tagOf(flow), phone)
}

func (l *Limiter) forgiveCodes(tx *db.WriteTx, v Visitor, flow tag) {
	for _, c := range l.longCounters(tx, v) {
		if c.has(flow) {
			c.Tally = c.without(flow)
			l.saveLong(tx, v, c)
		}
	}
	if v.Lane == Known {
		return
	}
	for _, f := range []Factor{SMS, TOTP} {
		if c := l.load(tx, l.CodeKey(v, f)); c.has(flow) {
			c.Tally = c.without(flow)
			c.save(tx, day)
		}
	}
}

// NewPassword clears what only a holder of the old password can have caused: the
// password lane, with its holds, and the long-code count.
func (l *Limiter) NewPassword(tx *db.WriteTx, account string, phone Identifier) {
	v := Visitor{Lane: Password, Account: account}
	drop(tx, l.longID(v))
	l.clearLane(tx, v, phone, "new password")
}

// Frozen clears the vouched lane, which the owner needs for lifting the freeze and
// an intruder could have filled from a contact of their own.
func (l *Limiter) Frozen(tx *db.WriteTx, account string, phone Identifier) {
	l.clearLane(tx, Visitor{Lane: Vouched, Account: account}, phone, "account frozen")
}

func (l *Limiter) clearLane(tx *db.WriteTx, v Visitor, phone Identifier, why string) {
	for _, id := range []string{l.CodeKey(v, SMS), l.CodeKey(v, TOTP), l.sendID(v, phone)} {
		drop(tx, id)
		tx.Signal(id)
	}
	tx.Exec(`UPDATE holds SET released = $2, release_why = $4
		WHERE account_id = $1 AND lane = $3 AND ends > $2 AND released = 0`,
		v.Account, tx.Now(), string(v.Lane), why)
}
