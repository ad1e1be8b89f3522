package auth

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/unicode/norm"

	"holdfast/internal/problem"
)

// An app may put a line of its own into a text that goes out in the operator's name. The line
// often holds something that a stranger chose, such as a payee's name.

// LongestAppText is the most characters that such a line may have.
const LongestAppText = 120

// What can be wrong with an app's line.
var (
	ErrTextLength = problem.Invalid(problem.NoField, "bad_text_length",
		"text needs a letter or a digit, and at most 120 characters")
	ErrTextLine = problem.Invalid(problem.NoField, "text_not_one_line",
		"text must be one line, with no control, invisible or direction-changing characters")
	ErrTextLink = problem.Invalid(problem.NoField, "text_has_link",
		"text must hold nothing that a phone shows as a link, such as example.com or an email address")
)

// CheckAppText refuses anything but one short, printable line with no link.
func CheckAppText(text string) error {
	switch {
	case utf8.RuneCountInString(text) > LongestAppText:
		return ErrTextLength
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isUnprintable):
		return ErrTextLine
	case !strings.ContainsFunc(text, isLetterOrDigit):
		return ErrTextLength
	case hasLink(text):
		return ErrTextLink
	}
	return nil
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// isUnprintable lets the two joiners pass, which Persian and Indian scripts are spelt with.
func isUnprintable(r rune) bool {
	if unicode.Is(unicode.Join_Control, r) {
		return false
	}
	return !unicode.IsGraphic(r) || unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
}

// hasLink looks for what phones make tappable, which needs no scheme.
func hasLink(text string) bool {
	plain := strings.ToLower(norm.NFKC.String(strings.Map(dropUnseen, text)))
	if strings.Contains(plain, "://") {
		return true
	}
	endsName := func(r rune) bool { return !isLetterOrDigit(r) && !unicode.IsMark(r) && r != '.' }
	for word := range strings.FieldsFuncSeq(plain, endsName) {
		if isHost(strings.Trim(word, ".")) {
			return true
		}
	}
	return false
}

func dropUnseen(r rune) rune {
	if unicode.In(r, unicode.Join_Control, unicode.Variation_Selector) {
		return -1
	}
	return r
}

// isHost reports whether a word is an IP address, or has a real top-level domain after a dot.
func isHost(word string) bool {
	if _, err := netip.ParseAddr(word); err == nil {
		return true
	}
	labels := strings.Split(word, ".")
	for i := 1; i < len(labels); i++ {
		if labels[i-1] == "www" || labels[i-1] != "" && isTopLevelDomain(labels[i]) {
			return true
		}
	}
	return false
}

func isTopLevelDomain(label string) bool {
	ascii, err := idna.ToASCII(label)
	if err != nil || ascii == "" {
		return false
	}
	if ascii == "xn" { // a hyphen has ended the word, in the ASCII spelling of another script's domain
		return true
	}
	_, listed := publicsuffix.PublicSuffix("name." + ascii)
	// A few countries are listed only by the names below them, such as co.za.
	_, listedBelow := publicsuffix.PublicSuffix("name.co." + ascii)
	return listed || listedBelow
}
