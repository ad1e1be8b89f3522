package tests

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/cmd/holdfast/internal/cli"
	"holdfast/internal/rig"
	"holdfast/internal/send"
)

const byWhatsApp = "Get the code by WhatsApp"

// withWhatsApp returns a second gateway, and the settings that name it.
func withWhatsApp(t testing.TB) (*rig.Inbox, []string) {
	second := rig.NewInbox(t)
	return second, []string{
		"SMS_FALLBACK_GATEWAY=webhook", "SMS_FALLBACK_URL=" + second.SMSURL, "SMS_FALLBACK_SECRET=" + webhookSecret,
		"SMS_FALLBACK_NAME=WhatsApp",
	}
}

func TestATextedLinkChangesOnlyAfterItsQuestionMark(t *testing.T) {
	t.Parallel()
	s := start(t, "LOG_LEVEL=debug")
	s.AddOwner()
	s.Visitor().Post("/reset", "identifier", ownerPhone)
	text := s.Inbox.Next(ownerPhone, "reset")
	fits := regexp.MustCompile(`^[A-Z2-7]{26}$`).MatchString(text.Token)
	if !fits || text.Link != s.URL+"/l?"+text.Token || !strings.HasSuffix(text.Text, " "+text.Link) {
		t.Fatalf("%+v", text)
	}
	for _, link := range []string{text.Link, text.Link + "=&from=carrier", text.Link + ".", "/link/" + text.Token} {
		page := s.Visitor().Get(link).WantText("Reset your password")
		if policy := page.Header.Get("Referrer-Policy"); policy != "same-origin" {
			t.Errorf("%s may be told to other sites: %q", link, policy)
		}
	}
	s.Visitor().Get("/l?INVENTED").WantStatus(http.StatusGone)
	for _, link := range []string{"/l", "/l?", "/l?/other.example", "/l?../account"} {
		s.Visitor().Get(link).WantPath("/login")
	}
	s.Visitor().Get(text.Link).Press("Continue").WantText("Your link worked")
	if strings.Contains(s.Output.String(), text.Token) {
		t.Error("the token is in the log")
	}
}

type printedTemplate struct{ Key, Kind, Language, Text string }

func (s *server) printedTemplates(format string) []printedTemplate {
	s.t.Helper()
	var printed struct{ Templates []printedTemplate }
	fixtureDone(s.t, json.Unmarshal([]byte(s.Run("templates", "--json", "--format", format)), &printed))
	return printed.Templates
}

func TestEveryKindIsPrintedInEveryLanguage(t *testing.T) {
	t.Parallel()
	s := install(t, "BASE_URL=https://auth.example.in", "NAME=Chai")
	s.wantExit(0, []string{"templates"}, "dynamic URL: https://auth.example.in/l?\n", "== hi.reset ==",
		"To reset it: https://auth.example.in/l?{#alphanumeric#}\n- Chai", "@auth.example.in #{#numeric#}")
	s.wantExit(cli.ExitUsage, []string{"templates", "--format", "fax"}, "dlt, var, msg91 or twilio")
	all := s.printedTemplates("msg91")
	if len(all) != 2*len(send.Kinds) {
		t.Errorf("%d templates for %d kinds", len(all), len(send.Kinds))
	}
	for _, template := range all {
		hasCode := strings.Contains(template.Text, "##code##")
		if !strings.Contains(template.Text, "Chai") || hasCode != slices.Contains(send.CodeKinds, template.Kind) {
			t.Errorf("%+v", template)
		}
	}
}

