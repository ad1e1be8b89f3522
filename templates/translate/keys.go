package translate

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
	"golang.org/x/text/message/catalog"
)

func builtIn() (wordings, error) {
	folder, err := fs.Sub(embedded, "catalogues")
	if err != nil {
		return nil, err
	}
	all := wordings{}
	if err := all.readFolder(folder, nil); err != nil {
		return nil, fmt.Errorf("built-in catalogues: %w", err)
	}
	return all, nil
}

// keys lists the messages in order. Those of the built-in catalogues are all that
// the program has, as a test holds them to the source.
func (all wordings) keys() []string {
	var keys []string
	for _, messages := range all {
		keys = slices.AppendSeq(keys, maps.Keys(messages))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

const (
	mostReported = 20
	longestKey   = 400 // characters; longer than any real one
)

// checkKeys names the keys that are not among the known ones, each with the nearest that is.
func checkKeys(keys, known []string) error {
	var errs []error
	for _, key := range keys {
		if _, found := slices.BinarySearch(known, key); found {
			continue
		}
		if len(errs) == mostReported {
			errs = append(errs, errors.New("and there are more; `holdfast messages` lists the real ones"))
			break
		}
		key = fmt.Sprintf("%.*s", longestKey, key)
		errs = append(errs, fmt.Errorf("unknown message %q; the nearest is %q", key, nearest(key, known)))
	}
	return errors.Join(errs...)
}

func nearest(key string, known []string) string {
	distances := make([]int, len(known))
	for i, candidate := range known {
		distances[i] = levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(candidate))
	}
	return known[slices.Index(distances, slices.Min(distances))]
}

// Starter returns a catalogue of every message for an operator to edit: in the
// language's built-in wording if it has one, and otherwise in English.
func Starter(name string) (string, error) {
	tag, err := language.Parse(name)
	if err != nil {
		return "", fmt.Errorf("%q is not a language tag; write one like en, hi or pt-BR", name)
	}
	all, err := builtIn()
	if err != nil {
		return "", err
	}
	messages := all.inherited(tag)
	var out strings.Builder
	fmt.Fprintf(&out, "# Save this as %s.toml in messages_dir. Change only what is right of each =,\n", tag)
	out.WriteString("# and delete the lines that you leave as they are.\n\n")
	for _, key := range all.keys() {
		fmt.Fprintf(&out, "%q = %s\n", key, starterValue(tag, key, messages[key]))
	}
	return out.String(), nil
}

// inherited is what a language says, with what it falls back to.
func (all wordings) inherited(tag language.Tag) map[string]wording {
	messages := map[string]wording{}
	for _, t := range lineage(tag) {
		maps.Copy(messages, all[t])
	}
	return messages
}

// hasPluralForm asks by compiling a message, which fails for a form that the language lacks.
func hasPluralForm(tag language.Tag, key, form string) bool {
	err := catalog.NewBuilder().Set(tag, key, plural.Selectf(1, "%d", form, key))
	return err == nil
}

// starterValue gives a counted message exactly the plural forms that the language has.
func starterValue(tag language.Tag, key string, w wording) string {
	if w.plain == "" {
		return strconv.Quote(key)
	}
	if w.forms == nil {
		return strconv.Quote(w.plain)
	}
	var forms []string
	for _, name := range pluralForms {
		if !hasPluralForm(tag, key, name) {
			continue
		}
		words, has := w.forms[name]
		if !has {
			words = w.plain
		}
		forms = append(forms, fmt.Sprintf("%s = %q", name, words))
	}
	return "{ " + strings.Join(forms, ", ") + " }"
}
