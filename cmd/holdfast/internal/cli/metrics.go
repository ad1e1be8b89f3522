package cli

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"holdfast/internal/db"
	"holdfast/internal/send"
)

// meter keeps the metrics. A request costs it one counter; the rest is read at each scrape.
type meter struct {
	*Program
	counters *metrics.Set
	replies  sync.Map // reply → *metrics.Counter
}

type reply struct {
	route  string // its pattern, never the path that was asked for
	status int
}

func newMeter(p *Program) *meter {
	metrics.ExposeMetadata(true) // the # TYPE lines
	m := &meter{Program: p, counters: metrics.NewSet()}
	for channel, senders := range p.outbox.Senders {
		for i, sender := range senders {
			name := fmt.Sprintf(`holdfast_deliveries_total{channel=%q,fallback="%t",result=`, channel, i > 0)
			senders[i] = meteredSender{
				Sender: sender,
				sent:   m.counters.NewCounter(name + `"sent"}`),
				failed: m.counters.NewCounter(name + `"failed"}`),
			}
		}
	}
	return m
}

type meteredSender struct {
	send.Sender
	sent, failed *metrics.Counter
}

func (s meteredSender) Send(ctx context.Context, m send.Message) error {
	err := s.Sender.Send(ctx, m)
	if err != nil {
		s.failed.Inc()
	} else {
		s.sent.Inc()
	}
	return err
}

func (m *meter) countReply(route string, status int) {
	counter, ok := m.replies.Load(reply{route, status})
	if !ok {
		name := fmt.Sprintf(`holdfast_requests_total{route=%q,status="%d"}`, route, status)
		counter = m.counters.GetOrCreateCounter(name)
		m.replies.Store(reply{route, status}, counter)
	}
	counter.(*metrics.Counter).Inc()
}

func (m *meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	gauges := metrics.NewSet()
	err := m.DB.Read(r.Context(), func(tx db.ReadTx) error {
		gauge := func(name, query string, args ...any) {
			var n int64
			found := tx.Row(query, args...).Scan(&n)
			if found {
				gauges.NewGauge(name, nil).Set(float64(n))
			}
		}
		gauge("holdfast_live_holds", "SELECT COUNT(*) FROM holds WHERE ends > $1 AND released = 0", tx.Now())
		thisHour := tx.Now().Truncate(time.Hour)
		for label, hour := range map[string]time.Time{"this": thisHour, "last": thisHour.Add(-time.Hour)} {
			for _, kind := range []string{"wrong", "blind"} {
				name := fmt.Sprintf("holdfast_%s_passwords{hour=%q}", kind, label)
				gauge(name, "SELECT COALESCE(MAX("+kind+"), 0) FROM password_hours WHERE hour = $1", hour)
			}
		}
		gauge("holdfast_queued_messages", "SELECT COUNT(*) FROM outbox WHERE state = 'queued'")
		if m.settings.Webhook.hook != nil {
			gauge("holdfast_webhook_backlog", "SELECT COUNT(*) FROM events WHERE id > (SELECT posted FROM feed)")
		}
		budget := m.limiter.Budget(tx)
		if tx.Err() == nil {
			gauges.NewGauge("holdfast_sms_budget_spent", nil).Set(float64(budget.Sent))
			gauges.NewGauge("holdfast_sms_budget_limit", nil).Set(float64(budget.Limit))
		}
		return nil
	})
	up := gauges.NewGauge("holdfast_database_up", nil)
	if err == nil {
		up.Set(1)
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.counters.WritePrometheus(w)
	gauges.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}
