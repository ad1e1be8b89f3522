package config

import (
	"cmp"
	"encoding"
	"reflect"
	"strings"
	"time"
)

// field is one setting, bound to the place that holds its value.
type field struct {
	key   string // with its sections: "sms.fallback.url"
	name  string // as the operator spelled it, for errors
	tag   reflect.StructTag
	value reflect.Value
}

func (f field) secret() bool { return f.tag.Get("secret") == "true" }

// fields lists a struct's settings in order, those of its sections included.
func fields(v reflect.Value, prefix string) []field {
	var all []field
	for i := range v.NumField() {
		sf := v.Type().Field(i)
		name, _, _ := strings.Cut(sf.Tag.Get("toml"), ",")
		key := prefix + cmp.Or(name, strings.ToLower(sf.Name))
		switch {
		case name == "-":
		case sf.Anonymous && name == "" && sf.Type.Kind() == reflect.Struct:
			all = append(all, fields(v.Field(i), prefix)...)
		case !sf.IsExported():
		case isTable(sf.Type):
			all = append(all, fields(v.Field(i), key+".")...)
		default:
			all = append(all, field{key: key, name: key, tag: sf.Tag, value: v.Field(i)})
		}
	}
	return all
}

var durationType = reflect.TypeFor[time.Duration]()

func parsesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isTable(t reflect.Type) bool { return t.Kind() == reflect.Struct && !parsesItself(t) }

func isList(t reflect.Type) bool { return t.Kind() == reflect.Slice && !parsesItself(t) }

func envName(key string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// Setting is one row of the settings reference.
type Setting struct {
	Key     string // "sms.url"; inside an array of tables, "app.host"
	Env     string // empty inside an array of tables, which is one variable
	Type    string // text, boolean, integer, number, duration, table, "list of " one of those
	Default string
	Doc     string
	Secret  bool
}

// Describe lists the settings of a struct, or of a pointer to one, in the order
// of its fields. An array of tables is followed by the settings of one table.
func Describe(v any) []Setting {
	return describe(reflect.Indirect(reflect.ValueOf(v)), "")
}

func describe(v reflect.Value, prefix string) []Setting {
	var all []Setting
	for _, f := range fields(v, prefix) {
		t := f.value.Type()
		s := Setting{
			Key:     f.key,
			Type:    typeName(t),
			Default: f.tag.Get("default"),
			Doc:     f.tag.Get("doc"),
			Secret:  f.secret(),
		}
		if prefix == "" {
			s.Env = envName(f.key)
		}
		all = append(all, s)
		if isList(t) && isTable(t.Elem()) {
			all = append(all, describe(reflect.Zero(t.Elem()), f.key+".")...)
		}
	}
	return all
}

func typeName(t reflect.Type) string {
	switch {
	case parsesItself(t), t.Kind() == reflect.String:
		return "text"
	case t == durationType:
		return "duration"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case reflect.Zero(t).CanInt():
		return "integer"
	case t.Kind() == reflect.Float64:
		return "number"
	case isTable(t), t == reflect.TypeFor[map[string]string]():
		return "table"
	case isList(t):
		return "list of " + typeName(t.Elem())
	}
	panic("config: unsupported type " + t.String())
}
