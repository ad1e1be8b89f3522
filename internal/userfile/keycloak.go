package userfile

import (
	"encoding/json"
	"errors"
)

var errSeveralRealms = errors.New("a second realm starts here, whose users would be mixed with the first's; " +
	"export one with --realm NAME")

func readKeycloak(src *source) error {
	err := readJSON(src, jsonReader.realmFile)
	if err == nil && src.entries == 0 {
		return errors.New("the file holds no Keycloak users; " +
			"the admin console leaves them out, so run: kc.sh export --realm NAME --file FILE")
	}
	return err
}

// realmFile reads one realm, alone or as the only item of a list.
func (r jsonReader) realmFile() error {
	inList := isList(r.src.head)
	if inList {
		if err := r.expect('[', errUnknownJSON); err != nil {
			return err
		}
	}
	if err := r.objectWithUsers(r.keycloakUser); err != nil {
		return err
	}
	if !inList {
		return r.end(errSeveralRealms)
	}
	if r.json.More() && r.src.entries == 0 {
		return errors.New("this list does not start with a Keycloak realm that has users; export one with --realm NAME")
	}
	if err := r.expect(']', errSeveralRealms); err != nil {
		return err
	}
	return r.end(errSeveralRealms)
}

func (r jsonReader) keycloakUser(line int, raw json.RawMessage) error {
	var user keycloakUser
	var record Record
	fault := unmarshal(raw, &user)
	if user.ServiceAccountClientID != "" { // a client's stand-in, not a person
		return nil
	}
	if fault == nil && user.Username == "" { // Keycloak requires one
		fault = errors.New("this user has no username, so is not one of Keycloak's")
	}
	if fault == nil {
		record, fault = user.record(r.src.Options)
	}
	return r.src.emit(line, record, fault)
}
