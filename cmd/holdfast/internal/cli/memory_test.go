package cli

import "testing"

func TestTheMemoryLimitAlwaysLeavesRoomForGarbage(t *testing.T) {
	for _, needed := range []int64{0, 100 << 20, usualLimit, 400 << 20, 8 << 30} {
		if spare := limitFor(needed) - needed; spare < 24<<20 || spare < needed/8 {
			t.Errorf("needing %d MiB leaves %d MiB", needed>>20, spare>>20)
		}
	}
}
