package db

import (
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
)

// portable rewrites arguments as values that both engines treat alike.
func portable(args []any) []any {
	for i, arg := range args {
		switch v := arg.(type) {
		case time.Time:
			args[i] = int64(0)
			if !v.IsZero() {
				args[i] = v.UnixMilli()
			}
		case bool:
			args[i] = int64(0)
			if v {
				args[i] = int64(1)
			}
		default:
			if value := reflect.ValueOf(arg); value.Kind() == reflect.String && !storable(value.String()) {
				valid := strings.ToValidUTF8(value.String(), "\uFFFD")
				args[i] = strings.ReplaceAll(valid, "\x00", "\uFFFD")
			}
		}
	}
	return args
}

// storable reports whether PostgreSQL takes a text. It fails a query on a NUL or on bytes
// that are not UTF-8, and visitors can send both.
func storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// millis scans a time that is stored as Unix milliseconds, or as 0 if there is none.
type millis time.Time

func (m *millis) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	*m = millis{}
	if n != 0 {
		*m = millis(time.UnixMilli(n).UTC())
	}
	return nil
}

// flag scans a bool that is stored as 0 or 1, or that PostgreSQL has worked out.
type flag bool

func (f *flag) Scan(value any) error {
	switch value := value.(type) {
	case int64:
		*f = value != 0
	case bool:
		*f = flag(value)
	default:
		return fmt.Errorf("a flag is stored as %T", value)
	}
	return nil
}
