package messages

import (
	"regexp"
	"strings"
	"testing"

	"holdfast/templates/translate"
)

var site = Site{Name: "Holdfast", Host: "login.example.com:8443"}

func render(t *testing.T, kind string, vars map[string]string) Rendered {
	t.Helper()
	r, err := Render(site, kind, vars, translate.English())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// each visits every kind and variant of message, with the variables that it needs.
func each(visit func(kind string, vars map[string]string)) {
	names := strings.Fields(`password recovery_codes deletion email email_removed phone phone_removed
		sms_on sms_off totp totp_removed passkey passkey_removed suspended resumed recovered unfrozen`)
	changes := "change=" + strings.Join(names, " change=")
	variants := map[string]string{
		"code": "code=1234567890", "hold": "cause=password cause=attempts", "change": changes, "added": changes,
		"administered": "change=reset_link change=confiscated change=deleted change=recovery_ready " +
			"change=deletion_scheduled",
		"recovery_ready": "ready=yes ready=",
		"alert":          "alert=long_hold alert=budget alert=delivery alert=long_hold_on_number",
		"verification":   "code=1234567890",
	}
	for kind := range kinds {
		for variant := range strings.SplitSeq(variants[kind], " ") {
			name, value, _ := strings.Cut(variant, "=")
			vars := map[string]string{name: value}
			if value == "deletion_scheduled" {
				vars["deletion_wait"] = "168h"
			}
			if kind == "approval" {
				vars = map[string]string{"code": "123456", "text": "25"}
			}
			visit(kind, vars)
		}
	}
}

func TestTextsWithoutALinkFitOneSegment(t *testing.T) {
	gsm := regexp.MustCompile(`^[A-Za-z0-9 \n@#!"%&'()*+,./:;<=>?_-]{1,160}$`)
	each(func(kind string, vars map[string]string) {
		vars["at"], vars["until"], vars["minutes"] = "2030-09-20T10:00:00Z", "2030-09-27T10:00:00Z", "5"
		vars["browser"], vars["address"] = "Firefox on Windows", "2001:db8:1234:5678:9abc:def0:1234:5678"
		if sms := render(t, kind, vars).SMS; !gsm.MatchString(sms) {
			t.Errorf("%s takes %d characters: %s", kind, len(sms), sms)
		}
	})
}

func TestAbsentVariablesLeaveNoGaps(t *testing.T) {
	gap := regexp.MustCompile(`%!|  | \.|\(\)|\n\n\n|:$|:\n\n`)
	each(func(kind string, vars map[string]string) {
		r := render(t, kind, vars)
		for _, words := range []string{r.SMS, r.Subject, r.Text} {
			if words == "" || gap.MatchString(words) {
				t.Errorf("%s: %q", kind, words)
			}
		}
	})
}

func TestEveryFormCarriesTheLink(t *testing.T) {
	const link = "https://login.example.com/link/abc"
	each(func(kind string, vars map[string]string) {
		if vars["code"] != "" {
			return
		}
		vars["link"] = link
		r := render(t, kind, vars)
		inSMS := strings.HasSuffix(r.SMS, " "+link)
		inText := strings.Contains(r.Text, "\n"+link+"\n")
		inHTML := strings.Contains(r.HTML, `href="`+link+`"`)
		if !inSMS || !inText || !inHTML {
			t.Errorf("%s: %+v", kind, r)
		}
	})
}

func TestCodeIsBoundToTheHost(t *testing.T) {
	want := "123456 is your Holdfast code. Never share it: we will not ask for it. It expires in 1 minute.\n\n" +
		"@login.example.com #123456"
	if got := render(t, "code", map[string]string{"code": "123456", "minutes": "1"}).SMS; got != want {
		t.Error(got)
	}
}

func TestApprovalQuotesTheAppsLineInEveryLanguage(t *testing.T) {
	vars := map[string]string{"code": "123456", "text": "Pay 100% of $5 to <Asha>"}
	for p, want := range map[*translate.Printer]string{
		translate.English(): `Holdfast: To approve "Pay 100% of $5 to <Asha>", enter 123456. ` +
			"Never share it: we will not ask for it.",
		hindi(t): `Holdfast: "Pay 100% of $5 to <Asha>" मंज़ूर करने के लिए 123456 डालें। किसी को न दें।`,
	} {
		r, err := Render(site, "approval", vars, p)
		if err != nil || r.SMS != want+"\n\n@login.example.com #123456" {
			t.Errorf("got %q, %v", r.SMS, err)
		}
	}
}

func hindi(t *testing.T) *translate.Printer {
	t.Helper()
	c, err := translate.Load("")
	if err != nil {
		t.Fatal(err)
	}
	return c.Match("hi")
}

func TestHindiCodeFitsOneSegmentAndIsBoundToTheHost(t *testing.T) {
	for host, want := range map[string]string{
		"login.example.com": "Holdfast कोड 123456 है। किसी को न दें।\n\n@login.example.com #123456",
		"sign-in.staff.example.co.in": "Holdfast कोड 123456 है। किसी को न दें। यह 5 मिनट चलेगा।\n\n" +
			"@sign-in.staff.example.co.in #123456",
	} {
		vars := map[string]string{"code": "123456", "minutes": "5"}
		r, err := Render(Site{Name: "Holdfast", Host: host}, "code", vars, hindi(t))
		if err != nil || r.SMS != want {
			t.Errorf("got %q, %v", r.SMS, err)
		}
	}
}

func TestHindiMessagesAreShortAndHaveNoEnglish(t *testing.T) {
	p, english := hindi(t), regexp.MustCompile(`[a-z]{2,}`)
	each(func(kind string, vars map[string]string) {
		if kind == "alert" || kind == "test" {
			return
		}
		vars["at"] = "2030-09-20T10:00:00Z"
		vars["until"] = "2030-09-27T10:00:00Z"
		vars["minutes"] = "5"
		vars["undo_life"] = "168h"
		for _, vars["link"] = range []string{"", "#"} {
			r, err := Render(Site{Name: "सेवा", Host: "192.0.2.1"}, kind, vars, p)
			if err != nil || english.MatchString(r.SMS+r.Subject+r.Text) || vars["link"] == "" && segments(r.SMS) > 2 {
				t.Errorf("%s: %v\n%s\n%s", kind, err, r.SMS, r.Text)
			}
		}
	})
}

func TestNoticeGivesTheFactsAsText(t *testing.T) {
	r := render(t, "change", map[string]string{
		"change":  "password",
		"at":      "2030-01-02T08:30:00+05:30",
		"browser": "<b>Odd\r\n\r\nbrowser",
		"address": "192.0.2.7",
	})
	wanted := []string{
		"Password changed",
		"When: 2 January 2030, 03:00 UTC\nBrowser: <b>Odd browser\nIP address: 192.0.2.7",
		"This wasn't me",
	}
	for _, want := range wanted {
		if !strings.Contains(r.Text, want) {
			t.Errorf("want %q in:\n%s", want, r.Text)
		}
	}
	if strings.Contains(r.HTML, "<b>") {
		t.Error("the browser's name became markup")
	}
}

func TestBadRequestsAreErrors(t *testing.T) {
	cases := map[string]map[string]string{
		"nonsense": nil,
		"code":     nil,
		"change":   {"change": "hat"},
		"alert":    nil,
		"hold":     {"at": "noon"},
	}
	for kind, vars := range cases {
		if _, err := Render(site, kind, vars, translate.English()); err == nil {
			t.Errorf("%s with %v was rendered", kind, vars)
		}
	}
}

func TestVerificationHasOneRegisteredWording(t *testing.T) {
	for text, want := range map[string]string{"{#var#}": "{#var#}", "": "your number"} {
		got, err := Registered(site, "verification", Variables{Code: "123456", Text: text}, translate.English())
		want = `123456 is your Holdfast verification code for "` + want + `". Never share it: we will not ask for it.`
		if err != nil || got != want {
			t.Errorf("got %q, %v", got, err)
		}
	}
}
