// Package config fills a tagged struct from its defaults, then a TOML file,
// then HOLDFAST_SECTION_KEY environment variables.
//
//	Tries int    `toml:"tries" default:"5" doc:"Wrong codes that end a challenge."`
//	Token string `toml:"token" secret:"true" doc:"The gateway's token."`
//
// A field is a string, bool, int, float64, time.Duration, an
// encoding.TextUnmarshaler, a slice of those, or a map[string]string. A nested
// struct is a section, an embedded one is flattened, and a slice of structs is
// an array of tables. In the environment and in a default, lists are separated
// by commas, and maps and arrays of tables are inline TOML. An empty variable
// counts as unset.
//
// A secret can also be read from the file that KEY_file or HOLDFAST_KEY_FILE
// names. Its value never appears in an error.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"
)

const (
	envPrefix = "HOLDFAST_"
	// PathVariable names the settings file. Load accepts it and leaves reading it to the caller.
	PathVariable = envPrefix + "CONFIG"
)

// serviceLink matches what Kubernetes puts in the environment for any service
// whose name starts with "holdfast".
var serviceLink = regexp.MustCompile(`^\w+_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP)\w*=|PORT=(tcp|udp)://)`)

// Load fills the struct that into points to. An empty path means no file;
// environ is as os.Environ returns it. The error has one line for each mistake.
func Load(into any, path string, environ []string) error {
	Defaults(into)
	root := reflect.ValueOf(into).Elem()
	var fileErr error
	if path != "" {
		fileErr = loadFile(root, path)
	}
	return errors.Join(fileErr, loadEnvironment(root, environ))
}

// Defaults sets each field that has a default tag in the struct that into
// points to. A default that does not parse is a bug, and panics.
func Defaults(into any) {
	for _, f := range fields(reflect.ValueOf(into).Elem(), "") {
		if text := f.tag.Get("default"); text != "" {
			if err := f.set(text); err != nil {
				panic("config: bad default: " + err.Error())
			}
		}
	}
}

func loadFile(root reflect.Value, path string) error {
	text, err := readText(path)
	if err != nil {
		return fmt.Errorf("cannot read the settings file: %w", err)
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		// The parser's own words can quote a secret.
		var syntax *toml.DecodeError
		if errors.As(err, &syntax) {
			line, column := syntax.Position()
			path = fmt.Sprintf("%s, line %d, column %d", path, line, column)
		}
		return fmt.Errorf(`%s: not valid TOML; `+
			`write key = "text" with straight quotes, give each key and [section] once, and save as UTF-8`, path)
	}
	return within(path, setTable(root, "", table))
}

// setTable copies a TOML table into a struct whose keys start with prefix.
func setTable(v reflect.Value, prefix string, table map[string]any) error {
	known := map[string]field{}
	for _, f := range fields(v, prefix) {
		known[f.key] = f
	}
	return apply(known, flatten(known, prefix, table), "_file")
}

// flatten spells the keys of nested tables with dots, stopping at known keys.
func flatten(known map[string]field, prefix string, table map[string]any) map[string]any {
	flat := map[string]any{}
	for key, value := range table {
		_, isKnown := known[prefix+key]
		if section, ok := value.(map[string]any); ok && !isKnown {
			maps.Copy(flat, flatten(known, prefix+key+".", section))
		} else {
			flat[prefix+key] = value
		}
	}
	return flat
}

func loadEnvironment(root reflect.Value, environ []string) error {
	known := map[string]field{}
	for _, f := range fields(root, "") {
		known[envName(f.key)] = f
	}
	given := map[string]any{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		isSetting := strings.HasPrefix(name, envPrefix) && name != PathVariable && !serviceLink.MatchString(entry)
		if isSetting && value != "" {
			given[name] = value
		}
	}
	return within("environment", apply(known, given, "_FILE"))
}

// apply sets the known fields from one source, which spells names its own way.
func apply(known map[string]field, given map[string]any, fileSuffix string) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		f, isKnown := known[name]
		base := strings.TrimSuffix(name, fileSuffix)
		switch {
		case isKnown:
			f.name = name
			errs = append(errs, f.set(given[name]))
		case !known[base].secret():
			errs = append(errs, fmt.Errorf("unknown setting %s; the nearest is %s", name, nearest(name, known)))
		case given[base] != nil:
			errs = append(errs, fmt.Errorf("%s and %s are both set; remove one", base, name))
		default:
			f = known[base]
			f.name = name
			errs = append(errs, f.setFromFile(given[name]))
		}
	}
	return errors.Join(errs...)
}

func (f field) setFromFile(value any) error {
	path, ok := value.(string)
	if !ok {
		return fmt.Errorf("%s must be a file's path, in quotes", f.name)
	}
	text, err := readText(path)
	if err != nil {
		// Leave out the path: it may be the secret, given under the wrong key.
		return fmt.Errorf("%s: cannot read the file that it names: %w", f.name, errors.Unwrap(err))
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return fmt.Errorf("%s: the file that it names is empty", f.name)
	}
	return f.set(text)
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(bytes.TrimPrefix(data, []byte("\ufeff"))), err
}

// nearest guesses what name was meant to be. The right key in the wrong section
// is one slip, as TOML puts every key under the heading above it.
func nearest(name string, known map[string]field) string {
	last := func(key string) string { return key[strings.LastIndex(key, ".")+1:] }
	best, least := "", 0
	for _, key := range slices.Sorted(maps.Keys(known)) {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(key))
		if last(key) == last(name) {
			distance = min(distance, 3)
		}
		if best == "" || distance < least {
			best, least = key, distance
		}
	}
	return best
}

// within says on each line of err where the mistake is.
func within(place string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(place + ": " + strings.ReplaceAll(err.Error(), "\n", "\n"+place+": "))
}
