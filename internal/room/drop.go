package room

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// These are parts of the room, such as an eighth.
const (
	freedPart = 8 // is freed at a time, so that a flood pays for few searches
	sharePart = 8 // is what one address may hold in a full room
	poolPart  = 4 // is kept for the idle connections of proxies
)

// standing is how much a connection would be missed, least first.
type standing int

const (
	overShare standing = iota // its address holds more than a share without it
	stalling                  // the server is waiting for its peer
	inUse                     // it is being served, or is in a proxy's pool
)

// occupant is a connection at one moment.
type occupant struct {
	conn    *conn
	holder  netip.Addr
	weight  int64
	age     time.Duration
	working bool
	pooled  bool // a proxy keeps it for its next request

	standing standing
	blame    float64 // within a standing, the highest goes first
}

// makeRoom drops connections until there is some room again.
func (r *room) makeRoom() {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := r.options.Size
	if r.held.Load() <= size {
		return // another connection has just done it
	}
	var all []occupant
	now := r.now()
	for c := range r.conns {
		all = append(all, c.occupant(now))
	}
	for _, o := range choose(all, size) {
		o.conn.drop()
		delete(r.conns, o.conn)
	}
	r.options.Full()
}

func (c *conn) occupant(now time.Duration) occupant {
	c.mu.Lock()
	defer c.mu.Unlock()
	holder := c.peer
	if c.forwardedFor != nil {
		holder = c.room.options.Behind(c.peer, c.forwardedFor)
	}
	return occupant{
		conn:    c,
		holder:  networkOf(holder),
		weight:  c.counted,
		age:     now - c.since,
		working: c.working(),
		pooled:  c.isProxy && c.idle,
	}
}

// networkOf counts an IPv6 /64 as one address, since one machine has all of it.
func networkOf(address netip.Addr) netip.Addr {
	if address.Is4() {
		return address
	}
	network, _ := address.Prefix(64)
	return network.Addr()
}

// choose returns the occupants to drop from a full room.
func choose(all []occupant, size int64) []occupant {
	var total int64
	for _, o := range all {
		total += o.weight
	}
	judge(all, size)
	slices.SortFunc(all, func(a, b occupant) int {
		return cmp.Or(cmp.Compare(a.standing, b.standing), cmp.Compare(b.blame, a.blame))
	})
	count := 0
	for total > size-size/freedPart {
		total -= all[count].weight
		count++
	}
	return all[:count]
}

// judge gives each occupant its standing and blame. It counts each address's connections
// from the best to the worst, so that the worst is blamed for all that the address holds.
func judge(all []occupant, size int64) {
	slices.SortFunc(all, bestFirst)
	heldBy := map[netip.Addr]int64{}
	var pool int64
	for i := range all {
		o := &all[i]
		if o.pooled && pool < size/poolPart {
			pool += o.weight
			o.standing = inUse
			continue
		}
		before := heldBy[o.holder]
		held := before + o.weight
		heldBy[o.holder] = held
		o.blame = float64(held)
		switch {
		case before > size/sharePart:
			o.standing = overShare
		case o.working:
			o.standing = inUse
		default:
			// A flood from many addresses holds little at each. Its age tells it from a visitor who has just come.
			o.standing = stalling
			o.blame *= o.age.Seconds()
		}
	}
}

// cost is how much the occupant has held, and for how long.
func (o occupant) cost() float64 { return float64(o.weight) * o.age.Seconds() }

// bestFirst puts those being served first, and then those that have cost least.
func bestFirst(a, b occupant) int {
	switch {
	case a.working == b.working:
		return cmp.Compare(a.cost(), b.cost())
	case a.working:
		return -1
	}
	return 1
}
