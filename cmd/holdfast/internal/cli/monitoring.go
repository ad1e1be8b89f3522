package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"holdfast/internal/events"
	"holdfast/internal/feed"
	"holdfast/internal/send"
	"holdfast/web"
)

type metricsSettings struct {
	Listen string `toml:"listen" doc:"A private address and port for Prometheus, such as 127.0.0.1:9090. Unless set, there are no metrics."`
}

type webhookSettings struct {
	URL    string        `toml:"url" secret:"true" doc:"Where to post each event."`
	Secret string        `toml:"secret" secret:"true" doc:"The signing secret: whsec_ and at least 24 random bytes in base64."`
	Kinds  []events.Kind `toml:"kinds" doc:"The kinds of event to post. Unless set, all."`

	hook *send.Webhook
}

func (s *settings) checkMonitoring() error {
	if s.LogFormat != "text" && s.LogFormat != "json" {
		return fmt.Errorf(`log_format is %q: write "text" or "json"`, s.LogFormat)
	}
	if _, _, err := net.SplitHostPort(s.Metrics.Listen); err != nil && s.Metrics.Listen != "" {
		return fmt.Errorf("metrics.listen is %q: write an address and a port, such as 127.0.0.1:9090", s.Metrics.Listen)
	}
	h := &s.Webhook
	for _, kind := range h.Kinds {
		if !slices.Contains(events.AllKinds, kind) {
			return fmt.Errorf("webhook.kinds has %q: choose from %v", kind, events.AllKinds)
		}
	}
	if h.URL == "" && h.Secret == "" && len(h.Kinds) == 0 {
		return nil
	}
	hook, err := send.NewWebhook(h.URL, strings.TrimSpace(h.Secret))
	if err != nil {
		return fmt.Errorf("webhook.%w", err)
	}
	h.hook = hook
	return nil
}

// startMonitoring starts the event webhook and the metrics listener, where they are set.
func (p *Program) startMonitoring(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	stop = func() {
		cancel()
		running.Wait()
	}
	if h := p.settings.Webhook; h.hook != nil {
		f := &feed.Feed{DB: p.DB, Keys: p.keys, Hook: h.hook, Kinds: h.Kinds, Log: p.log}
		if err := f.Prepare(ctx); err != nil {
			return stop, err
		}
		running.Go(func() { f.Run(ctx) })
	}
	if address := p.settings.Metrics.Listen; address != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return stop, fmt.Errorf("%w: free that port, or set metrics.listen to another", err)
		}
		meter := newMeter(p)
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", meter)
		p.countReply = meter.countReply
		running.Go(func() {
			err := serveUntil(ctx, p.HTTPServer(web.Guarded(p.log, mux)), listener)
			if err != nil && !errors.Is(err, http.ErrServerClosed) {
				p.log.Error("metrics stopped", "error", err)
			}
		})
	}
	return stop, nil
}
