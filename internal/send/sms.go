package send

import (
	"errors"
	"strings"
)

// SMSSettings chooses and configures one SMS gateway.
type SMSSettings struct {
	Gateway   string            `toml:"gateway" doc:"Who carries texts: twilio, msg91, webhook or http."`
	URL       string            `toml:"url" secret:"true" doc:"The address of a webhook or http gateway; for twilio and msg91 it replaces the vendor's own."`
	Secret    string            `toml:"secret" secret:"true" doc:"Twilio's auth token or API key secret, MSG91's auth key, the webhook's signing secret or the http gateway's credential."`
	Account   string            `toml:"account" doc:"Twilio's account SID, or the user name for an http gateway's Basic authentication."`
	APIKey    string            `toml:"api_key" doc:"The SID of a Twilio API key, to use in place of the account's auth token."`
	From      string            `toml:"from" doc:"The sending number, sender id or Twilio messaging service SID."`
	Templates map[string]string `toml:"templates" doc:"The vendor's template id for each kind of message. A key such as hi.code is for one language."`
	Method    string            `toml:"method" doc:"The http gateway's method; unless set, POST with a body and GET without."`
	Headers   map[string]string `toml:"headers" secret:"true" doc:"The http gateway's request headers, with placeholders."`
	Body      string            `toml:"body" secret:"true" doc:"The http gateway's request body, with placeholders."`
	Success   string            `toml:"success" doc:"A regular expression that the http gateway's reply must match, for vendors that report errors with status 200."`

	RegisteredWording bool `toml:"registered_wording" default:"false" doc:"Whether each text is worded exactly as holdfast templates prints it, for carriers that drop any other."`
	// CodesOnly says that the gateway is given only CodeKinds.
	CodesOnly bool `toml:"-"`
}

// NewSMS returns the gateway that s describes. An error starts with the key at
// fault; the caller adds the section.
func NewSMS(s SMSSettings) (Sender, error) {
	s.Secret = strings.TrimSpace(s.Secret) // a variable made with echo ends in a line break
	switch strings.ToLower(s.Gateway) {
	case "twilio":
		return newTwilio(s)
	case "msg91":
		return newMSG91(s)
	case "webhook":
		return newWebhookGateway(s)
	case "http":
		return newGeneric(s)
	}
	return nil, errors.New(`gateway must be "twilio", "msg91", "webhook" or "http"`)
}

// Kinds lists the values of Message.Kind.
var Kinds = []string{
	"code", "hold", "link", "invite", "confirm", "reset", "recover", "change", "added", "language", "new_browser",
	"frozen", "number_undone", "lifting_started", "lifting_cancelled", "verification", "welcome",
	"recovery_started", "recovery_reminder", "recovery_ready", "recovery_cancelled",
	"deletion_cancelled", "deleted", "app_password", "approval", "administered", "alert", "test",
}

// CodeKinds lists the kinds that carry a code.
var CodeKinds = []string{"code", "approval", "verification"}
