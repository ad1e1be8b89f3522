// Package password decides which passwords may be chosen, and hashes and verifies them.
//
// Call Check on a new password and Import on a hash from another system. All hashing goes through a
// Slot from the process's one Pool, which bounds processor and memory use and serves known browsers first.
package password

import (
	"cmp"
	_ "embed" // the list of common passwords
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"holdfast/internal/problem"

	"golang.org/x/text/unicode/norm"
)

// A password's length is counted in code points, after NFC.
const (
	MinLength = 8
	MaxLength = 256

	// maxBytes is more than any password of MaxLength takes, however it is composed.
	maxBytes = 16 * MaxLength
)

// The reasons why Check refuses a password.
var (
	ErrTooShort = problem.Invalid(problem.Password, "password_too_short",
		fmt.Sprintf("the password must have at least %d characters", MinLength))
	ErrTooLong = problem.Invalid(problem.Password, "password_too_long",
		fmt.Sprintf("the password must have at most %d characters", MaxLength))
	ErrCommon = problem.Invalid(problem.Password, "password_common",
		"the password is too easy to guess; try a few unrelated words")
)

// common is one lower-case password a line; common.LICENSE has the credit.
// It is searched where it lies, so it costs neither start-up time nor heap.
//
//go:embed common.txt
var common string

// Check reports whether plain may be chosen as a password. Context is what a guesser would try
// first: names, an email address, a phone number in E.164. Only whole passwords are refused, never
// one that just contains a common or context word.
func Check(plain string, context ...string) error {
	if len(plain) > maxBytes {
		return ErrTooLong
	}
	switch n := utf8.RuneCountInString(norm.NFC.String(plain)); {
	case n < MinLength:
		return ErrTooShort
	case n > MaxLength:
		return ErrTooLong
	}
	folded := strings.TrimSpace(fold(plain))
	if isListed(folded) || isPattern(folded) || isContext(folded, context) {
		return ErrCommon
	}
	return nil
}

func fold(s string) string { return strings.ToLower(norm.NFKC.String(s)) }

func isListed(folded string) bool {
	for line := range strings.Lines(common) {
		if strings.TrimRight(line, "\r\n") == folded {
			return true
		}
	}
	return false
}

// isPattern covers what the list leaves to its own library's pattern matching:
// a short group repeated, or a run along the digits, the alphabet or a keyboard row.
func isPattern(folded string) bool {
	const runs = "01234567890 09876543210 " +
		"abcdefghijklmnopqrstuvwxyz zyxwvutsrqponmlkjihgfedcba " +
		"qwertyuiop poiuytrewq asdfghjkl lkjhgfdsa"
	if strings.Contains(runs, folded) {
		return true
	}
	letters := []rune(folded)
	for group := 1; group <= 4 && 2*group <= len(letters); group++ {
		// Text that repeats a group reads the same when moved along by that group.
		if string(letters[group:]) == string(letters[:len(letters)-group]) {
			return true
		}
	}
	return false
}

// isContext sees through punctuation, digits at either end of a word, and a number's country code.
func isContext(folded string, context []string) bool {
	bare := withoutPunctuation(folded)
	for _, word := range context {
		word = fold(word)
		mailbox, _, _ := strings.Cut(word, "@")
		if isWord(bare, word) || isWord(bare, mailbox) || isNumber(bare, word) {
			return true
		}
	}
	return false
}

// isWord reports whether a password without its punctuation is word, give or take digits at either end.
func isWord(bare, word string) bool {
	return bare != "" && stem(bare) == stem(withoutPunctuation(word))
}

// stem drops the digits at either end, unless there is nothing else.
func stem(s string) string { return cmp.Or(strings.Trim(s, "0123456789"), s) }

// isNumber reports whether a password without its punctuation is the end of a phone number.
func isNumber(bare, phone string) bool {
	national := strings.TrimPrefix(bare, "0")
	return strings.HasPrefix(phone, "+") && len(national) >= MinLength && strings.HasSuffix(phone, national)
}

func withoutPunctuation(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) {
			return r
		}
		return -1
	}, s)
}
