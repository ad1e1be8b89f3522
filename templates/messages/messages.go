// Package messages words every text and mail. Each kind of message is a letter,
// written once in wording.go and laid out here as a text, a plain mail and an
// HTML mail.
package messages

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"holdfast/templates/translate"
)

// Site names the sender.
type Site struct {
	Name string // the product's name
	Host string // base_url's host
}

// Rendered is one message in every form.
type Rendered struct {
	SMS, Subject, Text, HTML string
}

// letter is what a message says, before layout.
type letter struct {
	subject string
	heading string   // where the subject, which names the product, would repeat the line above it
	body    []string // paragraphs before the facts and the link
	code    string
	forApp  bool     // the code is not typed at this site
	lead    string   // says, just before the link, who should open it
	button  string   // names the link
	closing []string // paragraphs after them
	notice  bool     // it reports an event, so it says when and from where

	news, advice string // the text: news, facts, advice, link
	expiry       string // of the code
}

// fact is a labelled detail of the event.
type fact struct {
	label, value string
}

// writer has what the wording of one message may draw on.
type writer struct {
	*translate.Printer
	site                Site
	vars                map[string]string
	link                string
	at, until, finishBy string // worded; empty when absent
}

const longestFact = 64

// version is a message in one language.
type version struct {
	writer
	letter letter
}

// Render words a message in one language, or in several one after the other. Any
// variable may be absent, except the one that a kind is about: code, change or alert.
func Render(site Site, kind string, vars map[string]string, languages ...*translate.Printer) (Rendered, error) {
	var versions []version
	var subjects, plain []string
	for _, p := range languages {
		v, err := word(p, site, kind, vars)
		if err != nil {
			return Rendered{}, err
		}
		versions = append(versions, v)
		subjects = append(subjects, oneLine(v.letter.subject))
		plain = append(plain, v.plain(v.letter))
	}
	subject := strings.Join(subjects, " / ")
	var html strings.Builder
	if err := mail(subject, versions).Render(context.Background(), &html); err != nil {
		return Rendered{}, fmt.Errorf("%s message: %w", kind, err)
	}
	return Rendered{SMS: sms(versions), Subject: subject, Text: strings.Join(plain, "\n\n"), HTML: html.String()}, nil
}

// word writes a message in one language.
func word(p *translate.Printer, site Site, kind string, vars map[string]string) (version, error) {
	w := writer{Printer: p, site: site, vars: vars, link: vars["link"]}
	for name, worded := range map[string]*string{"at": &w.at, "until": &w.until, "finish_by": &w.finishBy} {
		if vars[name] == "" {
			continue
		}
		moment, err := time.Parse(time.RFC3339, vars[name])
		if err != nil {
			return version{}, fmt.Errorf("%s message: %s is not an RFC 3339 time", kind, name)
		}
		*worded = p.Time(moment)
	}
	write, ok := kinds[kind]
	if !ok {
		return version{}, fmt.Errorf("unknown kind of message %q", kind)
	}
	l, err := write(w)
	if err != nil {
		return version{}, fmt.Errorf("%s message: %w", kind, err)
	}
	return version{w, l}, nil
}

// plain lays a letter out as a plain mail.
func (w writer) plain(l letter) string {
	var facts []string
	for _, f := range w.facts(l) {
		facts = append(facts, f.label+": "+f.value)
	}
	link := ""
	if w.link != "" {
		link = l.button + ":\n" + w.link
	}
	body := join("\n\n", l.body...)
	closing := join("\n\n", l.closing...)
	return join("\n\n", body, l.code, join("\n", facts...), l.lead, link, closing, w.signature()) + "\n"
}

func (w writer) signature() string {
	return w.T("Sent by %s at %s.", w.site.Name, w.site.Host)
}

func (w writer) facts(l letter) (facts []fact) {
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, fact{label, value})
		}
	}
	add(w.T("Account"), w.fact("account"))
	add(w.T("Concerns"), w.concerns(true))
	add(w.T("New email address"), oneLine(w.vars["new_email"])) // whole, since its end says whose it is
	if l.notice {
		add(w.T("When"), w.at)
		add(w.T("Browser"), w.fact("browser"))
		add(w.T("IP address"), w.fact("address"))
	}
	return facts
}

// fact is a variable that a stranger may have chosen, kept to one short line so
// that it cannot pass for our own words.
func (w writer) fact(name string) string {
	return fmt.Sprintf("%.*s", longestFact, oneLine(w.vars[name]))
}

func oneLine(s string) string {
	words := strings.FieldsFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	return strings.Join(words, " ")
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// when returns words only if the variable that they speak of is there.
func when(variable, words string) string {
	if variable == "" {
		return ""
	}
	return words
}
