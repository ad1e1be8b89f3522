package simulate

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Report is what a run found.
type Report struct {
	Seed uint64 `json:"seed"`
	Rows []Row  `json:"rows"`
}

// Row is one promise's figure, against what it must be.
type Row struct {
	Name     string  `json:"name"` // stable, for scripts
	Scenario string  `json:"scenario"`
	Measure  string  `json:"measure"`
	Figure   float64 `json:"figure"`
	Bound    float64 `json:"bound"`
	Found    string  `json:"found"` // Figure in words
	Must     string  `json:"must"`  // Bound in words
	Passed   bool    `json:"passed"`

	Cases []string `json:"cases,omitempty"` // those that failed, where a scenario has many
}

// Passed reports whether every promise was kept.
func (r Report) Passed() bool {
	return len(r.Rows) > 0 && !slices.ContainsFunc(r.Rows, func(row Row) bool { return !row.Passed })
}

// WriteTable writes the report for a person to read.
func (r Report) WriteTable(to io.Writer) error {
	var text strings.Builder
	width := 0
	for _, row := range r.Rows {
		width = max(width, len(row.Measure))
	}
	scenario, broken := "", 0
	for _, row := range r.Rows {
		if row.Scenario != scenario {
			scenario = row.Scenario
			fmt.Fprintln(&text, scenario)
		}
		verdict := "ok"
		if !row.Passed {
			verdict, broken = "FAIL", broken+1
		}
		fmt.Fprintf(&text, "  %-4s  %-*s  %-14s  must be %s\n", verdict, width, row.Measure, row.Found, row.Must)
		for _, failed := range row.Cases {
			fmt.Fprintf(&text, "          %s\n", failed)
		}
	}
	_, err := fmt.Fprintf(to, "%s\n%d of %d checks pass (seed %d).\n", &text, len(r.Rows)-broken, len(r.Rows), r.Seed)
	return err
}

func atMost(name, measure string, figure, bound int) Row {
	must := "at most " + grouped(bound)
	if bound == 0 {
		must = "0"
	}
	return Row{
		Name: name, Measure: measure, Figure: float64(figure), Bound: float64(bound),
		Found: grouped(figure), Must: must, Passed: figure <= bound,
	}
}

// noneOf is a row whose figure must be 0, out of more than none.
func noneOf(name, measure string, figure, all int) Row {
	row := atMost(name, measure, figure, 0)
	row.Found = outOf(figure, all)
	row.Passed = row.Passed && all > 0
	return row
}

func under(scenario string, rows ...Row) []Row {
	for i := range rows {
		rows[i].Scenario = scenario
	}
	return rows
}

// grouped writes a count with commas.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func outOf(part, whole int) string { return grouped(part) + " of " + grouped(whole) }
