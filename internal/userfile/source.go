package userfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// readAhead bounds one read, and so how far a parser can be ahead of the entry it has returned.
const readAhead = 4 << 10

var (
	errStopped      = errors.New("the caller wants no more users")
	errEntryTooLong = fmt.Errorf("one entry is longer than %d MiB; "+
		"look for a quote that is never closed", MaxEntryBytes>>20)
	errFileTooLong  = fmt.Errorf("the file is larger than %d GiB; split it", MaxFileBytes>>30)
	errTooManyUsers = fmt.Errorf("the file holds more than %d users; split it", MaxUsers)
)

// A source stands between a format's reader and the outside, and enforces the limits on both sides.
type source struct {
	Options
	text  io.Reader
	head  []byte // a copy of how text starts
	yield func(Record, error) bool

	offset     int64 // bytes read
	entryStart int64 // offset when the last entry ended
	newlines   lineCounter
	entries    int
	unknown    map[string]bool // the headings that have been noted as such
}

func (s *source) Read(p []byte) (int, error) {
	if s.offset > MaxFileBytes {
		return 0, errFileTooLong
	}
	if s.offset-s.entryStart > MaxEntryBytes+readAhead {
		return 0, errEntryTooLong
	}
	n, err := s.text.Read(p[:min(len(p), readAhead)])
	s.offset += int64(n)
	_, _ = s.newlines.Write(p[:n])
	return n, err
}

// endEntry starts a new allowance of MaxEntryBytes.
func (s *source) endEntry() { s.entryStart = s.offset }

// emit hands over the user at a line, or what is wrong with them. If it fails, reading must end.
func (s *source) emit(line int, user Record, fault error) error {
	s.endEntry()
	s.entries++
	if s.entries > MaxUsers {
		return errTooManyUsers
	}
	if fault == nil && !user.LeftOut {
		fault = user.check()
	}
	if fault != nil {
		user = Record{}
		fault = &LineError{line, fault}
	}
	user.Line = line
	if !s.yield(user, fault) {
		return errStopped
	}
	return nil
}

// emitRow is emit for a user who was read by a header.
func (s *source) emitRow(line int, h *header, r row, fault error) error {
	if errors.As(fault, new(doubtfulColumn)) {
		return &LineError{line, fault}
	}
	user := r.record(s.Options)
	if fault == nil {
		user.Notes = append(h.notes, user.Notes...)
		h.notes = nil
	}
	return s.emit(line, user, fault)
}

// ignores reports whether the operator has said that a column is not to be read.
func (s *source) ignores(heading string) bool {
	return slices.ContainsFunc(s.Ignore, func(ignored string) bool {
		key := wholeKeyOf(ignored)
		return key == wholeKeyOf(heading) || key == keyOf(heading)
	})
}

// A lineCounter counts the line ends written to it.
type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}

// eachLine calls do with each line, without its ending, and the line's number.
func (s *source) eachLine(do func(number int, line string) error) error {
	lines := bufio.NewReader(s)
	for number := 1; ; number++ {
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return &LineError{number, err}
		}
		if line == "" {
			return nil
		}
		if err := do(number, strings.TrimRight(line, "\r\n")); err != nil {
			return err
		}
	}
}

// macLines reads Excel's "CSV (Macintosh)", whose lines end in a bare carriage return.
type macLines struct{ io.Reader }

func (m macLines) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
