package outbox

import (
	"context"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/send"
)

// failingAfter is how many messages in a row must fail before a channel counts as failing.
const failingAfter = 3

// Failing returns the latest problem of each channel whose last few messages, within the hour, all had one.
func Failing(tx db.ReadTx) map[send.Channel]string {
	hourAgo := tx.Now().Add(-time.Hour)
	runs := map[send.Channel][]string{} // the problems since a message last got through, newest first
	worked := map[send.Channel]bool{}
	for row := range tx.Rows(`SELECT channel, problem FROM
		(SELECT id, channel, problem, state, attempts, created FROM outbox ORDER BY id DESC LIMIT 200) AS latest
		WHERE attempts > 0 AND created > $1 AND (state = 'sent' OR problem <> '') ORDER BY id DESC`, hourAgo) {
		var channel send.Channel
		var problem string
		row.Scan((*string)(&channel), &problem)
		if problem == "" {
			worked[channel] = true
		}
		if !worked[channel] {
			runs[channel] = append(runs[channel], problem)
		}
	}
	failing := map[send.Channel]string{}
	for channel, problems := range runs {
		if len(problems) >= failingAfter {
			failing[channel] = problems[0]
		}
	}
	return failing
}

// Flush delivers what is due, one message at a time, for a caller that moves the clock itself.
func (o *Outbox) Flush(ctx context.Context) error {
	for channel := range o.wake {
		batch, _, err := o.take(ctx, channel, 1000)
		if err != nil {
			return err
		}
		for _, m := range batch {
			o.deliver(ctx, m)
		}
	}
	return nil
}
