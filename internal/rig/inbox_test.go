package rig

import (
	"net/http"
	"net/smtp"
	"strings"
	"testing"
)

func TestInboxTakesTextsAndCanFail(t *testing.T) {
	in := NewInbox(t)
	send := func(body string) int {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, in.SMSURL, strings.NewReader(body))
		reply, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Error(err)
			return 0
		}
		_ = reply.Body.Close()
		return reply.StatusCode
	}
	in.FailSMS(http.StatusServiceUnavailable)
	if status := send(`{}`); status != http.StatusServiceUnavailable {
		t.Errorf("a failing vendor answered %d", status)
	}
	in.HangSMS()
	hung := make(chan int)
	go func() { hung <- send(`{}`) }()
	Eventually(t, "the second attempt", func() bool { return in.SMSAttempts() == 2 })
	in.RestoreSMS()
	<-hung

	send(`{"to":"+12025550119","kind":"hold"}`)
	send(`{"to":"+12025550119","kind":"code","code":"1"}`)
	send(`{"to":"+12025550119","kind":"code","code":"2"}`)
	if got := in.Next("+12025550119", "code").Code + in.Next("", "code").Code; got != "12" || len(in.All("", "")) != 3 {
		t.Errorf("read %q from %v", got, in.All("", ""))
	}
}

func TestInboxDecodesMail(t *testing.T) {
	in := NewInbox(t)
	must(t, smtp.SendMail(in.SMTPAddr, nil, "server@example.com", []string{"owner@example.com"}, []byte(
		"Subject: =?UTF-8?q?Caf=C3=A9?=\r\nX-Holdfast-Kind: reset\r\nContent-Type: text/plain; charset=UTF-8\r\n"+
			"Content-Transfer-Encoding: quoted-printable\r\n\r\nOpen\r\nhttps://example.com/?a=3D=\r\nb\r\n")))
	if m := in.Next("owner@example.com", "reset"); m.Subject != "Café" || m.Link != "https://example.com/?a=b" {
		t.Errorf("%+v", m)
	}
}
