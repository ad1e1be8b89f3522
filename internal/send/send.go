// Package send hands one finished message to an SMS gateway, a mail server or
// the terminal. Queueing, retries and wording are other packages' jobs.
package send

import (
	"context"
	"time"
)

// Channel is a way of reaching someone.
type Channel string

// The channels.
const (
	SMS   Channel = "sms"
	Email Channel = "email"
)

// Message is one text or mail, ready to go.
type Message struct {
	ID      string // the same on every retry
	To      string // E.164 number or email address
	Kind    string
	Vars    map[string]string // for gateways that fill in their own templates
	Subject string
	Text    string
	HTML    string
	TTL     time.Duration // how long the message is still worth delivering
}

// Sender delivers messages. A nil error means accepted, not delivered.
type Sender interface {
	Send(ctx context.Context, m Message) error
}

// Error is a refusal whose reason is safe to log and to show to administrators.
// Any other error from a Sender counts as temporary.
type Error struct {
	Reason    string
	Permanent bool // trying the same gateway again cannot help
}

func (e *Error) Error() string { return e.Reason }
