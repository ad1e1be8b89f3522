package messages

import (
	"maps"
	"slices"
	"strings"

	"holdfast/templates/translate"
)

// Some carriers, India's above all, deliver only wording that was registered with them, with
// a few short variables. So each kind also has one registered wording in each language. It
// leaves out times and places, and is true whatever caused the message.

// Variables are all that can change in a registered wording.
type Variables struct {
	Code string
	Text string // what the operator's backend asked to have quoted
	Link string
}

// linkless are the kinds without a code whose texts carry no token.
var linkless = []string{
	"added", "language", "new_browser", "number_undone", "lifting_cancelled", "recovery_cancelled",
	"deletion_cancelled", "deleted", "welcome", "administered", "alert", "test",
}

// general words the kinds whose usual wording depends on the cause, or returns "".
func (w writer) general(kind string) string {
	switch kind {
	case "hold":
		return join(" ",
			w.T("There were many attempts to sign in. Not you? Change your password, if you have one."),
			w.T("If you cannot sign in:"))
	case "link":
		return join(" ", w.T("Here is the link that you asked for."), w.T("Do not pass it on."))
	case "change":
		return join(" ", w.T("Your account was changed."), w.T("Not you? Undo it:"))
	case "added":
		return join(" ", w.T("Your account was changed."), w.T("Not you? Tell your administrator."))
	case "administered":
		return join(" ", w.T("An administrator acted on your account."), w.T("Unexpected? Tell your administrator."))
	case "recovery_ready":
		return join(" ", w.T("This link finishes your recovery once the wait is over."), w.T("Do not pass it on."))
	case "alert":
		return "There is an alert for administrators. See the console."
	}
	return ""
}

// Registered words a text in the one wording of its kind. Given placeholders, it returns the
// template to register.
func Registered(site Site, kind string, v Variables, p *translate.Printer) (string, error) {
	if slices.Contains(linkless, kind) {
		v.Link = ""
	}
	if kind == "verification" && v.Text == "" { // its one wording has a place for the app's line
		v.Text = p.T("your number")
	}
	words := writer{Printer: p, site: site}.general(kind)
	if words == "" {
		vars := map[string]string{"code": v.Code, "text": v.Text, "link": v.Link}
		maps.DeleteFunc(vars, func(_, value string) bool { return value == "" })
		usual, err := word(p, site, kind, vars)
		if err != nil {
			return "", err
		}
		if usual.letter.code != "" {
			usual.letter.expiry = ""
			return codeSMS(usual), nil
		}
		words = join(" ", usual.letter.news, usual.letter.advice)
	}
	// The name comes last, since carriers refuse a template that ends in a variable.
	return strings.Join([]string{join(" ", words, v.Link), "- " + site.Name}, "\n"), nil
}
