package userfile

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// batchBytes is how much YAML is parsed at a time. The library builds a whole document as a
	// tree, at some twenty times its size, so a larger file is cut between two users.
	batchBytes = 512 << 10

	// Bounds on one user once aliases are followed, since a few of them can stand for any amount.
	maxUserNodes = 5000
	maxUserKeys  = 100
)

var (
	usersKey  = regexp.MustCompile(`^["']?users["']? *:`)
	yamlFault = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
)

func readAuthelia(src *source) error {
	var (
		batch      bytes.Buffer
		shift      int // what to add to a line of the batch to get the file's
		inUsers    bool
		userIndent int
	)
	err := src.eachLine(func(number int, line string) error {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		content = strings.TrimSpace(content)
		switch {
		case content == "" || content[0] == '#':
		case indent == 0:
			inUsers = usersKey.MatchString(line)
			userIndent = 0
		case inUsers && userIndent == 0:
			userIndent = indent
		case inUsers && indent == userIndent:
			src.endEntry()
			if batch.Len() >= batchBytes {
				if err := emitAutheliaBatch(src, &batch, shift); err != nil {
					return err
				}
				batch.Reset()
				batch.WriteString("users:\n")
				shift = number - 2
			}
		}
		batch.WriteString(line)
		batch.WriteByte('\n')
		return nil
	})
	if err != nil {
		return err
	}
	return emitAutheliaBatch(src, &batch, shift)
}

func emitAutheliaBatch(src *source, batch io.Reader, shift int) error {
	documents := yaml.NewDecoder(batch)
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			line, fault := explainYAML(err)
			return src.emit(line+shift, Record{}, fault)
		}
		for _, root := range document.Content {
			for key, value := range pairs(root) {
				if err := emitAutheliaSection(src, key, value, shift); err != nil {
					return err
				}
			}
		}
	}
}

func emitAutheliaSection(src *source, key, value *yaml.Node, shift int) error {
	if key.Value != "users" {
		for field := range pairs(value) {
			if field.Value == "password" && value.Anchor == "" {
				return src.emit(key.Line+shift, Record{}, errors.New("this user must be indented under the users key"))
			}
		}
		return nil
	}
	if value.Kind != yaml.MappingNode && value.Tag != "!!null" {
		return src.emit(key.Line+shift, Record{}, errors.New("users: must map each username to its details"))
	}
	for name, details := range pairs(value) {
		user, fault := autheliaUser(name.Value, details)
		if err := src.emit(name.Line+shift, user, fault); err != nil {
			return err
		}
	}
	return nil
}

// pairs yields the keys and values of a mapping, and nothing for any other node.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func explainYAML(err error) (line int, fault error) {
	m := yamlFault.FindStringSubmatch(err.Error())
	if m == nil {
		return 1, errors.New("this is not valid YAML")
	}
	line, _ = strconv.Atoi(m[1])
	line = max(line, 1)
	cause := m[2]
	if strings.Contains(cause, "anchor") { // the library's message would quote the value
		return line, errors.New("a YAML alias (*name) at or below this line has no anchor near it; " +
			"quote a value that starts with *, and write aliases out in a file over 512 KiB")
	}
	return line, errors.New("the YAML at or below this line is not valid (" + cause + "); " +
		"indent with plain spaces, not tabs, and quote odd values")
}

func autheliaUser(name string, details *yaml.Node) (Record, error) {
	if nodesLeft(details, maxUserNodes) < 0 {
		return Record{}, errors.New("this user has too many fields or groups")
	}
	var fields struct {
		Password string   `yaml:"password"`
		Name     string   `yaml:"displayname"`
		Email    string   `yaml:"email"`
		Phone    string   `yaml:"phone_number"`
		Groups   []string `yaml:"groups"`
		Disabled string   `yaml:"disabled"`
	}
	if err := details.Decode(&fields); err != nil {
		return Record{}, errors.New("a user's password and email must be text and groups a list, each given once; " +
			"check the indentation")
	}
	if fields.Password == "" { // Authelia requires one, so this is a slip
		return Record{}, errors.New("this user has no password field; check its spelling and indentation")
	}
	disabled, err := parseBool("disabled", fields.Disabled)
	return Record{
		Username:     strings.TrimSpace(name),
		Name:         strings.TrimSpace(fields.Name),
		Email:        strings.TrimSpace(fields.Email),
		Phone:        strings.TrimSpace(fields.Phone),
		PasswordHash: strings.TrimSpace(fields.Password),
		Groups:       cleanGroups(fields.Groups),
		Disabled:     disabled,
		Gives:        Given{Groups: true, Disabled: true},
	}, err
}

// nodesLeft takes a node and all below it from an allowance, following aliases.
// It stops with a negative number as soon as the node proves too large.
func nodesLeft(node *yaml.Node, allowance int) int {
	left := allowance - 1
	tooManyKeys := node.Kind == yaml.MappingNode && len(node.Content) > 2*maxUserKeys
	if left < 0 || tooManyKeys {
		return -1
	}
	if node.Alias != nil {
		return nodesLeft(node.Alias, left)
	}
	for _, child := range node.Content {
		left = nodesLeft(child, left)
		if left < 0 {
			return -1
		}
	}
	return left
}
