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

// Write is db.WriteKeyed for a visitor. Under overload it sheds strangers, starting with those
// whose source has filled the queue.
func (l *Limiter) Write(ctx context.Context, v Visitor, fn func(*db.WriteTx) error) error {
	if v.Lane == Stranger && l.db.Crowded(ctx, mostWaiting) {
		return ErrBusy
	}
	return l.db.WriteKeyed(ctx, fn)
}

func (l *Limiter) unansweredForms() quota {
	return quota{id: "strangers", limit: l.Policy.StrangersAnHour, window: time.Hour}
}

// formQuotas are the sources' shares of unansweredForms.
func (l *Limiter) formQuotas(sources []source) []quota {
	quotas := make([]quota, len(sources))
	for i, s := range sources {
		quotas[i] = quota{id: s.id + " forms", limit: tenthOf(l.Policy.StrangersAnHour), window: time.Hour}
	}
	return quotas
}

// reservation is room that a request has taken in transient quotas, before its work.
type reservation struct {
	l      *Limiter
	at     time.Time
	quotas []quota
}

// reserve takes room in a visitor's own quotas and, for a stranger, room for the rows that the
// request leaves. However many addresses and names strangers have, they can leave only so many.
func (l *Limiter) reserve(ctx context.Context, v Visitor, sources []source, own []quota) (reservation, error) {
	r := reservation{l: l, at: l.db.Now(), quotas: own}
	if v.Lane == Stranger {
		r.quotas = append(r.quotas, l.formQuotas(sources)...)
	}
	_, freeAt := l.takeAll(ctx, r.quotas, r.at)
	if !freeAt.IsZero() {
		return reservation{}, &Refusal{Until: freeAt, Held: true, Shared: true}
	}
	if v.Lane != Stranger {
		return r, nil
	}
	_, freeAt = l.take(ctx, l.unansweredForms(), r.at)
	if !freeAt.IsZero() {
		r.cancel(ctx)
		return reservation{}, ErrBusy
	}
	r.quotas = append(r.quotas, l.unansweredForms())
	return r, nil
}

func (r reservation) cancel(ctx context.Context) {
	r.l.giveAllBack(context.WithoutCancel(ctx), r.quotas, r.at)
}

// WriteNew is Write for a request that leaves new rows behind.
func (l *Limiter) WriteNew(ctx context.Context, v Visitor, fn func(*db.WriteTx) error) error {
	room, err := l.reserve(ctx, v, l.sources(v), nil)
	if err != nil {
		return err
	}
	err = l.Write(ctx, v, fn)
	if err != nil {
		room.cancel(ctx)
	}
	return err
}
