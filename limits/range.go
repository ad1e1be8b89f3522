package limits

import (
	"time"

	"holdfast/internal/db"
)

// Whoever pumps texts for a share of their price works through neighbouring numbers. So texts to
// numbers that nobody has proved also count against their range: the number less its last digits.

const digitsWithinRange = 4

// loadRange returns the count of a number's range, and when it has room; zero if it has now.
func (l *Limiter) loadRange(tx db.ReadTx, phone Identifier) (c counter, freeAt time.Time) {
	numberRange := string(phone[:len(phone)-digitsWithinRange])
	c = l.load(tx, l.keys.Hash("range", numberRange))
	return c, later(
		c.freeAt(tx.Now(), l.Policy.RangeSends, time.Hour),
		c.without(untagged).freeAt(tx.Now(), l.Policy.RangeUnanswered, time.Hour),
	)
}

func chargeRange(tx *db.WriteTx, c counter, receipt *Receipt) {
	c.add(tx.Now(), unanswered)
	c.save(tx, time.Hour)
	receipt.Range = c.id
	receipt.RangeAt = tx.Now()
}

// ChargeNewNumber is Charge for a number that nobody has proved yet.
func (s *Send) ChargeNewNumber(tx *db.WriteTx, flow string, phone Identifier) (Receipt, error) {
	c, freeAt := s.l.loadRange(tx, phone)
	if !freeAt.IsZero() {
		return Receipt{}, &Refusal{Until: freeAt}
	}
	receipt, err := s.Charge(tx, flow)
	if err != nil {
		return receipt, err
	}
	chargeRange(tx, c, &receipt)
	return receipt, nil
}

// CountInRange is for a text whose sender must not learn whether the number is new. It counts the
// text if its range has room, and reports that. Numbers that have an account are counted too, or
// what is left of the range would show which they are.
func (l *Limiter) CountInRange(tx *db.WriteTx, phone Identifier, receipt *Receipt) (hadRoom bool) {
	c, freeAt := l.loadRange(tx, phone)
	if !freeAt.IsZero() {
		return false
	}
	chargeRange(tx, c, receipt)
	return true
}
