package translate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/feature/plural"
	"golang.org/x/text/language"
	"golang.org/x/text/message/catalog"
)

// wording is one checked message of one language.
type wording struct {
	plain   string // shown when there are no values to fill in
	message catalog.Message
	forms   map[string]any // as written, if it has plural forms
}

type wordings map[language.Tag]map[string]wording

// readFolder adds a folder's catalogues. Unless known is nil, they may word only those messages.
func (all wordings) readFolder(folder fs.FS, known []string) error {
	files, err := fs.ReadDir(folder, ".")
	if err != nil {
		return err
	}
	for _, file := range files {
		name := file.Name()
		ext := path.Ext(name)
		if !strings.EqualFold(ext, ".toml") || strings.HasPrefix(name, ".") {
			continue
		}
		tag, err := language.Parse(strings.TrimSuffix(name, ext))
		if err != nil {
			return fmt.Errorf("%s: name the file for its language, such as hi.toml or pt-BR.toml", name)
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		messages, err := parse(tag, content, known)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if all[tag] == nil {
			all[tag] = map[string]wording{}
		}
		maps.Copy(all[tag], messages)
	}
	return nil
}

func parse(tag language.Tag, content []byte, known []string) (map[string]wording, error) {
	var values map[string]any
	if err := toml.Unmarshal(bytes.TrimPrefix(content, []byte("\uFEFF")), &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			const advice = `save as UTF-8, with lines like "English wording" = "your wording"`
			return nil, fmt.Errorf("line %d: %w (%s)", line, err, advice)
		}
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(values))
	if known != nil {
		if err := checkKeys(keys, known); err != nil {
			return nil, err
		}
	}
	messages := make(map[string]wording, len(values))
	for _, key := range keys {
		w, err := newWording(key, values[key])
		if err == nil {
			// Compiling finds plural forms that the language does not have.
			err = catalog.NewBuilder().Set(tag, key, w.message)
		}
		if err != nil {
			return nil, fmt.Errorf("message %q: %w", key, err)
		}
		messages[key] = w
	}
	return messages, nil
}

func newWording(key string, value any) (wording, error) {
	_, want := placeholders(key)
	switch value := value.(type) {
	case string:
		format, err := checked(value, want, 0)
		return wording{plain: value, message: catalog.String(format)}, err
	case map[string]any:
		return newPlural(value, want)
	}
	return wording{}, errors.New("the wording must be text in quotes, or a table of plural forms")
}

var pluralForms = []string{"zero", "one", "two", "few", "many", "other"}

// countPosition is the position of the first %d, which chooses the plural form, or 0 if there is none.
func countPosition(verbs map[int]string) int {
	first := 0
	for position, verb := range verbs {
		if verb == "d" && (first == 0 || position < first) {
			first = position
		}
	}
	return first
}

func newPlural(forms map[string]any, want map[int]string) (wording, error) {
	count := countPosition(want)
	if count == 0 {
		return wording{}, errors.New("plural forms need a %d in the English wording")
	}
	other, ok := forms["other"].(string)
	if !ok {
		return wording{}, errors.New(`the plural form "other" is missing`)
	}
	var cases []any
	for _, name := range pluralForms {
		value, ok := forms[name].(string)
		if !ok {
			continue
		}
		format, err := checked(value, want, count)
		if err != nil {
			return wording{}, fmt.Errorf("form %q: %w", name, err)
		}
		cases = append(cases, name, format)
	}
	if len(cases) != 2*len(forms) {
		names := strings.Join(pluralForms, ", ")
		return wording{}, fmt.Errorf("each plural form must be text in quotes, named one of %s", names)
	}
	return wording{plain: other, message: plural.Selectf(count, "%d", cases...), forms: forms}, nil
}

// checked returns the format for a wording that uses the same values as the
// English. It may leave out the value at position optional, as "one code" does.
func checked(value string, want map[int]string, optional int) (string, error) {
	if strings.TrimSpace(value) == "" {
		return "", errors.New("the wording is empty; remove the line to keep the English")
	}
	format, got := placeholders(value)
	for _, position := range slices.Sorted(maps.Keys(got)) {
		if got[position] != want[position] {
			return "", fmt.Errorf("placeholder %d does not match the English; "+
				"keep the same placeholders, and write %%[2]s or %%[2]d to move one", position)
		}
	}
	for _, position := range slices.Sorted(maps.Keys(want)) {
		if got[position] == "" && position != optional {
			return "", fmt.Errorf("placeholder %d (%%%s) is missing", position, want[position])
		}
	}
	return format, nil
}

var placeholder = regexp.MustCompile(`%%|%(?:\[(\d{1,2})\])?([a-zA-Z])|%`)

// placeholders returns the verb at each position, and the format with every
// position spelled out and any bare percent sign made literal.
func placeholders(s string) (format string, verbs map[int]string) {
	verbs = map[int]string{}
	position := 0
	format = placeholder.ReplaceAllStringFunc(s, func(found string) string {
		parts := placeholder.FindStringSubmatch(found)
		index, verb := parts[1], parts[2]
		if verb == "" {
			return "%%"
		}
		position++
		if index != "" {
			position, _ = strconv.Atoi(index) // the pattern admits only digits
		}
		if verbs[position] != verb {
			verbs[position] += verb // two verbs for one value then match nothing
		}
		return "%[" + strconv.Itoa(position) + "]" + verb
	})
	return format, verbs
}
