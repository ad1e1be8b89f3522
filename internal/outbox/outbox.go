// Package outbox makes messages as durable as the change that caused them. They
// are queued, encrypted, in that change's transaction; a worker then delivers
// each at least once, until it expires.
package outbox

import (
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/fair"
	"holdfast/internal/secret"
	"holdfast/internal/send"
)

// State is how far a message has got.
type State string

// The states.
const (
	Queued State = "queued"
	Sent   State = "sent"
	Failed State = "failed"
)

// Message is something to tell someone. Its wording is chosen at delivery.
type Message struct {
	Channel   send.Channel
	Kind      string
	AccountID string
	Share     string // which part of the SMS budget pays
	Country   string
	Expires   time.Time
	First     bool // it goes before all that are not: a code, or news of a takeover
	BySecond  bool // its reader asked for the second gateway, so it goes by no other
	Content
}

// Content is the encrypted part of a message.
type Content struct {
	ID       string
	To       string // empty for a pretend message, which is handled alike but goes nowhere
	Language string // one tag, or several with spaces between
	Vars     map[string]string
}

func (c Content) pretend() bool { return c.To == "" }

// Options wire an outbox to the rest of the program.
type Options struct {
	// Senders lists each channel's gateways, the fallback last.
	Senders map[send.Channel][]send.Sender
	// SecondName, unless empty, is what people know the second SMS gateway as. It then carries
	// only SecondKinds.
	SecondName  string
	SecondKinds []string
	// Render fills in a message's subject and text.
	Render func(m *send.Message, language string) error
	// Pay charges one text to the SMS budget, or refuses.
	Pay func(tx *db.WriteTx, share string) bool
	Log *slog.Logger
}

// Outbox is the queue.
type Outbox struct {
	Options
	db     *db.DB
	keys   *secret.Keys
	wake   map[send.Channel]chan struct{}
	added  atomic.Uint64 // messages, by this process
	inHand sync.Map      // the numbers of those that it is delivering
}

// New makes an outbox. Nothing is delivered until Run.
func New(store *db.DB, keys *secret.Keys, o Options) *Outbox {
	box := &Outbox{Options: o, db: store, keys: keys, wake: map[send.Channel]chan struct{}{}}
	for channel, senders := range o.Senders {
		if len(senders) > 0 {
			box.wake[channel] = make(chan struct{}, 1)
		}
	}
	return box
}

// Has reports whether a channel is configured.
func (o *Outbox) Has(channel send.Channel) bool { return o.wake[channel] != nil }

// firstPlace is where a sender's line of messages that go First begins. The others' begin at 0.
const firstPlace = -1 << 40

// Add queues a message and returns its number. Its place is just behind the last one that its
// sender has waiting. Messages leave in order of place, so senders are served in turn.
func (o *Outbox) Add(tx *db.WriteTx, m Message) (id int64) {
	tx.Fail(tx.Ticket().Use(fair.Sends))
	var head int64
	if m.First {
		head = firstPlace
	}
	sender := o.keys.Hash("outbox line", tx.Ticket().Sender(), string(m.Channel), strconv.FormatBool(m.First))
	m.ID = "msg_" + secret.NewID()
	sealed := o.keys.SealJSON("outbox", m.Content)
	tx.Row(`INSERT INTO outbox
		(channel, kind, account_id, share, country, content, state, created, due, expires, sender, place, refused)
		VALUES ($1, $2, $3, $4, $5, $6, 'queued', $7, $7, $8, $9,
			COALESCE((SELECT MAX(place) + 1 FROM outbox WHERE sender = $9 AND state = 'queued'), $10), $11)
		RETURNING id`,
		m.Channel, m.Kind, m.AccountID, m.Share, m.Country, sealed, tx.Now(), m.Expires, sender, head,
		o.barredGateways(m)).Scan(&id)
	// Waking the worker would slow this very reply, and so show that there was a message.
	tx.AfterCommit(func() { o.added.Add(1) })
	return id
}

// barredGateways has a bit for each gateway that must not carry a message, as if it had refused it.
func (o *Outbox) barredGateways(m Message) int64 {
	const first, second = 1 << 0, 1 << 1
	switch {
	case m.Channel != send.SMS || o.SecondName == "":
		return 0
	case !slices.Contains(o.SecondKinds, m.Kind):
		return second
	case m.BySecond:
		return first
	}
	return 0
}

// Reschedule frees the messages that a clock set back has left waiting in the future.
func (o *Outbox) Reschedule(tx *db.WriteTx) {
	soon := tx.Now().Add(db.SmallStep)
	tx.Exec("UPDATE outbox SET created = $1, due = $1 WHERE created > $2 AND state = 'queued'", tx.Now(), soon)
	pastAnyRetry := soon.Add(latestRetry)
	for channel := range o.wake {
		tx.Exec("UPDATE outbox SET due = $1 WHERE state = 'queued' AND channel = $2 AND due > $3",
			tx.Now(), channel, pastAnyRetry)
	}
}

func (o *Outbox) nudge(channel send.Channel) {
	select {
	case o.wake[channel] <- struct{}{}:
	default:
	}
}

// Answered notes that the code in a message came back.
func Answered(tx *db.WriteTx, id int64) { tx.Exec("UPDATE outbox SET answered = 1 WHERE id = $1", id) }
