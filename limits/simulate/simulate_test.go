package simulate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/config"
	"holdfast/limits"
)

// brief keeps every scenario's rates, and shortens it.
var brief = sizes{days: 3, accounts: 6, codeAttempts: 140, siegeHours: 4, signUps: 100, numbers: 400, names: 1100, users: 6}

// options loads a settings file's [limits] section.
func options(t *testing.T, settings string) limits.Options {
	t.Helper()
	path := filepath.Join(t.TempDir(), "holdfast.toml")
	var file struct {
		Limits limits.Policy `toml:"limits"`
	}
	if err := errors.Join(os.WriteFile(path, []byte(settings), 0o600), config.Load(&file, path, nil)); err != nil {
		t.Fatal(err)
	}
	return limits.Options{Policy: file.Limits, DailyTexts: 500, ProofOfWork: true}
}

func report(t *testing.T, o limits.Options, size sizes, chosen ...scenario) (Report, string) {
	t.Helper()
	r, err := run(t.Context(), o, 1, size, chosen...)
	var table strings.Builder
	if err := errors.Join(err, r.WriteTable(&table)); err != nil {
		t.Fatal(err)
	}
	return r, table.String()
}

func row(t *testing.T, r Report, name string) Row {
	t.Helper()
	i := slices.IndexFunc(r.Rows, func(row Row) bool { return row.Name == name })
	if i < 0 {
		t.Fatalf("no row is named %s", name)
	}
	return r.Rows[i]
}

func TestDefaultsKeepEveryPromise(t *testing.T) {
	r, table := report(t, options(t, ""), defaultsSize, scenarios...)
	if t.Log("\n" + table); !r.Passed() {
		t.Error("a promise is broken")
	}
	// An attack that stops short of a limit would show nothing about it.
	for _, name := range []string{"guesses_an_hour", "guesses_a_day", "guesses_a_code", "range_texts", "strangers_texts", "flood_texts", "spray_until_held"} {
		if got := row(t, r, name); got.Figure != got.Bound {
			t.Errorf("%s reached %v of %v", name, got.Figure, got.Bound)
		}
	}
	if odds := row(t, r, "odds").Figure; odds < 20*3e-6*0.999 {
		t.Errorf("the odds are %v, less than 20 guesses at an app's code give", odds)
	}
}

func TestWeakenedSettingsFail(t *testing.T) {
	for _, c := range []struct {
		settings string
		scenario scenario
		broken   string
	}{
		{"long_codes_after = 40", yearOfGuessing, "odds"},
		{`long_codes_window = "1d"`, yearOfGuessing, "odds"},
		{"medium_hold_after = 25", yearOfGuessing, "guesses_an_hour"},
		{"long_hold_after = 35", yearOfGuessing, "guesses_a_day"},
		{`long_hold = "6h"`, yearOfGuessing, "guesses_a_day"},
		{"code_tries = 6", proxyPool, "guesses_a_code"},
		{`hold_link_life = "30s"`, proxyPool, "owners_untold"},
		{`hold_link_life = "30s"`, lockOut, "new_browser_seconds"},
		{"sends_a_day = 1", lockOut, "known_waits"},
		{"source_sends = 20", crowd, "sign_ups_finished"},
		{"range_unanswered = 12", pumping, "range_texts"},
		{"strangers_percent = 19\nknown_percent = 1\nreserve_percent = 80", pumping, "known_without_text"},
		{"sends_a_day = 20", flooding, "flood_texts"},
		{"source_wide_times = 20", spraying, "spray_until_held"},
		{`source_hold = "1m"`, spraying, "spray_rate"},
		{"short_hold_after = 1", honestUsers, "honest_held"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			r, table := report(t, options(t, "[limits]\n"+c.settings), brief, c.scenario)
			if row(t, r, c.broken).Passed || r.Passed() || !strings.Contains(table, "FAIL") {
				t.Errorf("%s should fail:\n%s", c.broken, table)
			}
		})
	}
}

func TestLimitsThatAreAllButOffStopTheYearEarly(t *testing.T) {
	o := options(t, "[limits]\nshort_hold_after = 99999\nmedium_hold_after = 99999\nlong_hold_after = 99999\nlong_codes_after = 99999")
	if r, table := report(t, o, fullSize, yearOfGuessing); row(t, r, "odds").Passed || !strings.Contains(table, "or worse") {
		t.Errorf("the odds should fail as unfinished:\n%s", table)
	}
}

func TestTheStricterPolicyInTheDocs(t *testing.T) {
	doc, err := os.ReadFile("../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	_, block, _ := strings.Cut(string(doc), "```toml\n")
	block, _, _ = strings.Cut(block, "```")
	r, table := report(t, options(t, block), brief, scenarios...)
	if !r.Passed() || row(t, r, "guesses_a_code").Figure != 3 ||
		row(t, r, "guesses_an_hour").Figure != 10 || row(t, r, "guesses_a_day").Figure != 30 {
		t.Errorf("want 3 guesses a code, 10 an hour, 30 a day and every promise kept:\n%s", table)
	}
}

func TestASeedFixesTheReport(t *testing.T) {
	first, _ := report(t, options(t, ""), brief, proxyPool, honestUsers)
	if again, _ := report(t, options(t, ""), brief, proxyPool, honestUsers); !reflect.DeepEqual(first, again) {
		t.Errorf("got %v, then %v", first, again)
	}
}

func TestRunStopsWhenCancelledAndRefusesABadPolicy(t *testing.T) {
	o := options(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, o, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	o.Policy.CodeTries = 0
	if _, err := Run(t.Context(), o, 1); err == nil || !strings.Contains(err.Error(), "code_tries") {
		t.Errorf("no tries: %v", err)
	}
}
