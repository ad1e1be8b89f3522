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
)

// Cell returns text that a spreadsheet shows and does not run, by putting an apostrophe before
// whatever could start a formula. Pass the result to a csv.Writer, which does the quoting.
func Cell(text string) string {
	text = formula.ReplaceAllString(text, "${1}'${2}")
	if strings.IndexAny(text, "\t\r\n") == 0 {
		return "'" + text
	}
	return text
}

// fromCell undoes Cell. It also reads ="…", with which other exporters keep a number as text.
func fromCell(cell string) string {
	switch {
	case len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`):
		return cell[2 : len(cell)-1]
	case strings.Contains(cell, "'"):
		return guardedFormula.ReplaceAllString(cell, "${1}${2}")
	}
	return cell
}
