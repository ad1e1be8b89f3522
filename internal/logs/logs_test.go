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

func TestDerivedLoggersArePacedTogether(t *testing.T) {
	var out strings.Builder
	log := New(&out, slog.LevelInfo, false)
	for i := range 50 {
		log.With("try", i).WithGroup("app").Error("down", "name", "wiki")
	}
	if got := out.String(); strings.Count(got, "\n") != aMinute || !strings.Contains(got, "try=0 app.name=wiki") {
		t.Fatal(got)
	}
}
