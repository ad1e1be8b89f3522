package outbox

import (
	"context"
	"errors"
	"math/bits"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/send"
)

// deliver makes one attempt, and records how it went.
func (o *Outbox) deliver(ctx context.Context, m taken) {
	senders := o.Senders[m.Channel]
	gateway := m.nextGateway(len(senders))
	problem := o.attempt(ctx, senders[gateway], m)
	if problem != nil {
		o.Log.Warn("delivery failed", "channel", m.Channel, "kind", m.Kind, "message", m.id, "reason", problem.Error())
	}
	if refusal, ok := errors.AsType[*send.Error](problem); ok && refusal.Permanent {
		m.refused |= 1 << gateway
	}
	err := o.db.WriteKeyed(context.WithoutCancel(ctx), func(tx *db.WriteTx) error {
		if m.refused != 0 {
			tx.Exec("UPDATE outbox SET refused = $2 WHERE id = $1", m.id, m.refused)
		}
		untriedGateways := m.attempts+1 < len(senders)
		shuttingDown := ctx.Err() != nil
		allRefused := bits.OnesCount64(uint64(m.refused)) >= len(senders)
		switch {
		case m.pretend():
			tx.Exec("DELETE FROM outbox WHERE id = $1", m.id)
		case problem == nil:
			settle(tx, m.id, Sent, "")
		case allRefused:
			settle(tx, m.id, Failed, problem.Error())
		case untriedGateways || shuttingDown:
			postpone(tx, m, 0, problem.Error())
		default:
			postpone(tx, m, m.retryWait(), problem.Error())
		}
		// take passes over a row that this write has changed, so it sees the outcome and this together.
		tx.Flush()
		o.inHand.Delete(m.id)
		return nil
	})
	if err != nil {
		o.inHand.Delete(m.id)
		o.Log.Error("cannot record a delivery", "message", m.id, "error", err)
	}
}

// nextGateway takes the gateways in turn, passing over those that have refused for good.
func (m taken) nextGateway(gateways int) int {
	gateway := m.attempts % gateways
	for range gateways {
		if refused := m.refused&(1<<gateway) != 0; !refused {
			break
		}
		gateway = (gateway + 1) % gateways
	}
	return gateway
}

// retryWait is four times as long after each attempt.
func (m taken) retryWait() time.Duration {
	doublings := min(2*m.attempts, 16) // bounded, so that the shift cannot overflow
	return min(firstRetry<<doublings, latestRetry)
}

func (o *Outbox) attempt(ctx context.Context, sender send.Sender, m taken) error {
	if m.pretend() {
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
