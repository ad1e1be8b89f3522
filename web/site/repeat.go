package site

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"holdfast/auth"
)

// Without its script, a double click sends a form twice, and the browser throws the first reply
// away, cookies and all. The second would then find its code spent, its step over or a delay
// running. So it gets the first one's reply instead, and does nothing.
//
// It has to be the same form in every byte, from the same address and with the same cookies. That
// includes a random value from the page, so no two people's forms are ever the same.

const (
	onceField = "once"
	// repeatWindow is how long a reply is kept, and how long a form goes on after its browser has hung up.
	repeatWindow = 3 * time.Second

	// Past these bounds a form is simply served, and its reply is not kept.
	mostReplies     = 256
	mostFromASource = 16
	longestReply    = 32 << 10
)

type formKey [sha256.Size]byte

// reply is the answer to one form. Its other fields are set before done closes.
type reply struct {
	key    formKey
	source netip.Prefix
	done   chan struct{}

	kept   bool
	at     time.Time
	gave   newTokens
	status int
	header http.Header
	body   []byte
}

// newTokens are the cookies that a reply has changed. They are zero if it changed neither.
type newTokens struct{ session, flow string }

// replies are those of the last few seconds, on this instance. The zero value is ready.
type replies struct {
	mu       sync.RWMutex
	byForm   map[formKey]*reply
	byTokens map[newTokens]*reply
	bySource map[netip.Prefix]int
}

// serveOnce runs serve, unless the request repeats a form whose reply is at hand.
func (r *Request) serveOnce(serve func() error) error {
	all := &r.site.replies
	first, isFirst := all.join(r.formKey(), networkOf(r.Browser.Source))
	switch {
	case first == nil:
		return serve()
	case isFirst:
		return r.record(first, serve)
	}
	select {
	case <-first.done:
	case <-r.Ctx().Done():
		return nil
	}
	if !first.kept || r.site.Clock().Sub(first.at) > repeatWindow {
		return serve()
	}
	w := r.Response().Writer // past the hooks, whose work is in the kept header
	maps.Copy(w.Header(), first.header)
	w.WriteHeader(first.status)
	_, _ = w.Write(first.body) // a failure means that the browser has gone
	return nil
}

func (r *Request) formKey() formKey {
	request := r.Request()
	all := fmt.Appendf(nil, "%q %q %q %q %q %q %s", request.RequestURI, request.PostForm.Encode(),
		r.had.Session, r.had.Flow, r.had.Devices, r.had.Vouch, r.Browser.Source)
	return sha256.Sum256(all)
}

// networkOf takes an IPv6 /48 as one source.
func networkOf(address netip.Addr) netip.Prefix {
	address = address.Unmap()
	network, _ := address.Prefix(min(48, address.BitLen())) // the length always fits
	return network
}

// record serves a form, and keeps the reply if a second click may need it.
func (r *Request) record(first *reply, serve func() error) error {
	connection := r.Ctx()
	// The second click hangs up on the first, which must not leave its work half done.
	ctx, cancel := context.WithCancel(context.WithoutCancel(connection))
	defer cancel()
	stop := context.AfterFunc(connection, func() { time.AfterFunc(repeatWindow, cancel) })
	defer stop()
	r.SetRequest(r.Request().WithContext(ctx))

	response := r.Response()
	copied := &copyingWriter{ResponseWriter: response.Writer}
	response.Writer = copied
	defer r.site.replies.settle(first) // even after a panic
	err := serve()

	// A wrong secret that is sent again is a new try, unless its verdict is known to be lost.
	// A refusal or an outage did nothing, so its form can be served again.
	verdictWasLost := response.Status == http.StatusBadRequest && connection.Err() != nil
	worthKeeping := response.Status < http.StatusBadRequest || verdictWasLost
	if response.Committed && worthKeeping && !copied.tooLong {
		first.kept, first.at = true, r.site.Clock()
		first.status, first.header, first.body = response.Status, response.Header().Clone(), copied.body.Bytes()
		if now := tokensOf(r.Browser.Tokens); now != tokensOf(r.had) {
			first.gave = now
		}
	}
	return err
}

func tokensOf(t auth.Tokens) newTokens { return newTokens{session: t.Session, flow: t.Flow} }

// join returns a form's reply, which the caller is to make if it is the first. It is nil if there is no room.
func (all *replies) join(key formKey, source netip.Prefix) (first *reply, isFirst bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if first := all.byForm[key]; first != nil {
		return first, false
	}
	if len(all.byForm) >= mostReplies || all.bySource[source] >= mostFromASource {
		return nil, false
	}
	if all.byForm == nil {
		all.byForm, all.byTokens, all.bySource = map[formKey]*reply{}, map[newTokens]*reply{}, map[netip.Prefix]int{}
	}
	first = &reply{key: key, source: source, done: make(chan struct{})}
	all.byForm[key] = first
	all.bySource[source]++
	return first, true
}

// settle wakes the requests that wait for a reply, and sees that it is forgotten.
func (all *replies) settle(first *reply) {
	defer close(first.done)
	if !first.kept {
		all.forget(first)
		return
	}
	if first.gave != (newTokens{}) {
		all.mu.Lock()
		all.byTokens[first.gave] = first
		all.mu.Unlock()
	}
	time.AfterFunc(repeatWindow, func() { all.forget(first) })
}

// arrived forgets a reply as soon as its cookies come back, so that nobody can get them again.
func (all *replies) arrived(t auth.Tokens) {
	all.mu.RLock()
	first := all.byTokens[tokensOf(t)]
	all.mu.RUnlock()
	if first != nil {
		all.forget(first)
	}
}

func (all *replies) forget(first *reply) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byForm[first.key] != first {
		return
	}
	delete(all.byForm, first.key)
	delete(all.byTokens, first.gave)
	all.bySource[first.source]--
	if all.bySource[first.source] == 0 {
		delete(all.bySource, first.source)
	}
}

// copyingWriter keeps a copy of a short body.
type copyingWriter struct {
	http.ResponseWriter
	body    bytes.Buffer
	tooLong bool
}

func (w *copyingWriter) Write(p []byte) (int, error) {
	w.tooLong = w.tooLong || w.body.Len()+len(p) > longestReply
	if !w.tooLong {
		w.body.Write(p)
	}
	return w.ResponseWriter.Write(p)
}

// Unwrap is for http.ResponseController.
func (w *copyingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
