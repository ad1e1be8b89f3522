package userfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// A firebaseUser is what `firebase auth:export` writes. Firebase verifies every phone.
type firebaseUser struct {
	LocalID, Email, DisplayName, PhoneNumber, PasswordHash string
	EmailVerified, Disabled                                bool
}

// The places of the cells in Firebase's CSV, which has no header.
const (
	firebaseEmail    = 1
	firebaseVerified = 2
	firebaseHash     = 3
	firebaseName     = 5
	firebaseCreated  = 23
	firebasePhone    = 25
	firebaseDisabled = 26
)

const noteFirebaseHash = "Holdfast cannot check Firebase's own kind of password hash, so it was left out; " +
	"where a password is needed, the user sets a new one from an invitation"

var (
	// firebaseEnd is the two times and the phone, which show whether the cells are in their places.
	firebaseEnd    = regexp.MustCompile(`^\d*,\d*,(?:\+\d+)?$`)
	errFirebaseRow = errors.New("the cells are not where Firebase puts them, as when one holds a comma or " +
		"a spreadsheet has saved the file; export the users as JSON")
)

func readFirebase(src *source) error {
	if !jsonStart.Match(src.head) {
		return readFirebaseCSV(src)
	}
	return readJSON(src, func(r jsonReader) error {
		err := r.objectWithUsers(func(line int, raw json.RawMessage) error {
			var user firebaseUser
			fault := unmarshal(raw, &user)
			if fault == nil && user.LocalID == "" {
				fault = errors.New("this user has no localId, so is not one of Firebase's")
			}
			return src.emit(line, user.record(src.Options), fault)
		})
		if err != nil {
			return err
		}
		return r.end(errUnknownJSON)
	})
}

// readFirebaseCSV takes a line at a time, since Firebase quotes a cell only if it holds a comma.
func readFirebaseCSV(src *source) error {
	return src.eachLine(func(number int, line string) error {
		if strings.Trim(line, ", \t") == "" {
			src.endEntry()
			return nil
		}
		user, fault := firebaseUserOf(line)
		return src.emit(number, user.record(src.Options), fault)
	})
}

func firebaseUserOf(line string) (user firebaseUser, err error) {
	rows := newCSVReader(strings.NewReader(line), ',')
	rows.LazyQuotes = true
	cells, err := rows.Read()
	if err != nil || len(cells) <= firebasePhone {
		return user, errFirebaseRow
	}
	trimCells(cells)
	if !firebaseEnd.MatchString(strings.Join(cells[firebaseCreated:firebaseDisabled], ",")) {
		return user, errFirebaseRow
	}
	cells = append(cells, "") // older exports end with the phone
	user = firebaseUser{
		Email: cells[firebaseEmail], DisplayName: cells[firebaseName],
		PhoneNumber: cells[firebasePhone], PasswordHash: cells[firebaseHash],
	}
	verified, verifiedErr := parseBool("the third cell", cells[firebaseVerified])
	disabled, disabledErr := parseBool("the cell after the phone", cells[firebaseDisabled])
	if verifiedErr != nil || disabledErr != nil {
		return user, errFirebaseRow
	}
	user.EmailVerified, user.Disabled = verified, disabled
	return user, nil
}

func (u firebaseUser) record(o Options) Record {
	r := row{emailUnverified: !u.EmailVerified, Record: Record{
		Name:     strings.TrimSpace(u.DisplayName),
		Email:    strings.TrimSpace(u.Email),
		Phone:    strings.TrimSpace(u.PhoneNumber),
		Disabled: u.Disabled,
		Gives:    Given{Disabled: true},
	}}
	r.leaveOutIf(r.Email == "" && r.Phone == "", noteAnonymous)
	user := r.record(o)
	if u.PasswordHash != "" && !user.LeftOut {
		user.Notes = append(user.Notes, noteFirebaseHash)
	}
	return user
}
