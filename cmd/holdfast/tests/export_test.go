package tests

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"

	"holdfast/auth"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// exported is the file that "Download your data" gives.
type exported struct {
	auth.Export
	Events []events.Event `json:"activity"`
}

func TestExportHasTheLatestTenThousandEventsInOrder(t *testing.T) {
	t.Parallel()
	const recorded, kept = 10_123, 10_000
	s := startLife(t)
	v := s.owner()
	err := s.inside.DB.Write(context.Background(), func(tx *db.WriteTx) error {
		var owner string
		tx.Row("SELECT id FROM accounts").Scan(&owner)
		for n := range recorded {
			events.Record(tx, events.Event{Kind: events.SignedIn, AccountID: owner, Key: "k", Detail: strconv.Itoa(n)})
		}
		events.Record(tx, events.Event{Kind: events.SignedIn, AccountID: "someone else"})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}

	var data exported
	if err := json.Unmarshal([]byte(v.Get("/account/export").Body), &data); err != nil {
		t.Fatal(err)
	}
	if len(data.Events) != kept {
		t.Fatalf("the export has %d events", len(data.Events))
	}
	for i, e := range data.Events {
		if e.Detail != strconv.Itoa(recorded-1-i) || e.Key != "" {
			t.Fatalf("event %d is %+v", i, e)
		}
	}
}
