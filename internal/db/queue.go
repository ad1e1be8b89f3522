package db

import (
	"context"
	"sync"

	"holdfast/internal/fair"
)

// writeQueue is the writes that wait for a writer. It serves their senders in turn.
type writeQueue struct {
	mu        sync.Mutex
	waiting   fair.Queue[*write]
	running   map[string]int // by sender, if that is limited
	perSender int
	wake      chan struct{} // holds a token whenever a write may be ready
}

// limitSenders lets no sender have more than so many writes running.
func (q *writeQueue) limitSenders(most int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running, q.perSender = map[string]int{}, most
}

func (q *writeQueue) push(w *write) {
	q.mu.Lock()
	q.waiting.Push(w.sender, w)
	q.mu.Unlock()
	q.wakeOne()
}

func (q *writeQueue) wakeOne() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// pop returns the next write that may run, or nil.
func (q *writeQueue) pop() *write {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting.Len() == 0 {
		return nil
	}
	if q.running == nil {
		return q.waiting.Pop()
	}
	w, found := q.waiting.PopOf(func(sender string) bool { return q.running[sender] < q.perSender })
	if found {
		q.running[w.sender]++
		q.wakeOne() // one token may have stood for several writes
	}
	return w
}

// done makes room for the sender's next write. The writer that calls it goes on to look for one.
func (q *writeQueue) done(w *write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[w.sender] > 1 {
		q.running[w.sender]--
	} else {
		delete(q.running, w.sender)
	}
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
	q := &d.queue
	sender := fair.TicketOf(ctx).Sender()
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting.Crowded(sender, room)
}
