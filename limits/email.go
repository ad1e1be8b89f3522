package limits

import (
	"net/mail"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// Mailbox is an email address. It is compared without case, but only its own server knows which
// spellings are one mailbox, so mail goes to the one that was given.
type Mailbox struct {
	ID    Identifier
	Given string // with its domain spelt as in ID; empty if it is ID
}

// Shown is the address as given, but for the case of A to Z, which no mail server in common use minds.
func (m Mailbox) Shown() string {
	if m.Given == "" {
		return string(m.ID)
	}
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, m.Given)
}

// ParseEmail is ParseMailbox for an address that is only compared or counted.
func (l *Limiter) ParseEmail(typed string) (Identifier, error) {
	address, err := l.ParseMailbox(typed)
	return address.ID, err
}

// ParseMailbox accepts only an email address whose domain has a dot, as all on the internet do.
// Parse asks less, so that an account which has another can still be named by it.
func (l *Limiter) ParseMailbox(typed string) (Mailbox, error) {
	if len(typed) > 4*maxIdentifier || !utf8.ValidString(typed) {
		return Mailbox{}, ErrEmail
	}
	id, local, err := parseEmail(clean(typed))
	folded, domain, _ := strings.Cut(string(id), "@")
	if err != nil || !strings.Contains(domain, ".") {
		return Mailbox{}, ErrEmail
	}
	if local == folded {
		return Mailbox{ID: id}, nil
	}
	return Mailbox{ID: id, Given: local + "@" + domain}, nil
}

// parseEmail also returns what stood before the @.
func parseEmail(typed string) (id Identifier, local string, err error) {
	parsed, err := mail.ParseAddress(strings.TrimPrefix(typed, "mailto:"))
	if err != nil {
		return "", "", ErrEmail
	}
	local, domain, _ := strings.Cut(parsed.Address, "@")
	// The domain is not folded: ß and ss name different domains, with different owners.
	domain, err = idna.Lookup.ToASCII(domain)
	if err != nil {
		return "", "", ErrEmail
	}
	address := fold(local) + "@" + domain
	if len(address) > maxIdentifier {
		return "", "", ErrEmail
	}
	// Reading it again refuses local parts that only stood inside quotes.
	if again, err := mail.ParseAddress(address); err != nil || again.Address != address {
		return "", "", ErrEmail
	}
	return Identifier(address), local, nil
}
