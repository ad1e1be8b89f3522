package userfile

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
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
	notes, err := h.review()
	if err != nil {
		return &LineError{h.line, err}
	}
	if _, err := io.CopyN(io.Discard, src, int64(h.offset)); err != nil {
		return err
	}
	rows := newCSVReader(src, h.separator)
	line := h.line
	for {
		var user Record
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
			user, fault = h.record(cells)
			if fault == nil {
				// The notes on the header go out once, with the first good user.
				user.Notes = append(notes, user.Notes...)
				notes = nil
			}
		}
		if err := src.emit(line, user, fault); err != nil {
			return err
		}
	}
}

func (h *header) record(cells []string) (Record, error) {
	if len(cells) > len(h.columns) {
		return Record{}, fmt.Errorf("the row has %d cells and the header %d; "+
			"put quotes around a cell that holds %q, as Argon2 hashes and lists of groups may",
			len(cells), len(h.columns), h.separator)
	}
	var user Record
	var firstName, lastName string
	emailVerified, phoneVerified := true, true
	for i, col := range h.columns {
		var value string
		if i < len(cells) {
			value = fromCell(cells[i])
		}
		if col != colUsername && isNull(value) {
			value = ""
		}
		var off bool
		var err error
		switch col {
		case colUsername:
			user.Username = value
		case colName:
			user.Name = value
		case colFirstName:
			firstName = value
		case colLastName:
			lastName = value
		case colEmail:
			user.Email = value
		case colPhone:
			user.Phone, err = parsePhone(value)
		case colPasswordHash:
			user.PasswordHash = value
		case colTOTP:
			user.TOTP = value
		case colGroups:
			user.Groups, err = parseGroups(value)
		case colAdmin:
			user.Admin, err = parseBool(h.cells[i], value)
		case colDisabled:
			off, err = parseBool(h.cells[i], value)
		case colEnabled:
			off, err = parseSwitchedOff(h.cells[i], value)
		case colEmailVerified:
			emailVerified, err = parseVerified(h.cells[i], value)
		case colPhoneVerified:
			phoneVerified, err = parseVerified(h.cells[i], value)
		}
		if err != nil {
			return Record{}, err
		}
		user.Disabled = user.Disabled || off
	}
	if user.Name == "" {
		user.Name = fullName(firstName, lastName)
	}
	if !emailVerified {
		user.dropUnverified(&user.Email, "email")
	}
	if !phoneVerified {
		user.dropUnverified(&user.Phone, "phone")
	}
	return user, nil
}

var (
	scientific = regexp.MustCompile(`^[+-]?\d+([.,]\d+)?[eE]\+?\d+$`)
	decimal    = regexp.MustCompile(`^(\+?\d{7,})[.,]00?$`)
	timestamp  = regexp.MustCompile(`^[12]\d{3}-\d\d-\d\d`)
)

func parsePhone(value string) (string, error) {
	if scientific.MatchString(value) {
		return "", errors.New("a spreadsheet turned the phone into a number like 1.2E+10 and lost digits; " +
			"format the column as text and enter the phones again")
	}
	if m := decimal.FindStringSubmatch(value); m != nil {
		return m[1], nil // kept, the zeros would make it someone else's number
	}
	return strings.TrimPrefix(value, "'"), nil
}

const groupSeparators = ",;|\r\n"

// parseGroups reads a list with any of groupSeparators, or a JSON array, whose names may hold them.
func parseGroups(value string) ([]string, error) {
	var names []string
	if !strings.HasPrefix(value, "[") {
		names = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(groupSeparators, r) })
	} else if err := json.Unmarshal([]byte(value), &names); err != nil {
		return nil, errors.New(`groups must be written as staff, family or as ["staff","family"]`)
	}
	return cleanGroups(names), nil
}

// parseSwitchedOff reads an "enabled" or "status" column, in which an empty cell changes nothing.
func parseSwitchedOff(heading, value string) (bool, error) {
	switch strings.ToLower(value) {
	case "", "active", "enabled":
		return false, nil
	case "inactive", "disabled", "suspended", "blocked", "locked":
		return true, nil
	}
	enabled, err := parseBool(heading, value)
	return !enabled, err
}

// parseVerified reads yes or no, or the time of verification.
func parseVerified(heading, value string) (bool, error) {
	if timestamp.MatchString(value) {
		return true, nil
	}
	return parseBool(heading, value)
}

// isNull reports whether a cell is how database dumps spell an empty one.
func isNull(value string) bool { return value == "NULL" || value == `\N` }
