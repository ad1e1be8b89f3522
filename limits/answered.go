package limits

import (
	"time"

	"holdfast/internal/db"
)

// The waits and caps on a destination are against texts that nobody wants. One that was answered
// was wanted, so it leaves them, and counts only towards its account's day. Strangers' texts
// stay, or their leaving would show that the account exists.

// CooldownReceipt names the marks that a sign-in's texts have left on their destination.
type CooldownReceipt struct {
	Counter string
	Flow    tag
	// Answered is the counter that they move to. Known and vouched browsers need none, since
	// ChargeText has counted theirs against the account already.
	Answered string `json:",omitempty"`
}

func (l *Limiter) cooldownReceipt(v Visitor, to Identifier, flow string) CooldownReceipt {
	if v.Lane == Stranger || !to.IsPhone() {
		return CooldownReceipt{}
	}
	receipt := CooldownReceipt{Counter: l.sendID(v, to), Flow: tagOf(flow)}
	if v.Lane == Password {
		receipt.Answered = l.answeredID(v.Account)
	}
	return receipt
}

func (l *Limiter) answeredID(account string) string { return l.keys.Hash("answered texts", account) }

// answeredFreeAt is when the password lane's answered texts leave room for another; zero if they do now.
func (l *Limiter) answeredFreeAt(tx db.ReadTx, v Visitor) time.Time {
	if v.Lane != Password {
		return time.Time{}
	}
	return l.load(tx, l.answeredID(v.Account)).freeAt(tx.Now(), l.Policy.AccountSendsADay, day)
}

// Undelivered is for a sign-in whose text failed. It still counts against every share of the texts.
func (l *Limiter) Undelivered(tx *db.WriteTx, r Receipt) {
	r.Cooldown.Answered = ""
	l.leaveCooldown(tx, r.Cooldown)
}

// leaveCooldown takes a sign-in's texts off their destination, and ends the hold that they began.
func (l *Limiter) leaveCooldown(tx *db.WriteTx, r CooldownReceipt) {
	if r.Counter == "" {
		return
	}
	c := l.load(tx, r.Counter)
	before := c.count()
	c.Tally = c.without(r.Flow)
	texts := before - c.count()
	if texts == 0 {
		return
	}
	if c.heldUntil().After(tx.Now()) {
		c.until = 0
		tx.Exec(`UPDATE holds SET released = $2, release_why = 'the text was answered'
			WHERE counter_id = $1 AND ends > $2 AND released = 0`, c.id, tx.Now())
	}
	c.save(tx, day)
	tx.Signal(c.id)
	if r.Answered == "" {
		return
	}
	answered := l.load(tx, r.Answered)
	for range texts {
		answered.add(tx.Now(), untagged)
	}
	answered.save(tx, day)
}
