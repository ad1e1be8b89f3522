package send

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// generic is the http gateway: a request that the operator spells out, with
// placeholders that are escaped for the place where they stand.
type generic struct {
	settings   SMSSettings
	method     string
	header     http.Header
	escapeBody func(string) string
	success    *regexp.Regexp
}

var placeholder = regexp.MustCompile(`\{\{\s*([\w.-]+)\s*\}\}`)

func newGeneric(s SMSSettings) (Sender, error) {
	g := &generic{settings: s, method: strings.ToUpper(s.Method), header: http.Header{}}
	// A placeholder in the host fails here, so no message can choose where it goes.
	if _, err := parseAddress(s.URL); err != nil {
		return nil, err
	}
	if strings.Contains(s.URL, "#") || strings.Contains(fill(s.URL, nil, escapeURL), " ") {
		return nil, errors.New("url has a # or a space; write them as %23 and %20")
	}
	switch {
	case g.method == "" && s.Body == "":
		g.method = http.MethodGet
	case g.method == "":
		g.method = http.MethodPost
	case !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut}, g.method):
		return nil, errors.New(`method must be "GET", "POST" or "PUT"`)
	}
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New(`headers must look like {X-Api-Key = "{{secret}}"}, ` +
				`with no colon or space in a name and no line break in a value`)
		}
		g.header.Set(name, value)
	}
	var err error
	g.success, err = regexp.Compile(s.Success)
	if err != nil {
		return nil, fmt.Errorf("success must be a regular expression: %w", err)
	}
	if err := g.chooseBodyEscape(); err != nil {
		return nil, err
	}
	if err := g.checkPlaceholders(); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *generic) chooseBodyEscape() error {
	body := g.settings.Body
	if body == "" {
		return nil
	}
	if g.header.Get("Content-Type") == "" {
		g.header.Set("Content-Type", "application/json")
	}
	switch media, _, _ := mime.ParseMediaType(g.header.Get("Content-Type")); {
	case strings.HasSuffix(media, "json"):
		g.escapeBody = escapeJSON
		if !json.Valid([]byte(placeholder.ReplaceAllString(body, "x"))) {
			return errors.New("body must be JSON with each placeholder inside quotes; " +
				"for another format, set Content-Type in headers")
		}
	case strings.HasSuffix(media, "xml"):
		g.escapeBody = html.EscapeString // its five escapes are XML's too
		if strings.Contains(body, "<![CDATA[") {
			return errors.New("body must not use CDATA; placeholders are escaped for ordinary XML text")
		}
	case media == "application/x-www-form-urlencoded":
		g.escapeBody = url.QueryEscape
	case media == "text/plain":
		g.escapeBody = func(text string) string { return text }
	default:
		return errors.New("headers has a Content-Type that cannot be escaped for; " +
			"use application/json, application/x-www-form-urlencoded, application/xml or text/plain")
	}
	return nil
}

func (g *generic) checkPlaceholders() error {
	s := g.settings
	known := g.values(Message{})
	used := map[string]bool{}
	headers := strings.Join(slices.Collect(maps.Values(s.Headers)), "\n")
	for key, template := range map[string]string{"url": s.URL, "body": s.Body, "headers": headers} {
		for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
			if _, ok := known[match[1]]; !ok {
				choices := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
				return fmt.Errorf("%s has the unknown placeholder %s; use %s", key, match[0], choices)
			}
			used[match[1]] = true
		}
	}
	switch {
	case !used["to"] && !used["to_digits"]:
		return errors.New("url or body must say who the text is for, with {{to}} or {{to_digits}}")
	case !used["text"] && !used["code"]:
		return errors.New("url or body must carry the message, with {{text}} or {{code}}")
	case used["secret"] && s.Secret == "":
		return errors.New("secret is missing; set it, or remove {{secret}}")
	case used["from"] && s.From == "":
		return errors.New("from is missing; set it, or remove {{from}}")
	case used["template"]:
		return s.checkTemplates()
	}
	return nil
}

func (s SMSSettings) hasPlaceholder(name string) bool {
	request := append(slices.Collect(maps.Values(s.Headers)), s.URL, s.Body)
	matches := placeholder.FindAllStringSubmatch(strings.Join(request, "\n"), -1)
	return slices.ContainsFunc(matches, func(match []string) bool { return match[1] == name })
}

func (g *generic) values(m Message) map[string]string {
	return map[string]string{
		"id":        m.ID,
		"to":        m.To,
		"to_digits": strings.TrimPrefix(m.To, "+"),
		"kind":      m.Kind,
		"text":      m.Text,
		"code":      m.Vars["code"],
		"link":      m.Vars["link"],
		"token":     m.Vars["token"],
		"language":  m.Vars["language"],
		"app_text":  m.Vars["text"],
		"ttl":       strconv.Itoa(int(m.TTL.Seconds())),
		"from":      g.settings.From,
		"secret":    g.settings.Secret,
		"template":  templateIDs(g.settings.Templates).of(m),
	}
}

func (g *generic) Send(ctx context.Context, m Message) error {
	s := g.settings
	values := g.values(m)
	header := http.Header{}
	if s.Account != "" {
		basicAuth(header, s.Account, s.Secret)
	}
	for name := range g.header {
		header.Set(name, fill(g.header.Get(name), values, escapeHeader))
	}
	address := fill(s.URL, values, escapeURL)
	body := fill(s.Body, values, g.escapeBody)
	r, err := request(ctx, "the gateway", g.method, address, header, []byte(body))
	switch {
	case err != nil:
		return err
	case !r.ok():
		return r.refusal("the gateway")
	case !g.success.Match(r.body):
		// The text may have gone out, and each retry would be billed.
		return &Error{Reason: "the gateway's reply did not match the success setting", Permanent: true}
	}
	return nil
}

// fill makes one pass, so a placeholder inside a value stays text.
func fill(template string, values map[string]string, escape func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		return escape(values[placeholder.FindStringSubmatch(match)[1]])
	})
}

// escapeURL suits both a path and a query: + means a space only in the latter.
func escapeURL(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func escapeJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted[1 : len(quoted)-1])
}

// escapeHeader turns line breaks into spaces, as a header has no way to spell them.
func escapeHeader(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
