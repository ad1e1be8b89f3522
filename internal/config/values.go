package config

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// forms tells an operator how to write each type.
var forms = map[string]string{
	"text":     "text, in quotes in TOML",
	"boolean":  "true or false",
	"integer":  "a whole number, such as 5",
	"number":   "a number, such as 0.5",
	"duration": `a length of time with its unit, such as "30s", "1h30m" or "7d"`,
	"table":    `a table, such as {name = "text"}`,
}

// set stores a value as the TOML parser returns it, or text that spells one.
func (f field) set(value any) error {
	t := f.value.Type()
	kind := typeName(t)
	switch {
	case isList(t):
		return f.setList(value)
	case parsesItself(t):
		err := f.value.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(fmt.Append(nil, value))
		if err != nil && f.secret() {
			return fmt.Errorf("%s is not valid; check that all of it was copied", f.name)
		}
		return within(f.name, err)
	case isTable(t):
		if table, ok := value.(map[string]any); ok {
			Defaults(f.value.Addr().Interface())
			return within(f.name, setTable(f.value, f.key+".", table))
		}
	case kind == "table":
		ok := setMap(f.value, value)
		if ok {
			return nil
		}
	case kind == "text":
		// A bare +12025550119 is a TOML number, and would lose its sign.
		if text, ok := value.(string); ok {
			f.value.SetString(text)
			return nil
		}
	default:
		ok := setScalar(f.value, strings.TrimSpace(fmt.Sprint(value)))
		if ok {
			return nil
		}
	}
	return fmt.Errorf("%s must be %s", f.name, forms[kind])
}

func setScalar(v reflect.Value, text string) (ok bool) {
	switch {
	case v.Type() == durationType:
		d, ok := parseDuration(text)
		v.SetInt(int64(d))
		return ok
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(n)
		return err == nil
	case v.CanFloat():
		x, err := strconv.ParseFloat(text, 64)
		v.SetFloat(x)
		return err == nil && !math.IsNaN(x) && !math.IsInf(x, 0)
	default:
		b, err := strconv.ParseBool(text)
		v.SetBool(b)
		return err == nil
	}
}

// parseDuration adds leading whole days to Go's spelling, and refuses negatives.
func parseDuration(text string) (time.Duration, bool) {
	text = strings.ReplaceAll(text, " ", "")
	var days uint64
	if count, rest, found := strings.Cut(text, "d"); found {
		var err error
		days, err = strconv.ParseUint(count, 10, 16)
		if err != nil {
			return 0, false
		}
		text = "0s" + rest
	}
	d, err := time.ParseDuration(text)
	total := d + time.Duration(days)*24*time.Hour
	return total, err == nil && total >= 0
}

func (f field) setList(value any) error {
	t := f.value.Type()
	items, ok := inline(value).([]any)
	text, isText := value.(string)
	if !ok && isText && !isTable(t.Elem()) {
		items = splitList(text)
		ok = true
	}
	switch {
	case !ok && isTable(t.Elem()):
		return fmt.Errorf(`%s must be a list of tables: `+
			`[[%s]] above each in a file, or [{name = "text"}] on one line`, f.name, f.key)
	case !ok:
		return fmt.Errorf("%s must be a list in square brackets, each item %s", f.name, forms[typeName(t.Elem())])
	}
	f.value.Set(reflect.MakeSlice(t, len(items), len(items)))
	var errs []error
	for i, item := range items {
		name := fmt.Sprintf("%s (item %d)", f.name, i+1)
		element := field{key: f.key, name: name, tag: f.tag, value: f.value.Index(i)}
		errs = append(errs, element.set(item))
	}
	return errors.Join(errs...)
}

// splitList reads a list that is written without brackets, with commas or on several lines.
func splitList(text string) (items []any) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// setMap spells the keys of tables inside the table with dots.
func setMap(v reflect.Value, value any) (ok bool) {
	table, ok := inline(value).(map[string]any)
	texts := make(map[string]string, len(table))
	for key, item := range flatten(nil, "", table) {
		text, isText := item.(string)
		if !isText {
			return false
		}
		texts[key] = text
	}
	v.Set(reflect.ValueOf(texts))
	return ok
}

// inline reads text as a TOML value, or gives nil. Other values pass through.
func inline(value any) any {
	text, ok := value.(string)
	if !ok {
		return value
	}
	var document map[string]any
	err := toml.Unmarshal([]byte("value = "+text), &document)
	if err != nil || len(document) != 1 {
		return nil
	}
	return document["value"]
}
