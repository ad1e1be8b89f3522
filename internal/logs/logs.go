// Package logs makes the program's logger, which a lasting failure cannot flood.
package logs

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"time"
)

// aMinute is how many warnings or errors with one message are written each minute.
const aMinute = 5

// New returns a logger that writes text or JSON lines.
func New(w io.Writer, level slog.Level, asJSON bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	var lines slog.Handler = slog.NewTextHandler(w, options)
	if asJSON {
		lines = slog.NewJSONHandler(w, options)
	}
	return slog.New(&paced{Handler: lines, counts: &counts{repeats: map[string]*repeat{}}})
}

type paced struct {
	slog.Handler
	*counts
}

// counts are shared by a logger and all that are made from it.
type counts struct {
	mu      sync.Mutex
	repeats map[string]*repeat // by message; messages are constants
}

type repeat struct {
	since            time.Time
	written, skipped int
}

func (p *paced) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &paced{Handler: p.Handler.WithAttrs(attrs), counts: p.counts}
}

func (p *paced) WithGroup(name string) slog.Handler {
	return &paced{Handler: p.Handler.WithGroup(name), counts: p.counts}
}

// Handle drops repeats. The next line that is written says how many.
func (p *paced) Handle(ctx context.Context, line slog.Record) error {
	if line.Level < slog.LevelWarn {
		return p.Handler.Handle(ctx, line)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.repeats[line.Message]
	if r == nil || line.Time.Sub(r.since) >= time.Minute {
		if r != nil && r.skipped > 0 {
			line = line.Clone()
			line.Add("skipped", r.skipped)
		}
		r = &repeat{since: line.Time}
		p.repeats[line.Message] = r
	}
	if r.written == aMinute {
		r.skipped++
		return nil
	}
	r.written++
	return p.Handler.Handle(ctx, line)
}
