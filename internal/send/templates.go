package send

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// anyKind is the key of the template for every kind that has none of its own.
const anyKind = "default"

// templateIDs maps a kind of message to the vendor's id for its wording. A key such as
// "hi.code" is for one language alone.
type templateIDs map[string]string

// choose returns a message's template, and the language that it is listed under, if any. The right
// kind matters more than the right language, since a default template says little.
func (t templateIDs) choose(m Message) (id, language string) {
	exact := m.Vars["language"]
	base, _, _ := strings.Cut(exact, "-")
	for _, kind := range []string{m.Kind, anyKind} {
		for _, language := range []string{exact, base} {
			if id := t[language+"."+kind]; id != "" {
				return id, language
			}
		}
		if id := t[kind]; id != "" {
			return id, ""
		}
	}
	return "", ""
}

func (t templateIDs) of(m Message) string {
	id, _ := t.choose(m)
	return id
}

// TemplateLanguage is the language that a message must be worded in to match the gateway's
// template for it. It is "" for a template that is listed under no language.
func (s SMSSettings) TemplateLanguage(m Message) string {
	if len(s.Templates) == 0 {
		return m.Vars["language"]
	}
	_, language := templateIDs(s.Templates).choose(m)
	return language
}

// CodeKinds lists the kinds with a code that the gateway can word in full. An approval's
// code must never travel without the line that it approves.
func (s SMSSettings) CodeKinds() []string {
	if len(s.Templates) > 0 {
		return slices.DeleteFunc(slices.Clone(CodeKinds), func(kind string) bool { return s.Templates[kind] == "" })
	}
	if strings.EqualFold(s.Gateway, "http") && !s.hasPlaceholder("text") {
		return []string{"code"}
	}
	return CodeKinds
}

// CheckLanguages refuses templates that are listed under a language which no message can have.
func (s SMSSettings) CheckLanguages(known []string) error {
	for _, key := range slices.Sorted(maps.Keys(s.Templates)) {
		language, _, named := strings.Cut(key, ".")
		uses := func(tag string) bool { return tag == language || strings.HasPrefix(tag, language+"-") }
		if named && !slices.ContainsFunc(known, uses) {
			return fmt.Errorf("templates.%s is not a language of this server; use %s",
				language, strings.Join(known, ", "))
		}
	}
	return nil
}

// checkTemplates finds gaps at start-up, before a security notice falls into one.
func (s SMSSettings) checkTemplates() error {
	t := templateIDs(s.Templates)
	for _, key := range slices.Sorted(maps.Keys(t)) {
		kind := key[strings.Index(key, ".")+1:]
		if kind != anyKind && !slices.Contains(Kinds, kind) {
			return fmt.Errorf("templates.%s is not a kind of message; use default, %s", key, strings.Join(Kinds, ", "))
		}
	}
	if t["code"] == "" {
		return errors.New("templates.code is missing; set it to the vendor's id for the text that carries a code")
	}
	if s.CodesOnly { // it is given only what it has a template for
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(Kinds), func(kind string) bool { return t.of(Message{Kind: kind}) != "" })
	if len(missing) > 0 {
		return fmt.Errorf("templates has no id for %s; add each, or set templates.default", strings.Join(missing, ", "))
	}
	return nil
}
