package send

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	twilioQueueFull   = "21611"
	twilioMaxValidity = 10 * time.Hour
)

type twilio struct{ address, account, token, from string }

func newTwilio(s SMSSettings) (Sender, error) {
	switch {
	case !strings.HasPrefix(s.Account, "AC"):
		return nil, errors.New("account must be the Twilio account SID, which starts with AC")
	case s.Secret == "":
		return nil, errors.New("secret is missing; set it to the Twilio auth token")
	case s.From == "":
		return nil, errors.New("from is missing; set it to a Twilio number, a sender id or a messaging service SID")
	}
	address, err := vendorAddress(s.URL, "https://api.twilio.com", "/2010-04-01/Accounts/"+s.Account+"/Messages.json")
	if err != nil {
		return nil, err
	}
	return twilio{address, s.Account, s.Secret, s.From}, nil
}

func (t twilio) Send(ctx context.Context, m Message) error {
	form := url.Values{"To": {m.To}, "Body": {m.Text}}
	// A sender id may start with MG too, but has 11 characters at most.
	if strings.HasPrefix(t.from, "MG") && len(t.from) > 11 {
		form.Set("MessagingServiceSid", t.from)
	} else {
		form.Set("From", t.from)
	}
	if m.TTL > 0 {
		validity := min(max(m.TTL, time.Second), twilioMaxValidity)
		form.Set("ValidityPeriod", strconv.Itoa(int(validity.Seconds())))
	}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	basicAuth(header, t.account, t.token)
	r, err := request(ctx, "Twilio", http.MethodPost, t.address, header, []byte(form.Encode()))
	if err != nil {
		return err
	}

	var answer struct {
		SID          string      `json:"sid"`
		Code         json.Number `json:"code"`
		Message      string      `json:"message"`
		ErrorCode    json.Number `json:"error_code"`
		ErrorMessage string      `json:"error_message"`
	}
	_ = json.Unmarshal(r.body, &answer) // a proxy's error page leaves only the status to go by
	created := r.status == http.StatusCreated || (r.ok() && answer.SID != "")
	if created && answer.ErrorCode == "" {
		return nil
	}
	refusal := r.refusal("Twilio")
	if r.ok() {
		refusal.Reason = "Twilio did not queue the text"
	}
	code := string(cmp.Or(answer.Code, answer.ErrorCode))
	refusal.Permanent = refusal.Permanent && code != twilioQueueFull
	refusal.explain(code, cmp.Or(answer.Message, answer.ErrorMessage), m, t.token)
	return refusal
}
