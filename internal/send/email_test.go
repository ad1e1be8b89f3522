package send_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"mime"
	"mime/multipart"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"holdfast/internal/send"
)

var letter = send.Message{
	ID: "msg_1", To: "owner@example.com", Kind: "reset", Subject: "Réinitialiser\r\nBcc: intruder@example.com",
	Text: "Open " + link + "\r\n.\r\nनमस्ते", HTML: `<a href="` + link + `">Open</a>`,
}

type envelope struct {
	greeting, user, from, to string
	encrypted                bool
	data                     []byte
}

// mailSession answers by recipient: unknown@, busy@ and spam@ are refused.
type mailSession struct {
	envelope
	conn  *smtp.Conn
	inbox chan<- envelope
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if password != token {
			return &smtp.SMTPError{Code: 535, Message: "wrong password " + password}
		}
		s.user = user
		return nil
	}), nil
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	s.greeting, s.from = s.conn.Hostname(), from
	_, s.encrypted = s.conn.TLSConnectionState()
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.to += to
	switch to {
	case "unknown@example.com":
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 1, 1}, Message: "no such user"}
	case "busy@example.com":
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	}
	return nil
}

func (s *mailSession) Data(r io.Reader) (err error) {
	if s.to == "spam@example.com" {
		return &smtp.SMTPError{Code: 554, Message: "listed address " + link}
	}
	s.data, err = io.ReadAll(r)
	s.inbox <- s.envelope
	return err
}

// Reset hangs up on abrupt@ once the mail has been accepted.
func (s *mailSession) Reset() {
	if s.to == "abrupt@example.com" {
		_ = s.conn.Conn().Close()
	}
}

func (s *mailSession) Logout() error { return nil }

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// mailServer starts a server for the scheme, and returns settings that reach it.
func mailServer(t *testing.T, scheme string) (send.EmailSettings, <-chan envelope) {
	t.Helper()
	donor := httptest.NewTLSServer(nil) // for its certificate, which is good for loopback
	donor.Close()
	secure := &tls.Config{Certificates: donor.TLS.Certificates}
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	must(t, os.WriteFile(caFile, authority, 0o600))

	inbox := make(chan envelope, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		return &mailSession{conn: c, inbox: inbox}, nil
	}))
	server.ErrorLog = log.New(io.Discard, "", 0)
	listener, user := listen(t), "mailer:"+token+"@"
	switch scheme {
	case "smtp":
		server.TLSConfig = secure
	case "smtps":
		listener = tls.NewListener(listener, secure)
	default:
		user = ""
	}
	go func() { _ = server.Serve(listener) }()
	address := scheme + "://" + user + listener.Addr().String()
	return send.EmailSettings{URL: address, From: "Holdfast <sign-in@example.com>", CAFile: caFile}, inbox
}

func post(ctx context.Context, t *testing.T, s send.EmailSettings, to string) error {
	t.Helper()
	sender, err := send.NewEmail(s, "auth.example.com")
	must(t, err)
	m := letter
	m.To = cmp.Or(to, m.To)
	return sender.Send(ctx, m)
}

func TestMailArrives(t *testing.T) {
	for scheme, user := range map[string]string{"smtp": "mailer", "smtps": "mailer", "smtp+plain": ""} {
		t.Run(scheme, func(t *testing.T) {
			s, inbox := mailServer(t, scheme)
			must(t, post(t.Context(), t, s, ""))
			got := <-inbox
			encrypted := scheme != "smtp+plain"
			want := envelope{"auth.example.com", user, "sign-in@example.com", letter.To, encrypted, got.data}
			equal(t, got, want)

			msg, err := mail.ReadMessage(bytes.NewReader(got.data))
			must(t, err)
			subject, err := new(mime.WordDecoder).DecodeHeader(msg.Header.Get("Subject"))
			must(t, err)
			media, params, err := mime.ParseMediaType(msg.Header.Get("Content-Type"))
			must(t, err)
			equal(t, []string{subject, msg.Header.Get("Bcc"), msg.Header.Get("Message-ID"), media},
				[]string{"Réinitialiser Bcc: intruder@example.com", "", "<msg_1@example.com>", "multipart/alternative"})
			parts := multipart.NewReader(msg.Body, params["boundary"])
			for _, want := range []string{letter.Text, letter.HTML} {
				part, err := parts.NextPart()
				must(t, err)
				body, err := io.ReadAll(part)
				must(t, err)
				equal(t, string(body), want)
			}
		})
	}
}

func TestMailRefusals(t *testing.T) {
	ctx := t.Context()
	s, _ := mailServer(t, "smtp")
	refused(t, post(ctx, t, s, "unknown@example.com"), true, "the recipient with 550 5.1.1")
	refused(t, post(ctx, t, s, "busy@example.com"), false, "the recipient with 451")
	refused(t, post(ctx, t, s, "spam@example.com"), true, "the message with 554")
	refused(t, post(ctx, t, s, "a@example.com\r\nRCPT TO:<b@example.com>"), true, "not a valid email address")
	s.Password = token + "!"
	refused(t, post(ctx, t, s, ""), true, "the user name and password with 535")
}

func TestMailNeverFallsBackToLessSecurity(t *testing.T) {
	for _, scheme := range []string{"smtp", "smtps"} {
		s, _ := mailServer(t, scheme)
		s.CAFile = ""
		refused(t, post(t.Context(), t, s, ""), false, "certificate")
	}
	s, inbox := mailServer(t, "smtp+plain")
	address := strings.TrimPrefix(s.URL, "smtp+plain")
	s.URL = "smtp" + address
	refused(t, post(t.Context(), t, s, ""), true, "does not offer STARTTLS")
	s.URL = "smtps" + address
	refused(t, post(t.Context(), t, s, ""), false, "does not speak TLS")
	equal(t, len(inbox), 0)
}

func TestAcceptedMailIsNotRetried(t *testing.T) {
	s, inbox := mailServer(t, "smtp+plain")
	must(t, post(t.Context(), t, s, "abrupt@example.com"))
	equal(t, len(inbox), 1)
}

func TestCancellingLeavesASilentMailServer(t *testing.T) {
	listener := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, "220 ready\r\n")
			_, _ = conn.Read(make([]byte, 1))
			cancel()
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	settings := send.EmailSettings{URL: "smtp://" + listener.Addr().String(), From: "a@example.com"}
	refused(t, post(ctx, t, settings, ""), false, "cancelled")
}

func TestEmailSettingsErrorsStartWithTheKey(t *testing.T) {
	for s, want := range map[send.EmailSettings]string{
		{URL: "mail.example.com:587"}:                                               "url must be",
		{URL: "smtp://user:25#" + token + "@example.com"}:                           "url must be",
		{URL: "smtp://example.com?tls=off"}:                                         "url must be",
		{URL: "smtp://example.com:99999"}:                                           "url must have a port",
		{URL: "smtp://example.com:465"}:                                             "url names port 465",
		{URL: "smtp+plain://user:" + token + "@example.com"}:                        "url would send the password",
		{URL: "smtp://user@example.com"}:                                            "username and password",
		{URL: "smtp://example.com", From: "Holdfast"}:                               "from must",
		{URL: "smtp://example.com", From: "a@example.com", CAFile: "missing.pem"}:   "ca_file cannot be read",
		{URL: "smtp://example.com", From: "a@example.com", CAFile: "email_test.go"}: "ca_file holds no certificate",
	} {
		_, err := send.NewEmail(s, "auth.example.com")
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: got %v, want %q", s.URL, err, want)
		}
	}
}
