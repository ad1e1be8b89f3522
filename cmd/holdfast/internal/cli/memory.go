package cli

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The server stays under 256 MiB. docs/performance.md says how that is divided.
const (
	// connectionRoom is for all connections, with their requests and replies.
	connectionRoom = 40 << 20
	// redirectRoom is for plain http beside tls_acme, where nobody stays long.
	redirectRoom = 2 << 20
	// usualLimit is for all that Go manages. The rest is the program file and SQLite's caches.
	usualLimit = 190 << 20
)

// headroom is made before any memory has been reused and is never touched, so it
// takes none. It counts as live, so that a small heap is not collected after every
// few hundred requests.
var headroom = make([]byte, 8<<20)

// tendMemory gives back what starting up left behind, and keeps garbage under the limit until ctx ends.
func tendMemory(ctx context.Context) {
	settling := time.AfterFunc(time.Second, debug.FreeOSMemory)
	defer settling.Stop()
	defer runtime.KeepAlive(headroom)
	if os.Getenv("GOMEMLIMIT") != "" { // the runtime has read the operator's own limit from there
		<-ctx.Done()
		return
	}
	defer debug.SetMemoryLimit(math.MaxInt64)
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		debug.SetMemoryLimit(limitFor(neededMemory()))
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// limitFor always leaves room for garbage. Under a fixed limit the collector would run without
// a pause whenever more was really needed, as it is for a large imported password hash.
func limitFor(needed int64) int64 { return max(usualLimit, needed+needed/6) }

// neededMemory is what the last collection could not free, with the stacks and the runtime's own records.
func neededMemory() (total int64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/metadata/other:bytes"},
		{Name: "/memory/classes/metadata/mspan/inuse:bytes"},
		{Name: "/memory/classes/other:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples {
		total += int64(sample.Value.Uint64())
	}
	return total
}
