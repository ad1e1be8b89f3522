package apps

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// reading stands for every way in which a backend might read a path. Backends
// differ on letter case, on how often they decode, on backslashes and ;parameters,
// and on whether and when they resolve dot segments. Rather than list those ways,
// a reading takes the path apart as far as any would, and notes what is in doubt.
type reading struct {
	path   string // decoded and in lower case
	drops  bool   // some backend may drop segments
	climbs bool   // some backend may go up a level
	opaque bool   // there is no telling what a backend would make of it
}

// mostDecodings is more layers of proxies and frameworks than anyone stacks.
const mostDecodings = 4

// separators end a segment's name for some backend, once decoded.
const separators = `/\;?#`

func read(path string) reading {
	for round := 0; ; round++ {
		decoded := norm.NFKC.String(decode(path, func(byte) bool { return true }))
		if decoded == path {
			break
		}
		path = decoded
		if round == mostDecodings {
			return reading{opaque: true}
		}
	}
	// URL parsers delete tabs and newlines, and lax decoders accept overlong UTF-8 and %u.
	oddBytes := !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl)
	oddEscapes := strings.Contains(path, "%u00") || strings.Contains(path, "%U00")
	if oddBytes || oddEscapes {
		return reading{opaque: true}
	}
	r := reading{path: strings.Map(foldCase, path), drops: strings.ContainsAny(path, separators[1:])}
	for rest := r.path; rest != ""; {
		var segment string
		segment, rest = nextSegment(rest)
		if strings.Trim(segment, ". ") != "" {
			continue // an ordinary name
		}
		if rest != "" {
			r.drops = true
		}
		if strings.Count(segment, ".") > 1 {
			r.climbs = true
		}
	}
	return r
}

// foldCase goes through upper case, where the dotless i and the long s meet i and s.
func foldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// nextSegment splits a path that starts with a separator.
func nextSegment(path string) (segment, rest string) {
	segment = path[1:]
	if end := strings.IndexAny(segment, separators); end >= 0 {
		segment, rest = segment[:end], segment[end:]
	}
	return strings.TrimSpace(segment), rest
}

// decode replaces the percent-escapes of the bytes that wanted accepts. Unlike
// url.PathUnescape it steps over a stray percent sign, as lax backends do.
func decode(path string, wanted func(byte) bool) string {
	if !strings.Contains(path, "%") {
		return path
	}
	decoded := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c := path[i]
		if escaped, ok := escapeAt(path, i); ok && wanted(escaped) {
			c = escaped
			i += 2
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}

func escapeAt(path string, i int) (byte, bool) {
	if path[i] != '%' || i+2 >= len(path) {
		return 0, false
	}
	c, err := strconv.ParseUint(path[i+1:i+3], 16, 8)
	return byte(c), err == nil
}

func (r reading) segments() (all []string) {
	for rest := r.path; rest != ""; {
		var segment string
		segment, rest = nextSegment(rest)
		all = append(all, segment)
	}
	return all
}

// mayBeUnder reports whether any backend could place the path at or below the
// prefix. Whatever a backend drops, the segments that are left keep their order.
func (r reading) mayBeUnder(prefix []string) bool {
	for rest := r.path; rest != "" && len(prefix) > 0; {
		var segment string
		segment, rest = nextSegment(rest)
		if mayMean(segment, prefix[0]) {
			prefix = prefix[1:]
		} else if !r.drops {
			return false
		}
	}
	return len(prefix) == 0 || r.opaque
}

// mayMean reports whether any backend could take a segment for name. Rails serves
// /pay.json from /pay, and Windows reads "pay." and "pay::$DATA" as "pay".
func mayMean(segment, name string) bool {
	suffix, ok := strings.CutPrefix(segment, name)
	return ok && (suffix == "" || strings.IndexByte(".: ", suffix[0]) >= 0)
}

// surelyUnder reports whether every backend would place the path at or below one
// of the prefixes. So it must be spelled the same, but for what browsers have to escape.
func (r reading) surelyUnder(path string, prefixes []string) bool {
	if r.climbs || r.opaque {
		return false
	}
	path = decode(path, func(c byte) bool { return c == ' ' || c >= utf8.RuneSelf })
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		rest, ok := strings.CutPrefix(path, prefix)
		return ok && (rest == "" || rest[0] == '/')
	})
}
