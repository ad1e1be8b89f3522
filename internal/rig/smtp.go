package rig

import (
	"errors"
	"io"
	"log"
	"net"
	"regexp"
	"strings"

	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-smtp"
)

// kindHeader is where a mail names its kind.
const kindHeader = "X-Holdfast-Kind"

var linkPattern = regexp.MustCompile(`https?://\S+`)

func (in *Inbox) startSMTP() (address string) {
	in.t.Helper()
	listener, err := new(net.ListenConfig).Listen(in.t.Context(), "tcp", "127.0.0.1:0")
	must(in.t, err)
	newSession := func(*smtp.Conn) (smtp.Session, error) { return &mailSession{inbox: in}, nil }
	server := smtp.NewServer(smtp.BackendFunc(newSession))
	server.Domain = "localhost"
	server.EnableSMTPUTF8 = true
	server.ErrorLog = log.New(io.Discard, "", 0) // a killed sender is no news
	go func() { _ = server.Serve(listener) }()   // ends when the listener closes
	in.t.Cleanup(func() {
		in.RestoreMail()
		_ = server.Close()
		_ = listener.Close()
	})
	return listener.Addr().String()
}

type mailSession struct {
	inbox      *Inbox
	recipients []string
}

func (s *mailSession) Reset()                               { s.recipients = nil }
func (s *mailSession) Logout() error                        { return nil }
func (s *mailSession) Mail(string, *smtp.MailOptions) error { return nil }

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	in := s.inbox
	var status int
	var hanging bool
	in.update(func() { status, hanging = in.mailStatus, in.mailHanging })
	if hanging {
		in.await(nil, func() bool { return !in.mailHanging })
		status = 451
	}
	if status != 0 {
		return &smtp.SMTPError{Code: status, Message: "not taken"}
	}
	s.recipients = append(s.recipients, to)
	return nil
}

// FailMail makes the mail server refuse every recipient with this SMTP status.
func (in *Inbox) FailMail(status int) {
	in.update(func() { in.mailStatus, in.mailHanging = status, false })
}

// HangMail makes the mail server stop answering. Mail caught by that is put off.
func (in *Inbox) HangMail() { in.update(func() { in.mailHanging = true }) }

// RestoreMail makes the mail server work again.
func (in *Inbox) RestoreMail() { in.FailMail(0) }

func (s *mailSession) Data(r io.Reader) error {
	m, err := readMail(r)
	if err != nil {
		return err
	}
	for _, to := range s.recipients {
		m.To = to
		s.inbox.deliver(m)
	}
	return nil
}

func readMail(r io.Reader) (m Message, err error) {
	reader, err := mail.CreateReader(r)
	if err != nil {
		return m, err
	}
	m.Header = reader.Header.Map()
	m.Kind = reader.Header.Get(kindHeader)
	m.Subject, err = reader.Header.Subject()
	if err != nil {
		return m, err
	}
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return m, nil
		} else if err != nil {
			return m, err
		}
		body, err := io.ReadAll(part.Body)
		if err != nil {
			return m, err
		}
		if strings.HasPrefix(part.Header.Get("Content-Type"), "text/html") {
			m.HTML = string(body)
		} else {
			m.Text = strings.ReplaceAll(string(body), "\r\n", "\n")
			m.Link = linkPattern.FindString(m.Text)
		}
	}
}
