package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/send"
	"holdfast/limits"
)

// A page that says "we have sent" asks how the message fares, and takes that back if it could not
// go. A stranger's may ask only about a message that is sent whether or not an account exists: a
// pretend one cannot fail, and so would give itself away. Asking stores nothing.

// Progress is how a message stands.
type Progress = outbox.Progress

// Delivery is a message that a page may ask about. The zero value is one that it may not.
type Delivery struct {
	Ticket   string
	Progress Progress
}

// FlowsText is the ticket for the newest text of the browser's flow.
const FlowsText = "text"

// mayFollow reports whether a visitor may learn what became of a message that they asked for.
func mayFollow(v limits.Visitor) bool { return v.Lane != limits.Stranger || v.NewContact }

// FollowsText reports whether the flow's page may say what became of its text.
func (f *Flow) FollowsText() bool { return !f.IsBlind && mayFollow(f.Visitor) && f.SMS.Sent() }

// progressOf never shows that the strangers' texts are spent. Only real ones spend them, so
// that would tell whether somebody else's was real.
func progressOf(tx db.ReadTx, message int64) Progress {
	return outbox.ProgressOf(tx, message, string(limits.StrangersShare))
}

const ticketLabel = "delivery"

// deliveryTicket lets its holder ask about one message, for as long as a link lasts. It is
// encrypted, since the gaps between messages' numbers would show which sends were real.
func (s *Service) deliveryTicket(now time.Time, message int64) string {
	plain := binary.BigEndian.AppendUint64(nil, uint64(message))
	plain = binary.BigEndian.AppendUint64(plain, uint64(now.Add(s.policy.ProofLinkLife).Unix()))
	return base64.RawURLEncoding.EncodeToString(s.keys.Seal(ticketLabel, plain))
}

// openTicket returns the number of a live ticket's message.
func (s *Service) openTicket(ticket string) (message int64, live bool) {
	const longest = 128
	if len(ticket) > longest {
		return 0, false
	}
	sealed, err := base64.RawURLEncoding.DecodeString(ticket)
	if err != nil {
		return 0, false
	}
	plain, err := s.keys.Open(ticketLabel, sealed)
	if err != nil {
		return 0, false
	}
	expires := int64(binary.BigEndian.Uint64(plain[8:]))
	return int64(binary.BigEndian.Uint64(plain)), s.db.Now().Unix() < expires
}

// follow hands the browser a ticket for a message, once that is durable.
func (s *Service) follow(tx *db.WriteTx, b *Browser, message int64) {
	ticket := s.deliveryTicket(tx.Now(), message)
	tx.AfterCommit(func() { b.Sent = ticket })
}

// Delivery says how a ticket's message stands. It is zero for a ticket that is worth nothing.
func (s *Service) Delivery(ctx context.Context, b *Browser, ticket string) (d Delivery, err error) {
	message, live := s.openTicket(ticket)
	if !live && ticket != FlowsText {
		return d, nil
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		if ticket == FlowsText {
			message, live = s.flowsText(tx, b)
		}
		if live {
			d = Delivery{Ticket: ticket, Progress: progressOf(tx, message)}
		}
		return nil
	})
	return d, err
}

func (s *Service) flowsText(tx db.ReadTx, b *Browser) (message int64, mayAsk bool) {
	f, err := s.flow(tx, b, StepVerify)
	if err != nil {
		return 0, false
	}
	return f.SMS.Message, f.FollowsText()
}

// standInMessage is what a new contact's message is reported as if it is dropped. That happens when
// somebody has just reached the contact by its owner's username, so it fares as that link did.
// It is never a code, whose being there would show that a blind password was right.
func standInMessage(tx db.ReadTx, contact limits.Identifier) int64 {
	channel := send.Email
	if contact.IsPhone() {
		channel = send.SMS
	}
	owner := cmp.Or(account.OwnerOf(tx, contact), "nobody")
	reset := outbox.Latest(tx, owner, channel, string(account.ResetLink))
	recovery := outbox.Latest(tx, owner, channel, string(account.RecoverLink))
	return max(reset, recovery)
}

// forgiveFailedText takes a text that has not gone off its destination's count, so that pressing
// "send again" during an outage starts no hold and alarms nobody.
func (s *Service) forgiveFailedText(tx *db.WriteTx, f *Flow) {
	if f.FollowsText() && outbox.WasRefused(tx, f.SMS.Message) {
		s.limits.Undelivered(tx, f.SMS.Receipt)
	}
}

// confirmationOf is the newest link that an account has had sent to a new address.
func (s *Service) confirmationOf(tx db.ReadTx, accountID string, address limits.Identifier) Delivery {
	standIn := standInMessage(tx, address)
	message := cmp.Or(outbox.Latest(tx, accountID, send.Email, "confirm"), standIn)
	return Delivery{Ticket: s.deliveryTicket(tx.Now(), message), Progress: progressOf(tx, message)}
}
