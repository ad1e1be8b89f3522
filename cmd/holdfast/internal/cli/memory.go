package cli

import (
	"runtime"
	"runtime/debug"
	"time"
)

// headroom is made before any memory has been reused and is never touched, so it
// takes none. It counts as live, so that a small heap is not collected after every
// few hundred requests.
var headroom = make([]byte, 8<<20)

// settleMemory gives back what starting up left behind, once the server is answering.
func settleMemory() *time.Timer {
	return time.AfterFunc(time.Second, func() {
		debug.FreeOSMemory()
		runtime.KeepAlive(headroom)
	})
}
