// Package fair keeps one sender from using up what everybody shares. Each request carries a
// Ticket, which says what its route may cost and who has paid for it. Whatever hashes, stores
// or sends checks the ticket first, and serves senders in turn.
package fair

import (
	"context"
	"fmt"
	"strings"
)

// Cost is a set of the things that a request can use up. The zero value declares nothing.
type Cost uint8

// The costs.
const (
	Reads  Cost = 1 << iota // which every route may do, and nobody pays for
	Stores                  // a turn at the database's writer, and the rows that it leaves
	Sends                   // a text or a mail
	Hashes                  // a turn at hashing a password
)

func (c Cost) String() string {
	var names []string
	for bit, name := range []string{"reads", "stores", "sends", "hashes"} {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Ticket is one request's leave to use shared things. Until it is paid for, it allows only
// reading. A nil Ticket is the server's own work, or a command's, and allows everything.
type Ticket struct {
	may    Cost
	sender string
	holder string
	refund func()
	used   bool
}

type ticketKey struct{}

// Issue gives a request a ticket, not yet paid for, for what its route may cost.
func Issue(ctx context.Context, may Cost) (context.Context, *Ticket) {
	t := &Ticket{may: may}
	return context.WithValue(ctx, ticketKey{}, t), t
}

// Own returns a context for work that a request sets off but that is the server's own,
// and has a bound of its own.
func Own(ctx context.Context) context.Context {
	return context.WithValue(ctx, ticketKey{}, (*Ticket)(nil))
}

// TicketOf returns the ticket that ctx carries, or nil.
func TicketOf(ctx context.Context) *Ticket {
	t, _ := ctx.Value(ticketKey{}).(*Ticket)
	return t
}

// PaidBy names whose turn the request takes in every queue. refund, unless nil, gives the
// payment back.
func (t *Ticket) PaidBy(sender string, refund func()) {
	t.sender = sender
	t.refund = refund
}

// Sender is who has paid, or "" for the server itself.
func (t *Ticket) Sender() string {
	if t == nil {
		return ""
	}
	return t.sender
}

// HeldBy names which of its sender's browsers the request came from.
func (t *Ticket) HeldBy(holder string) { t.holder = holder }

// Holder is that browser, or "" if the request has shown none.
func (t *Ticket) Holder() string {
	if t == nil {
		return ""
	}
	return t.holder
}

// Use is called before the work. An error means a fault in the route table, not in the request.
func (t *Ticket) Use(cost Cost) error {
	switch {
	case t == nil:
		return nil
	case t.may&cost != cost:
		return fmt.Errorf("the route %s, but is registered as one that only %s", cost, t.may)
	case t.sender == "":
		return fmt.Errorf("the route %s before anybody has paid", cost)
	}
	t.used = true
	return nil
}

// Close ends the request. If it used nothing, it costs nothing.
func (t *Ticket) Close() {
	if !t.used && t.refund != nil {
		t.refund()
	}
}
