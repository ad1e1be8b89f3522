package limits

import (
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"strconv"
	"testing"
	"time"

	"holdfast/internal/db"
)

func TestSourceFailures(t *testing.T) {
	for _, c := range []struct {
		name     string
		address  func(i int) string
		failures int
		spared   string
	}{
		{
			"IPv4, mapped or not",
			func(i int) string { return []string{"192.0.2.1", "::ffff:192.0.2.1"}[i%2] }, 50, "192.0.2.2",
		},
		{"/64", func(i int) string { return fmt.Sprintf("2001:db8:1:1::%x%%zone%d", i, i) }, 50, "2001:db8:1:2::1"},
		{"/48", func(i int) string { return fmt.Sprintf("2001:db8:1:%x::1", i) }, 500, "2001:db8:2::1"},
		{"listed network", func(int) string { return "::ffff:198.51.100.7" }, 150, "198.51.100.8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			listed := []Network{{netip.MustParsePrefix("198.51.100.0/24"), 3}}
			r := newRig(t, neverBlind, func(o *Options) { o.Policy.Networks = listed })
			for i := range c.failures - 1 {
				r.want(r.password(r.nobody(c.address(i)), false), "wrong, wait 1s")
			}
			r.want(r.password(r.nobody(c.address(0)), false), "wrong, held 15m0s")
			r.want(r.password(r.nobody(c.spared), true), "ok")
			for _, lane := range []Lane{Known, Vouched} {
				v := r.owner(lane)
				v.Source = netip.MustParseAddr(c.address(0))
				r.want(r.password(v, true), "ok")
				r.want(r.sendOnly(v), "ok")
			}
			r.restart()
			r.want(r.sendOnly(r.nobody(c.address(1))), "held 15m0s")
			r.want(r.enter(r.nobody(c.address(1)), code{right: true}), "held 15m0s")
			r.sitOut("held", 15*time.Minute, func() error { return r.password(r.nobody(c.address(1)), true) })
			r.want(r.password(r.nobody(c.address(1)), false), "wrong, wait 1s")
		})
	}
}

func TestMissesHoldASourceUntilItIsReleased(t *testing.T) {
	r := newRig(t)
	for range 60 {
		r.want(r.Miss(t.Context(), netip.MustParseAddr("192.0.2.1")), "ok")
	}
	r.want(r.password(r.nobody("192.0.2.1"), true), "held 15m0s")
	id := r.liveHolds()[0].ID
	r.write(func(tx *db.WriteTx) { tx.Fail(r.Release(tx, id, "admin", "an office")) })
	r.want(r.password(r.nobody("192.0.2.1"), false), "wrong, wait 1s")
}

func TestSourceSends(t *testing.T) {
	for answers, allowed := range map[bool]int{false: 200, true: 1000} {
		r := newRig(t)
		for range allowed {
			receipt, err := r.send(r.nobody("192.0.2.1"), "sign-up")
			r.want(err, "ok")
			if answers {
				r.write(func(tx *db.WriteTx) { r.Answered(tx, receipt) })
			}
		}
		// Busy counters round their marks up to the next minute.
		r.sitOut("held", 61*time.Minute, func() error { return r.sendOnly(r.nobody("192.0.2.1")) })
		r.want(r.sendOnly(r.nobody("192.0.2.1")), "ok")
	}
}

func TestAFloodOfInventedNames(t *testing.T) {
	r := newRig(t, func(o *Options) { o.ProofOfWork, o.Transient = true, NewMemory(floodRoom) })
	r.wrongCodes(Password, 9)
	r.want(r.enter(r.owner(Password), code{}), "wrong, held 15m0s")
	for range 50 {
		r.want(r.Miss(t.Context(), netip.MustParseAddr("192.0.2.1")), "ok")
	}
	heapAndRows := func() (heap int64, rows int) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		r.write(func(tx *db.WriteTx) { tx.Row("SELECT COUNT(*) FROM counters").Scan(&rows) })
		return int64(stats.HeapAlloc), rows
	}
	heap, rows := heapAndRows()
	for i := range 10 * floodRoom {
		v := r.owner(Stranger)
		v.Account, v.Typed = "", Identifier(strconv.Itoa(i))
		// All but 500 skip the database, which soon stops counting them.
		if i%(floodRoom/50) == 0 {
			if err := r.password(v, false); !isWrong(err) && !errors.Is(err, ErrBlind) {
				t.Fatal(err)
			}
		} else if err := r.passwordTry(v).attempt(t.Context(), func() error { return &Wrong{} }); !isWrong(err) {
			t.Fatal(err)
		}
	}
	const verdictRows = 201 // a name for each verdict
	heapAfter, rowsAfter := heapAndRows()
	if heapAfter-heap > 400*floodRoom || rowsAfter != rows+verdictRows {
		t.Errorf("the flood left %d bytes and %d rows", heapAfter-heap, rowsAfter-rows)
	}
	r.want(r.enter(r.owner(Password), code{right: true}), "held 15m0s")
	r.want(r.password(r.nobody("192.0.2.1"), true), "held 15m0s")
	r.want(r.password(r.nobody("192.0.2.2"), true), ErrBlind.Error())
	r.want(r.enter(r.owner(Known), code{right: true}), "ok")
}
