// Package userfile reads files of users from spreadsheets and other systems, and writes them as CSV.
//
// Read streams, so its memory does not grow with the file. It checks a file's shape only: normalising
// names and contacts, judging hashes and secrets, and finding duplicates are left to the caller.
// No error quotes a value from the file, since any of them may be a secret in the wrong column.
package userfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a file, counted after it is decoded to UTF-8. Passing one ends the reading.
const (
	MaxUsers      = 2_000_000
	MaxFileBytes  = 4 << 30
	MaxEntryBytes = 1 << 20 // one row, line or user
)

// headBytes is how much of a file is looked at to tell its format and find its header.
const headBytes = 64 << 10

// A Record is one user as the file spells them. Contacts that the file marks as unverified are left out.
type Record struct {
	Line         int // where the user starts, from 1
	Username     string
	Name         string // as people and apps show it
	Email        string
	Phone        string
	PasswordHash string
	TOTP         string // base32, or an otpauth:// URI if the parameters are not SHA-1, 6 digits, 30 s
	Groups       []string
	Admin        bool
	Disabled     bool
	Gives        Given
	// LeftOut says that the file has the user, but that they are not to be added. A note says why.
	LeftOut bool

	// Notes tell the operator what the file holds that was left out. Equal causes give equal text.
	Notes []string
}

// Given says which fields the file speaks of. One that it is silent on must not overwrite an account's.
type Given struct{ Groups, Disabled bool }

// Options say how to read a file.
type Options struct {
	Format          Format
	Now             time.Time // against which a ban's end is held
	Ignore          []string  // headings of columns that are not to be read
	TrustUnverified bool      // keep the contacts that the file marks as unverified
}

// SpellTOTP writes an authenticator's base32 key as Record.TOTP carries it.
func SpellTOTP(username, key, algorithm string, digits, period int) string {
	if algorithm == "SHA1" && digits == 6 && period == 30 {
		return key
	}
	return fmt.Sprintf("otpauth://totp/%s?secret=%s&algorithm=%s&digits=%d&period=%d",
		url.PathEscape(username), url.QueryEscape(key), url.QueryEscape(algorithm), digits, period)
}

// A LineError is a fault at one place in a file.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Format is a kind of file, as the --format flag spells it.
type Format string

// The formats. Auto tells the others apart by content.
const (
	Auto     Format = ""
	CSV      Format = "csv"
	Authelia Format = "authelia"
	Htpasswd Format = "htpasswd"
	Keycloak Format = "keycloak"
	Auth0    Format = "auth0"
	Firebase Format = "firebase"
)

// FormatNames lists the formats for people.
const FormatNames = "csv, authelia, htpasswd, keycloak, auth0 or firebase"

// Known reports whether Read takes the format.
func (f Format) Known() bool { return f == Auto || f.reader() != nil }

func (f Format) reader() func(*source) error { return readers[Format(strings.ToLower(string(f)))] }

// A reader passes each user to src.emit, and returns a fault that it cannot read past.
var readers = map[Format]func(src *source) error{
	CSV: readCSV, Authelia: readAuthelia, Htpasswd: readHtpasswd, Keycloak: readKeycloak,
	Auth0: readAuth0, Firebase: readFirebase,
}

// Read yields the users in r, in order. A bad entry yields a *LineError and reading goes on; a fault
// in the file as a whole, such as holding no users, yields one last error. Range over it only once.
func Read(r io.Reader, o Options) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := read(r, o, yield); err != nil && !errors.Is(err, errStopped) {
			yield(Record{}, err)
		}
	}
}

func read(r io.Reader, o Options, yield func(Record, error) bool) error {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text := bufio.NewReaderSize(decoded, headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return errors.New("this is not a text file; in a spreadsheet, save it as CSV UTF-8")
	}
	if errors.Is(err, io.EOF) && len(bytes.TrimSpace(head)) == 0 {
		return errors.New("the file is empty")
	}
	src := &source{Options: o, text: text, head: bytes.Clone(head), yield: yield, unknown: map[string]bool{}}
	if !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r")) {
		src.text = macLines{text}
		src.head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	format := o.Format
	if format == Auto {
		format, err = detect(src.head)
		if err != nil {
			return err
		}
	}
	reader := format.reader()
	if reader == nil {
		return fmt.Errorf("unknown format %q; use %s", format, FormatNames)
	}
	if err := reader(src); err != nil {
		return err
	}
	if src.entries == 0 {
		return errors.New("the file holds no users")
	}
	return nil
}

// check makes the tests that every format shares.
func (r Record) check() error {
	if r.Username == "" && r.Email == "" && r.Phone == "" {
		return errors.New("this user has no username, email or phone; add one")
	}
	fields := []string{r.Username, r.Name, r.Email, r.Phone, r.PasswordHash, r.TOTP}
	for _, value := range slices.Concat(fields, r.Groups) {
		if strings.ContainsRune(value, utf8.RuneError) {
			return errors.New("some characters are not UTF-8; save the file as UTF-8 (in a spreadsheet: CSV UTF-8)")
		}
		if strings.ContainsAny(value, "\r\n") {
			return errors.New("a value runs over several lines; remove the line break, or close its quotes")
		}
	}
	return nil
}

// truth holds the spellings of yes and no, with those that spreadsheets write in other languages.
var truth = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "1": true, "1.0": true, "x": true, "on": true,
	"wahr": true, "vrai": true, "verdadero": true, "verdadeiro": true, "vero": true, "waar": true,
	"false": false, "f": false, "no": false, "n": false, "0": false, "0.0": false, "off": false, "": false,
	"falsch": false, "faux": false, "falso": false, "onwaar": false,
}

func parseBool(field, value string) (bool, error) {
	b, ok := truth[strings.ToLower(value)]
	if !ok {
		return false, fmt.Errorf("%s must be true or false", field)
	}
	return b, nil
}

func fullName(given, family string) string {
	return strings.TrimSpace(strings.TrimSpace(given) + " " + strings.TrimSpace(family))
}

// cleanGroups trims each name and drops the empty ones.
func cleanGroups(names []string) (groups []string) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name != "" {
			groups = append(groups, name)
		}
	}
	return groups
}
