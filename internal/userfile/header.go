package userfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	maxTitleLines = 50 // above the header
	maxColumns    = 1000
)

// A header names the columns of a CSV file, or the fields of a user in JSON.
type header struct {
	separator rune
	offset    int // bytes above it
	line      int
	cells     []string
	columns   []field  // one for each cell; review puts the best of each kind first
	known     int      // how many are not ignored
	notes     []string // on what is ignored, until they go out with the first good user
}

// A field is one column. Its meaning is empty if it is ignored.
type field struct {
	meaning
	heading string
	index   int
	// An ignored column is refused if it may shut someone out: by its heading, or by a value such as "suspended".
	doubtHeading, doubtValues bool
}

func newHeader(cells []string) *header {
	h := &header{cells: cells}
	for i, cell := range cells {
		c := field{meaning: meaningOf(cell), heading: cell, index: i}
		h.columns = append(h.columns, c)
		if c.column != "" {
			h.known++
		}
	}
	return h
}

func (h *header) has(col column) bool {
	return slices.ContainsFunc(h.columns, func(c field) bool { return c.column == col })
}

// findHeader returns the first row that has a username, email or phone heading, split by the
// separator that gives the most known columns; or nil.
func findHeader(head []byte) *header {
	offset, number := 0, 0
	for line := range bytes.Lines(head) {
		number++
		if number > maxTitleLines+1 {
			break
		}
		var best *header
		for _, separator := range ",;\t|" {
			h := parseHeader(head[offset:], separator)
			if h != nil && (best == nil || h.known > best.known) {
				best = h
			}
		}
		if best != nil {
			best.offset = offset
			best.line = number
			return best
		}
		offset += len(line)
	}
	return nil
}

func parseHeader(text []byte, separator rune) *header {
	rows := newCSVReader(bytes.NewReader(text), separator)
	cells, err := rows.Read()
	if err != nil {
		return nil
	}
	if line, _ := rows.FieldPos(0); line != 1 { // the reader skipped an empty line
		return nil
	}
	cells = trimCells(cells)
	if slices.ContainsFunc(cells, func(cell string) bool { return strings.HasPrefix(cell, "$") }) {
		return nil // a hash: this is the row of someone named "user", in a file with no header
	}
	h := newHeader(cells)
	h.separator = separator
	if !slices.ContainsFunc(h.columns, func(c field) bool { return c.column.identifies() }) {
		return nil
	}
	return h
}

func newCSVReader(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = separator != '\t' // it would swallow empty cells between tabs
	return rows
}

// trimCells trims the space around each cell, and drops the empty cells at the end.
func trimCells(cells []string) []string {
	end := 0
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, isBlank)
		if cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end]
}

// isBlank covers the invisible marks that come along with pasted phone numbers and joined files.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

// review settles which columns are read. It refuses two with one meaning unless one of them is the better.
func (h *header) review(src *source) error {
	if len(h.columns) > maxColumns {
		return fmt.Errorf("the header has more than %d columns; remove those that are not needed", maxColumns)
	}
	var unknown []field
	for i, c := range h.columns {
		switch {
		case src.ignores(c.heading):
			h.columns[i].meaning = meaning{}
		case c.column == "":
			h.columns[i].doubt()
			unknown = append(unknown, c)
		}
	}
	h.noteUnknown(src, unknown)
	slices.SortStableFunc(h.columns, func(a, b field) int { return cmp.Compare(a.rank, b.rank) })
	hasMobiles := h.has(colPhone)
	best := map[column]field{}
	for i, c := range h.columns {
		better, repeated := best[c.column]
		switch {
		case c.column == "" || c.column.shutsOut():
		case c.column == colDeskPhone && hasMobiles:
			h.columns[i].meaning = meaning{}
			h.notes = append(h.notes, fmt.Sprintf("%.40q was ignored, since it may be a desk's phone", c.heading))
		case !repeated:
			best[c.column] = c
		case c.column.ranked() && c.rank > better.rank:
			h.notes = append(h.notes, fmt.Sprintf("%.40q is read only where %.40q is empty", c.heading, better.heading))
		default:
			return fmt.Errorf("columns %d and %d both mean %s; remove or rename one",
				min(better.index, c.index)+1, max(better.index, c.index)+1, c.column)
		}
	}
	return nil
}

// noteUnknown names the columns that no earlier header of the file had.
func (h *header) noteUnknown(src *source, unknown []field) {
	var names []string
	for _, c := range unknown {
		if !src.unknown[c.heading] && len(src.unknown) < maxColumns {
			src.unknown[c.heading] = true
			names = append(names, fmt.Sprintf("%.40q", c.heading))
		}
	}
	if len(names) > 0 {
		h.notes = append(h.notes, "not known, and ignored: "+strings.Join(names, ", "))
	}
}

func (c *field) doubt() {
	subject := strings.Join(wordsOf(withoutRemark(c.heading)), " ")
	words := strings.Join(wordsOf(c.heading), " ")
	mayShutOut := aboutStanding.MatchString(words) || aboutShuttingOut.MatchString(wholeKeyOf(c.heading))
	c.doubtValues = !aboutSomethingElse.MatchString(subject)
	c.doubtHeading = c.doubtValues && mayShutOut
}

// A doubtfulColumn is a fault of the whole file.
type doubtfulColumn string

func (c doubtfulColumn) Error() string {
	return fmt.Sprintf(`%.60q may say who is shut out, and Holdfast does not know how to read it; `+
		`rename it "disabled", "enabled" or "banned_until", or give --ignore-column %.60[1]q`, string(c))
}

func (c field) checkIgnorable(value string) error {
	const longestStanding = 20
	if c.doubtHeading && value != "" {
		return doubtfulColumn(c.heading)
	}
	if !c.doubtValues || len(value) > longestStanding {
		return nil
	}
	if shutOut, _ := standingOf(value); shutOut {
		return doubtfulColumn(c.heading)
	}
	return nil
}
