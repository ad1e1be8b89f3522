package events

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"holdfast/internal/db"
)

func TestAFloodNeitherHidesNorPushesOutSignIns(t *testing.T) {
	options := db.Options{Path: filepath.Join(t.TempDir(), "events.db"), Scratch: true, Clock: time.Now}
	store, err := db.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	const address, flood, newest = "192.0.2.7", 25_100, 10
	err = store.Write(t.Context(), func(tx *db.WriteTx) error {
		Record(tx, Event{Kind: SignedIn, Address: address})
		tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO events (at, kind, account_id, actor, address, browser, counter_id, detail)
			SELECT $2, 'wrong_code', '', '', '', '', '', '' FROM n`, flood, tx.Now())
		Record(tx, Event{Kind: SignedIn, Address: address})

		find := func(f Filter) (ids []int64, pages int) {
			for c := (db.Cursor{Most: 5}); pages == 0 || c.Before != 0; pages++ {
				page := Find(tx, f, c)
				ids, c.Before = append(ids, db.Convert(page, func(e Event) int64 { return e.ID }).Items...), page.Next
			}
			return ids, pages
		}
		if ids, pages := find(Filter{Address: address}); !slices.Equal(ids, []int64{flood + 2, 1}) || pages != 2 {
			t.Errorf("found %v in %d pages, want both sign-ins in 2", ids, pages)
		}
		for done, before := int64(0), int64(-1); done != before; {
			before, done = done, Thin(tx, done, newest, 500)
		}
		if ids, _ := find(Filter{}); len(ids) != newest+1 || ids[newest] != 1 {
			t.Errorf("kept %v, want the newest %d and the first sign-in", ids, newest)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
