package fair_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"holdfast/internal/fair"
)

func TestNobodyWaitsForMoreThanOneItemOfEachOtherSender(t *testing.T) {
	type item struct {
		sender string
		serial int
	}
	random := rand.New(rand.NewPCG(1, 2))
	senders := []string{"flood", "flood", "flood", "flood", "a", "b", "c"}
	var q fair.Queue[item]
	lines := map[string][]item{}
	passedOver := map[string]int{}
	for serial := range 20_000 {
		sender := senders[random.IntN(len(senders))]
		switch step := random.IntN(10); {
		case step < 5:
			q.Push(sender, item{sender, serial})
			lines[sender] = append(lines[sender], item{sender, serial})
		case step == 5 && len(lines[sender]) > 0:
			i := random.IntN(len(lines[sender]))
			q.Remove(sender, lines[sender][i])
			q.Remove(sender, lines[sender][i])
			lines[sender] = slices.Delete(lines[sender], i, i+1)
		case q.Len() > 0:
			next, served := q.Next(), q.Pop()
			if next != served || served != lines[served.sender][0] {
				t.Fatalf("served %v after announcing %v; its line is %v", served, next, lines[served.sender])
			}
			lines[served.sender] = lines[served.sender][1:]
			for other := range lines {
				passedOver[other]++
			}
			passedOver[served.sender] = 0
		}
		waiting := 0
		for sender, line := range lines {
			waiting += len(line)
			if len(line) == 0 {
				passedOver[sender] = 0
			}
			if passedOver[sender] > 3 {
				t.Fatalf("%s was passed over %d times", sender, passedOver[sender])
			}
		}
		if q.Len() != waiting {
			t.Fatalf("the queue has %d items, want %d", q.Len(), waiting)
		}
	}
}

func TestAFullQueueTurnsAwayOnlyThoseWhoFillIt(t *testing.T) {
	var q fair.Queue[int]
	for i := 0; !q.Crowded("flood", 3); i++ {
		q.Push("flood", i)
	}
	for _, sender := range []string{"a", "b"} {
		if q.Crowded(sender, 3) {
			t.Fatalf("%s is turned away", sender)
		}
		q.Push(sender, 0)
	}
	if q.Len() != 5 || !q.Crowded("c", 3) {
		t.Errorf("%d items wait, and there is no bound on senders", q.Len())
	}
}

func TestATicketAllowsOnlyWhatWasDeclaredAndPaidFor(t *testing.T) {
	ctx, ticket := fair.Issue(t.Context(), fair.Stores)
	if ticket.Use(fair.Stores) == nil {
		t.Error("it stores before it is paid for")
	}
	refunds := 0
	ticket.PaidBy("owner", func() { refunds++ })
	if ticket.Use(fair.Sends) == nil {
		t.Error("it sends without having said so")
	}
	ticket.Close()
	if err := fair.TicketOf(ctx).Use(fair.Stores); err != nil {
		t.Error(err)
	}
	ticket.Close()
	if refunds != 1 {
		t.Errorf("%d refunds, want one while it was unused", refunds)
	}
	if err := fair.TicketOf(fair.Own(ctx)).Use(fair.Hashes); err != nil {
		t.Errorf("the server's own work: %v", err)
	}
}
