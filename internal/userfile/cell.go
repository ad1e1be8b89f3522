package userfile

import (
	"regexp"
	"strings"
)

// A spreadsheet set to another separator starts a cell after a semicolon or tab too, quotes or not.
// The apostrophe is listed with the formula signs so that adding one can always be undone.
const (
	cellStart   = `(^|[;\t\r\n])`
	formulaSign = `([ "]*[-=+@'－＝＋＠])`
)

var (
	formula        = regexp.MustCompile(cellStart + formulaSign)
	guardedFormula = regexp.MustCompile(cellStart + `'` + formulaSign)
	guardedStart   = regexp.MustCompile(`^'` + formulaSign)
)

// Cell returns text that a spreadsheet shows and does not run, by putting an apostrophe before
// whatever could start a formula. Pass the result to a csv.Writer, which does the quoting.
func Cell(text string) string {
	text = formula.ReplaceAllString(text, "${1}'${2}")
	if strings.IndexAny(text, "\t\r\n") == 0 || isNull(text) {
		return "'" + text
	}
	return text
}

// fromCell undoes Cell. It also reads ="…", with which other exporters keep a number as text,
// and with marksText the apostrophe that they put before any text.
func fromCell(cell string, marksText bool) string {
	switch {
	case isNull(cell):
		return ""
	case len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`):
		return cell[2 : len(cell)-1]
	case isMarkedText(cell) && (marksText || isNull(cell[1:])):
		return cell[1:]
	case strings.Contains(cell, "'"):
		return guardedFormula.ReplaceAllString(cell, "${1}${2}")
	}
	return cell
}

// isMarkedText reports whether a cell starts with an apostrophe that guards no formula.
func isMarkedText(cell string) bool {
	return strings.HasPrefix(cell, "'") && !guardedStart.MatchString(cell)
}

// isNull reports whether a cell is how database dumps spell an empty one. Null is a surname.
func isNull(value string) bool { return value == "NULL" || value == "null" || value == `\N` }
