package send_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"holdfast/internal/send"
)

func reset(language string) send.Message {
	vars := map[string]string{"kind": "reset", "language": language, "token": "ABC234"}
	return send.Message{To: "+919876543210", Kind: "reset", Text: "words", Vars: vars}
}

func TestTheTemplateIsChosenByKindAndThenByLanguage(t *testing.T) {
	s := send.SMSSettings{Gateway: "http", URL: "/?to={{to}}&code={{code}}&id={{template}}"}
	s.Templates = map[string]string{
		"code": "code", "reset": "reset", "default": "default",
		"hi.default": "hi.default", "pt.reset": "pt.reset", "pt-PT.reset": "pt-PT.reset",
	}
	for _, c := range []struct{ kind, language, id, wordedIn string }{
		{"reset", "en", "reset", ""},
		{"reset", "hi", "reset", ""},
		{"reset", "pt-BR", "pt.reset", "pt"},
		{"reset", "pt-PT", "pt-PT.reset", "pt-PT"},
		{"hold", "hi", "hi.default", "hi"},
		{"hold", "pt", "default", ""},
	} {
		m := reset(c.language)
		m.Kind = c.kind
		equal(t, deliver(t, s, m).URL.Query().Get("id"), c.id)
		equal(t, s.TemplateLanguage(m), c.wordedIn)
	}
}

func TestEveryGatewayGetsTheTokenKindAndLanguage(t *testing.T) {
	for name, s := range gateways {
		s.Templates = map[string]string{"code": "t-code", "default": "t-other", "hi.reset": "t-hindi"}
		if name == "http" {
			s.URL = "/"
			s.Body = `{"to":"{{to}}","code":"{{code}}","id":"{{template}}",` +
				`"token":"{{token}}","kind":"{{kind}}","language":"{{language}}"}`
		}
		body, err := url.QueryUnescape(string(deliver(t, s, reset("hi")).body))
		must(t, err)
		for _, want := range []string{"t-hindi", `"token":"ABC234"`, `"kind":"reset"`, `"language":"hi"`} {
			if !strings.Contains(body, want) {
				t.Errorf("%s got no %s in %s", name, want, body)
			}
		}
	}
}

func TestTwilioTakesAnAPIKey(t *testing.T) {
	s := gateways["twilio"]
	s.APIKey = "SK456"
	r := deliver(t, s, text)
	user, password, _ := r.BasicAuth()
	equal(t, []string{r.URL.Path, user, password}, []string{"/2010-04-01/Accounts/AC123/Messages.json", "SK456", token})

	for _, swapped := range [][2]string{{"SK456", ""}, {"AC123", token}} {
		s.Account, s.APIKey = swapped[0], swapped[1]
		_, err := send.NewSMS(s)
		if err == nil || !strings.Contains(err.Error(), "api_key") || strings.Contains(err.Error(), token) {
			t.Errorf("%v: %v", swapped, err)
		}
	}
}

func TestTwilioCarriesACodeByWhatsApp(t *testing.T) {
	s := gateways["twilio"]
	s.From, s.CodesOnly = "whatsapp:+12025550100", true
	s.Templates = map[string]string{"code": "HX-code"}
	form, err := url.ParseQuery(string(deliver(t, s, text).body))
	must(t, err)
	var variables map[string]string
	must(t, json.Unmarshal([]byte(form.Get("ContentVariables")), &variables))
	equal(t, variables, map[string]string{"1": code})
	equal(t, []string{form.Get("To"), form.Get("ContentSid"), form.Get("Body")},
		[]string{"whatsapp:" + text.To, "HX-code", ""})
}

func TestAGatewayIsGivenOnlyTheCodesThatItCanWord(t *testing.T) {
	for _, c := range []struct {
		settings send.SMSSettings
		kinds    []string
	}{
		{send.SMSSettings{Gateway: "webhook"}, send.CodeKinds},
		{send.SMSSettings{Gateway: "http", Body: `{"say": "{{ text }}"}`}, send.CodeKinds},
		{send.SMSSettings{Gateway: "http", Body: `{"say": "{{code}}"}`}, []string{"code"}},
		{send.SMSSettings{Templates: map[string]string{"code": "a", "default": "b"}}, []string{"code"}},
		{send.SMSSettings{Templates: map[string]string{"code": "a", "approval": "b"}}, []string{"code", "approval"}},
	} {
		equal(t, c.settings.CodeKinds(), c.kinds)
	}
}
