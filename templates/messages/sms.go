package messages

import (
	"net/url"
	"strings"
	"unicode/utf16"
)

// sms lays a message out as a text. Each segment is paid for, so details that would
// add one are left out, unless they help someone to judge a link.
func sms(versions []version) string {
	first := versions[0]
	if first.letter.code != "" {
		return codeSMS(first)
	}
	var facts []string
	if first.letter.notice {
		facts = []string{
			first.unnamed(), first.fact("new_email"), first.at, first.fact("browser"), first.fact("address"),
		}
	}
	if first.link == "" {
		fewest := segments(newsSMS(versions, nil))
		for segments(newsSMS(versions, facts)) > fewest {
			facts = facts[:len(facts)-1]
		}
	}
	return newsSMS(versions, facts)
}

// codeSMS is a text with a code. It says when the code expires if that costs nothing.
func codeSMS(v version) string {
	l := v.letter
	host := (&url.URL{Host: v.site.Host}).Hostname()
	// Browsers offer the code only to the host on this last line.
	last := "\n\n@" + host + " #" + l.code
	if l.forApp {
		last = ""
	}
	short := join(" ", l.news, l.advice) + last
	full := join(" ", l.news, l.advice, l.expiry) + last
	if segments(full) > segments(short) {
		return short
	}
	return full
}

// newsSMS is any other text: a line in each language, with the facts in the first.
func newsSMS(versions []version, facts []string) string {
	first := versions[0]
	details := join(", ", facts...)
	bracketed := when(details, "("+details+")")
	lines := []string{join(" ", first.site.Name+":", first.letter.news, bracketed, first.letter.advice)}
	for _, v := range versions[1:] {
		lines = append(lines, join(" ", v.letter.news, v.letter.advice))
	}
	// The link comes last and bare, so that phones find where it ends.
	return join(" ", join("\n", lines...), first.link)
}

// segments counts the parts of a text. Outside ASCII it assumes UCS-2, although a
// few accented letters would still fit in GSM-7.
func segments(sms string) int {
	alone, joined := 160, 153
	if strings.ContainsFunc(sms, func(r rune) bool { return r > '~' }) {
		alone, joined = 70, 67
	}
	length := len(utf16.Encode([]rune(sms)))
	if length <= alone {
		return 1
	}
	return (length + joined - 1) / joined
}
