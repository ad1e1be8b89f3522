package send_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/emersion/go-smtp"

	"holdfast/internal/send"
)

// utf8Session also notes whether the sender asked for SMTPUTF8.
type utf8Session struct {
	*mailSession
	asked chan<- bool
}

func (s utf8Session) Mail(from string, options *smtp.MailOptions) error {
	s.asked <- options.UTF8
	return s.mailSession.Mail(from, options)
}

func TestSMTPUTF8IsUsedOnlyWhereNeededAndOffered(t *testing.T) {
	for _, c := range []struct {
		to                     string
		offered, needed, taken bool
	}{
		{to: "weiß@example.com", offered: true, needed: true, taken: true},
		{to: "weiß@example.com", needed: true},
		{to: "Owner@xn--strae-oqa.example", offered: true, taken: true},
		{to: "Owner@xn--strae-oqa.example", taken: true},
	} {
		inbox, asked := make(chan envelope, 1), make(chan bool, 1)
		server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
			return utf8Session{&mailSession{conn: conn, inbox: inbox}, asked}, nil
		}))
		server.EnableSMTPUTF8 = c.offered
		listener := listen(t)
		go func() { _ = server.Serve(listener) }()

		settings := send.EmailSettings{URL: "smtp+plain://" + listener.Addr().String(), From: "sign-in@bücher.example"}
		err := post(t.Context(), t, settings, c.to)
		if !c.taken {
			refusal, _ := errors.AsType[*send.Error](err)
			if refusal == nil || !refusal.Permanent || !strings.Contains(refusal.Reason, "SMTPUTF8") || len(asked) > 0 {
				t.Errorf("%+v: got %v", c, err)
			}
			continue
		}
		must(t, err)
		got := <-inbox
		equal(t, got.to, c.to)
		equal(t, got.from, "sign-in@xn--bcher-kva.example")
		equal(t, <-asked, c.needed)
		if !strings.Contains(string(got.data), "To: <"+c.to+">") {
			t.Errorf("%s is not in the header:\n%s", c.to, got.data)
		}
	}
}
