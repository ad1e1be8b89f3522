package rig

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"
	altcha "github.com/altcha-org/altcha-lib-go/v2"
)

// Form is a filled-in form. It can be changed, and sent more than once.
type Form struct {
	Action *url.URL
	Values url.Values

	page    *Page
	element *goquery.Selection
}

// Press fills in the form of the button with this text, and sends it. Fields are
// name, value, name, value …, and the form must have each one.
func (p *Page) Press(button string, fields ...string) *Page {
	p.v.t.Helper()
	return p.Form(button, fields...).Send()
}

// Form is Press without the sending.
func (p *Page) Form(button string, fields ...string) *Form {
	p.v.t.Helper()
	return p.formOf(p.labelled("button", p.shown("form button:not([type=button], [disabled])"), button), fields)
}

func (p *Page) formOf(button *goquery.Selection, fields []string) *Form {
	p.v.t.Helper()
	element := button.Closest("form")
	values := url.Values{}
	var names []string
	for _, control := range element.Find("input[name], select[name], textarea[name]").Not("[disabled]").EachIter() {
		name := control.AttrOr("name", "")
		names = append(names, name)
		switch {
		case control.Is("textarea"):
			values.Add(name, control.Text())
		case control.Is("select"):
			option := control.Find("option[selected]").AddSelection(control.Find("option")).First()
			values.Add(name, option.AttrOr("value", option.Text()))
		case !control.Is("[type=checkbox], [type=radio]"):
			values.Add(name, control.AttrOr("value", ""))
		case control.Is("[checked]"):
			values.Add(name, control.AttrOr("value", "on"))
		}
	}
	if name, ok := button.Attr("name"); ok {
		values.Add(name, button.AttrOr("value", ""))
	}
	p.v.fill(values, fields)
	for pair := range slices.Chunk(fields, 2) {
		if !slices.Contains(names, pair[0]) {
			p.fail("the form has no field %q, only %q", pair[0], names)
		}
	}
	action := button.AttrOr("formaction", element.AttrOr("action", ""))
	f := &Form{Action: p.resolve(action), Values: values, page: p, element: element}
	if p.v.SolveWork && element.Is("[data-work]") {
		f.solveWork()
	}
	return f
}

// DoubleClick sends the form twice, and throws the first reply away with its cookies, as a browser does.
func (f *Form) DoubleClick() *Page {
	p := f.page
	p.v.t.Helper()
	first := p.v.Clone()
	first.NoRedirects = true
	first.request(p.URL, http.MethodPost, f.Action, f.Values)
	return p.v.request(p.URL, http.MethodPost, f.Action, f.Values)
}

// Send submits the form. Each call is a press of its own, and never half of a double click.
func (f *Form) Send() *Page {
	p := f.page
	p.v.t.Helper()
	if strings.EqualFold(f.element.AttrOr("method", ""), http.MethodPost) {
		values := maps.Clone(f.Values)
		if values.Has("once") {
			values.Set("once", rand.Text())
		}
		return p.v.request(p.URL, http.MethodPost, f.Action, values)
	}
	to := *f.Action
	to.RawQuery = f.Values.Encode()
	return p.Get(to.String())
}

func (f *Form) solveWork() {
	t := f.page.v.t
	t.Helper()
	identifier := f.Values.Get(f.element.Find("[data-work-for]").AttrOr("name", ""))
	reply := f.page.Get("/login/work?identifier=" + url.QueryEscape(identifier))
	if reply.Status == http.StatusNoContent {
		return
	}
	reply.WantStatus(http.StatusOK)
	var payload altcha.Payload
	must(t, json.Unmarshal([]byte(reply.Body), &payload.Challenge))
	solution, err := altcha.SolveChallenge(altcha.SolveChallengeOptions{
		Challenge: payload.Challenge, DeriveKey: altcha.DeriveKeyPBKDF2(), Timeout: patience,
	})
	if solution == nil {
		t.Fatalf("the proof of work was not solved: %v", err)
		return
	}
	payload.Solution = *solution
	encoded, err := json.Marshal(payload)
	must(t, err)
	f.Values.Set("work", base64.StdEncoding.EncodeToString(encoded))
}
