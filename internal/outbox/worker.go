package outbox

import (
	"context"
	"errors"
	"math/bits"
	"sync"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/send"
)

const (
	atOnce      = 32 // deliveries under way on each channel
	pollEvery   = 500 * time.Millisecond
	glanceEvery = 20 * time.Millisecond // at what this process has added, which costs no query
	sendTimeout = 15 * time.Second
	stopGrace   = 2 * time.Second // for deliveries under way at shutdown
	// lease is how long a taken message waits before another worker may take it.
	lease       = 2 * sendTimeout
	firstRetry  = 5 * time.Second
	latestRetry = time.Hour
	budgetRetry = 10 * time.Minute
)

// taken is a message that this worker has leased.
type taken struct {
	Message
	id       int64
	attempts int   // made before this one
	refused  int64 // a bit for each gateway that has refused it for good
	sealed   []byte
	created  time.Time
	life     time.Duration // what was left when it was taken
}

// left is the life that a message has. A step of the clock that may yet be corrected
// ends none that were queued before it.
func (m taken) left(tx *db.WriteTx) time.Duration {
	if m.created.Sub(tx.TrustedNow()) > db.SmallStep {
		return m.Expires.Sub(tx.Now())
	}
	return m.Expires.Sub(tx.TrustedNow())
}

// Run delivers messages until ctx ends, then gives those in hand a moment to finish.
// Channels run apart, so a hanging gateway holds up no mail.
func (o *Outbox) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for channel := range o.wake {
		workers.Go(func() { o.work(ctx, channel) })
	}
	workers.Wait()
}

func (o *Outbox) work(ctx context.Context, channel send.Channel) {
	var deliveries sync.WaitGroup
	sending, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	defer cutOff()
	defer func() {
		defer time.AfterFunc(stopGrace, cutOff).Stop()
		deliveries.Wait()
	}()
	ticker := time.NewTicker(glanceEvery)
	defer ticker.Stop()
	busy := make(chan struct{}, atOnce)
	for {
		free, added := atOnce-len(busy), o.added.Load()
		batch, more, err := o.take(ctx, channel, free)
		if err != nil && ctx.Err() == nil {
			o.Log.Error("cannot read the outbox", "error", err)
		}
		for _, m := range batch {
			busy <- struct{}{}
			deliveries.Go(func() {
				o.deliver(sending, m)
				<-busy
				o.nudge(channel)
			})
		}
		if more && ctx.Err() == nil {
			continue
		}
		if o.rest(ctx, channel, ticker, added); ctx.Err() != nil {
			return
		}
	}
}

// rest waits until there may be more to deliver.
func (o *Outbox) rest(ctx context.Context, channel send.Channel, glances *time.Ticker, added uint64) {
	for range pollEvery / glanceEvery {
		select {
		case <-ctx.Done():
			return
		case <-o.wake[channel]:
			return
		case <-glances.C:
			if o.added.Load() != added {
				return
			}
		}
	}
}

