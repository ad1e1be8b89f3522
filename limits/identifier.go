package limits

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"holdfast/internal/problem"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Identifier is a username, email address or phone number in its one spelling.
// Every counter and every account look-up uses this form.
type Identifier string

const (
	maxIdentifier = 254 // bytes
	maxUsername   = 64  // characters
)

// Reasons why text is not the identifier that was asked for.
var (
	ErrIdentifier = problem.Invalid(problem.Identifier, "bad_identifier",
		"not a username, email address or phone number")
	ErrUsername = problem.Invalid(problem.Username, "bad_username",
		"a username has 1 to 64 letters, digits, dots, dashes or underscores, and is not a phone number")
	ErrEmail = problem.Invalid(problem.Email, "bad_email",
		"not an email address such as name@example.com")
	ErrPhone = problem.Invalid(problem.Phone, "bad_phone",
		"not a valid phone number; start it with + and the country code")
	ErrNoSuchPhone = problem.Invalid(problem.Phone, "no_such_phone",
		"not a valid phone number; check its country code and its digits")
	ErrSpaces     = problem.Invalid(problem.Identifier, "identifier_has_spaces", "a username has no spaces")
	ErrTooLong    = problem.Invalid(problem.Identifier, "identifier_too_long", "a username has at most 64 characters")
	ErrCharacters = problem.Invalid(problem.Identifier, "identifier_characters",
		"a username has only letters, digits, dots, dashes and underscores")

	ErrUsernameSpaces  = problem.Invalid(problem.Username, "username_has_spaces", "a username has no spaces")
	ErrUsernameTooLong = problem.Invalid(problem.Username, "username_too_long",
		"a username has at most 64 characters")
	ErrUsernameIsContact = problem.Invalid(problem.Username, "username_is_contact",
		"a username cannot be an email address or a phone number")
)

// IsPhone reports whether it is an E.164 number.
func (id Identifier) IsPhone() bool { return strings.HasPrefix(string(id), "+") && !id.IsEmail() }

// IsEmail reports whether it is an email address.
func (id Identifier) IsEmail() bool { return strings.Contains(string(id), "@") }

// mailbox spells an identifier for counting what is sent to it. Most mail servers deliver
// name+anything to name, and Gmail also ignores dots. It is never used to find an account.
func (id Identifier) mailbox() string {
	name, domain, isEmail := strings.Cut(string(id), "@")
	if !isEmail {
		return string(id)
	}
	name, _, _ = strings.Cut(name, "+")
	domain = strings.TrimSuffix(domain, ".")
	if domain == "gmail.com" || domain == "googlemail.com" {
		return strings.ReplaceAll(name, ".", "") + "@gmail.com"
	}
	return name + "@" + domain
}

// Parse is the one normaliser. It reads whatever someone typed to name an account.
func (l *Limiter) Parse(typed string) (Identifier, error) {
	if len(typed) > 4*maxIdentifier {
		return "", ErrTooLong
	}
	if !utf8.ValidString(typed) {
		return "", ErrIdentifier
	}
	typed = clean(typed)
	if strings.Contains(typed, "@") {
		id, _, err := parseEmail(typed)
		return id, err
	}
	typed = fold(typed)
	phone, isPhone := readPhone(typed, l.options.Region)
	if phone.knownAsWritten {
		return phone.ID, nil
	}
	// Other digits are a number only if they cannot be a username, as a staff number can.
	err := checkUsername(typed)
	if err != nil && isPhone {
		return phone.ID, nil
	}
	if err != nil {
		return "", err
	}
	return Identifier(strings.Clone(typed)), nil // without the padding that it may have been cut from
}

// checkUsername says why text that is neither an address nor a valid number is no username either.
func checkUsername(typed string) error {
	wellSpelt := !strings.ContainsFunc(typed, notInUsername)
	switch {
	case typed == "":
		return ErrIdentifier
	case utf8.RuneCountInString(typed) > maxUsername:
		return ErrTooLong
	case wellSpelt:
		return nil
	case LooksLikePhone(typed):
		return phoneError(typed)
	case strings.ContainsFunc(typed, unicode.IsSpace):
		return ErrSpaces
	}
	return ErrCharacters
}

// ParseUsername accepts only a username.
func (l *Limiter) ParseUsername(typed string) (Identifier, error) {
	id, err := l.Parse(typed)
	switch {
	case errors.Is(err, ErrSpaces):
		return "", ErrUsernameSpaces
	case errors.Is(err, ErrTooLong):
		return "", ErrUsernameTooLong
	case err != nil:
		return "", ErrUsername
	case id.IsEmail() || id.IsPhone():
		return "", ErrUsernameIsContact
	}
	return id, nil
}

// clean drops width, and the spaces and invisible marks that copying a contact adds.
func clean(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, text)
	return strings.TrimSpace(norm.NFKC.String(text))
}

// Prefix spells the start of an identifier as Parse would spell the whole.
func (l *Limiter) Prefix(typed string) string {
	if id, err := l.Parse(typed); err == nil {
		return string(id)
	}
	typed = fold(typed)
	if strings.HasPrefix(typed, "+") {
		return Digits(typed)
	}
	return typed
}

// fold drops case. Lowering last settles the scripts whose folding swaps case each time.
func fold(text string) string {
	return norm.NFKC.String(strings.ToLower(cases.Fold().String(text)))
}

func notInUsername(r rune) bool {
	return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune("._-", r)
}

// Digits drops spaces and dashes, and respells any script's digits in ASCII.
func Digits(typed string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) || unicode.In(r, unicode.Dash, unicode.Cf):
			return -1
		case r >= utf8.RuneSelf && unicode.IsDigit(r):
			// Unicode lays digits out in unbroken runs of ten, from zero.
			zero := r
			for unicode.IsDigit(zero - 1) {
				zero--
			}
			return '0' + (r-zero)%10
		}
		return r
	}, typed)
}
