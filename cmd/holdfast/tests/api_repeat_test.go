package tests

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"holdfast/internal/rig"
)

const idempotencyKey = "Idempotency-Key"

// addOnceInParallel sends one request many times at once, and wants the same reply to each.
func addOnceInParallel(t *testing.T, shop *backend) *apiReply {
	t.Helper()
	replies := make([]*apiReply, 50)
	var sending sync.WaitGroup
	for i := range replies {
		sending.Go(func() {
			replies[i] = shop.Post("/users", object{"username": "ann", "email": ownerEmail}, idempotencyKey, "1")
		})
	}
	sending.Wait()
	for _, reply := range replies {
		if reply.Want(http.StatusCreated).Body != replies[0].Body {
			t.Fatalf("got %s and %s", replies[0].Body, reply.Body)
		}
	}
	return replies[0]
}

func TestARepeatedRequestCreatesAndSendsOnce(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	shop := s.Backend("shop", "users")
	first := addOnceInParallel(t, shop)
	s.wantSent(1, ownerEmail, "invite")
	respelt := shop.Post("/users", `{ "email": "`+ownerEmail+`", "username": "ann" }`, idempotencyKey, "1")
	if respelt.Body != first.Body {
		t.Errorf("got %s, want %s", respelt.Body, first.Body)
	}

	invite := "/users/" + first.Text("id") + "/invite"
	shop.Post("/users", object{"username": "bob"}, idempotencyKey, "1").
		WantProblem(http.StatusUnprocessableEntity, "idempotency_key_reused")
	shop.Post(invite, because, idempotencyKey, "1").Want(http.StatusUnprocessableEntity)
	shop.Post(invite, because, idempotencyKey, "").WantProblem(http.StatusBadRequest, "bad_idempotency_key")
	s.Backend("other", "users").Post("/users", object{"username": "ann", "email": ownerEmail}, idempotencyKey, "1").
		Want(http.StatusConflict)

	shop.Post(invite, object{"reason": ""}, idempotencyKey, "2").Want(http.StatusBadRequest) // which is not remembered
	var sending sync.WaitGroup
	for range 20 {
		sending.Go(func() {
			if reply := shop.Post(invite, because, idempotencyKey, "2"); reply.Status != http.StatusOK {
				t.Errorf("got %s", reply.Body)
			}
		})
	}
	sending.Wait()
	s.wantSent(2, ownerEmail, "invite")
}

func TestARememberedResultEndsWithItsDayOrItsAccount(t *testing.T) {
	t.Parallel()
	s := startLife(t)
	shop := s.Backend("shop", "users")
	add := func(name, key string) {
		t.Helper()
		shop.Post("/users", object{"username": name}, idempotencyKey, key).Want(http.StatusCreated)
	}
	add("ann", "1")
	add("bob", "2")
	s.Run("user", "delete", "bob", "--reason", "left")
	if n := s.count("SELECT COUNT(*) FROM api_results"); n != 1 {
		t.Errorf("%d results are kept, want 1", n)
	}
	s.pass(lifeDay)
	add("cat", "1")
}

func TestKillLosesNoRememberedResult(t *testing.T) {
	t.Parallel()
	s := install(t)
	s.Clock.Set(time.Now())
	process := s.StartProcess()
	shop := s.Backend("shop", "users")
	add := func(i int) *apiReply {
		return shop.Post("/users", object{"username": fmt.Sprint("guest", i)}, idempotencyKey, fmt.Sprint(i))
	}
	before := make([]*apiReply, 40)
	answered := make(chan struct{}, len(before))
	var sending sync.WaitGroup
	for i := range before {
		sending.Go(func() {
			before[i] = add(i)
			answered <- struct{}{}
		})
	}
	<-answered
	process.Kill()
	sending.Wait()

	s.StartProcess()
	for i, first := range before {
		again := add(i).Want(http.StatusCreated)
		if first.JSON != nil && again.Body != first.Body {
			t.Errorf("got %s, and after the kill %s", first.Body, again.Body)
		}
	}
}

func TestClusterCarriesOutARequestOnceAndSpreadsARevocation(t *testing.T) {
	c := startCluster(t)
	shop := c.Backend("shop", "users,read")
	addOnceInParallel(t, shop)
	c.waitForOutbox()
	rig.Eventually(t, "the invitation arrives", func() bool { return len(c.Inbox.All(ownerEmail, "invite")) > 0 })
	if n := c.count("SELECT COUNT(*) FROM outbox"); n != 1 {
		t.Errorf("%d messages were queued, want 1", n)
	}
	c.Run("api-key", "revoke", "shop")
	c.withinASecond("a revocation", func(i int) bool {
		return shop.Call(http.MethodGet, "/users", nil, instanceHeader, fmt.Sprint(i)).Status != http.StatusOK
	})
}