// take leases due messages. A text is paid for here, before it can leave, so no
// retry or crash can overspend the budget.
func (o *Outbox) take(ctx context.Context, channel send.Channel, most int) (batch []taken, more bool, err error) {
	var found []taken
	err = o.db.Read(ctx, func(tx db.ReadTx) error {
		found = due(tx, channel, min(most, 1))
		return nil
	})
	if len(found) == 0 {
		return nil, false, err
	}
	err = o.db.Write(ctx, func(tx *db.WriteTx) error {
		found = due(tx, channel, most)
		for _, m := range found {
			_, inHand := o.inHand.Load(m.id)
			switch m.life = m.left(tx); {
			case inHand: // the clock has jumped past its lease
				tx.Exec("UPDATE outbox SET due = $2 WHERE id = $1", m.id, tx.Now().Add(lease))
			case o.keys.OpenJSON("outbox", m.sealed, &m.Content) != nil:
				settle(tx, m.id, Failed, "the message cannot be decrypted")
			case m.life <= 0:
				tx.Exec(`UPDATE outbox SET state = 'failed', content = NULL,
					problem = CASE WHEN problem = '' THEN 'expired before it could be sent' ELSE problem END WHERE id = $1`, m.id)
			case channel == send.SMS && m.To != "" && !o.Pay(tx, m.Share):
				postpone(tx, m, budgetRetry, "its share of the day's texts is spent")
			default:
				tx.Exec("UPDATE outbox SET due = $2, attempts = attempts + 1 WHERE id = $1", m.id, tx.Now().Add(lease))
				batch = append(batch, m)
			}
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	for _, m := range batch {
		o.inHand.Store(m.id, true)
	}
	return batch, len(found) == most, nil
}

func due(tx db.ReadTx, channel send.Channel, most int) []taken {
	var all []taken
	for row := range tx.Rows(`SELECT id, kind, share, content, attempts, refused, created, expires FROM outbox
		WHERE state = 'queued' AND channel = $1 AND due <= $2 ORDER BY due LIMIT $3`, channel, tx.Now(), most) {
		m := taken{Message: Message{Channel: channel}}
		row.Scan(&m.id, &m.Kind, &m.Share, &m.sealed, &m.attempts, &m.refused, &m.created, &m.Expires)
		all = append(all, m)
	}
	return all
}

// deliver makes one attempt. Attempts take the gateways in turn, passing over those
// that have refused for good; the message fails once all have.
func (o *Outbox) deliver(ctx context.Context, m taken) {
	senders := o.Senders[m.Channel]
	gateway := m.attempts % len(senders)
	for skipped := 0; m.refused&(1<<gateway) != 0 && skipped < len(senders); skipped++ {
		gateway = (gateway + 1) % len(senders)
	}
	problem := o.attempt(ctx, senders[gateway], m)
	if problem != nil {
		o.Log.Warn("delivery failed", "channel", m.Channel, "kind", m.Kind, "message", m.id, "reason", problem.Error())
	}
	err := o.db.Write(context.WithoutCancel(ctx), func(tx *db.WriteTx) error {
		o.inHand.Delete(m.id) // within the write, so that take sees this and the outcome together
		if refusal, ok := errors.AsType[*send.Error](problem); ok && refusal.Permanent {
			m.refused |= 1 << gateway
			tx.Exec("UPDATE outbox SET refused = $2 WHERE id = $1", m.id, m.refused)
		}
		switch {
		case m.To == "":
			tx.Exec("DELETE FROM outbox WHERE id = $1", m.id)
		case problem == nil:
			settle(tx, m.id, Sent, "")
		case m.attempts+1 < len(senders) || ctx.Err() != nil:
			postpone(tx, m, 0, problem.Error())
		case bits.OnesCount64(uint64(m.refused)) >= len(senders):
			settle(tx, m.id, Failed, problem.Error())
		default:
			postpone(tx, m, min(firstRetry<<min(2*m.attempts, 16), latestRetry), problem.Error())
		}
		return nil
	})
	if err != nil {
		o.inHand.Delete(m.id)
		o.Log.Error("cannot record a delivery", "message", m.id, "error", err)
	}
}

func (o *Outbox) attempt(ctx context.Context, sender send.Sender, m taken) error {
	if m.To == "" {
		return nil
	}
	out := send.Message{ID: m.ID, To: m.To, Kind: m.Kind, Vars: m.Vars, TTL: m.life}
	if err := o.Render(&out, m.Language); err != nil {
		return &send.Error{Reason: err.Error(), Permanent: true}
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return sender.Send(ctx, out)
}

// postpone gives up visibly when the next attempt would come too late.
func postpone(tx *db.WriteTx, m taken, wait time.Duration, problem string) {
	if wait < m.left(tx) {
		tx.Exec("UPDATE outbox SET due = $2, problem = $3 WHERE id = $1", m.id, tx.Now().Add(wait), problem)
	} else {
		settle(tx, m.id, Failed, problem)
	}
}

func settle(tx *db.WriteTx, id int64, state State, problem string) {
	tx.Exec("UPDATE outbox SET state = $2, problem = $3, content = NULL WHERE id = $1", id, state, problem)
}
