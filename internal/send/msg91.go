package send

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
)

const msg91TooSoon = "311" // the same text to the same number within 10 seconds

// msg91 sends variables only. The wording is registered with the vendor.
type msg91 struct {
	address, key, from string
	templates          templateIDs
}

func newMSG91(s SMSSettings) (Sender, error) {
	if s.Secret == "" {
		return nil, errors.New("secret is missing; set it to the MSG91 auth key")
	}
	if err := s.checkTemplates(); err != nil {
		return nil, err
	}
	address, err := vendorAddress(s.URL, "https://control.msg91.com", "/api/v5/flow/")
	if err != nil {
		return nil, err
	}
	return msg91{address, s.Secret, s.From, s.Templates}, nil
}

func (g msg91) Send(ctx context.Context, m Message) error {
	recipient := map[string]string{}
	maps.Copy(recipient, m.Vars)
	recipient["mobiles"] = strings.TrimPrefix(m.To, "+")
	body, err := json.Marshal(struct {
		Template   string              `json:"template_id"`
		Sender     string              `json:"sender,omitempty"`
		Recipients []map[string]string `json:"recipients"`
	}{g.templates.of(m), g.from, []map[string]string{recipient}})
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/json"}, "Authkey": {g.key}}
	r, err := request(ctx, "MSG91", http.MethodPost, g.address, header, body)
	if err != nil {
		return err
	}

	var answer struct {
		Type    string          `json:"type"`
		Message string          `json:"message"`
		Code    json.RawMessage `json:"code"` // a string or a number
	}
	_ = json.Unmarshal(r.body, &answer) // a proxy's error page leaves only the status to go by
	refusal := r.refusal("MSG91")
	if r.ok() {
		switch answer.Type {
		case "success":
			return nil
		case "error":
			refusal.Reason = "MSG91 refused the text"
		default:
			return &Error{Reason: "MSG91's reply was neither a success nor an error"}
		}
	}
	code := strings.Trim(string(answer.Code), `"`)
	refusal.Permanent = refusal.Permanent && code != msg91TooSoon
	refusal.explain(code, answer.Message, m, g.key)
	return refusal
}
