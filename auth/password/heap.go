package password

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

// idleAfter is how long after the last hash its memory goes back to the operating system.
const idleAfter = 2 * time.Second

// heap keeps finished hashes from piling up. Each Argon2 or scrypt call allocates all its memory
// afresh, and the collector, left alone, lets the heap grow to a multiple of what is in use.
type heap struct {
	mu      sync.Mutex
	live    int // bytes held by running hashes
	garbage int // bytes left by finished ones since the last collection here
	idle    *time.Timer
}

// use calls hash, which allocates this many bytes, after collecting if they would not fit the budget.
func (h *heap) use(memory int, hash func()) {
	h.mu.Lock()
	if h.garbage > 0 && h.live+h.garbage+memory > memoryBudget {
		runtime.GC()
		h.garbage = 0
	}
	h.live += memory
	h.mu.Unlock()

	hash()

	h.mu.Lock()
	defer h.mu.Unlock()
	h.live -= memory
	h.garbage += memory
	if h.idle == nil {
		h.idle = time.AfterFunc(idleAfter, debug.FreeOSMemory)
	}
	h.idle.Reset(idleAfter)
}
