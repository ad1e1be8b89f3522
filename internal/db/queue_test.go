package db_test

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/fair"
	"holdfast/internal/rig"
)

func TestAFloodOfWritesDelaysAnotherSenderByOneTurn(t *testing.T) {
	store := dbtest.Open(t, db.Options{Path: filepath.Join(t.TempDir(), "holdfast.db"), Scratch: true, Clock: time.Now})
	from := func(sender string) context.Context {
		ctx, ticket := fair.Issue(t.Context(), fair.Stores)
		ticket.PaidBy(sender, nil)
		return ctx
	}
	var writes sync.WaitGroup
	var order []string
	running, release := make(chan struct{}), make(chan struct{})
	write := func(sender string) {
		err := store.Write(from(sender), func(*db.WriteTx) error {
			if sender == "first" {
				close(running)
				<-release
			}
			order = append(order, sender)
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
	writes.Go(func() { write("first") })
	<-running
	for range 100 {
		writes.Go(func() { write("flood") })
	}
	rig.Eventually(t, "the flood fills the room", func() bool { return store.Crowded(from("flood"), 100) })
	if store.Crowded(from("owner"), 100) {
		t.Error("the flood has shut another sender out")
	}
	writes.Go(func() { write("owner") })
	rig.Eventually(t, "the owner's write waits", func() bool { return store.Crowded(from("owner"), 100) })
	close(release)
	writes.Wait()
	if place := slices.Index(order, "owner"); place != 2 {
		t.Errorf("the owner's write had %d before it", place)
	}
}
