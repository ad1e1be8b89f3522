package outbox

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/fair"
	"holdfast/internal/secret"
	"holdfast/internal/send"
)

const phone, code = "+919876543210", "271828"

var (
	errBusy    = errors.New("busy")
	errRefused = &send.Error{Reason: "refused", Permanent: true}
)

// gateway gives its replies in order, and then accepts.
type gateway struct {
	replies []error
	got     chan send.Message
}

func replying(replies ...error) *gateway {
	return &gateway{replies: replies, got: make(chan send.Message, 100)}
}

func (g *gateway) Send(_ context.Context, m send.Message) (reply error) {
	if len(g.replies) > 0 {
		reply, g.replies = g.replies[0], g.replies[1:]
	}
	g.got <- m
	return reply
}

type rig struct {
	*Outbox
	dbtest.Clock
	t            *testing.T
	paid, budget int
	log          bytes.Buffer
}

func newRig(t *testing.T, gateways ...send.Sender) *rig {
	r := &rig{t: t, budget: 100}
	r.Outbox = New(dbtest.Open(t, dbtest.Options(t, r.Now)), secret.NewKeys([]byte("test")), Options{
		Senders: map[send.Channel][]send.Sender{send.SMS: gateways},
		Render:  func(m *send.Message, _ string) error { m.Text = "Code " + m.Vars["code"]; return nil },
		Pay: func(*db.WriteTx, string) bool {
			if r.paid == r.budget {
				return false
			}
			r.paid++
			return true
		},
		Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	})
	return r
}

func (r *rig) write(fn func(*db.WriteTx)) {
	r.t.Helper()
	if err := r.db.Write(r.t.Context(), func(tx *db.WriteTx) error { fn(tx); return nil }); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) add(to string, life time.Duration) {
	r.write(func(tx *db.WriteTx) {
		content := Content{To: to, Vars: map[string]string{"code": code}}
		r.Add(tx, Message{Channel: send.SMS, Kind: "code", Expires: tx.Now().Add(life), Content: content})
	})
}

func (r *rig) lease() []taken {
	r.t.Helper()
	batch, _, err := r.take(r.t.Context(), send.SMS, atOnce)
	if err != nil {
		r.t.Fatal(err)
	}
	return batch
}

// after moves the clock, does the worker's job, and checks how many attempts that made.
func (r *rig) after(wait time.Duration, want int) {
	r.t.Helper()
	r.Advance(wait)
	attempts := 0
	for batch := r.lease(); len(batch) > 0; batch = r.lease() {
		for _, m := range batch {
			r.deliver(r.t.Context(), m)
			attempts++
		}
	}
	if attempts != want {
		r.t.Fatalf("%d attempts, want %d", attempts, want)
	}
}

func (r *rig) want(paid int, states ...string) {
	r.t.Helper()
	var got []string
	r.write(func(tx *db.WriteTx) {
		got = db.Column[string](tx, "SELECT state || ' ' || problem FROM outbox ORDER BY id")
	})
	if !slices.Equal(got, states) || r.paid != paid {
		r.t.Fatalf("%q with %d paid for, want %q with %d", got, r.paid, states, paid)
	}
}

func TestRunDeliversWhatIsQueued(t *testing.T) {
	g := replying()
	r := newRig(t, g)
	ctx, stop := context.WithCancel(t.Context())
	r.add(phone, time.Minute)
	var got send.Message
	go func() { got = <-g.got; stop() }()
	r.Run(ctx)
	if got.To != phone || got.Text != "Code "+code || got.TTL != time.Minute {
		t.Errorf("got %+v", got)
	}
	r.want(1, "sent ")
}

func TestRetriesBackOffAndAreEachPaidFor(t *testing.T) {
	g := replying(errBusy, errBusy, errBusy)
	r := newRig(t, g)
	r.add(phone, time.Hour)
	r.after(0, 1)
	r.want(1, "queued busy")
	for _, wait := range []time.Duration{5 * time.Second, 20 * time.Second, 80 * time.Second} {
		r.after(wait-time.Millisecond, 0)
		r.after(time.Millisecond, 1)
	}
	r.want(4, "sent ")
	if first, second := <-g.got, <-g.got; first.ID != second.ID {
		t.Error("a retry has a new id")
	}
}

func TestAMessageExpires(t *testing.T) {
	r := newRig(t, replying(errBusy))
	r.add(phone, 5*time.Second)
	r.after(0, 1)
	r.add(phone, time.Minute)
	r.after(time.Minute, 0)
	r.want(1, "failed busy", "failed expired before it could be sent")
}

func TestFallbacksAndPermanentRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		gateways []*gateway
		attempts []int // on each
		want     string
	}{
		"the only one refuses":  {[]*gateway{replying(errRefused)}, []int{1}, "failed refused"},
		"the fallback takes it": {[]*gateway{replying(errBusy), replying()}, []int{1, 1}, "sent "},
		"both refuse": {
			[]*gateway{replying(errRefused), replying(errRefused)}, []int{1, 1}, "failed refused",
		},
		"the first recovers":    {[]*gateway{replying(errBusy, errBusy), replying(errRefused)}, []int{3, 1}, "sent "},
		"the fallback recovers": {[]*gateway{replying(errRefused), replying(errBusy)}, []int{1, 2}, "sent "},
	} {
		t.Run(name, func(t *testing.T) {
			var senders []send.Sender
			total := 0
			for i, g := range c.gateways {
				senders, total = append(senders, g), total+c.attempts[i]
			}
			r := newRig(t, senders...)
			r.add(phone, 24*time.Hour)
			r.after(0, len(senders))
			for range total - len(senders) {
				r.after(time.Hour, 1)
			}
			r.after(time.Hour, 0)
			r.want(total, c.want)
			for i, g := range c.gateways {
				if len(g.got) != c.attempts[i] {
					t.Errorf("gateway %d had %d attempts", i, len(g.got))
				}
			}
		})
	}
}

func TestALeaseEndsAfterACrash(t *testing.T) {
	r := newRig(t, replying())
	r.add(phone, time.Hour)
	r.lease() // and never delivered
	r.Outbox = New(r.db, r.keys, r.Options)
	r.after(lease-time.Millisecond, 0)
	r.after(time.Millisecond, 1)
	r.want(2, "sent ")
}

func TestAJumpOfTheClockDoesNotRepeatADeliveryUnderWay(t *testing.T) {
	r := newRig(t, replying())
	r.add(phone, time.Hour)
	underWay := r.lease()
	r.after(2*lease, 0)
	r.deliver(t.Context(), underWay[0])
	r.after(2*lease, 0)
	r.want(1, "sent ")
}

func TestATextWaitsForTheBudget(t *testing.T) {
	r := newRig(t, replying())
	r.budget = 0
	r.add(phone, 5*time.Minute)
	r.add(phone, time.Hour)
	r.after(0, 0)
	r.budget = 1
	r.after(budgetRetry, 1)
	r.want(1, "failed its share of the day's texts is spent", "sent ")
}

func TestAPretendMessageGoesNowhereAndCostsNothing(t *testing.T) {
	g := replying()
	r := newRig(t, g)
	r.add("", time.Minute)
	r.after(0, 1)
	r.want(0)
	if len(g.got) > 0 {
		t.Error("it reached the gateway")
	}
}

func TestNothingIsStoredOrLoggedInTheClear(t *testing.T) {
	r := newRig(t, replying(errBusy))
	r.add(phone, time.Hour)
	r.after(0, 1)
	var content []byte
	var rest string
	r.write(func(tx *db.WriteTx) {
		tx.Row("SELECT content, kind || account_id || share || country || problem FROM outbox").Scan(&content, &rest)
	})
	seen := slices.Concat(content, []byte(rest), r.log.Bytes())
	if len(content) == 0 || bytes.Contains(seen, []byte(code)) || bytes.Contains(seen, []byte(phone[3:])) {
		t.Errorf("found %q", seen)
	}
	r.after(time.Minute, 1)
	r.write(func(tx *db.WriteTx) {
		if tx.Exists("SELECT 1 FROM outbox WHERE content IS NOT NULL") {
			t.Error("a sent message keeps its content")
		}
	})
}

func TestCodesGoFirstAndSendersAreServedInTurn(t *testing.T) {
	r := newRig(t, replying())
	add := func(sender string, first bool, n int) {
		ctx, ticket := fair.Issue(t.Context(), fair.Stores|fair.Sends)
		ticket.PaidBy(sender, nil)
		err := r.db.Write(ctx, func(tx *db.WriteTx) error {
			for range n {
				m := Message{Channel: send.SMS, First: first, Expires: tx.Now().Add(time.Hour)}
				m.To = sender
				r.Add(tx, m)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		r.Advance(time.Millisecond)
	}
	add("flood", false, 500)
	add("link", false, 2)
	add("code", true, 1)
	var order []string
	for _, m := range r.lease()[:6] {
		order = append(order, m.To)
	}
	if want := []string{"code", "flood", "link", "flood", "link", "flood"}; !slices.Equal(order, want) {
		t.Errorf("they go in the order %v, want %v", order, want)
	}
}

func TestARouteThatDoesNotSayThatItSendsQueuesNothing(t *testing.T) {
	r := newRig(t, replying())
	ctx, ticket := fair.Issue(t.Context(), fair.Stores)
	ticket.PaidBy("somebody", nil)
	err := r.db.Write(ctx, func(tx *db.WriteTx) error {
		r.Add(tx, Message{Channel: send.SMS, Expires: tx.Now().Add(time.Hour)})
		return nil
	})
	if batch := r.lease(); err == nil || len(batch) > 0 {
		t.Errorf("the write gave %v, and queued %d", err, len(batch))
	}
}
