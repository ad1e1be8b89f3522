package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const (
	payment = "Pay $25.00 to Corner Bakery"
	appStep = 30 * time.Second
)

// approval is one that a backend has asked for.
type approval struct {
	app     *backend
	ID, URL string
}

// ask asks a user to approve the usual payment. More fields are names and values in turn.
func (b *backend) ask(user string, fields ...any) approval {
	b.t.Helper()
	asked := b.tryAsking(user, fields...).Want(http.StatusCreated)
	return approval{app: b, ID: asked.Text("id"), URL: asked.Text("url")}
}

func (b *backend) tryAsking(user string, fields ...any) *apiReply {
	b.t.Helper()
	body := object{"user": user, "text": payment}
	for i := 0; i < len(fields); i += 2 {
		body[fields[i].(string)] = fields[i+1]
	}
	return b.Post("/approvals", body)
}

func (a approval) redeem(headers ...string) *apiReply {
	a.app.t.Helper()
	return a.app.Post("/approvals/"+a.ID+"/redeem", object{"text": payment}, headers...)
}

func (a approval) wantStatus(status string) *apiReply {
	a.app.t.Helper()
	reply := a.app.Get("/approvals/" + a.ID).Want(http.StatusOK)
	if reply.Text("status") != status {
		a.app.t.Fatalf("want an approval that is %s, got %s", status, reply.Body)
	}
	return reply
}

// paying is a server with a signed-in owner, and a wallet's backend.
type paying struct {
	*life
	Owner   *rig.Visitor
	OwnerID string
	Wallet  *backend
}

func startPaying(t *testing.T, settings ...string) *paying {
	t.Helper()
	s := startLife(t, settings...)
	owner := s.owner()
	return &paying{life: s, Owner: owner, OwnerID: s.UserID("owner"), Wallet: s.Backend("wallet", "approvals")}
}

func (s *paying) ask(fields ...any) approval {
	s.t.Helper()
	return s.Wallet.ask(s.OwnerID, fields...)
}

// approve gives an app's code that has not been used.
func (s *server) approve(v *rig.Visitor, a approval) *rig.Page {
	s.t.Helper()
	s.Clock.Advance(appStep)
	return v.Get(a.URL).Press("Approve", "code", s.TOTP(ownerTOTP))
}

func (s *paying) approved() approval {
	s.t.Helper()
	a := s.ask()
	s.approve(s.Owner, a).WantText("Approved")
	return a
}

// textedFor returns an approval's page, and the code that it has had texted.
func (s *server) textedFor(v *rig.Visitor, a approval) (*rig.Page, string) {
	s.t.Helper()
	page := v.Get(a.URL).Press("Text me a code").WantText("We have texted a code")
	return page, s.Inbox.Next(ownerPhone, "approval").Code
}

// shopAddress serves a page that shows the query that it was opened with.
func shopAddress(t testing.TB) string {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, "<body>Back at the shop with order %s and %s", r.FormValue("order"), r.FormValue("approval"))
	}))
	t.Cleanup(shop.Close)
	return shop.URL
}

// fiftyAtOnce counts the statuses that the calls return.
func fiftyAtOnce(call func(i int) int) map[int]int {
	statuses := map[int]int{}
	var mu sync.Mutex
	var calling sync.WaitGroup
	for i := range 50 {
		calling.Go(func() {
			status := call(i)
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	calling.Wait()
	return statuses
}
