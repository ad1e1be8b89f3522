package limits

import (
	"time"

	"holdfast/internal/db"
)

// An approval's codes and texts are counted as any others of the browser that answers it.

// ChargeApproval counts an approval that a key asks of an account, or returns a *Refusal.
// Nothing else reads the count, so filling it holds up no other key and no sign-in.
func (l *Limiter) ChargeApproval(tx *db.WriteTx, key, account string) error {
	c := l.load(tx, l.keys.Hash("approvals", key, account))
	freeAt := c.freeAt(tx.Now(), l.Policy.ApprovalsAnHour, time.Hour)
	if !freeAt.IsZero() {
		return &Refusal{Until: freeAt, Shared: true}
	}
	c.add(tx.Now(), untagged)
	c.save(tx, time.Hour)
	return nil
}

// Approved forgives the wrong codes that one browser gave for one approval, named by flow, as far
// as holds and long codes go. It is no sign-in, so the browser keeps its count of failures.
func (l *Limiter) Approved(tx *db.WriteTx, v Visitor, flow string) {
	l.forgiveCodes(tx, v, tagOf(flow))
}
