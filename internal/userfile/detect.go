package userfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// comments matches any number of blank lines and comment lines.
const comments = `(?:[ \t]*(?:#.*)?\r?\n)*`

var (
	jsonStart     = regexp.MustCompile(`\A\s*(?:(?://|/\*).*\s*)*(?:\[\s*[\]"\[]|(?:\[\s*)?\{\s*["}/])`)
	autheliaUsers = regexp.MustCompile(`(?m)^["']?users["']? *:[ \t]*(?:\{|(?:#.*)?\r?\n` + comments + `[ \t]+\S)`)
	htpasswdHash  = regexp.MustCompile(`\A` + comments + `[^:\n]+:[${]`)
	htpasswdAny   = regexp.MustCompile(`\A` + comments + `[^:,;\n]+:\S`)
	firebaseRow   = regexp.MustCompile(`\A\s*[^,\n]+,[^,\n]*,(?i:true|false)(?:,[^,\n]*){23}`)
)

// jsonMarks tells formats apart by the keys near the start of a file. The first row to have all its keys wins.
var jsonMarks = []struct {
	keys   string
	format Format
}{
	{"users.localid", Firebase},
	{"realm", Keycloak},
	{"users.username users.enabled", Keycloak},
	{"users.username users.credentials", Keycloak},
	{"createdtimestamp", Auto}, // Keycloak's API, whose users have no credentials or groups
	{"localid", Auto},
	{"emailverified", Auth0},
	{"phoneverified", Auth0},
	{"email userid", Auth0},
	{"email passwordhash", Auth0},
	{"custompasswordhash", Auth0},
	{"identifiers", Auth0},
}

func detect(head []byte) (Format, error) {
	switch {
	case jsonStart.Match(head):
		return detectJSON(head)
	case autheliaUsers.Match(head):
		return Authelia, nil
	case firebaseRow.Match(head):
		return Firebase, nil
	case htpasswdHash.Match(head), htpasswdAny.Match(head) && findHeader(head) == nil:
		return Htpasswd, nil
	}
	return CSV, nil
}

func detectJSON(head []byte) (Format, error) {
	found := map[string]bool{}
	tokens := json.NewDecoder(bytes.NewReader(head))
	for more := true; more; {
		more = collectKeys(tokens, nil, found, 0)
	}
	isMissing := func(key string) bool { return !found[key] }
	for _, mark := range jsonMarks {
		if slices.ContainsFunc(strings.Fields(mark.keys), isMissing) {
			continue
		}
		if mark.format == Auto {
			break
		}
		return mark.format, nil
	}
	return Auto, errUnknownJSON
}

// collectKeys notes the keys in the next value, two levels deep, and reports whether the value was whole.
func collectKeys(tokens *json.Decoder, path []string, found map[string]bool, depth int) (whole bool) {
	open, err := tokens.Token()
	if _, nests := open.(json.Delim); !nests || depth > maxDepth {
		return err == nil && !nests
	}
	for tokens.More() {
		inner := path
		if open == json.Delim('{') {
			token, _ := tokens.Token() // reading its value meets the same fault
			key, _ := token.(string)
			inner = append(slices.Clip(path), keyOf(key))
			found[strings.Join(inner[:min(len(inner), 2)], ".")] = true
		}
		if !collectKeys(tokens, inner, found, depth+1) {
			return false
		}
	}
	_, err = tokens.Token()
	return err == nil
}
