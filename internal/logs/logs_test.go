package logs

import (
	"log/slog"
	"strings"
	"testing"
	"time"
)

func TestRepeatsAreDroppedAndCounted(t *testing.T) {
	var out strings.Builder
	lines, start := New(&out, slog.LevelInfo, true).Handler(), time.Now()
	for i := range 61 {
		line := slog.NewRecord(start.Add(time.Duration(i)*time.Second), slog.LevelError, "down", 0)
		if err := lines.Handle(t.Context(), line); err != nil {
			t.Fatal(err)
		}
	}
	if got := out.String(); strings.Count(got, "\n") != aMinute+1 || !strings.HasSuffix(got, `"skipped":55}`+"\n") {
		t.Fatal(got)
	}
}
