package limits

import (
	"context"
	"net/http"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/problem"
)

// ErrBusy says that the server has no room for a stranger's request. It was not counted.
var ErrBusy = problem.New(http.StatusServiceUnavailable, "too_many_strangers", "too many strangers' requests")

// mostWaiting is the longest queue of writes that a stranger's may join. It keeps the
// wait of everyone else to a few commits.
const mostWaiting = 256

// Write is db.Write for a visitor. Under overload it sheds strangers.
func (l *Limiter) Write(ctx context.Context, v Visitor, fn func(*db.WriteTx) error) error {
	if v.Lane == Stranger && l.db.Waiting() >= mostWaiting {
		return ErrBusy
	}
	return l.db.Write(ctx, fn)
}

func (l *Limiter) unansweredForms() quota {
	return quota{id: "strangers", limit: l.Policy.StrangersAnHour, window: time.Hour}
}

// WriteNew is Write for a request that leaves new rows behind. However many addresses
// and names strangers have, they can leave only so many an hour.
func (l *Limiter) WriteNew(ctx context.Context, v Visitor, fn func(*db.WriteTx) error) error {
	return l.writeNew(ctx, v, l.db.Now(), fn)
}

func (l *Limiter) writeNew(ctx context.Context, v Visitor, now time.Time, fn func(*db.WriteTx) error) error {
	if v.Lane != Stranger {
		return l.Write(ctx, v, fn)
	}
	if _, freeAt := l.take(ctx, l.unansweredForms(), now); !freeAt.IsZero() {
		return ErrBusy
	}
	err := l.Write(ctx, v, fn)
	if err != nil {
		l.giveBack(context.WithoutCancel(ctx), l.unansweredForms(), now)
	}
	return err
}
