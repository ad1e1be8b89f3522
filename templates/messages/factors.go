package messages

import (
	"strings"
	"unicode"
)

// concerns names the contacts and factors that a message is about, or returns "". A passkey's name
// may be an intruder's choice, so only a mail has it, where it can be set apart from our own words.
func (w writer) concerns(withPasskeyName bool) string {
	var names []string
	for kind := range strings.SplitSeq(w.vars["factors"], ",") {
		switch kind {
		case "email":
			names = append(names, w.T("Email address"))
		case "phone":
			names = append(names, join(" ", w.T("Mobile number"), when(w.vars["number_end"], "*"+w.vars["number_end"])))
		case "totp":
			names = append(names, w.T("Authenticator app"))
		case "passkey":
			name := oneLine(strings.Map(dropLinking, w.fact("passkey_name")))
			if withPasskeyName && name != "" {
				names = append(names, w.T("Passkey")+` "`+name+`"`)
			} else {
				names = append(names, w.T("Passkey"))
			}
		case "recovery":
			names = append(names, w.T("Recovery codes"))
		}
	}
	return strings.Join(names, ", ")
}

// dropLinking blanks out whatever could end a quotation, or make a mail program show a link.
func dropLinking(r rune) rune {
	if unicode.In(r, unicode.L, unicode.M, unicode.N) || strings.ContainsRune(",-'()", r) {
		return r
	}
	return ' '
}

// unnamed is concerns for a text, unless the change's own phrase says it all.
func (w writer) unnamed() string {
	factors, change := w.vars["factors"], w.vars["change"]
	if factors != "phone" && strings.HasPrefix(change, factors) {
		return ""
	}
	return w.concerns(false)
}
