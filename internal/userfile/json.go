package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxDepth bounds the nesting of the parts of a file that are skipped.
const maxDepth = 200

var errUnknownJSON = errors.New("this JSON is not in a form that Holdfast reads; " +
	"it reads the exports of Auth0, Firebase and Keycloak, and CSV, Authelia and htpasswd files")

// A jsonReader walks a file token by token, and decodes one user at a time.
type jsonReader struct {
	src  *source
	json *json.Decoder
}

// readJSON runs walk, and says where a fault in the JSON is.
func readJSON(src *source, walk func(jsonReader) error) error {
	r := jsonReader{src, json.NewDecoder(src)}
	err := walk(r)
	var syntax *json.SyntaxError
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(*LineError)):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &LineError{int(src.newlines) + 1, errors.New("the JSON ends too early; export it again")}
	case errors.As(err, &syntax):
		err = errors.New("the JSON at or below this line is not valid; export it again")
	}
	return &LineError{r.line(), err}
}

// line is where the decoder has got to.
func (r jsonReader) line() int {
	var ahead lineCounter
	_, _ = io.Copy(&ahead, r.json.Buffered()) // neither side can fail
	return int(r.src.newlines-ahead) + 1
}

func (r jsonReader) token() (json.Token, error) {
	r.src.endEntry()
	return r.json.Token()
}

// expect reads a delimiter, or returns the fault.
func (r jsonReader) expect(delimiter json.Delim, fault error) error {
	token, err := r.token()
	if err == nil && token != delimiter {
		return fault
	}
	return err
}

// end returns the fault if anything is left.
func (r jsonReader) end(fault error) error {
	_, err := r.token()
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return fault
}

// A userReader emits the user, if any, that starts at a line.
type userReader func(line int, raw json.RawMessage) error

// values reads users up to the end of a list or of the file.
func (r jsonReader) values(user userReader) error {
	var raw json.RawMessage
	for r.json.More() {
		if err := r.json.Decode(&raw); err != nil {
			return err
		}
		r.src.endEntry()
		if err := user(r.line()-bytes.Count(raw, []byte{'\n'}), raw); err != nil {
			return err
		}
	}
	return nil
}

func (r jsonReader) list(user userReader) error {
	notList := errors.New("users must be a list; for Authelia's file, give --format authelia")
	if err := r.expect('[', notList); err != nil {
		return err
	}
	if err := r.values(user); err != nil {
		return err
	}
	return r.expect(']', errUnknownJSON)
}

// objectWithUsers reads the list under "users" in an object, and skips the rest.
func (r jsonReader) objectWithUsers(user userReader) error {
	if err := r.expect('{', errUnknownJSON); err != nil {
		return err
	}
	for r.json.More() {
		key, err := r.token()
		if err != nil {
			return err
		}
		if key == "users" {
			err = r.list(user)
		} else {
			err = r.skipValue()
		}
		if err != nil {
			return err
		}
	}
	return r.expect('}', errUnknownJSON)
}

func (r jsonReader) skipValue() error {
	for depth := 0; depth <= maxDepth; {
		token, err := r.token()
		if err != nil {
			return err
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
		if depth == 0 {
			return nil
		}
	}
	return fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
}

func isList(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) }

// unmarshal is json.Unmarshal with errors that quote no value.
func unmarshal(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	var wrongType *json.UnmarshalTypeError
	if errors.As(err, &wrongType) && wrongType.Field != "" {
		return fmt.Errorf("%s has the wrong type; export the users again", wrongType.Field)
	}
	return errors.New("this user or a credential is incomplete; export the users again")
}
