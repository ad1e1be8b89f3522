package send_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"holdfast/internal/send"
)

const (
	code       = "493817"
	link       = "https://sign-in.example.com/l/Zk3qTokenX9"
	token      = "opensesame"
	hookSecret = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
	awkward    = "a \"b\" \\ & c=d+e <f> 'g' 100% {{secret}} /?# नमस्ते\n@example.com #" + code
)

var text = send.Message{
	ID: "msg_1", To: "+12025550119", Kind: "code", Text: awkward, TTL: 290 * time.Second,
	Vars: map[string]string{"code": code, "link": link, "minutes": "5"},
}

var gateways = map[string]send.SMSSettings{
	"twilio": {Gateway: "twilio", Account: "AC123", Secret: token, From: "+12025550100"},
	"msg91": {
		Gateway: "msg91", Secret: token + "\n", From: "HLDFST",
		Templates: map[string]string{"code": "t-code", "default": "t-other"},
	},
	"webhook": {Gateway: "webhook", Secret: hookSecret},
	"http": {
		Gateway: "http", URL: "/send?key={{secret}}&to={{to}}&text={{text}}", Secret: token, Success: "success",
	},
}

type received struct {
	*http.Request
	body []byte
}

// vendor gives one reply to every request, at the address that s.URL continues.
func vendor(t testing.TB, s send.SMSSettings, status int, reply string) (send.Sender, <-chan received) {
	t.Helper()
	requests := make(chan received, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- received{r, body}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + s.URL
	sender, err := send.NewSMS(s)
	must(t, err)
	return sender, requests
}

func deliver(t *testing.T, s send.SMSSettings, m send.Message) received {
	t.Helper()
	sender, requests := vendor(t, s, http.StatusCreated, `{"sid":"SM1","error_code":null,"type":"success"}`)
	must(t, sender.Send(t.Context(), m))
	return <-requests
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func refused(t *testing.T, err error, permanent bool, reason string) {
	t.Helper()
	var refusal *send.Error
	if !errors.As(err, &refusal) || refusal.Permanent != permanent || !strings.Contains(refusal.Reason, reason) {
		t.Fatalf("got %#v, want permanent=%v and %q", err, permanent, reason)
	}
	secrets := []string{
		code, "TokenX9", token, "127.0.0.1", "2025550119", base64.StdEncoding.EncodeToString([]byte(token)),
	}
	for _, secret := range secrets {
		if strings.Contains(refusal.Reason, secret) {
			t.Errorf("%q gives away %q", refusal.Reason, secret)
		}
	}
}

func TestTwilio(t *testing.T) {
	s := gateways["twilio"]
	r := deliver(t, s, text)
	user, password, _ := r.BasicAuth()
	want := []string{"POST", "/2010-04-01/Accounts/AC123/Messages.json", "AC123", token}
	equal(t, []string{r.Method, r.URL.Path, user, password}, want)
	form, _ := url.ParseQuery(string(r.body))
	equal(t, form, url.Values{"To": {text.To}, "From": {s.From}, "Body": {awkward}, "ValidityPeriod": {"290"}})

	s.From = "MG" + strings.Repeat("0", 32)
	form, _ = url.ParseQuery(string(deliver(t, s, send.Message{To: text.To, Text: "x", TTL: 168 * time.Hour}).body))
	equal(t, form, url.Values{
		"To": {text.To}, "MessagingServiceSid": {s.From}, "Body": {"x"}, "ValidityPeriod": {"36000"},
	})
}

func TestMSG91(t *testing.T) {
	for kind, template := range map[string]string{"code": "t-code", "hold": "t-other"} {
		message := send.Message{To: "+919876543210", Kind: kind, Vars: map[string]string{"code": code}}
		r := deliver(t, gateways["msg91"], message)
		equal(t, []string{r.URL.Path, r.Header.Get("authkey"), string(r.body)}, []string{"/api/v5/flow/", token,
			`{"template_id":"` + template + `","sender":"HLDFST",` +
				`"recipients":[{"code":"493817","mobiles":"919876543210"}]}`})
	}
}

func TestWebhookIsSigned(t *testing.T) {
	r := deliver(t, gateways["webhook"], text)
	verifier, err := standardwebhooks.NewWebhook(hookSecret)
	must(t, err)
	must(t, verifier.Verify(r.body, r.Header))
	equal(t, r.Header.Get("webhook-id"), "msg_1")
	var got map[string]any
	must(t, json.Unmarshal(r.body, &got))
	equal(t, got, map[string]any{
		"to": text.To, "kind": "code", "text": awkward, "code": code, "link": link,
		"variables": map[string]any{"minutes": "5"},
	})

	r = deliver(t, gateways["webhook"], send.Message{ID: "msg_2", To: text.To, Kind: "test", Text: "x"})
	equal(t, string(r.body), `{"to":"+12025550119","kind":"test","text":"x"}`)
}

func TestHTTPGatewayEscapesForEachPlace(t *testing.T) {
	s := send.SMSSettings{
		Gateway: "http", URL: "/{{text}}?to={{to}}&text={{ text }}", Account: "user", Secret: token,
		Headers: map[string]string{"x-text": "{{text}}"},
	}
	r := deliver(t, s, text)
	user, password, _ := r.BasicAuth()
	equal(t, []string{r.Method, r.URL.Path, r.Header.Get("X-Text"), user, password},
		[]string{"GET", "/" + awkward, strings.ReplaceAll(awkward, "\n", " "), "user", token})
	equal(t, r.URL.Query(), url.Values{"to": {text.To}, "text": {awkward}})

	type payload struct{ To, Text string }
	for _, c := range []struct {
		contentType, body string
		decode            func([]byte, any) error
	}{
		{"", `{"to":"{{to_digits}}","text":"{{text}}","more":{"a":{"b":1}}}`, json.Unmarshal},
		{"text/xml; charset=utf-8", `<sms><To>{{to_digits}}</To><Text>{{text}}</Text></sms>`, xml.Unmarshal},
		{"application/x-www-form-urlencoded", `to={{to_digits}}&text={{text}}`, func(body []byte, into any) error {
			form, err := url.ParseQuery(string(body))
			*into.(*payload) = payload{form.Get("to"), form.Get("text")}
			return err
		}},
	} {
		headers := map[string]string{"content-type": c.contentType}
		r := deliver(t, send.SMSSettings{Gateway: "http", Body: c.body, Headers: headers}, text)
		var got payload
		must(t, c.decode(r.body, &got))
		equal(t, got, payload{"12025550119", awkward})
		equal(t, r.Method, "POST")
	}
}

func FuzzHTTPGatewayKeepsTextAsText(f *testing.F) {
	f.Add(awkward)
	f.Add("\x00\r\n\u2028\",\"to\":\"1")
	sender, requests := vendor(f, send.SMSSettings{
		Gateway: "http", URL: "/?text={{text}}", Body: `{"to":"{{to}}","text":"{{text}}"}`,
		Headers: map[string]string{"X-Text": "{{text}}"},
	}, http.StatusOK, "")
	f.Fuzz(func(t *testing.T, words string) {
		words = string([]rune(words[:min(len(words), 2000)]))
		must(t, sender.Send(t.Context(), send.Message{To: text.To, Text: words}))
		r := <-requests
		var got map[string]string
		must(t, json.Unmarshal(r.body, &got))
		equal(t, got, map[string]string{"to": text.To, "text": words})
		equal(t, r.URL.Query(), url.Values{"text": {words}})
	})
}

func TestStatusDecidesWhetherToRetry(t *testing.T) {
	echo := fmt.Sprintf(`{"type":"error","code":%s,"message":"Bad %s, key=%s %s %s %s %s %s"}`,
		code, token, token, base64.StdEncoding.EncodeToString([]byte(token)),
		link, url.QueryEscape(link), code, text.To)
	for name, s := range gateways {
		statuses := map[int]bool{
			302: true, 307: true, 400: true, 401: true, 410: true, 408: false, 429: false, 503: false,
		}
		for status, permanent := range statuses {
			t.Run(fmt.Sprint(name, status), func(t *testing.T) {
				sender, requests := vendor(t, s, status, echo)
				refused(t, sender.Send(t.Context(), text), permanent, fmt.Sprint("answered ", status))
				equal(t, len(requests), 1)
			})
		}
	}
}

func TestVendorErrors(t *testing.T) {
	for _, c := range []struct {
		gateway       string
		status        int
		reply, reason string
		permanent     bool
	}{
		{
			"twilio", 400, `{"code":21211,"message":"The 'To' number +12025550119 is not valid.","status":400}`,
			"(error 21211): The 'To' number … is not valid.", true,
		},
		{"twilio", 400, `{"code":21611}`, "21611", false},
		{
			"twilio", 201, `{"sid":"SM1","status":"failed","error_code":30007}`,
			"did not queue the text (error 30007)", true,
		},
		{"twilio", 200, `<html>`, "did not queue", true},
		{
			"msg91", 200, `{"type":"error","message":"Authentication failure","code":"207"}`,
			"(error 207): Authentication failure", true,
		},
		{"msg91", 200, `{"type":"error","code":311}`, "311", false},
		{"msg91", 200, `<html>`, "neither", false},
		{"http", 200, "ERR " + code, "did not match", true},
		{"http", 200, strings.Repeat(" ", 1<<20) + "success", "did not match", true},
	} {
		sender, _ := vendor(t, gateways[c.gateway], c.status, c.reply)
		refused(t, sender.Send(t.Context(), text), c.permanent, c.reason)
	}
}

func TestNetworkFailuresPassAndHideTheAddress(t *testing.T) {
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer hangUp.Close()
	s := gateways["http"]
	s.URL = hangUp.URL + s.URL
	sender, err := send.NewSMS(s)
	must(t, err)
	refused(t, sender.Send(t.Context(), text), false, "the connection failed")

	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	refused(t, sender.Send(ctx, text), false, "did not answer in time")
}

func TestConnectionsAreReused(t *testing.T) {
	sender, requests := vendor(t, gateways["webhook"], http.StatusOK, "thanks")
	must(t, sender.Send(t.Context(), text))
	must(t, sender.Send(t.Context(), text))
	equal(t, (<-requests).RemoteAddr, (<-requests).RemoteAddr)
}

func TestSMSSettingsErrorsStartWithTheKey(t *testing.T) {
	type settings = send.SMSSettings
	for _, c := range []struct {
		gateway, want string
		spoil         func(*settings)
	}{
		{"twilio", "gateway must", func(s *settings) { s.Gateway = "twillio" }},
		{"twilio", "account must", func(s *settings) { s.Account = token }},
		{"twilio", "secret is missing", func(s *settings) { s.Secret = "" }},
		{"twilio", "from is missing", func(s *settings) { s.From = "" }},
		{"twilio", "url must", func(s *settings) { s.URL = "user:" + token + "@example.com" }},
		{"msg91", "templates.code is missing", func(s *settings) { delete(s.Templates, "code") }},
		{"msg91", "templates has no id for hold, link", func(s *settings) { delete(s.Templates, "default") }},
		{"msg91", "templates.hlod is not", func(s *settings) { s.Templates["hlod"] = "x" }},
		{"webhook", "secret must", func(s *settings) { s.Secret = token }},
		{"webhook", "secret must", func(s *settings) { s.Secret = "whsec_c2hvcnQ=" }},
		{"http", "url must", func(s *settings) { s.URL = "https://{{to}}.example.com/{{text}}" }},
		{"http", "url has a #", func(s *settings) { s.URL += "&password=a#b" }},
		{"http", "url has the unknown placeholder {{.Text}}", func(s *settings) { s.URL += "{{.Text}}" }},
		{"http", "url or body must say who", func(s *settings) { s.URL = "https://example.com/{{text}}" }},
		{"http", "templates.code is missing", func(s *settings) { s.URL += "{{template}}" }},
		{"http", "body must be JSON", func(s *settings) { s.Body = `{"text":{{text}}}` }},
		{"http", "headers must", func(s *settings) { s.Headers = map[string]string{"Key: " + token: ""} }},
		{"http", "method must", func(s *settings) { s.Method = "SEND" }},
		{"http", "success must", func(s *settings) { s.Success = "(" }},
	} {
		s := gateways[c.gateway]
		s.URL, s.Templates = "https://example.com"+s.URL, maps.Clone(s.Templates)
		c.spoil(&s)
		_, err := send.NewSMS(s)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || strings.Contains(err.Error(), token) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTerminal(t *testing.T) {
	var out strings.Builder
	message := send.Message{To: text.To, Kind: "code", Text: "\x1b[2Jcode\r\n" + code}
	must(t, send.NewTerminal(&out).Send(t.Context(), message))
	equal(t, out.String(), "\nMessage to +12025550119 (code):\n    [2Jcode\n    493817\n\n")
}
