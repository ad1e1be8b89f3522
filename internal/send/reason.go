package send

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// unreachable describes a network failure in words of our own: err's can quote
// the address, with its credentials and the message.
func unreachable(ctx context.Context, peer string, err error) *Error {
	var (
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		notTLS      tls.RecordHeaderError
		network     net.Error
	)
	cause := "the connection failed"
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		cause = "the attempt was cancelled"
	case errors.As(err, &dns):
		cause = "its name did not resolve"
	case errors.As(err, &certificate):
		cause = "its certificate is expired, for another name or from an authority that is not trusted"
	case errors.As(err, &notTLS):
		cause = "it does not speak TLS on that port; check the scheme in url"
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = "it refused the connection"
	case ctx.Err() != nil, errors.As(err, &network) && network.Timeout():
		cause = "it did not answer in time"
	}
	return &Error{Reason: "could not reach " + peer + ": " + cause}
}

var (
	plainWord  = regexp.MustCompile(`^['"(]?([A-Z]{1,5}|[A-Za-z][a-z_]{0,15})['").,:!]{0,2}$`)
	vendorCode = regexp.MustCompile(`^\d{1,5}$`) // shorter than any sign-in code
)

// explain adds a vendor's error code and message to the reason. Vendors echo
// requests in any encoding, so a search for known secrets would not be enough:
// only ordinary words are kept, and none that is part of a secret.
func (e *Error) explain(code, message string, m Message, secret string) {
	if vendorCode.MatchString(code) {
		e.Reason += fmt.Sprintf(" (error %s)", code)
	}
	private := strings.ToLower(secret + " " + m.Vars["code"] + " " + m.Vars["link"])
	givesAway := func(word string) bool { return len(word) > 3 && strings.Contains(private, strings.ToLower(word)) }
	words := strings.Fields(message)
	words = words[:min(len(words), 30)]
	for i, word := range words {
		match := plainWord.FindStringSubmatch(word)
		if match == nil || givesAway(match[1]) {
			words[i] = "…"
		}
	}
	if len(words) > 0 {
		e.Reason += ": " + strings.Join(slices.Compact(words), " ")
	}
}
