package room

import (
	"net/netip"
	"slices"
	"testing"
	"time"
)

func crowd(count int, like occupant, holder func(n int) netip.Addr) (all []occupant) {
	for n := range count {
		like.holder = holder(n)
		all = append(all, like)
	}
	return all
}

func oneAddress(int) netip.Addr { return netip.MustParseAddr("192.0.2.66") }

func manyAddresses(n int) netip.Addr { return netip.AddrFrom4([4]byte{198, 18, byte(n >> 8), byte(n)}) }

func oneNetwork(n int) netip.Addr {
	return networkOf(netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: byte(n >> 8), 15: byte(n)}))
}

func TestTheFloodIsDroppedAndNotTheVisitor(t *testing.T) {
	const size = 1000
	working := occupant{weight: 1, working: true}
	stalled := occupant{weight: 1, age: time.Second}
	cases := []struct {
		name    string
		flood   []occupant
		visitor occupant
	}{
		{"a slow visitor, and one busy host", crowd(size, working, oneAddress), occupant{weight: 5, age: time.Minute}},
		{"a slow visitor, and one busy /64", crowd(size, working, oneNetwork), occupant{weight: 5, age: time.Minute}},
		{"a newcomer among stalled addresses", crowd(size, stalled, manyAddresses), occupant{weight: 5}},
		{"a large request being served", crowd(size, stalled, manyAddresses), occupant{weight: 200, working: true}},
		{"a proxy's pool", crowd(size, working, manyAddresses), occupant{weight: 100, age: time.Minute, pooled: true}},
	}
	for _, c := range cases {
		c.visitor.holder = netip.MustParseAddr("192.0.2.1")
		dropped := choose(append(c.flood, c.visitor), size)
		lostVisitor := slices.ContainsFunc(dropped, func(o occupant) bool { return o.holder == c.visitor.holder })
		if len(dropped) == 0 || lostVisitor {
			t.Errorf("%s: dropped %d, the visitor among them: %t", c.name, len(dropped), lostVisitor)
		}
	}
}
