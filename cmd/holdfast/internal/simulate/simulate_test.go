package simulate_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/cmd/holdfast/internal/simulate"
	"holdfast/internal/config"
	"holdfast/limits"
)

// options loads a settings file's [limits] section.
func options(t *testing.T, settings string) simulate.Options {
	t.Helper()
	path := filepath.Join(t.TempDir(), "holdfast.toml")
	if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	var file struct {
		Limits limits.Policy `toml:"limits"`
	}
	if err := config.Load(&file, path, nil); err != nil {
		t.Fatal(err)
	}
	return simulate.Options{Policy: file.Limits, DailyTexts: 500, Seed: 1, Open: cli.OpenScratch}
}

// briefly plays shortened scenarios.
func briefly(t *testing.T, o simulate.Options, chosen ...simulate.Scenario) simulate.Report {
	t.Helper()
	r, err := simulate.RunSome(t.Context(), o, simulate.Brief, chosen...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func table(r simulate.Report) string {
	var text strings.Builder
	_ = r.WriteTable(&text)
	return text.String()
}

func row(t *testing.T, r simulate.Report, name string) simulate.Row {
	t.Helper()
	i := slices.IndexFunc(r.Rows, func(row simulate.Row) bool { return row.Name == name })
	if i < 0 {
		t.Fatalf("no row is named %s", name)
	}
	return r.Rows[i]
}

// skipUnderRace is for tests whose actors take turns, and so could show no race that others do not.
func skipUnderRace(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector makes SQLite too slow for this")
	}
}

func TestDefaultsKeepEveryPromise(t *testing.T) {
	skipUnderRace(t)
	r := briefly(t, options(t, ""), simulate.Scenarios...)
	if !r.Passed() {
		t.Errorf("a promise is broken:\n%s", table(r))
	}
	// An attack that stops short of a limit would show nothing about it.
	for _, name := range []string{
		"guesses_an_hour", "guesses_a_day", "guesses_a_code", "range_texts", "strangers_texts", "flood_texts",
		"spray_until_held", "approval_guesses",
	} {
		if got := row(t, r, name); got.Figure != got.Bound {
			t.Errorf("%s reached %v of %v", name, got.Figure, got.Bound)
		}
	}
	for _, name := range []string{"odds", "blind_odds", "approval_odds"} {
		if odds := row(t, r, name).Figure; odds < 20*3e-6*0.999 {
			t.Errorf("%s are %v, less than 20 guesses at an app's code give", name, odds)
		}
	}
	if odds := row(t, r, "verification_odds").Figure; odds < 20e-6 {
		t.Errorf("a verification's odds are %v, less than 20 guesses at a short code give", odds)
	}
	if got := row(t, r, "stuffing_verdicts"); got.Figure < 0.9*got.Bound {
		t.Errorf("stuffing reached only %v of %v", got.Figure, got.Bound)
	}
}

func TestWeakenedSettingsFail(t *testing.T) {
	skipUnderRace(t)
	for _, c := range []struct {
		settings string
		scenario simulate.Scenario
		broken   string
	}{
		{"long_codes_after = 40", simulate.CodeGuessing, "odds"},
		{`long_codes_window = "1d"`, simulate.CodeGuessing, "odds"},
		{"medium_hold_after = 25", simulate.CodeGuessing, "guesses_an_hour"},
		{"long_hold_after = 35", simulate.CodeGuessing, "guesses_a_day"},
		{`long_hold = "6h"`, simulate.CodeGuessing, "guesses_a_day"},
		{"long_codes_after = 40", simulate.BlindGuessing, "blind_odds"},
		{"long_codes_after = 40", simulate.ApprovalGuessing, "approval_odds"},
		{"approval_failures = 25", simulate.ApprovalGuessing, "approval_guesses"},
		{"verdicts_a_day = 50\nverdicts_a_year = 200", simulate.PasswordGuessing, "name_verdicts"},
		{"verdicts_an_hour = 300", simulate.Stuffing, "stuffing_verdicts"},
		{"long_codes_after = 200\nlong_hold_after = 60", simulate.VerificationGuessing, "verification_odds"},
		{"code_tries = 6", simulate.ProxyPool, "guesses_a_code"},
		{`hold_link_life = "30s"`, simulate.ProxyPool, "owners_untold"},
		{`hold_link_life = "30s"`, simulate.LockOut, "new_browser_seconds"},
		{"account_sends_a_day = 1", simulate.LockOut, "known_waits"},
		{"source_sends = 10", simulate.Crowd, "sign_ups_finished"},
		{"range_unanswered = 12", simulate.Pumping, "range_texts"},
		{"strangers_percent = 19\nknown_percent = 1\nreserve_percent = 80", simulate.Pumping, "known_without_text"},
		{"sends_a_day = 20", simulate.PhoneFlood, "flood_texts"},
		{"source_wide_times = 20", simulate.Spraying, "spray_until_held"},
		{`source_hold = "1m"`, simulate.Spraying, "spray_rate"},
		{"short_hold_after = 1", simulate.HonestUsers, "honest_held"},
		{"key_notices_a_day = 500", simulate.KeyFloods, "key_floods_of_mail"},
		{"browser_changes = 500\naccount_changes = 500", simulate.RouteFloods, "floods_of_mail"},
	} {
		t.Run(c.settings, func(t *testing.T) {
			t.Parallel()
			r := briefly(t, options(t, "[limits]\n"+c.settings), c.scenario)
			if row(t, r, c.broken).Passed || r.Passed() || !strings.Contains(table(r), "FAIL") {
				t.Errorf("%s should fail:\n%s", c.broken, table(r))
			}
		})
	}
}

func TestLimitsThatAreAllButOffStopTheYearEarly(t *testing.T) {
	skipUnderRace(t)
	o := options(t, "")
	o.Policy.ShortHoldAfter = 99999
	o.Policy.MediumHoldAfter = 99999
	o.Policy.LongHoldAfter = 99999
	o.Policy.LongCodesAfter = 99999
	r, err := simulate.RunSome(t.Context(), o, simulate.FullSize, simulate.CodeGuessing)
	if err != nil {
		t.Fatal(err)
	}
	if row(t, r, "odds").Passed || !strings.Contains(table(r), "or worse") {
		t.Errorf("the odds should fail as unfinished:\n%s", table(r))
	}
}

func TestTheStricterPolicyInTheDocs(t *testing.T) {
	skipUnderRace(t)
	doc, err := os.ReadFile("../../../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(doc), "## A stricter policy")
	_, block, _ := strings.Cut(section, "```toml\n")
	block, _, _ = strings.Cut(block, "```")
	r := briefly(t, options(t, block), simulate.Scenarios...)
	if !r.Passed() {
		t.Errorf("a promise is broken:\n%s", table(r))
	}
	for name, want := range map[string]float64{"guesses_a_code": 3, "guesses_an_hour": 10, "guesses_a_day": 30} {
		if got := row(t, r, name).Figure; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

// A route is flooded because it is in the table. This one turns everyone away once it has been.
func TestANewRouteIsFloodedWithoutBeingNamed(t *testing.T) {
	o := options(t, "")
	o.Open = func(ctx context.Context, setup simulate.Setup) (*simulate.Installation, error) {
		server, err := cli.OpenScratch(ctx, setup)
		if err != nil {
			return nil, err
		}
		server.Routes = []simulate.Route{
			{Methods: []string{http.MethodPost}, Path: "/new", Costly: true},
			{Methods: []string{http.MethodPost}, Path: "/signup", Costly: true},
		}
		server.Site = jammedByNewRoute(server.Site, setup.Clock)
		return server, nil
	}
	got := row(t, briefly(t, o, simulate.RouteFloods), "floods_that_shut_out")
	want := []string{"POST /new by one account", "POST /new from one address"}
	if got.Passed || !slices.Equal(got.Cases, want) {
		t.Errorf("got %+v, want the cases %q", got, want)
	}
}

func jammedByNewRoute(site http.Handler, clock func() time.Time) http.Handler {
	var jammedUntil atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/new":
			jammedUntil.Store(clock().Add(time.Minute).Unix())
		case clock().Unix() < jammedUntil.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			site.ServeHTTP(w, r)
		}
	})
}

func TestASeedFixesTheReport(t *testing.T) {
	first := briefly(t, options(t, ""), simulate.ProxyPool, simulate.HonestUsers)
	again := briefly(t, options(t, ""), simulate.ProxyPool, simulate.HonestUsers)
	if !reflect.DeepEqual(first, again) {
		t.Errorf("got %v, then %v", first, again)
	}
}

func TestRunStopsWhenCancelledAndRefusesABadPolicy(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	o := options(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Open = func(ctx context.Context, setup simulate.Setup) (*simulate.Installation, error) {
		defer cancel()
		return cli.OpenScratch(ctx, setup)
	}
	_, err := simulate.Run(ctx, o)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}

	o.Policy.CodeTries = 0
	_, err = simulate.Run(t.Context(), o)
	if err == nil || !strings.Contains(err.Error(), "code_tries") {
		t.Errorf("no tries: %v", err)
	}
}
