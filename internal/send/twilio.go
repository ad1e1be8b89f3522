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

// whatsApp starts both numbers of a message that Twilio is to carry by WhatsApp.
const whatsApp = "whatsapp:"

type twilio struct {
	address, user, token, from string
	templates                  templateIDs // content SIDs; with none, Twilio is sent the whole text
}

func newTwilio(s SMSSettings) (Sender, error) {
	switch {
	case !strings.HasPrefix(s.Account, "AC"):
		return nil, errors.New("account must be the Twilio account SID, which starts with AC; " +
			"an API key's SID goes in api_key")
	case s.APIKey != "" && !strings.HasPrefix(s.APIKey, "SK"):
		return nil, errors.New("api_key must be the SID of a Twilio API key, which starts with SK; " +
			"its secret goes in secret")
	case s.Secret == "":
		return nil, errors.New("secret is missing; set it to the Twilio auth token, or to the secret of api_key")
	case s.From == "":
		return nil, errors.New("from is missing; set it to a Twilio number, a sender id or a messaging service SID")
	}
	address, err := vendorAddress(s.URL, "https://api.twilio.com", "/2010-04-01/Accounts/"+s.Account+"/Messages.json")
	if err == nil && len(s.Templates) > 0 {
		err = s.checkTemplates()
	}
	if err != nil {
		return nil, err
	}
	return twilio{address, cmp.Or(s.APIKey, s.Account), s.Secret, s.From, s.Templates}, nil
}

// contentVariables fill a content template. Twilio refuses empty ones.
func (t twilio) contentVariables(m Message) string {
	variables := map[string]string{}
	if strings.HasPrefix(t.from, whatsApp) && (m.Kind == "code" || m.Kind == "verification") {
		variables["1"] = m.Vars["code"] // the only one that WhatsApp's authentication templates have
	} else {
		for _, name := range []string{"kind", "language", "code", "link", "token", "text"} {
			if m.Vars[name] != "" {
				variables[name] = m.Vars[name]
			}
		}
	}
	encoded, _ := json.Marshal(variables) // strings always marshal
	return string(encoded)
}

func (t twilio) form(m Message) url.Values {
	form := url.Values{"To": {m.To}}
	if strings.HasPrefix(t.from, whatsApp) {
		form.Set("To", whatsApp+m.To)
	}
	if template := t.templates.of(m); template != "" {
		form.Set("ContentSid", template)
		form.Set("ContentVariables", t.contentVariables(m))
	} else {
		form.Set("Body", m.Text)
	}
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
	return form
}

func (t twilio) Send(ctx context.Context, m Message) error {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	basicAuth(header, t.user, t.token)
	r, err := request(ctx, "Twilio", http.MethodPost, t.address, header, []byte(t.form(m).Encode()))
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
