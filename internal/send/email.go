package send

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	netmail "net/mail"
	"net/textproto"
	"net/url"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/wneessen/go-mail"
	"golang.org/x/net/idna"
)

// EmailSettings configures the mail server.
type EmailSettings struct {
	URL      string `toml:"url" secret:"true" doc:"The mail server: smtp://host for mandatory STARTTLS, smtps://host for implicit TLS, or smtp+plain://host for a relay without encryption."`
	From     string `toml:"from" doc:"The sender, such as Holdfast <sign-in@example.com>."`
	Username string `toml:"username" doc:"The user name for the mail server, if it is not in url."`
	Password string `toml:"password" secret:"true" doc:"The password for the mail server, if it is not in url."`
	CAFile   string `toml:"ca_file" doc:"A PEM file of certificate authorities to trust for the mail server, in place of the system's."`
}

const (
	schemeStartTLS = "smtp"
	schemeTLS      = "smtps"
	schemePlain    = "smtp+plain"
)

var smtpPorts = map[string]string{schemeStartTLS: "587", schemeTLS: "465", schemePlain: "25"}

type mailer struct {
	scheme, host, port string
	username, password string
	ownName            string
	from               *netmail.Address
	tls                *tls.Config
}

// NewEmail returns a sender for the mail server that s describes, which it greets
// as ownHost. An error starts with the key at fault; the caller adds the section.
func NewEmail(s EmailSettings, ownHost string) (Sender, error) {
	u, err := url.Parse(s.URL)
	if err != nil || !namesMailServer(u) {
		return nil, errors.New("url must be smtp://host:port (STARTTLS), smtps://host:port (implicit TLS) " +
			"or smtp+plain://host:port (no encryption), " +
			"with nothing after the port; a password with punctuation goes in password")
	}
	password, _ := u.User.Password()
	m := &mailer{
		scheme: u.Scheme, host: u.Hostname(), port: cmp.Or(u.Port(), smtpPorts[u.Scheme]),
		username: cmp.Or(s.Username, u.User.Username()), password: cmp.Or(s.Password, password),
		tls: &tls.Config{ServerName: u.Hostname(), MinVersion: tls.VersionTLS12},
	}
	if strings.Contains(ownHost, ".") && net.ParseIP(ownHost) == nil {
		m.ownName = ownHost
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	m.from, err = parseSender(s.From)
	if err != nil {
		return nil, errors.New(`from must be one address, such as "Holdfast <sign-in@example.com>"`)
	}
	if s.CAFile != "" {
		m.tls.RootCAs, err = readAuthorities(s.CAFile)
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

func namesMailServer(u *url.URL) bool {
	knownScheme := smtpPorts[u.Scheme] != ""
	endsAtPort := len(u.Path) <= 1 && u.RawQuery == "" && u.Fragment == ""
	return knownScheme && u.Hostname() != "" && endsAtPort
}

// check refuses settings that cannot work, or that would expose the password.
func (s *mailer) check() error {
	port, err := strconv.ParseUint(s.port, 10, 16)
	switch {
	case err != nil || port == 0:
		return errors.New("url must have a port from 1 to 65535")
	case s.scheme == schemeStartTLS && port == 465:
		return errors.New("url names port 465, which takes implicit TLS; start it with smtps://")
	case (s.username == "") != (s.password == ""):
		return errors.New("username and password go together; set both or neither")
	case s.scheme == schemePlain && s.password != "":
		return errors.New("url would send the password unencrypted; " +
			"use smtp:// or smtps://, or remove the user name and password")
	}
	return nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("ca_file cannot be read: %w", err)
	}
	authorities := x509.NewCertPool()
	if found := authorities.AppendCertsFromPEM(pem); !found {
		return nil, errors.New("ca_file holds no certificate; it must be PEM, with a BEGIN CERTIFICATE line")
	}
	return authorities, nil
}

// Send uses a connection of its own, so that one slow mail delays no other.
func (s *mailer) Send(ctx context.Context, m Message) error {
	msg, err := s.compose(m)
	if err != nil {
		return &Error{Reason: "the recipient is not a valid email address", Permanent: true}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	options := []mail.Option{
		mail.WithTimeout(timeout), mail.WithTLSConfig(s.tls), mail.WithoutNoop(),
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) }),
	}
	if s.scheme != schemeStartTLS {
		options = append(options, mail.WithTLSPolicy(mail.NoTLS)) // no STARTTLS; implicit TLS is dial's job
	}
	// go-mail would give the machine's name, but SMTP asks for a full domain name and strict servers insist.
	if s.ownName != "" {
		options = append(options, mail.WithHELO(s.ownName))
	}
	if s.username != "" {
		options = append(options, mail.WithUsername(s.username), mail.WithPassword(s.password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	needsUTF8 := !isASCII(m.To + s.from.Address)
	if !needsUTF8 { // or every later server on the way would have to offer it too
		options = append(options, mail.WithoutSMTPUTF8())
	}
	client, err := mail.NewClient(s.host, options...)
	if err != nil {
		return err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return smtpRefusal(ctx, err)
	}
	// Once the server has taken the mail, a failed goodbye must not send it again.
	defer func() { _ = client.CloseWithSMTPClient(session) }()
	if offered, _ := session.Extension("SMTPUTF8"); needsUTF8 && !offered {
		const reason = "the mail server does not offer SMTPUTF8, which an address needs if it is not ASCII before the @"
		return &Error{Reason: reason, Permanent: true}
	}
	if err := client.SendWithSMTPClient(session, msg); err != nil && !msg.IsDelivered() {
		return smtpRefusal(ctx, err)
	}
	return nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// parseSender spells an international domain as punycode, which every server takes. Recipients come so spelt.
func parseSender(from string) (*netmail.Address, error) {
	sender, err := netmail.ParseAddress(from)
	if err != nil {
		return nil, err
	}
	at := strings.LastIndex(sender.Address, "@") + 1
	domain := sender.Address[at:]
	if !isASCII(domain) {
		domain, err = idna.Lookup.ToASCII(domain)
	}
	sender.Address = sender.Address[:at] + domain
	return sender, err
}

func (s *mailer) compose(m Message) (*mail.Msg, error) {
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	msg.FromMailAddress(s.from)
	msg.Subject(escapeHeader(m.Subject))
	msg.SetGenHeader("Auto-Submitted", "auto-generated")
	msg.SetGenHeader("X-Holdfast-Kind", m.Kind) // lets mail rules sort messages in any language
	if m.ID != "" {
		atDomain := s.from.Address[strings.LastIndex(s.from.Address, "@"):]
		msg.SetMessageIDWithValue(m.ID + atDomain)
	}
	msg.SetBodyString(mail.TypeTextPlain, m.Text)
	if m.HTML != "" {
		msg.AddAlternativeString(mail.TypeTextHTML, m.HTML)
	}
	return msg, msg.To(m.To)
}

// dial opens a connection that ends with ctx. Left to itself, go-mail heeds a
// context only while dialling, and leaves a connection open if signing in fails.
func (s *mailer) dial(ctx context.Context) (net.Conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.host, s.port))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := boundedConn{raw, io.LimitReader(raw, 4*maxReply)} // room for certificates too
	if s.scheme != schemeTLS {
		return conn, nil
	}
	secured := tls.Client(conn, s.tls)
	return secured, secured.HandshakeContext(ctx)
}

type boundedConn struct {
	net.Conn
	limited io.Reader
}

func (c boundedConn) Read(p []byte) (int, error) { return c.limited.Read(p) }

// smtpRefusal keeps the server's status codes and drops its words, in which spam
// filters quote the links that they dislike.
func smtpRefusal(ctx context.Context, err error) *Error {
	refused := func(what string, code int, enhanced string) *Error {
		reason := fmt.Sprintf("the mail server refused %s with %d %s", what, code, enhanced)
		return &Error{Reason: strings.TrimSpace(reason), Permanent: code >= 500}
	}
	var (
		sending *mail.SendError
		opening *textproto.Error
	)
	// go-mail marks the steps before sending only in its wording.
	authenticating := strings.Contains(err.Error(), "SMTP AUTH") || errors.Is(err, mail.ErrNoSupportedAuthDiscovered)
	switch {
	case errors.As(err, &sending) && sending.ErrorCode() != 0:
		what := "the message"
		switch sending.Reason {
		case mail.ErrSMTPMailFrom:
			what = "the sender"
		case mail.ErrSMTPRcptTo:
			what = "the recipient"
		}
		return refused(what, sending.ErrorCode(), sending.EnhancedStatusCode())
	case errors.As(err, &opening) && authenticating:
		return refused("the user name and password", opening.Code, "")
	case errors.As(err, &opening):
		return refused("the connection", opening.Code, "")
	case strings.Contains(err.Error(), "does not support STARTTLS"):
		const reason = "the mail server does not offer STARTTLS; " +
			"for a trusted relay without it, start url with smtp+plain://"
		return &Error{Reason: reason, Permanent: true}
	case authenticating && ctx.Err() == nil:
		return &Error{Reason: "could not sign in to the mail server; check that it takes a user name and password"}
	}
	return unreachable(ctx, "the mail server", err)
}
