package simulate

import (
	"fmt"
	"net/netip"
	"time"
)

// spraying takes a new /64 for each name, and signs in to an account of its own now
// and then, in the hope of clearing the count.
func spraying(s *study) []Row {
	var tried []time.Time
	untilHeld := -1
	s.play(inPasswordMode(func(w *world) {
		own := w.newAccountWithApp()
		for i := 0; i < s.names && !w.broken(); i++ {
			from := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0, 1, byte(i >> 8), byte(i), 15: 1})
			if i%400 == 99 {
				w.browserAt(from).signInWithApp(own)
			}
			r := w.browserAt(from).post(signInPath, form{"identifier": w.newName("name"), "password": wrongPassword})
			if !r.refused() {
				tried = append(tried, w.now())
			}
			if r.retryAfter > time.Minute/2 && untilHeld < 0 {
				untilHeld = len(tried)
			}
			w.waitOut(r, 100*time.Millisecond)
		}
	}))
	if untilHeld < 0 {
		untilHeld = len(tried)
	}
	return under(fmt.Sprintf("One password sprayed over %s names from one IPv6 /48", grouped(s.names)),
		atMost("spray_until_held", "tries until it is held", untilHeld, 500),
		atMost("spray_rate", "tries in any 15 minutes", busiest(tried, 15*time.Minute), 500),
	)
}
