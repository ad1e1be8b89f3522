package db

import (
	"context"
	"sync"

	"holdfast/internal/fair"
)

// writeQueue is the writes that wait for the writer. It serves their senders in turn.
type writeQueue struct {
	mu      sync.Mutex
	waiting fair.Queue[*write]
	wake    chan struct{} // holds a token whenever a write may be waiting
}

func (q *writeQueue) push(w *write) {
	q.mu.Lock()
	q.waiting.Push(w.ticket.Sender(), w)
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// pop returns the next write, or nil.
func (q *writeQueue) pop() *write {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting.Len() == 0 {
		return nil
	}
	return q.waiting.Pop()
}

// wait returns the next write, or nil once ctx has ended.
func (q *writeQueue) wait(ctx context.Context) *write {
	for ctx.Err() == nil {
		if w := q.pop(); w != nil {
			return w
		}
		select {
		case <-ctx.Done():
		case <-q.wake:
		}
	}
	return nil
}

func (q *writeQueue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting.Len()
}

// Crowded reports whether a write that can be turned away should be, if the queue has so
// much room. A sender who has filled the room is turned away, and others are not.
func (d *DB) Crowded(ctx context.Context, room int) bool {
	q := &d.writer.queue
	sender := fair.TicketOf(ctx).Sender()
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting.Crowded(sender, room)
}
