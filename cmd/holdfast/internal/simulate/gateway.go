package simulate

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast/auth"
	"holdfast/internal/send"
)

// deliveryTakes is how long a gateway needs for a message. The outbox has only so many
// under way at once, so the rest wait in its queue, in its order.
const deliveryTakes = time.Second

// message is a text or a mail that has left.
type message struct {
	left time.Time
	to   string
	kind string
	code string

	link     string // a path on the site
	linkEnds time.Time
}

func (m message) isText() bool { return strings.HasPrefix(m.to, "+") }

// gateway takes messages from the real outbox, and keeps everyone's inbox.
type gateway struct {
	w       *world
	busy    map[send.Channel]bool
	sent    []message
	inboxes map[string][]message
}

func newGateway(w *world) gateway {
	return gateway{w: w, busy: map[send.Channel]bool{}, inboxes: map[string][]message{}}
}

// wake starts work on each channel that is idle, since something may have been queued.
func (g *gateway) wake() {
	for _, channel := range []send.Channel{send.SMS, send.Email} {
		if !g.busy[channel] {
			g.busy[channel] = true
			g.w.start(deliveryTakes, func() { g.work(channel) })
		}
	}
}

func (g *gateway) work(channel send.Channel) {
	for !g.w.broken() {
		before := len(g.sent)
		more, err := g.w.server.Outbox.Round(g.w.ctx, channel)
		g.w.check(err)
		if !more {
			break
		}
		if len(g.sent) > before { // pretend messages, and those that are put off, take no time
			g.w.sleep(deliveryTakes)
		}
	}
	g.busy[channel] = false
}

// Send implements send.Sender.
func (g *gateway) Send(_ context.Context, out send.Message) error {
	m := message{left: g.w.now(), to: out.To, kind: out.Kind, code: out.Vars["code"]}
	_, token, hasLink := strings.Cut(out.Vars["link"], auth.LinkPath)
	if out.Vars["token"] != "" { // a texted link
		token, hasLink = out.Vars["token"], true
	}
	if hasLink {
		m.link = auth.LinkPath + token
		m.linkEnds, _ = time.Parse(time.RFC3339, out.Vars["until"])
	}
	g.sent = append(g.sent, m)
	g.inboxes[m.to] = append(g.inboxes[m.to], m)
	return nil
}

// newest returns the last message to a contact that is of one of the kinds.
func (g *gateway) newest(to string, kinds ...string) (m message, found bool) {
	for _, m := range slices.Backward(g.inboxes[to]) {
		if slices.Contains(kinds, m.kind) {
			return m, true
		}
	}
	return message{}, false
}

// await waits for a message of a kind that leaves after now, and gives up in the end.
func (g *gateway) await(to, kind string, patience time.Duration) (m message, came bool) {
	asked := g.w.now()
	for g.w.since(asked) < patience && !g.w.broken() {
		g.w.sleep(deliveryTakes)
		m, found := g.newest(to, kind)
		if found && m.left.After(asked) {
			return m, true
		}
	}
	return message{}, false
}

// textTimes says when each of the texts that keep accepts left.
func (g *gateway) textTimes(keep func(message) bool) (times []time.Time) {
	for _, m := range g.sent {
		if m.isText() && keep(m) {
			times = append(times, m.left)
		}
	}
	return times
}
