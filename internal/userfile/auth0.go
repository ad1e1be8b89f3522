package userfile

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

// auth0Extras are the fields of a user that are more than one value. The others are read as CSV's columns are.
type auth0Extras struct {
	Hash    *auth0Hash `json:"custom_password_hash"`
	Factors []struct {
		TOTP  struct{ Secret string }
		Phone struct{ Value string }
	} `json:"mfa_factors"`
	Identifiers []struct {
		Type, Value string
		Verified    bool
	}
}

var auth0ExtraKeys = []string{"custom_password_hash", "mfa_factors", "identifiers"}

const noteAuth0Hash = "the password hash is not plain bcrypt, Argon2, PBKDF2 or scrypt, and was left out; " +
	"the user sets a new password from an invitation"

type auth0Hash struct {
	Algorithm                        string
	Hash, Salt, Password             auth0Bytes
	Cost, BlockSize, Parallelization uint
}

type auth0Bytes struct{ Value, Encoding string }

// readAuth0 reads an export, which has one user to a line, or the list that Auth0 itself imports.
func readAuth0(src *source) error {
	a := auth0Reader{src: src, headers: map[string]*header{}}
	return readJSON(src, func(r jsonReader) error {
		read := r.values
		if isList(src.head) {
			read = r.list
		}
		if err := read(a.user); err != nil {
			return err
		}
		return r.end(errUnknownJSON)
	})
}

type auth0Reader struct {
	src     *source
	headers map[string]*header // by the fields that a user has
}

func (a auth0Reader) user(line int, raw json.RawMessage) error {
	var fields map[string]json.RawMessage
	var extras auth0Extras
	if fault := cmp.Or(unmarshal(raw, &fields), unmarshal(raw, &extras)); fault != nil {
		return a.src.emit(line, Record{}, fault)
	}
	for _, key := range auth0ExtraKeys {
		delete(fields, key)
	}
	keys := slices.Sorted(maps.Keys(fields))
	h, err := a.headerOf(keys)
	if err != nil {
		return &LineError{line, err}
	}
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = textOf(fields[key])
	}
	r, fault := h.readRow(values, a.src.Options)
	// Auth0 takes a contact as unverified unless it is told otherwise.
	r.emailUnverified = r.emailUnverified || !h.has(colEmailVerified)
	r.phoneUnverified = r.phoneUnverified || !h.has(colPhoneVerified)
	extras.addTo(&r)
	return a.src.emitRow(line, h, r, fault)
}

func (a auth0Reader) headerOf(keys []string) (*header, error) {
	id := strings.Join(keys, "\n")
	if h := a.headers[id]; h != nil {
		return h, nil
	}
	if len(a.headers) == maxColumns {
		clear(a.headers)
	}
	h := newHeader(keys)
	a.headers[id] = h
	return h, h.review(a.src)
}

// textOf writes a JSON value as a cell would hold it.
func textOf(raw json.RawMessage) string {
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		return string(raw)
	}
	return strings.TrimSpace(text)
}

func (e auth0Extras) addTo(r *row) {
	for _, id := range e.Identifiers {
		switch {
		case id.Type == "email" && r.Email == "":
			r.Email, r.emailUnverified = id.Value, !id.Verified
		case id.Type == "phone_number" && r.Phone == "":
			r.Phone, r.phoneUnverified = id.Value, !id.Verified
		case id.Type == "username" && r.Username == "":
			r.Username = id.Value
		}
	}
	for _, factor := range e.Factors {
		r.TOTP = cmp.Or(r.TOTP, factor.TOTP.Secret)
		if factor.Phone.Value != "" && (r.Phone == "" || r.phoneUnverified) {
			r.Phone, r.phoneUnverified = factor.Phone.Value, false
		}
	}
	if e.Hash == nil {
		return
	}
	r.PasswordHash = e.Hash.spelt()
	if r.PasswordHash == "" {
		r.Notes = append(r.Notes, noteAuth0Hash)
	}
}

// spelt returns the hash as one string, or "" if no such string would check the same passwords.
func (h auth0Hash) spelt() string {
	if cmp.Or(h.Password.Encoding, "utf8") != "utf8" {
		return ""
	}
	switch h.Algorithm {
	case "bcrypt", "argon2", "pbkdf2":
		if h.Salt.Value == "" { // one given apart is added to the password
			return h.Hash.Value
		}
	case "scrypt":
		cost := cmp.Or(h.Cost, 16384)
		if bits.OnesCount(cost) == 1 {
			return fmt.Sprintf("$scrypt$ln=%d,r=%d,p=%d$%s$%s", bits.TrailingZeros(cost),
				cmp.Or(h.BlockSize, 8), cmp.Or(h.Parallelization, 1), h.Salt.base64(), h.Hash.base64())
		}
	}
	return ""
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

// base64 gives the value unpadded. A damaged one stays so, for the check of the whole hash to refuse.
func (b auth0Bytes) base64() string {
	switch b.Encoding {
	case "base64":
		return toStandardBase64.Replace(b.Value)
	case "hex":
		decoded, err := hex.DecodeString(b.Value)
		if err != nil {
			return ""
		}
		return base64.RawStdEncoding.EncodeToString(decoded)
	case "", "utf8":
		return base64.RawStdEncoding.EncodeToString([]byte(b.Value))
	}
	return ""
}
