package rig

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/descope/virtualwebauthn"
)

// Passkey is a software authenticator that holds one credential. The zero value
// is ready to be registered.
type Passkey struct {
	Unverified bool // it checks presence only, as a security key with no PIN does

	credential virtualwebauthn.Credential
	user       []byte
}

type savedPasskey struct {
	Credential virtualwebauthn.Credential
	User       []byte
}

// MarshalJSON saves a registered passkey, with its private key.
func (k *Passkey) MarshalJSON() ([]byte, error) {
	return json.Marshal(savedPasskey{k.credential, k.user})
}

// UnmarshalJSON restores what MarshalJSON saved.
func (k *Passkey) UnmarshalJSON(data []byte) error {
	var saved savedPasskey
	err := json.Unmarshal(data, &saved)
	k.credential, k.user = saved.Credential, saved.User
	return err
}

// PressWithPasskey is Press for a passkey form: it registers key or signs with
// it, as the form asks. If the server refuses to start, its refusal is returned.
func (p *Page) PressWithPasskey(button string, key *Passkey, fields ...string) *Page {
	p.v.t.Helper()
	form, refusal := p.PasskeyForm(button, key, fields...)
	if refusal != nil {
		return refusal
	}
	return form.Send()
}

// PasskeyForm is PressWithPasskey without the sending. The key answers even when
// the server did not list it or ask for it, so tests see the server's own checks.
func (p *Page) PasskeyForm(button string, key *Passkey, fields ...string) (form *Form, refusal *Page) {
	t := p.v.t
	t.Helper()
	form = p.formOf(p.labelled("passkey button", p.Doc.Find("form[data-passkey] button"), button), fields)
	options := p.resolve(form.element.AttrOr("data-options", ""))
	reply := p.v.request(p.URL, http.MethodPost, options, form.Values)
	if reply.Status != http.StatusOK || reply.Path != options.Path {
		return nil, reply
	}
	var answer struct {
		Options json.RawMessage `json:"options"`
		State   string          `json:"state"`
	}
	must(t, json.Unmarshal([]byte(reply.Body), &answer))

	ceremony := key.sign
	if form.element.Is("[data-passkey=create]") {
		ceremony = key.register
	}
	site := virtualwebauthn.RelyingParty{ID: p.URL.Hostname(), Origin: origin(p.URL)}
	credential, err := ceremony(site, string(answer.Options))
	must(t, err)
	form.Values.Set("credential", credential)
	form.Values.Set("state", answer.State)
	return form, nil
}

// newCredential passes over the one key in 128 that has a coordinate with a leading zero byte.
// virtualwebauthn drops that byte, which COSE forbids, so the server would refuse the key.
func newCredential() virtualwebauthn.Credential {
	const wholeKey = 77 // bytes of COSE, with two coordinates of 32
	for {
		if c := virtualwebauthn.NewCredential(virtualwebauthn.KeyTypeEC2); len(c.Key.AttestationData()) == wholeKey {
			return c
		}
	}
}

func (k *Passkey) authenticator() virtualwebauthn.Authenticator {
	if k.credential.ID == nil {
		k.credential = newCredential()
	}
	options := virtualwebauthn.AuthenticatorOptions{UserHandle: k.user, UserNotVerified: k.Unverified}
	return virtualwebauthn.NewAuthenticatorWithOptions(options)
}

func (k *Passkey) register(site virtualwebauthn.RelyingParty, request string) (string, error) {
	options, err := virtualwebauthn.ParseAttestationOptions(request)
	if err != nil {
		return "", err
	}
	site.ID = cmp.Or(options.RelyingPartyID, site.ID)
	k.user = []byte(options.UserID)
	authenticator := k.authenticator()
	return virtualwebauthn.CreateAttestationResponse(site, authenticator, k.credential, *options), nil
}

func (k *Passkey) sign(site virtualwebauthn.RelyingParty, request string) (string, error) {
	options, err := virtualwebauthn.ParseAssertionOptions(request)
	if err != nil {
		return "", err
	}
	site.ID = cmp.Or(options.RelyingPartyID, site.ID)
	authenticator := k.authenticator()
	k.credential.Counter++
	return virtualwebauthn.CreateAssertionResponse(site, authenticator, k.credential, *options), nil
}
