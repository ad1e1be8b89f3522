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
	if l := first.letter; l.code != "" {
		// Browsers offer the code only to the host on this last line.
		last := "\n\n@" + (&url.URL{Host: first.site.Host}).Hostname() + " #" + l.code
		short, full := join(" ", l.news, l.advice)+last, join(" ", l.news, l.advice, l.expiry)+last
		if segments(full) > segments(short) {
			return short
		}
		return full
	}
	var others []string
	for _, v := range versions[1:] {
		others = append(others, join(" ", v.letter.news, v.letter.advice))
	}
	with := func(facts []string) string {
		details := join(", ", facts...)
		lead := join(" ", first.site.Name+":", first.letter.news, when(details, "("+details+")"), first.letter.advice)
		// The link comes last and bare, so that phones find where it ends.
		return join(" ", join("\n", lead, join("\n", others...)), first.link)
	}
	var facts []string
	if first.letter.notice {
		facts = []string{first.at, first.fact("browser"), first.fact("address")}
	}
	for first.link == "" && segments(with(facts)) > segments(with(nil)) {
		facts = facts[:len(facts)-1]
	}
	return with(facts)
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
