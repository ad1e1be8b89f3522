package password

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// idleAfter is how long after the last hash its memory goes back to the operating system.
const idleAfter = 2 * time.Second

// heap keeps finished hashes from piling up. Each Argon2 or scrypt call allocates all its memory
// afresh, and the collector, left alone, lets the heap grow to a multiple of what is in use.
type heap struct {
	mu   sync.Mutex
	live int // bytes held by running hashes
	rest int // bytes held by the rest of the program, at the last collection here
	idle *time.Timer
}

// use calls hash, which allocates this many bytes, after collecting any finished hash that would lie beside it.
// It asks for the heap's real size, since the collector has often run by itself already.
func (h *heap) use(memory int, hash func()) {
	h.mu.Lock()
	forHashes := max(h.live+memory, 2*hashMemory)
	allowed := h.rest + forHashes + slack
	if heapBytes()+memory > allowed {
		runtime.GC()
		h.rest = max(0, heapBytes()-h.live)
	}
	h.live += memory
	h.mu.Unlock()

	hash()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.live -= memory
	if h.idle == nil {
		h.idle = time.AfterFunc(idleAfter, debug.FreeOSMemory)
	}
	h.idle.Reset(idleAfter)
}

// slack is room for the ordinary garbage of requests, too small for one more hash.
const slack = hashMemory / 2

// heapBytes is the size of all objects, dead ones included until they are freed.
func heapBytes() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64()) //nolint:gosec // a heap's size fits an int
}
