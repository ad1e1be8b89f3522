package userfile

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type keycloakUser struct {
	Username               string
	FirstName, LastName    string
	Email                  string
	EmailVerified          bool
	Enabled                bool // Keycloak too takes a missing one as false
	ServiceAccountClientID string
	Groups                 []string
	RequiredActions        []string
	Credentials            []keycloakCredential
	Attributes             struct{ PhoneNumber, PhoneNumberVerified attribute }
}

// An attribute is the first of a list of strings, or a bare string in files written by people.
type attribute string

func (a *attribute) UnmarshalJSON(data []byte) error {
	var list []string
	if err := json.Unmarshal(data, &list); err != nil {
		return json.Unmarshal(data, (*string)(a))
	}
	*a = attribute(first(list))
	return nil
}

type keycloakCredential struct {
	Type           string
	Value          string // a password in plain text, in files written by people
	SecretData     string // JSON, as is the next
	CredentialData string
}

type keycloakSecret struct {
	Value string
	Salt  []byte
}

type keycloakParameters struct {
	Algorithm            string
	HashIterations       int
	AdditionalParameters struct{ Type, Version, Memory, Parallelism []string }

	SubType, SecretEncoding string
	Digits, Period          int
}

func (u keycloakUser) record(o Options) (Record, error) {
	r := row{emailUnverified: !u.EmailVerified, phoneUnverified: u.Attributes.PhoneNumberVerified != "true"}
	r.Record = Record{
		Username: strings.TrimSpace(u.Username),
		Name:     fullName(u.FirstName, u.LastName),
		Email:    strings.TrimSpace(u.Email),
		Phone:    strings.TrimSpace(string(u.Attributes.PhoneNumber)),
		Disabled: !u.Enabled,
		Gives:    Given{Groups: true, Disabled: true},
	}
	user := r.record(o)
	for i, path := range u.Groups {
		u.Groups[i] = strings.TrimPrefix(path, "/")
	}
	user.Groups = cleanGroups(u.Groups)

	for _, credential := range u.Credentials {
		if err := u.addCredential(&user, credential); err != nil {
			return Record{}, err
		}
	}
	return user, nil
}

// addCredential puts a credential in the user's record, or a note of why it was left out.
func (u keycloakUser) addCredential(user *Record, credential keycloakCredential) (err error) {
	kind := strings.ToLower(strings.TrimSpace(credential.Type))
	switch {
	case kind == "password" && slices.Contains(u.RequiredActions, "UPDATE_PASSWORD"):
		user.Notes = append(user.Notes, "the password was temporary or due to be changed, and was left out")
	case kind == "password" && user.PasswordHash == "":
		user.PasswordHash, err = credential.passwordHash()
	case kind == "otp" && user.TOTP == "":
		user.TOTP, err = credential.totp(user.Username)
		if user.TOTP == "" {
			user.Notes = append(user.Notes, "a counter-based authenticator (HOTP) was left out")
		}
	case kind != "password-history":
		user.Notes = append(user.Notes, "a passkey, second authenticator or other credential was left out")
	}
	return err
}

func (c keycloakCredential) decode() (secret keycloakSecret, p keycloakParameters, err error) {
	secretErr := unmarshal([]byte(c.SecretData), &secret)
	parametersErr := unmarshal([]byte(c.CredentialData), &p)
	err = cmp.Or(secretErr, parametersErr)
	if err == nil && secret.Value == "" {
		err = errors.New("a credential has no secret; export the realm again with kc.sh export")
	}
	return secret, p, err
}

// passwordHash returns the credential as a PHC string.
func (c keycloakCredential) passwordHash() (string, error) {
	const fix = "remove the credential and send this user a link to set a password"
	if c.Value != "" {
		return "", errors.New("the password is in plain text; export the realm with kc.sh export, or " + fix)
	}
	secret, p, err := c.decode()
	if err != nil {
		return "", err
	}
	if p.Algorithm == "bcrypt" { // a common plug-in, which stores the usual string
		return secret.Value, nil
	}
	key, err := base64.StdEncoding.DecodeString(secret.Value)
	if err != nil {
		return "", errors.New("the password hash is not base64; " + fix)
	}
	tail := base64.RawStdEncoding.EncodeToString(secret.Salt) + "$" + base64.RawStdEncoding.EncodeToString(key)
	switch p.Algorithm {
	case "pbkdf2", "pbkdf2-sha256", "pbkdf2-sha512":
		return fmt.Sprintf("$%s$i=%d,l=%d$%s", p.Algorithm, p.HashIterations, len(key), tail), nil
	case "argon2":
		more := p.AdditionalParameters
		version := map[string]int{"1.0": 16, "1.3": 19}[first(more.Version)]
		return fmt.Sprintf("$argon2%s$v=%d$m=%s,t=%d,p=%s$%s",
			first(more.Type), version, first(more.Memory), p.HashIterations, first(more.Parallelism), tail), nil
	}
	return "", errors.New("the password's algorithm is not PBKDF2, Argon2 or bcrypt; " + fix)
}

// totp returns the credential as Record.TOTP carries it, or "" if it is not time-based.
func (c keycloakCredential) totp(username string) (string, error) {
	secret, p, err := c.decode()
	if err != nil || p.SubType == "hotp" {
		return "", err
	}
	key := secret.Value
	if p.SecretEncoding != "BASE32" { // the text itself is the key
		key = base32.StdEncoding.EncodeToString([]byte(key))
	}
	algorithm := strings.TrimPrefix(cmp.Or(p.Algorithm, "HmacSHA1"), "Hmac")
	return SpellTOTP(username, strings.TrimRight(key, "="), algorithm, cmp.Or(p.Digits, 6), cmp.Or(p.Period, 30)), nil
}

func first(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[0]
}
