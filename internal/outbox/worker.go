package outbox

import (
	"context"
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
		grace := time.AfterFunc(stopGrace, cutOff)
		deliveries.Wait()
		grace.Stop()
	}()
	ticker := time.NewTicker(glanceEvery)
	defer ticker.Stop()
	busy := make(chan struct{}, atOnce)
	for {
		free := atOnce - len(busy)
		added := o.added.Load()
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
		o.rest(ctx, channel, ticker, added)
		if ctx.Err() != nil {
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
	// A read comes first, so that an empty queue costs no write.
	var anyDue bool
	err = o.db.Read(ctx, func(tx db.ReadTx) error {
		anyDue = tx.Exists("SELECT 1 FROM outbox WHERE state = 'queued' AND channel = $1 AND due <= $2 LIMIT 1",
			channel, tx.Now())
		return nil
	})
	if !anyDue || most == 0 {
		return nil, false, err
	}
	var found []taken
	err = o.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		found, batch = due(tx, channel, most), nil
		for _, m := range found {
			m.life = m.left(tx)
			leased := o.tryLease(tx, &m)
			if leased {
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

// tryLease opens a due message and reserves it for one attempt. One that cannot go now is put off or failed.
func (o *Outbox) tryLease(tx *db.WriteTx, m *taken) bool {
	if _, inHand := o.inHand.Load(m.id); inHand { // the clock has jumped past its lease
		tx.Exec("UPDATE outbox SET due = $2 WHERE id = $1", m.id, tx.Now().Add(lease))
		return false
	}
	if err := o.keys.OpenJSON("outbox", m.sealed, &m.Content); err != nil {
		settle(tx, m.id, Failed, "the message cannot be decrypted")
		return false
	}
	if m.life <= 0 {
		tx.Exec(`UPDATE outbox SET state = 'failed', content = NULL,
			problem = CASE WHEN problem = '' THEN 'expired before it could be sent' ELSE problem END
			WHERE id = $1`, m.id)
		return false
	}
	if m.Channel == send.SMS && !m.pretend() {
		paid := o.Pay(tx, m.Share)
		if !paid {
			postpone(tx, *m, budgetRetry, "its share of the day's texts is spent")
			return false
		}
	}
	tx.Exec("UPDATE outbox SET due = $2, attempts = attempts + 1 WHERE id = $1", m.id, tx.Now().Add(lease))
	return true
}

func due(tx *db.WriteTx, channel send.Channel, most int) []taken {
	var all []taken
	const query = `SELECT id, kind, share, content, attempts, refused, created, expires FROM outbox
		WHERE state = 'queued' AND channel = $1 AND due <= $2 ORDER BY place, due LIMIT $3`
	for row := range tx.Rows(query+tx.Unclaimed(), channel, tx.Now(), most) {
		m := taken{Message: Message{Channel: channel}}
		row.Scan(&m.id, &m.Kind, &m.Share, &m.sealed, &m.attempts, &m.refused, &m.created, &m.Expires)
		all = append(all, m)
	}
	return all
}
