package admin

import (
	"fmt"
	"strconv"
	"strings"

	"holdfast/internal/problem"
	"holdfast/internal/userfile"
	"holdfast/limits"
)

// PhoneReading is how a file's numbers without a + are read. All of them are read the same way.
type PhoneReading string

// The readings. With none given, the numbers themselves must settle it.
const (
	National      PhoneReading = "national"      // as dialled in default_region
	International PhoneReading = "international" // each starts with its country code
)

// Known reports whether it is a reading, or none.
func (r PhoneReading) Known() bool { return r == "" || r == National || r == International }

// lacksPlus reports whether a number is open to either reading.
func lacksPlus(typed string) bool {
	return limits.LooksLikePhone(typed) && !limits.HasPlus(typed) && !strings.HasPrefix(limits.Digits(typed), "00")
}

// readPhone reads a number of the file. Where the operator has said how, it need not be in a known range.
func (s *Service) readPhone(typed string, how PhoneReading, told bool) (limits.Phone, error) {
	switch {
	case lacksPlus(typed) && how == International:
		return s.accounts.Limits.ParseVouchedPhone("+" + typed)
	case told:
		return s.accounts.Limits.ReadPhone(typed)
	}
	return s.accounts.Limits.ParseVouchedPhone(typed)
}

// otherReading returns what an import that read numbers the other way would have made of one, if anything else.
func (s *Service) otherReading(typed string, read limits.Phone, how PhoneReading) limits.Phone {
	if !lacksPlus(typed) {
		return limits.Phone{}
	}
	if how != International {
		typed = "+" + typed
	}
	other, err := s.accounts.Limits.ReadPhone(typed)
	if err != nil || other.ID == read.ID {
		return limits.Phone{}
	}
	return other
}

// phoneEvidence holds the lines whose numbers are valid under one reading, or under both but not the same.
type phoneEvidence struct{ national, international, either []int }

func (s *Service) weighPhones(users []userfile.Record) (e phoneEvidence) {
	for _, user := range users {
		home, _ := s.accounts.Limits.ReadPhone(user.Phone)
		var abroad limits.Phone
		if !strings.HasPrefix(user.Phone, "(") { // which is an area code's
			abroad, _ = s.accounts.Limits.ReadPhone("+" + user.Phone)
		}
		switch {
		case home.Known && abroad.ID == home.ID:
		case home.Known && abroad.Known:
			e.either = append(e.either, user.Line)
		case home.Known:
			e.national = append(e.national, user.Line)
		case abroad.Mobile:
			e.international = append(e.international, user.Line)
		}
	}
	return e
}

// settlePhones finds the one reading that fits every number without a +. A wrong guess would send
// someone's codes to a stranger, so there is none.
func (s *Service) settlePhones(users []userfile.Record) (PhoneReading, error) {
	e := s.weighPhones(users)
	var doubt string
	switch {
	case len(e.national) > 0 && len(e.international) > 0:
		doubt = fmt.Sprintf("some have no country code (%s) and some start with one (%s); "+
			"put + before every country code", NameLines(e.national), NameLines(e.international))
	case len(e.national) > 0:
		return National, nil
	case len(e.international) > 0 && s.accounts.Limits.HasRegion():
		return International, nil
	case len(e.international) > 0:
		doubt = fmt.Sprintf("they may or may not start with a country code (%s); "+
			"set default_region, or give --phones international", NameLines(e.international))
	case len(e.either) > 0:
		doubt = fmt.Sprintf("some are valid both in default_region and abroad (%s); "+
			"give --phones national, or --phones international if each starts with its country code",
			NameLines(e.either))
	default:
		return National, nil
	}
	return "", problem.Invalid(problem.Phone, "ambiguous_phones", "the phone numbers have no +, and "+doubt)
}

// NameLines writes "line 3", "lines 3, 4" or "lines 3, 4, 5, 6, 7 and 2 more".
func NameLines(lines []int) string {
	const shown = 5
	if len(lines) == 1 {
		return "line " + strconv.Itoa(lines[0])
	}
	var numbers []string
	for _, line := range lines[:min(len(lines), shown)] {
		numbers = append(numbers, strconv.Itoa(line))
	}
	named := "lines " + strings.Join(numbers, ", ")
	if len(lines) > shown {
		named += fmt.Sprintf(" and %d more", len(lines)-shown)
	}
	return named
}
