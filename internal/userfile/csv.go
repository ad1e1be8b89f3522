package userfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

var (
	errNoHeader = errors.New("no header row names a username, email or phone column; " +
		"add one, or give --format if this is not CSV")
	errQuote = errors.New(`a quote is out of place or never closed; ` +
		`put the whole cell in quotes, and double any " inside it`)
)

func readCSV(src *source) error {
	h := findHeader(src.head)
	if h == nil {
		return errNoHeader
	}
	if err := h.review(src); err != nil {
		return &LineError{h.line, err}
	}
	if _, err := io.CopyN(io.Discard, src, int64(h.offset)); err != nil {
		return err
	}
	rows := newCSVReader(src, h.separator)
	line := h.line
	for {
		var user row
		cells, fault := rows.Read()
		var syntax *csv.ParseError
		switch {
		case errors.Is(fault, io.EOF):
			return nil
		case errors.As(fault, &syntax):
			line = h.line - 1 + syntax.StartLine
			fault = errQuote
		case fault != nil:
			return &LineError{line + 1, fault}
		default:
			line, _ = rows.FieldPos(0)
			line += h.line - 1
			// Joined files repeat their header.
			cells = trimCells(cells)
			if len(cells) == 0 || slices.Equal(cells, h.cells) {
				src.endEntry()
				continue
			}
			user, fault = h.readCells(cells, src.Options)
		}
		if err := src.emitRow(line, h, user, fault); err != nil {
			return err
		}
	}
}

func (h *header) readCells(cells []string, o Options) (row, error) {
	if len(cells) > len(h.columns) {
		return row{}, fmt.Errorf("the row has %d cells and the header %d; "+
			"put quotes around a cell that holds %q, as Argon2 hashes and lists of groups may",
			len(cells), len(h.columns), h.separator)
	}
	cells = append(cells, make([]string, len(h.columns)-len(cells))...)
	marksText := h.marksText(cells)
	for i, cell := range cells {
		cells[i] = fromCell(cell, marksText)
	}
	return h.readRow(cells, o)
}

// marksText reports whether a row has an apostrophe before all its text, as Auth0's have. A name such as
// 't Hooft is no sign of that. Nor is '+1…, unless it is under Auth0's heading and no text goes without.
func (h *header) marksText(cells []string) bool {
	var marksPhone, hasBareText bool
	for _, c := range h.columns {
		cell := cells[c.index]
		isName := c.column == colName || c.column == colFirstName || c.column == colLastName
		switch {
		case !isName && isMarkedText(cell):
			return true
		case c.heading == "phone_number":
			marksPhone = strings.HasPrefix(cell, "'+")
		case isName || c.column.identifies():
			hasBareText = hasBareText || cell != "" && cell[0] != '\''
		}
	}
	return marksPhone && !hasBareText
}
