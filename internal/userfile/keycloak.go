package userfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxDepth bounds the nesting of the parts of a realm that are skipped.
const maxDepth = 200

// A realmReader walks a Keycloak export token by token, and decodes one user at a time.
type realmReader struct {
	src  *source
	json *json.Decoder
}

func readKeycloak(src *source) error {
	r := realmReader{src, json.NewDecoder(src)}
	err := r.file()
	var syntax *json.SyntaxError
	switch {
	case err == nil && src.entries == 0:
		return errors.New("the file holds no Keycloak users; " +
			"the admin console leaves them out, so run: kc.sh export --realm NAME --file FILE")
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &LineError{int(src.newlines) + 1, errors.New("the JSON ends too early; export it again")}
	case errors.As(err, &syntax):
		err = errors.New("the JSON at or below this line is not valid; export it again")
	}
	return &LineError{r.line(), err}
}

// line is where the decoder has got to.
func (r realmReader) line() int {
	var ahead lineCounter
	_, _ = io.Copy(&ahead, r.json.Buffered()) // neither side can fail
	return int(r.src.newlines-ahead) + 1
}

func (r realmReader) token() (json.Token, error) {
	r.src.endEntry()
	return r.json.Token()
}

// file reads one realm, alone or as the only item of a list.
func (r realmReader) file() error {
	errSeveral := errors.New("a second realm starts here, whose users would be mixed with the first's; " +
		"export one with --realm NAME")
	first, err := r.token()
	inList := first == json.Delim('[')
	if inList {
		first, err = r.token()
	}
	if err != nil {
		return err
	}
	if first != json.Delim('{') {
		return errors.New("this is not a Keycloak realm export")
	}
	if err := r.realm(); err != nil {
		return err
	}
	if inList {
		if r.json.More() && r.src.entries == 0 {
			return errors.New("this list does not start with a Keycloak realm that has users; " +
				"export one with --realm NAME")
		}
		if r.json.More() {
			return errSeveral
		}
		if _, err := r.token(); err != nil {
			return err
		}
	}
	if _, err := r.token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errSeveral)
	}
	return nil
}

func (r realmReader) realm() error {
	for r.json.More() {
		key, err := r.token()
		if err != nil {
			return err
		}
		if key == "users" {
			err = r.users()
		} else {
			err = r.skipValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := r.token()
	return err
}

func (r realmReader) skipValue() error {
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

func (r realmReader) users() error {
	open, err := r.token()
	if err != nil {
		return err
	}
	if open != json.Delim('[') {
		return errors.New("users must be a list; for Authelia's file, give --format authelia")
	}
	var raw json.RawMessage
	for r.json.More() {
		if err := r.json.Decode(&raw); err != nil {
			return err
		}
		r.src.endEntry()
		var user keycloakUser
		var record Record
		fault := unmarshal(raw, &user)
		if user.ServiceAccountClientID != "" { // a client's stand-in, not a person
			continue
		}
		if fault == nil {
			record, fault = user.record()
		}
		firstLine := r.line() - bytes.Count(raw, []byte{'\n'})
		if err := r.src.emit(firstLine, record, fault); err != nil {
			return err
		}
	}
	_, err = r.token()
	return err
}

// unmarshal is json.Unmarshal with errors that quote no value.
func unmarshal(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	var wrongType *json.UnmarshalTypeError
	if errors.As(err, &wrongType) && wrongType.Field != "" {
		return fmt.Errorf("%s has the wrong type; export the realm again", wrongType.Field)
	}
	return errors.New("this user or a credential is incomplete; export the realm again with kc.sh export")
}
