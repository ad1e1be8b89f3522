package userfile

import (
	"bytes"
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

// A column is a meaning that a CSV column can have, under its usual name.
type column string

const (
	colUsername      column = "username"
	colName          column = "name"
	colFirstName     column = "first_name"
	colLastName      column = "last_name"
	colEmail         column = "email"
	colPhone         column = "phone"
	colPasswordHash  column = "password_hash"
	colTOTP          column = "totp_secret"
	colGroups        column = "groups"
	colAdmin         column = "admin"
	colDisabled      column = "disabled"
	colEnabled       column = "enabled"
	colEmailVerified column = "email_verified"
	colPhoneVerified column = "phone_verified"
)

// identifies reports whether a column can name an account.
func (c column) identifies() bool { return c == colUsername || c == colEmail || c == colPhone }

// headings lists how each column may be headed, in lower case and without spaces or punctuation.
var headings = map[column][]string{
	colUsername:  {"username", "user", "login", "loginname", "accountname"},
	colName:      {"name", "displayname", "fullname"},
	colFirstName: {"firstname", "givenname"},
	colLastName:  {"lastname", "familyname", "surname"},
	colEmail:     {"email", "emailaddress", "mail", "primaryemail"},
	colPhone: {
		"phone", "phonenumber", "phoneno", "mobile", "mobilenumber", "mobileno", "mobilephone",
		"cell", "cellphone", "telephone", "tel",
	},
	colPasswordHash:  {"passwordhash", "password", "hash", "hashedpassword", "encryptedpassword", "passworddigest"},
	colTOTP:          {"totpsecret", "totp", "totpuri", "otpsecret", "otp", "otpauth", "2fasecret", "mfasecret"},
	colGroups:        {"groups", "group"},
	colAdmin:         {"admin", "isadmin", "administrator"},
	colDisabled:      {"disabled", "isdisabled", "blocked", "suspended", "locked", "inactive"},
	colEnabled:       {"enabled", "isenabled", "active", "isactive", "status"},
	colEmailVerified: {"emailverified", "emailconfirmed", "emailconfirmedat"},
	colPhoneVerified: {"phoneverified", "phonenumberverified", "phoneconfirmed", "phoneconfirmedat"},
}

func columnFor(heading string) column {
	heading, _, _ = strings.Cut(heading, "(") // "Phone (with country code)"
	heading = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	for col, spellings := range headings {
		if slices.Contains(spellings, heading) {
			return col
		}
	}
	return ""
}

// A header is the row of a CSV file that names its columns.
type header struct {
	separator rune
	offset    int // bytes above it
	line      int
	cells     []string
	columns   []column // one for each cell; "" where it is ignored
	known     int      // how many are not ignored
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
	h := &header{separator: separator, cells: trimCells(cells)}
	for _, cell := range h.cells {
		if strings.HasPrefix(cell, "$") {
			return nil // a hash: this is the row of someone named "user", in a file with no header
		}
		col := columnFor(cell)
		h.columns = append(h.columns, col)
		if col != "" {
			h.known++
		}
	}
	if !slices.ContainsFunc(h.columns, column.identifies) {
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

// review refuses two columns with one meaning, and returns a note for each that is ignored.
func (h *header) review() (notes []string, err error) {
	if len(h.columns) > maxColumns {
		return nil, fmt.Errorf("the header has more than %d columns; remove those that are not needed", maxColumns)
	}
	for i, col := range h.columns {
		repeated := slices.Index(h.columns, col) != i
		switch {
		case col == "":
			notes = append(notes, fmt.Sprintf("column %d (%.40q) is not known and was ignored", i+1, h.cells[i]))
		case repeated && col == colName:
			// Exports often have both a name and a display name.
			h.columns[i] = ""
			notes = append(notes, fmt.Sprintf("column %d (%.40q) is a second name and was ignored", i+1, h.cells[i]))
		case repeated:
			first := slices.Index(h.columns, col)
			return nil, fmt.Errorf("columns %d and %d both mean %s; remove or rename one", first+1, i+1, col)
		}
	}
	return notes, nil
}
