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

	isDecoy bool
}

// counterRow is what a transaction has noted of a stored counter.
type counterRow struct {
	stamp  db.Stamp
	asked  *db.Row // until it has been read
	stored []byte  // nil if there is no such row
}

// expect locks counters and asks for them, so that loading them all takes one round trip.
func (l *Limiter) expect(tx db.ReadTx, ids ...string) {
	for _, id := range ids {
		if _, noted := tx.Notes()[id]; !noted {
			tx.Lock(id)
			tx.Notes()[id] = l.askForCounter(tx, id)
		}
	}
}

func (l *Limiter) askForCounter(tx db.ReadTx, id string) *counterRow {
	return &counterRow{stamp: l.db.Stamp(), asked: new(tx.Row("SELECT tally FROM counters WHERE id = $1", id))}
}

// load reads a counter, which no other write can then change until this one ends.
func (l *Limiter) load(tx db.ReadTx, id string) counter {
	l.expect(tx, id)
	return tx.Notes()[id].(*counterRow).counter(tx, id)
}

// glance is load without the lock, for a counter that many writes consult and that this one will not save.
func (l *Limiter) glance(tx db.ReadTx, id string) counter {
	l.expectToGlance(tx, id)
	return tx.Notes()[glanced(id)].(*counterRow).counter(tx, id)
}

func (l *Limiter) expectToGlance(tx db.ReadTx, id string) {
	if _, noted := tx.Notes()[glanced(id)]; !noted {
		tx.Notes()[glanced(id)] = l.askForCounter(tx, id)
	}
}

func glanced(id string) string { return "glanced " + id }

func (row *counterRow) counter(tx db.ReadTx, id string) counter {
	if row.asked != nil {
		row.asked.Scan(&row.stored)
		row.asked = nil
	}
	c := counter{id: id, stamp: row.stamp}
	if row.stored != nil {
		var err error
		c.Tally, err = decodeTally(row.stored)
		tx.Fail(err)
	}
	return c
}

// noteStored keeps a transaction's notes true as it changes a counter.
func noteStored(tx *db.WriteTx, id string, stored []byte) {
	delete(tx.Notes(), glanced(id))
	if row, noted := tx.Notes()[id].(*counterRow); noted {
		row.asked, row.stored = nil, stored
	}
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
	stored := t.encode()
	tx.Exec(`INSERT INTO counters (id, tally, expires) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET tally = excluded.tally, expires = excluded.expires`,
		c.id, stored, expires)
	noteStored(tx, c.id, stored)
}

// decoy returns a copy that is saved to a row which nothing reads. Saving it in place of the
// real counter takes as long, so a reply's time does not show that nothing was counted.
func (c counter) decoy() counter {
	c.id += "d"
	c.isDecoy = true
	return c
}

func drop(tx *db.WriteTx, id string) {
	tx.Lock(id)
	tx.Exec("DELETE FROM counters WHERE id = $1", id)
	noteStored(tx, id, nil)
}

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
