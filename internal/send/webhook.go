package send

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Webhook posts JSON to one address, signed as Standard Webhooks specifies.
type Webhook struct {
	address string
	signer  *standardwebhooks.Webhook
}

// NewWebhook checks an address and a signing secret. Its errors call them url
// and secret.
func NewWebhook(address, secret string) (*Webhook, error) {
	if _, err := parseAddress(address); err != nil {
		return nil, err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 {
		return nil, errors.New(`secret must be whsec_ and the base64 of at least 24 random bytes; ` +
			`make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	if err != nil {
		return nil, err
	}
	return &Webhook{address, signer}, nil
}

// Post delivers a JSON body, and fails as a Sender does. Give the same id on
// every retry, so that the receiver can drop repeats.
func (w *Webhook) Post(ctx context.Context, id string, body []byte) error {
	now := time.Now() // the receiver compares it with a real clock
	signature, err := w.signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	r, err := request(ctx, "the webhook", http.MethodPost, w.address, header, body)
	if err != nil || r.ok() {
		return err
	}
	return r.refusal("the webhook")
}

type webhookGateway struct {
	hook      *Webhook
	templates templateIDs
}

func newWebhookGateway(s SMSSettings) (Sender, error) {
	hook, err := NewWebhook(s.URL, s.Secret)
	if err == nil && len(s.Templates) > 0 {
		err = s.checkTemplates()
	}
	if err != nil {
		return nil, err
	}
	return webhookGateway{hook, s.Templates}, nil
}

func (g webhookGateway) Send(ctx context.Context, m Message) error {
	others := maps.Clone(m.Vars)
	for _, name := range []string{"kind", "language", "code", "link", "token"} {
		delete(others, name)
	}
	body, err := json.Marshal(struct {
		To        string            `json:"to"`
		Kind      string            `json:"kind"`
		Language  string            `json:"language,omitempty"`
		Template  string            `json:"template,omitempty"`
		Text      string            `json:"text"`
		Code      string            `json:"code,omitempty"`
		Link      string            `json:"link,omitempty"`
		Token     string            `json:"token,omitempty"`
		Variables map[string]string `json:"variables,omitempty"`
	}{
		m.To, m.Kind, m.Vars["language"], g.templates.of(m), m.Text,
		m.Vars["code"], m.Vars["link"], m.Vars["token"], others,
	})
	if err != nil {
		return err
	}
	return g.hook.Post(ctx, m.ID, body)
}
