package translate

import (
	"cmp"
	"strconv"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
	"golang.org/x/text/message"
)

// Printer speaks one language. It is safe for concurrent use.
type Printer struct {
	tag         string
	rightToLeft bool
	entries     map[string]entry
	source      *message.Printer // formats messages that no catalogue lists
}

// entry keeps the formatter of the language that worded it, so that a message
// left in English keeps English plural rules.
type entry struct {
	plain     string
	formatter *message.Printer
}

// Tag is the language's BCP 47 tag, fit to store and to pass to Match.
func (p *Printer) Tag() string { return p.tag }

// Name is what the language calls itself.
func (p *Printer) Name() string { return cmp.Or(display.Self.Name(language.Make(p.tag)), p.tag) }

// Direction is "ltr" or "rtl", for HTML's dir attribute.
func (p *Printer) Direction() string {
	if p.rightToLeft {
		return "rtl"
	}
	return "ltr"
}

// T translates a message and fills in its %s and %d values.
func (p *Printer) T(format string, args ...any) string {
	return p.translate(format, args...)
}

func (p *Printer) translate(format string, args ...any) string {
	e, ok := p.entries[format]
	if !ok {
		e = entry{format, p.source}
	}
	if len(args) == 0 {
		return e.plain
	}
	return e.formatter.Sprintf(message.Reference(format), args...)
}

// Duration words d in at most two units. It rounds up, so that whoever waits
// that long is never early.
func (p *Printer) Duration(d time.Duration) string {
	seconds := roundUp(d, time.Second)
	minutes := roundUp(d, time.Minute)
	hours := roundUp(d, time.Hour)
	switch {
	case seconds < 60:
		return p.T("%d seconds", seconds)
	case minutes < 60:
		return p.T("%d minutes", minutes)
	case minutes < 24*60 && minutes%60 == 0:
		return p.T("%d hours", hours)
	case minutes < 24*60:
		return p.T("%s %s", p.T("%d hours", minutes/60), p.T("%d minutes", minutes%60))
	case hours%24 == 0:
		return p.T("%d days", hours/24)
	default:
		return p.T("%s %s", p.T("%d days", hours/24), p.T("%d hours", hours%24))
	}
}

func roundUp(d, unit time.Duration) int {
	if d <= 0 {
		return 0
	}
	return int((d-1)/unit) + 1
}

// Time words t in UTC with the month by name: "2 January 2027, 15:04 UTC".
// The English month names are message keys.
func (p *Printer) Time(t time.Time) string {
	t = t.UTC()
	day := strconv.Itoa(t.Day())
	month := p.translate(t.Month().String())
	year := strconv.Itoa(t.Year())
	return p.T("%s %s %s, %s UTC", day, month, year, t.Format("15:04"))
}
