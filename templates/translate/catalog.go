// Package translate translates pages and messages. The English wording is the key, so
// a message that has no translation shows in English.
//
// A catalogue is a TOML file named for its language, such as hi.toml:
//
//	"Back to %s" = "%s पर लौटें"
//	"%d codes left" = { one = "%d कोड बचा है", other = "%d कोड बचे हैं" }
//
// The first %d chooses the plural form. %[2]s moves a value in the sentence.
package translate

import (
	"embed"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/message/catalog"
)

//go:embed catalogues/*.toml
var embedded embed.FS

const (
	rememberedMatches = 512
	longestPreference = 256 // browsers send a few dozen bytes
)

// Catalog holds every language. It is safe for concurrent use.
type Catalog struct {
	printers []*Printer // English first
	matcher  language.Matcher
	matches  *lru.Cache[string, *Printer]
}

// Load reads the built-in catalogues and then those in dir, which win message by
// message. An empty dir means the built-in ones alone.
func Load(dir string) (*Catalog, error) {
	all, err := builtIn()
	if err != nil {
		return nil, err
	}
	if dir != "" {
		if err := all.readFolder(os.DirFS(dir), all.keys()); err != nil {
			return nil, fmt.Errorf("catalogues in %s: %w", dir, err)
		}
	}
	return newCatalog(all)
}

// English returns the printer for the built-in English wording.
var English = sync.OnceValue(func() *Printer {
	c, err := Load("")
	if err != nil {
		panic(err) // the embedded files are fixed when the program is built
	}
	return c.Match()
})

func newCatalog(all wordings) (*Catalog, error) {
	own := map[language.Tag]map[string]entry{}
	tags := []language.Tag{language.English}
	for tag, messages := range all {
		builder := catalog.NewBuilder()
		formatter := message.NewPrinter(tag, message.Catalog(builder))
		own[tag] = map[string]entry{}
		for key, w := range messages {
			if err := builder.Set(tag, key, w.message); err != nil {
				return nil, fmt.Errorf("language %s, message %q: %w", tag, key, err)
			}
			own[tag][key] = entry{w.plain, formatter}
		}
		if tag != language.English {
			tags = append(tags, tag)
		}
	}
	slices.SortFunc(tags[1:], func(a, b language.Tag) int { return strings.Compare(a.String(), b.String()) })

	matches, err := lru.New[string, *Printer](rememberedMatches)
	if err != nil {
		return nil, err
	}
	c := &Catalog{matcher: language.NewMatcher(tags), matches: matches}
	source := message.NewPrinter(language.English, message.Catalog(catalog.NewBuilder()))
	for _, tag := range tags {
		entries := map[string]entry{}
		for _, t := range lineage(tag) {
			maps.Copy(entries, own[t])
		}
		c.printers = append(c.printers, &Printer{
			tag:         tag.String(),
			rightToLeft: rightToLeft(tag),
			entries:     entries,
			source:      source,
		})
	}
	return c, nil
}

// lineage lists where a language's wording comes from, the last having the last
// word: pt-BR falls back to pt, and everything to English.
func lineage(tag language.Tag) []language.Tag {
	var tags []language.Tag
	for ; !tag.IsRoot(); tag = tag.Parent() {
		tags = append(tags, tag)
	}
	tags = append(tags, language.English)
	slices.Reverse(tags)
	return tags
}

func rightToLeft(tag language.Tag) bool {
	script, _ := tag.Script()
	return slices.Contains([]string{"Arab", "Hebr", "Thaa", "Nkoo", "Adlm", "Syrc"}, script.String())
}

// Match returns the printer for the first preference that a catalogue can serve,
// or else English. A preference is an Accept-Language value or a stored tag.
func (c *Catalog) Match(preferences ...string) *Printer {
	for _, preference := range preferences {
		if preference == "" || len(preference) > longestPreference {
			continue
		}
		p, ok := c.matches.Get(preference)
		if !ok {
			p = c.match(preference)
			c.matches.Add(strings.Clone(preference), p)
		}
		if p != nil {
			return p
		}
	}
	return c.printers[0]
}

func (c *Catalog) match(preference string) *Printer {
	wanted, _, err := language.ParseAcceptLanguage(preference)
	if err != nil {
		return nil
	}
	_, i, confidence := c.matcher.Match(wanted...)
	if confidence < language.High {
		return nil
	}
	return c.printers[i]
}

// Languages lists every language, English first.
func (c *Catalog) Languages() []*Printer { return slices.Clone(c.printers) }
