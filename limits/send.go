package limits

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"holdfast/internal/db"
)

// sendID names the one counter that all flows share for a destination and lane. A known
// browser has one for its texts and one for its mail.
func (l *Limiter) sendID(v Visitor, to Identifier) string {
	isMail := to != "" && !to.IsPhone()
	switch {
	case v.Lane == Known && isMail:
		return l.keys.Hash("mail of device", v.Browser)
	case v.Lane == Known:
		return l.keys.Hash("sends of device", v.Browser)
	case v.Lane == Stranger:
		to = v.Typed
	}
	return l.keys.Hash("sends", to.mailbox(), string(v.Lane))
}

// Send is one code or link on its way out.
type Send struct {
	l       *Limiter
	visitor Visitor
	to      Identifier
	sources []source
	room    reservation
	charged bool
	receipt Receipt
}

// Receipt is kept with a code or link, to be handed to Answered.
type Receipt struct {
	Source   netip.Addr // unset for browsers that pass the source limits
	At       time.Time
	Range    string
	RangeAt  time.Time
	Stranger bool
	Text     TextReceipt     `json:",omitzero"`
	Cooldown CooldownReceipt `json:",omitzero"`
}

// SendWait returns the refusal that a send would meet, as far as memory knows.
func (l *Limiter) SendWait(v Visitor, to Identifier) error {
	now := l.db.Now()
	if err := l.remembered(l.sendID(v, to), now); err != nil {
		return err
	}
	return l.rememberedSourceHold(l.sources(v), now)
}

// NextSend says when this visitor may next send; it may be in the past.
func (l *Limiter) NextSend(tx db.ReadTx, v Visitor, to Identifier) Refusal {
	return l.Policy.nextSend(l.load(tx, l.sendID(v, to)).Tally, v.Lane, tx.Now())
}

// TrySend handles one send. Unless it is refused from memory, it runs fn in a
// write; fn calls Charge before it queues anything. A pretend send does the same.
func (l *Limiter) TrySend(ctx context.Context, v Visitor, to Identifier, fn func(*db.WriteTx, *Send) error) error {
	if err := l.SendWait(v, to); err != nil {
		return err
	}
	s, err := l.reserveSend(ctx, v)
	if err != nil {
		return err
	}
	s.to = to
	return s.write(ctx, fn)
}

// reserveSend charges a send to the visitor's source, before any work is done for it.
func (l *Limiter) reserveSend(ctx context.Context, v Visitor) (*Send, error) {
	sources := l.sources(v)
	room, err := l.reserve(ctx, v, sources, slices.Concat(l.sendQuotas(sources)))
	if err != nil {
		return nil, err
	}
	s := &Send{l: l, visitor: v, sources: sources, room: room}
	s.receipt = Receipt{At: room.at, Stranger: v.Lane == Stranger}
	if len(sources) > 0 {
		s.receipt.Source = v.Source
	}
	return s, nil
}

// write runs fn, and gives the source its charge back if nothing was sent.
func (s *Send) write(ctx context.Context, fn func(*db.WriteTx, *Send) error) error {
	asked := *s
	err := s.l.Write(ctx, s.visitor, func(tx *db.WriteTx) error {
		*s = asked // the write may be run again
		s.visitor.lock(tx)
		s.expect(tx)
		return fn(tx, s)
	})
	if err != nil || !s.charged {
		s.room.cancel(ctx)
	}
	return err
}

// expect asks ahead for the destination's counters.
func (s *Send) expect(tx db.ReadTx) {
	if !tx.IsRemote() || s.to == "" {
		return
	}
	id := s.l.sendID(s.visitor, s.to)
	s.l.expect(tx, id)
	if s.visitor.Lane == Stranger {
		s.l.expect(tx, reachID(id))
	}
}

// Concerns names the account, if any, that has the destination, where the visitor did not.
func (s *Send) Concerns(accountID string) { s.visitor.Account = accountID }

// Charge counts the send for the sign-in named by flow, or returns a *Refusal.
func (s *Send) Charge(tx *db.WriteTx, flow string) (Receipt, error) {
	l, v := s.l, s.visitor
	if err := l.sourceHold(tx, s.sources); err != nil {
		return Receipt{}, err
	}
	if free := l.answeredFreeAt(tx, v); !free.IsZero() {
		return Receipt{}, &Refusal{Until: free, Held: true, Shared: true}
	}
	c := l.load(tx, l.sendID(v, s.to))
	if err := l.refuse(c, l.Policy.nextSend(c.Tally, v.Lane, tx.Now()), tx.Now()); err != nil {
		return Receipt{}, err
	}
	c.add(tx.Now(), tagOf(flow))
	if next := l.Policy.nextSend(c.Tally, v.Lane, tx.Now()); next.Held {
		l.startHold(tx, v, &c, Hold{Reason: TooManySends, Since: c.within(tx.Now(), day).first(), Ends: next.Until})
	} else {
		l.rememberOnceDurable(tx, c, next)
	}
	c.save(tx, day)
	s.charged = true
	s.receipt.Cooldown = l.cooldownReceipt(v, s.to, flow)
	return s.receipt, tx.Err()
}

// unanswered marks a send whose code has not come back.
const unanswered tag = 1

// Reaches reports whether the message should really go to this destination.
// Strangers can name one in several ways, so it has a count of its own, which
// they are never shown: when it is full the message is dropped in silence.
func (s *Send) Reaches(tx *db.WriteTx, to Identifier) bool {
	l := s.l
	if s.visitor.Lane != Stranger {
		return true
	}
	c := l.load(tx, reachID(l.sendID(Visitor{Lane: Stranger, Typed: to}, to)))
	next := l.Policy.nextSend(c.Tally, Stranger, tx.Now())
	reaches := !tx.Now().Before(next.Until)
	if reaches {
		c.add(tx.Now(), unanswered)
	}
	c.save(tx, day)
	return reaches
}

// reachID sits beside the count that is shown, so that a release finds both.
func reachID(sendID string) string { return sendID + "r" }

// Answered notes that a code or link came back, which pumping never does.
func (l *Limiter) Answered(tx *db.WriteTx, r Receipt) {
	l.leaveCooldown(tx, r.Cooldown)
	l.markAnswered(tx, r.Range, r.RangeAt, time.Hour)
	l.markAnswered(tx, r.Text.Account, r.Text.At, day)
	l.markAnswered(tx, r.Text.Source, r.Text.At, day)
	if !r.Source.IsValid() {
		return
	}
	sources := l.sources(Visitor{Lane: Stranger, Source: r.Source})
	_, open := l.sendQuotas(sources)
	if r.Stranger {
		open = append(open, l.unansweredForms())
		open = append(open, l.formQuotas(sources)...)
	}
	tx.AfterCommitInCaller(func(ctx context.Context) { l.giveAllBack(ctx, open, r.At) })
}

// resetCooldown stops a finished sign-in's sends from lengthening the next wait.
// Strangers' waits stay, or their ending would show that the account exists.
func (l *Limiter) resetCooldown(tx *db.WriteTx, v Visitor, flow tag, phone Identifier) {
	if v.Lane == Stranger || phone == "" {
		return
	}
	c := l.load(tx, l.sendID(v, phone))
	changed := false
	for i, m := range c.marks {
		// A known browser has a counter to itself, so its earlier sign-ins' sends are its own too.
		sameBrowser := v.Lane == Known && m.tag != untagged
		if m.tag == flow || sameBrowser {
			c.marks[i].tag = untagged
			changed = true
		}
	}
	if changed {
		c.save(tx, day)
		tx.Signal(c.id)
	}
}
