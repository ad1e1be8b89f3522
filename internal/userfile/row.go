package userfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A row is a user while their cells are being read.
type row struct {
	Record
	firstName, lastName              string
	emailUnverified, phoneUnverified bool
}

// readRow reads one value for each of a header's columns.
func (h *header) readRow(values []string, o Options) (row, error) {
	var r row
	for _, c := range h.columns {
		if err := r.set(c, values[c.index], o.Now); err != nil {
			return row{}, err
		}
	}
	r.Name = cmp.Or(r.Name, fullName(r.firstName, r.lastName))
	return r, nil
}

// set is called with the best column of each kind first.
func (r *row) set(c field, value string, now time.Time) (err error) {
	var off, verified, gone bool
	switch c.column {
	case "":
		return c.checkIgnorable(value)
	case colUsername:
		r.Username = cmp.Or(r.Username, value)
	case colName:
		r.Name = cmp.Or(r.Name, value)
	case colFirstName:
		r.firstName = value
	case colLastName:
		r.lastName = value
	case colEmail:
		r.Email = cmp.Or(r.Email, value)
	case colPhone, colDeskPhone:
		if r.Phone == "" {
			r.Phone, err = parsePhone(value)
		}
	case colPasswordHash:
		if strings.Trim(value, "*") != "" { // Google writes ****
			r.PasswordHash = value
		}
	case colTOTP:
		r.TOTP = value
	case colGroups:
		r.Groups, err = parseGroups(value)
		r.Gives.Groups = true
	case colAdmin:
		r.Admin, err = parseBool(c.heading, value)
	case colDisabled:
		off, err = parseHappened(c.heading, value)
	case colEnabled:
		if isStatusCode(c.heading, value) {
			return doubtfulColumn(c.heading)
		}
		off, err = parseSwitchedOff(c.heading, value)
	case colBannedUntil:
		off, err = r.bannedAt(now, c.heading, value)
	case colExpires:
		off, err = r.expiredAt(now, c.heading, value)
	case colDeleted:
		off, err = parseHappened(c.heading, value)
		r.leaveOutIf(off, "the file marks the user as deleted, so they were not added")
	case colAnonymous:
		gone, err = parseBool(c.heading, value)
		r.leaveOutIf(gone, noteAnonymous)
	case colEmailVerified:
		verified, err = parseHappened(c.heading, value)
		r.emailUnverified = !verified
	case colPhoneVerified:
		verified, err = parseHappened(c.heading, value)
		r.phoneUnverified = !verified
	}
	r.Disabled = r.Disabled || off
	saysEnabled := value != "" && c.column.letsIn()
	r.Gives.Disabled = r.Gives.Disabled || off || saysEnabled
	return err
}

const (
	noteAnonymous   = "the user is anonymous, with no email or phone, and was left out"
	noteUnconfirmed = "the user never confirmed an email or phone, and was left out; " +
		"--trust-unverified takes such users in"
)

func (r *row) leaveOutIf(leftOut bool, note string) {
	if leftOut {
		r.LeftOut = true
		r.Notes = append(r.Notes, note)
	}
}

// record leaves out the contacts that nobody has proved, since links and codes would go to them.
func (r row) record(o Options) Record {
	if r.LeftOut || o.TrustUnverified {
		return r.Record
	}
	hasUsername := r.Username != ""
	keepsEmail := r.Email != "" && !r.emailUnverified
	keepsPhone := r.Phone != "" && !r.phoneUnverified
	if r.Email+r.Phone != "" && !hasUsername && !keepsEmail && !keepsPhone {
		// Anyone could have typed that address, and an account under it would keep its owner out.
		r.leaveOutIf(true, noteUnconfirmed)
		return r.Record
	}
	if r.Email != "" && !keepsEmail {
		r.Email = ""
		r.Notes = append(r.Notes, "the email is not verified and was left out")
	}
	if r.Phone != "" && !keepsPhone {
		r.Phone = ""
		r.Notes = append(r.Notes, "the phone is not verified and was left out")
	}
	return r.Record
}

func (r *row) bannedAt(now time.Time, heading, value string) (bool, error) {
	if value == "" {
		return false, nil
	}
	until, err := parseTime(heading, value)
	banned := until.After(now)
	if banned {
		r.Notes = append(r.Notes, "a ban has an end, but the account stays disabled until you enable it")
	}
	return banned, err
}

func (r *row) expiredAt(now time.Time, heading, value string) (bool, error) {
	if value == "" {
		return false, nil
	}
	at, err := parseTime(heading, value)
	expired := !at.After(now)
	if !expired {
		r.Notes = append(r.Notes, "the account is due to expire, which it will not do here until you disable it")
	}
	return expired, err
}

var timeLayouts = []string{
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 MST",
	time.DateTime, "2006-01-02 15:04", time.DateOnly,
}

// parseTime reads a time with the year first. Any other order could be a day or a month.
func parseTime(heading, value string) (time.Time, error) {
	if value == "infinity" { // PostgreSQL's
		return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), nil
	}
	if len(value) > len(time.DateOnly) && value[len(time.DateOnly)] == 'T' {
		value = strings.Replace(value, "T", " ", 1)
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, value); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s must be empty, or a time such as 2030-01-31 09:00:00", heading)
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
	return value, nil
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

// isStatusCode reports whether a status is a number. In WordPress 0 is a normal user, and elsewhere a disabled one.
func isStatusCode(heading, value string) bool {
	return value != "" && strings.Trim(value, "0123456789") == "" && strings.Contains(wholeKeyOf(heading), "status")
}

// parseSwitchedOff reads an "enabled" or "status" column, in which an empty cell changes nothing.
func parseSwitchedOff(heading, value string) (bool, error) {
	if shutOut, known := standingOf(value); known {
		return shutOut, nil
	}
	enabled, known := truth[strings.ToLower(value)]
	if !known {
		return false, fmt.Errorf("%s must be true or false, or a word such as active or suspended", heading)
	}
	return !enabled, nil
}

// parseHappened reads yes or no, or the time at which it happened.
func parseHappened(heading, value string) (bool, error) {
	if timestamp.MatchString(value) {
		return !strings.HasPrefix(value, "1970-01-01"), nil // which is how some databases say never
	}
	happened, known := truth[strings.ToLower(value)]
	if !known {
		return false, fmt.Errorf("%s must be true or false, or a time such as 2030-01-31 09:00:00", heading)
	}
	return happened, nil
}
