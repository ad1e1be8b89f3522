package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Message is a text or a mail that arrived.
type Message struct {
	To   string `json:"to"`
	Kind string `json:"kind"`
	Text string `json:"text"`
	Code string `json:"code"`
	Link string `json:"link"`

	Token    string `json:"token"`
	Language string `json:"language"`
	Template string `json:"template"`

	Subject string      `json:"-"`
	HTML    string      `json:"-"`
	Header  http.Header `json:"-"` // of the webhook request or the mail
}

func (m Message) String() string {
	return fmt.Sprintf("to %s [%s] %s", m.To, m.Kind, squeeze(m.Subject+" "+m.Text))
}

func (m Message) matches(to, kind string) bool {
	return (to == "" || strings.EqualFold(m.To, to)) && (kind == "" || m.Kind == kind)
}

// Inbox collects what the program sends, through a made-up webhook SMS vendor and
// a real SMTP server. In its methods, an empty recipient or kind matches any.
type Inbox struct {
	SMSURL   string // for the webhook gateway
	SMTPAddr string // host:port of a plain relay

	t        testing.TB
	mu       sync.Mutex
	changed  chan struct{} // closed and replaced whenever the fields below change
	all      []Message
	unread   []Message
	status   int
	hanging  bool
	attempts int

	mailStatus  int // of SMTP; 0 while mail is taken
	mailHanging bool
}

// NewInbox starts both servers.
func NewInbox(t testing.TB) *Inbox {
	t.Helper()
	in := &Inbox{t: t, changed: make(chan struct{}), status: http.StatusOK}
	vendor := httptest.NewServer(http.HandlerFunc(in.receiveSMS))
	t.Cleanup(func() {
		in.RestoreSMS()
		vendor.Close()
	})
	in.SMSURL = vendor.URL
	in.SMTPAddr = in.startSMTP()
	return in
}

func (in *Inbox) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
	close(in.changed)
	in.changed = make(chan struct{})
}

// await reports whether ready, called under the lock, came true before the time ran out.
func (in *Inbox) await(giveUp <-chan time.Time, ready func() bool) bool {
	for {
		in.mu.Lock()
		ok := ready()
		changed := in.changed
		in.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-giveUp:
			return false
		}
	}
}

func (in *Inbox) deliver(m Message) {
	in.update(func() {
		in.all = append(in.all, m)
		in.unread = append(in.unread, m)
	})
}

func (in *Inbox) receiveSMS(w http.ResponseWriter, r *http.Request) {
	m := Message{Header: r.Header}
	if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var status int
	var hanging bool
	in.update(func() {
		in.attempts++
		status, hanging = in.status, in.hanging
	})
	if hanging {
		in.await(nil, func() bool { return !in.hanging })
		status = http.StatusGatewayTimeout
	}
	if status < http.StatusMultipleChoices {
		in.deliver(m)
	}
	w.WriteHeader(status)
}

// FailSMS makes the vendor refuse every text with this status.
func (in *Inbox) FailSMS(status int) {
	in.update(func() {
		in.status = status
		in.hanging = false
	})
}

// HangSMS makes the vendor stop answering. Texts caught by that are lost.
func (in *Inbox) HangSMS() { in.update(func() { in.hanging = true }) }

// RestoreSMS makes the vendor work again.
func (in *Inbox) RestoreSMS() { in.FailSMS(http.StatusOK) }

// SMSAttempts counts requests to the vendor, refused ones included.
func (in *Inbox) SMSAttempts() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.attempts
}

// Next waits for the oldest matching message that Next has not yet returned.
func (in *Inbox) Next(to, kind string) (m Message) {
	in.t.Helper()
	arrived := in.await(time.After(patience), func() bool {
		i := slices.IndexFunc(in.unread, func(m Message) bool { return m.matches(to, kind) })
		if i >= 0 {
			m = in.unread[i]
			in.unread = slices.Delete(in.unread, i, i+1)
		}
		return i >= 0
	})
	if !arrived {
		var list strings.Builder
		for _, m := range in.All("", "") {
			fmt.Fprintln(&list, m)
		}
		in.t.Fatalf("no new %q message came for %q; so far there were:\n%s", kind, to, &list)
	}
	return m
}

// All lists the matching messages so far, read or not.
func (in *Inbox) All(to, kind string) []Message {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(in.all), func(m Message) bool { return !m.matches(to, kind) })
}

// Skip makes Next pass over everything that has arrived so far.
func (in *Inbox) Skip() { in.update(func() { in.unread = nil }) }
