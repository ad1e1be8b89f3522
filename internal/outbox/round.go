package outbox

import (
	"context"

	"holdfast/internal/send"
)

// Round delivers as many of a channel's due messages as the worker would have under way at
// once, for a caller that moves the clock itself. It reports whether more may be due.
func (o *Outbox) Round(ctx context.Context, channel send.Channel) (more bool, err error) {
	batch, more, err := o.take(ctx, channel, atOnce)
	for _, m := range batch {
		o.deliver(ctx, m)
	}
	return more, err
}