func TestRegisteredWordingIsWhatWasPrinted(t *testing.T) {
	t.Parallel()
	s := startLife(t, "SMS_REGISTERED_WORDING=true", "LIMITS_SHORT_HOLD_AFTER=1",
		`SMS_TEMPLATES={code = "code", hold = "hold", reset = "reset", default = "default", hi = {code = "hi.code"}}`)
	s.AddUser("owner", "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	wording := map[string]string{}
	for _, template := range s.printedTemplates("msg91") {
		wording[template.Key] = template.Text
	}
	wantText := func(kind, key, language string) rig.Message {
		t.Helper()
		m := s.Inbox.Next(ownerPhone, kind)
		want := strings.NewReplacer("##code##", m.Code, "##token##", m.Token).Replace(wording[key])
		if m.Text != want || m.Template != key || m.Language != language {
			t.Errorf("got %+v, want %q", m, want)
		}
		return m
	}
	v := s.Visitor()
	s.GivePassword(v, "owner")
	v.Header.Set("Accept-Language", "hi")
	v.Post("/login/verify/method", "factor", "sms")
	v.Post("/login/verify", "code", wantText("code", "hi.code", "hi").Code).WantPath("/account")

	s.pass(8 * 24 * time.Hour) // by when notices are in Hindi alone, which has no template of this kind
	s.Visitor().Post("/reset", "identifier", ownerPhone)
	s.Visitor().Get(wantText("reset", "reset", "hi").Link).WantText("Reset your password")
	s.guessTOTP("owner", 1)
	s.Visitor().Get(wantText("hold", "hold", "hi").Link).WantText("Skip the wait")

	s.Set(`SMS_TEMPLATES={code = "a", default = "b", ta = {code = "c"}}`)
	s.wantExit(cli.ExitFailed, []string{"check", "--offline"}, "sms.templates.ta is not a language", "en, hi")
}

func TestTheSameCodeComesByTheSecondGateway(t *testing.T) {
	t.Parallel()
	second, settings := withWhatsApp(t)
	s := startLife(t, settings...)
	s.AddUser("owner", "--phone", ownerPhone)
	page := s.GivePassword(s.Visitor(), "owner")
	code := s.textedCode()

	page = page.Press(byWhatsApp).WantStatus(http.StatusTooManyRequests)
	s.Clock.Advance(30 * time.Second)
	page = page.Get("/login/verify").Press(byWhatsApp).WantText("We have sent the code to ••• 0119 by WhatsApp")
	if again := second.Next(ownerPhone, "code").Code; again != code {
		t.Errorf("the code was %s, and is now %s", code, again)
	}
	s.Clock.Advance(30 * time.Second)
	page.Press("Send the code again").WantStatus(http.StatusTooManyRequests)
	s.wantSent(1, ownerPhone, "code")
	s.wantExit(0, []string{"status"}, "2 of 500")

	s.Clock.Advance(30 * time.Second)
	second.FailSMS(http.StatusBadRequest)
	page.Press(byWhatsApp)
	s.wantSent(1, ownerPhone, "code")
	page.Get("/login/verify").WantText("We could not send the code by WhatsApp").
		Press("Continue", "code", code).WantPath("/account")
}

func TestAnApprovalsCodeComesByTheSecondGatewayOnlyWithItsLine(t *testing.T) {
	t.Parallel()
	second, settings := withWhatsApp(t)
	s := startPaying(t, settings...)
	page, code := s.textedFor(s.Owner, s.ask())
	s.Clock.Advance(30 * time.Second)
	page = page.Press(byWhatsApp).WantText("We have sent the code to ••• 0119 by WhatsApp")
	if again := second.Next(ownerPhone, "approval"); again.Code != code || !strings.Contains(again.Text, payment) {
		t.Errorf("the code was %s, and then came %v", code, again)
	}
	page.Press("Approve", "code", code).WantText("Approved")

	s.Set(`SMS_FALLBACK_TEMPLATES={code = "for codes alone"}`)
	s.Restart()
	s.pass(5 * time.Minute)
	a := s.ask()
	page, _ = s.textedFor(s.Owner, a)
	page.WantNoText("WhatsApp")
	s.Clock.Advance(2 * time.Minute)
	s.Owner.Post(a.URL+"/text", "by", "second", "csrf", csrfOf(s.Owner))
	s.wantSent(2, ownerPhone, "approval")
	if second.SMSAttempts() != 1 {
		t.Error("a gateway with no template for approvals was given one")
	}
}

func TestANamedGatewayStandsInForCodesAlone(t *testing.T) {
	t.Parallel()
	second, settings := withWhatsApp(t)
	s := startLife(t, settings...)
	s.AddUser("owner", "--phone", ownerPhone, "--totp-secret", ownerTOTP)
	s.Inbox.FailSMS(http.StatusBadRequest)
	s.Visitor().Post("/reset", "identifier", ownerPhone)
	s.GivePassword(s.Visitor(), "owner").Press("Text me a code")
	s.delivered()
	if carried := second.All("", ""); len(carried) != 1 || carried[0].Kind != "code" {
		t.Errorf("it carried %v", carried)
	}
	s.Inbox.RestoreSMS()
	s.Run("check", "--text", "+12025550120")
	second.Next("+12025550120", "code")
}

func TestAnUnnamedGatewayIsNotOffered(t *testing.T) {
	t.Parallel()
	second, settings := withWhatsApp(t)
	s := startLife(t, append(settings, "SMS_FALLBACK_NAME=")...)
	s.AddUser("owner", "--phone", ownerPhone)
	v := s.Visitor()
	s.GivePassword(v, "owner").WantText("The text has not come").WantNoText("Get the code by")
	s.Clock.Advance(time.Minute)
	v.Post("/login/verify/resend", "by", "second")
	s.wantSent(1, ownerPhone, "code")
	if second.SMSAttempts() > 0 {
		t.Error("the second gateway was used")
	}
}

func TestTheSecondGatewayTellsStrangersNothing(t *testing.T) {
	t.Parallel()
	// Each asks for a text, which is real or not.
	visits := map[string]func(t *testing.T, settings []string, real bool) (*life, *rig.Page){
		"code mode": func(t *testing.T, settings []string, real bool) (*life, *rig.Page) {
			s := startLife(t, append(settings, "SIGN_IN=code")...)
			s.AddUser("owner", "--phone", map[bool]string{true: ownerPhone, false: "+12025550120"}[real])
			return s, s.Visitor().Post("/login", "identifier", ownerPhone)
		},
		"blind": func(t *testing.T, settings []string, real bool) (*life, *rig.Page) {
			s := blindServer(t, "text", settings...)
			password := map[bool]string{true: ownerPassword, false: thiefPassword}[real]
			page := s.Visitor().Post("/login", "identifier", "owner", "password", password)
			return s, page.Press("Text me a code")
		},
	}
	for name, begin := range visits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen := map[bool]string{}
			for _, real := range []bool{true, false} {
				second, settings := withWhatsApp(t)
				s, page := begin(t, settings, real)
				seen[real] = observed(page.Press(byWhatsApp))
				for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
					second.FailSMS(status)
					s.pass(2 * time.Minute)
					seen[real] += observed(page.Get("/login/verify").Press(byWhatsApp).WantText("If "))
					s.delivered()
					seen[real] += observed(page.Get("/login/verify")) + observed(page.Get("/login/delivery?of=text"))
				}
				if went := len(second.All(ownerPhone, "code")) > 0; went != real {
					t.Errorf("a code went: %t, want %t", went, real)
				}
			}
			if seen[true] != seen[false] {
				t.Errorf("with a real text:\n%s\n\nwith none:\n%s", seen[true], seen[false])
			}
		})
	}
}

func walkSecondGateway(w *walk) {
	second, settings := withWhatsApp(w.t)
	s := w.start(settings...)
	s.AddUser("owner", "--phone", ownerPhone)
	w.Open("/login")
	w.press("Continue", "We have texted a code", "identifier", "owner", "password", ownerPassword)
	w.wait(time.Minute)
	w.Press("The text has not come")
	w.check(byWhatsApp)
	w.press(byWhatsApp, "We have sent the code to")
	second.Next(ownerPhone, "code")
	second.FailSMS(http.StatusBadRequest)
	w.wait(time.Minute)
	w.Press("The text has not come")
	w.check(byWhatsApp)
	w.press(byWhatsApp, "We could not send the code by WhatsApp")
}
