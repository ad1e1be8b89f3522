package userfile

import (
	"regexp"
	"strings"
	"unicode"
)

// A column is a meaning that a CSV column or a JSON field can have, under its usual name.
type column string

const (
	colUsername      column = "username"
	colName          column = "name"
	colFirstName     column = "first_name"
	colLastName      column = "last_name"
	colEmail         column = "email"
	colPhone         column = "phone"
	colDeskPhone     column = "telephone" // read only where there is no colPhone
	colPasswordHash  column = "password_hash"
	colTOTP          column = "totp_secret"
	colGroups        column = "groups"
	colAdmin         column = "admin"
	colDisabled      column = "disabled"
	colEnabled       column = "enabled"
	colBannedUntil   column = "banned_until"
	colExpires       column = "account_expires"
	colDeleted       column = "deleted"
	colAnonymous     column = "is_anonymous"
	colEmailVerified column = "email_verified"
	colPhoneVerified column = "phone_verified"
)

// identifies reports whether a column can name an account.
func (c column) identifies() bool {
	return c == colUsername || c == colEmail || c == colPhone || c == colDeskPhone
}

// shutsOut reports whether a column can keep a user out. Any one of several does.
func (c column) shutsOut() bool { return c.letsIn() || c == colExpires || c == colDeleted }

// letsIn reports whether a column can also say that a user is enabled. One who is not deleted may yet be disabled.
func (c column) letsIn() bool { return c == colDisabled || c == colEnabled || c == colBannedUntil }

// ranked reports whether, of several such columns, the best that has a value is taken.
func (c column) ranked() bool { return c.identifies() || c == colName }

// headings lists how each column may be headed, in lower case and without spaces or punctuation.
// The best comes first.
var headings = map[column]string{
	colUsername:  "username login loginname userlogin userprincipalname upn accountname user",
	colName:      "name displayname fullname",
	colFirstName: "firstname givenname",
	colLastName:  "lastname familyname surname",
	colEmail:     "email emailaddress primaryemail primaryemailaddress useremail mail",
	colPhone: "authenticationphonenumber mobile mobilenumber mobileno mobilephone mobilephonenumber cell cellphone " +
		"phonemobile phonecell recoveryphone phone phonenumber phoneno",
	colDeskPhone:    "telephone tel telephonenumber primaryphone phonework phonebusiness phoneoffice phonehome",
	colPasswordHash: "passwordhash password hash hashedpassword encryptedpassword passworddigest",
	colTOTP:         "totpsecret totp totpuri otpsecret otp otpauth 2fasecret mfasecret",
	colGroups:       "groups group",
	colAdmin:        "admin isadmin administrator",
	colDisabled: "disabled isdisabled accountdisabled disabledat blocked isblocked blockedat blocksignin " +
		"blockcredential suspended issuspended suspendedat banned isbanned bannedat locked islocked lockedat " +
		"lockedout inactive deactivated deactivatedat archived accountlocked prohibitlogin",
	colEnabled: "enabled isenabled accountenabled active isactive status accountstatus userstatus newstatus " +
		"canlogin cansignin loginallowed signinallowed",
	colBannedUntil:   "banneduntil blockeduntil disableduntil lockeduntil suspendeduntil lockoutend",
	colExpires:       "accountexpires accountexpirationdate",
	colDeleted:       "deleted isdeleted deletedat deleteddatetime softdeletiontimestamp",
	colAnonymous:     "isanonymous",
	colEmailVerified: "emailverified isemailverified emailconfirmed emailconfirmedat emailverifiedat",
	colPhoneVerified: "phoneverified isphoneverified phonenumberverified phoneconfirmed phonenumberconfirmed " +
		"phoneconfirmedat phoneverifiedat",
}

type meaning struct {
	column column
	rank   int
}

var meanings = func() map[string]meaning {
	all := map[string]meaning{}
	for col, spellings := range headings {
		for rank, spelling := range strings.Fields(spellings) {
			all[spelling] = meaning{col, rank}
		}
	}
	return all
}()

var (
	oktaPrefix = regexp.MustCompile(`^(?:user|profile)\.`)
	remark     = regexp.MustCompile(`[(\[].*`) // as in "Phone (with country code)" or "Email [Required]"
	wordStart  = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

	// A heading that is not known may still say who is shut out, unless it is about something else.
	aboutStanding = regexp.MustCompile(`\b(?:ban|bann\w+|block(?:ed)?|(?:dis|en)abled?|suspen\w+|lock(?:ed|out)?|` +
		`(?:in)?active|deactiv\w+|status|delet\w+|expir\w+|termin\w+|archived|revoked|frozen|approved|control)\b`)
	// These count inside a word too, so they are sought in a heading's key.
	aboutShuttingOut = regexp.MustCompile(`locked|lockout|disabled|suspended|banned|deactivated|prohibit|` +
		`(?:can|cannot|may|no|deny|(?:allow|permit)[a-z]*)(?:log|sign)[io]n|` +
		`(?:log|sign)[io]n(?:is|not)?(?:allow|permit|denied|forbid|enabled)`)
	aboutSomethingElse = regexp.MustCompile(`\b(?:mfa|2fa|2sv|t?otp|factor|sms|e?mail|phone|password|token|sync|` +
		`last active|changed|notifications?|newsletter|marital|licen[cs]es?)\b`)
)

// wordsOf splits a heading at punctuation and capitals, into lower case.
func wordsOf(heading string) []string {
	heading = wordStart.ReplaceAllString(oktaPrefix.ReplaceAllString(heading, ""), "$1 $2")
	return strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func withoutRemark(heading string) string { return remark.ReplaceAllString(heading, "") }

// wholeKeyOf spells a heading as the table of headings does.
func wholeKeyOf(heading string) string { return strings.Join(wordsOf(heading), "") }

// keyOf is wholeKeyOf for what comes before any remark.
func keyOf(heading string) string { return wholeKeyOf(withoutRemark(heading)) }

// meaningOf looks a heading up with its remark, and then without.
func meaningOf(heading string) meaning {
	if whole, known := meanings[wholeKeyOf(heading)]; known {
		return whole
	}
	bare := meanings[keyOf(heading)]
	if bare.column == colUsername && aboutShuttingOut.MatchString(wholeKeyOf(heading)) {
		return meaning{} // "Login (disabled)" holds no usernames
	}
	return bare
}

// standings holds what a status column may say, and whether that shuts the user out.
var standings = map[string]bool{
	"": false, "active": false, "enabled": false, "provisioned": false, "pendinguseraction": false,
	"recovery": false, "passwordreset": false, "passwordexpired": false,
	"inactive": true, "disabled": true, "suspended": true, "blocked": true, "locked": true, "lockedout": true,
	"banned": true, "deactivated": true, "deprovisioned": true, "staged": true, "archived": true,
	"terminated": true, "deleted": true,
}

var withoutSpaces = strings.NewReplacer(" ", "", "_", "")

func standingOf(value string) (shutOut, known bool) {
	shutOut, known = standings[withoutSpaces.Replace(strings.ToLower(value))]
	return shutOut, known
}
