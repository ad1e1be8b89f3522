package limits

import (
	"time"

	"holdfast/internal/db"
)

// counter is a durable tally, as read in the present transaction.
type counter struct {
	Tally
	id    string
	stamp db.Stamp
}

func (l *Limiter) load(tx db.ReadTx, id string) counter {
	c := counter{id: id, stamp: l.db.Stamp()}
	var stored []byte
	if tx.Row("SELECT tally FROM counters WHERE id = $1", id).Scan(&stored) {
		var err error
		c.Tally, err = decodeTally(stored)
		tx.Fail(err)
	}
	return c
}

// save stores the last window of the counter.
func (c counter) save(tx *db.WriteTx, window time.Duration) {
	t := c.within(tx.TrustedNow(), window)
	if len(t.marks) == 0 && !t.heldUntil().After(tx.TrustedNow()) {
		drop(tx, c.id)
		return
	}
	expires := t.heldUntil()
	if len(t.marks) > 0 {
		expires = later(expires, t.last().Add(window))
	}
	tx.Exec(`INSERT INTO counters (id, tally, expires) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET tally = excluded.tally, expires = excluded.expires`,
		c.id, t.encode(), expires)
}

// decoy returns a copy that is saved to a row which nothing reads. Saving it in place of the
// real counter takes as long, so a reply's time does not show that nothing was counted.
func (c counter) decoy(name string) counter {
	c.id = "decoy " + name
	return c
}

func drop(tx *db.WriteTx, id string) { tx.Exec("DELETE FROM counters WHERE id = $1", id) }

// refuse returns r if it still applies, and remembers it so that the next request
// is refused without a query.
func (l *Limiter) refuse(c counter, r Refusal, now time.Time) error {
	if !now.Before(r.Until) {
		return nil
	}
	l.remember(c.id, c.stamp, r)
	return &r
}

// rememberOnceDurable spares even the first refusal a query.
func (l *Limiter) rememberOnceDurable(tx *db.WriteTx, c counter, r Refusal) {
	tx.AfterCommit(func() { l.remember(c.id, c.stamp, r) })
}

func (l *Limiter) refuseIfHeld(tx db.ReadTx, c counter) error {
	return l.refuse(c, Refusal{Until: c.heldUntil(), Held: true}, tx.Now())
}

// rememberedRefusal is a refusal in memory. It is worked out again if the clock goes back behind it.
type rememberedRefusal struct {
	Refusal
	at time.Time
}

func (l *Limiter) remember(id string, stamp db.Stamp, r Refusal) {
	l.waits.Put(id, id, stamp, rememberedRefusal{Refusal: r, at: l.db.Now()})
}

// remembered returns the refusal that a counter is known to give.
func (l *Limiter) remembered(id string, now time.Time) error {
	r, ok := l.waits.Get(id)
	if !ok || !now.Before(r.Until) {
		return nil
	}
	if clockWentBack := r.at.Sub(now) > db.SmallStep; clockWentBack {
		return nil
	}
	return &r.Refusal
}
