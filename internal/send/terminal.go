package send

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
)

// Terminal prints messages, codes and links included. It is only for a server
// that nobody else can reach.
type Terminal struct {
	mu sync.Mutex
	w  io.Writer
}

// NewTerminal returns a sender that prints to w.
func NewTerminal(w io.Writer) *Terminal { return &Terminal{w: w} }

// Send prints m in one write. Users' text cannot steer the terminal or pass for
// a log line: control characters are dropped and lines are indented.
func (t *Terminal) Send(_ context.Context, m Message) error {
	text := strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return -1
		}
		return r
	}, strings.TrimSpace(m.Subject+"\n\n"+m.Text))
	indented := strings.ReplaceAll(text, "\n", "\n    ")
	t.mu.Lock()
	defer t.mu.Unlock()
	_, err := fmt.Fprintf(t.w, "\nMessage to %s (%s):\n    %s\n\n", escapeHeader(m.To), m.Kind, indented)
	return err
}
