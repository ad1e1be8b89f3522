package templates

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a-h/templ"
	altcha "github.com/altcha-org/altcha-lib-go/v2"
	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"holdfast/internal/rig"
	"holdfast/static"
)

// site serves components under the product's content security policy.
type site struct {
	*http.ServeMux
	url string
}

func newSite(t *testing.T) site {
	mux := http.NewServeMux()
	mux.Handle(static.Prefix, static.Handler())
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return site{mux, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)}
}

func (s site) page(path string, content ...templ.Component) {
	s.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'"
		w.Header().Set("Content-Security-Policy", policy)
		_ = nest(Card("Sample"), content...).Render(WithPage(r.Context(), samplePage(Problem{})), w)
	})
}

func (s site) answer(pattern string, reply func(*http.Request) any) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_ = json.NewEncoder(w).Encode(reply(r))
	})
}

func (s site) browser(t *testing.T, options rig.BrowserOptions) *rig.Browser {
	b := rig.NewBrowser(t, s.url, options)
	t.Cleanup(func() {
		if errors := b.Errors(); len(errors) > 0 {
			t.Error(errors)
		}
	})
	return b
}

func TestCountdownHoldsAButtonOnlyWithJavaScript(t *testing.T) {
	s := newSite(t)
	s.page("/wait", Clock("Time left", noon.Add(50*time.Hour), "Ready."),
		ButtonForm("/resend", Button{Label: "Resend", Until: noon.Add(10 * time.Minute)}))
	s.answer("POST /resend", func(*http.Request) any { return "sent" })

	b := s.browser(t, rig.BrowserOptions{})
	b.Open("/wait")
	b.WaitText("2 days 2 hours Resend Available in 9 minutes")
	b.WaitFor(`document.querySelector("button").disabled`)
	b.SkipAhead(49 * time.Hour)
	b.WaitText("59 minutes")
	b.WaitText("Available now.")
	b.Press("Resend")
	b.WaitText("sent")

	b = s.browser(t, rig.BrowserOptions{NoJavaScript: true})
	b.Open("/wait")
	b.WaitText("10 minutes (2 January 2030, 12:10 UTC)")
	b.Press("Resend")
	b.WaitText("sent")
}

func TestAFormIsSentOnceAndAgainAfterGoingBack(t *testing.T) {
	s := newSite(t)
	s.page("/form", nest(Form("/save"),
		PasswordField(Field{Name: "password", Autofocus: true}),
		Submit(Button{Label: "Save", Name: "do", Value: "save"}),
	))
	var posts atomic.Int32
	s.answer("POST /save", func(r *http.Request) any { return fmt.Sprint(r.PostFormValue("do"), " ", posts.Add(1)) })

	b := s.browser(t, rig.BrowserOptions{})
	b.Open("/form")
	b.WaitFor(`document.activeElement.id == "password"`)
	b.Press("Show")
	b.WaitFor(`document.getElementById("password").type == "text"`)
	var blocked []bool
	b.Eval(`{
		const blocked = [], form = document.forms[0];
		addEventListener("submit", event => blocked.push(event.defaultPrevented));
		for (const _ of [1, 2]) form.querySelector("[name=do]").click();
		blocked
	}`, &blocked)
	if fmt.Sprint(blocked) != "[false true]" {
		t.Errorf("presses blocked: %v", blocked)
	}
	b.WaitText("save 1")
	b.Eval(`history.back()`, nil)
	b.WaitFor(`document.getElementById("password").type == "password" && !document.querySelector("[aria-busy]")`)
	b.Press("Save")
	b.WaitText("save 2")
}

func TestProofOfWorkSatisfiesTheLibrary(t *testing.T) {
	s := newSite(t)
	s.page("/login", nest(WorkForm("/login"),
		TextField(Field{Name: "identifier", WorkFor: true}),
		Submit(Button{Label: "Go", Name: "do", Value: "go"}),
	))
	s.HandleFunc("GET /login/work", func(w http.ResponseWriter, r *http.Request) {
		identifier := r.URL.Query().Get("identifier")
		if identifier == "broken" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		challenge, _ := altcha.CreateChallenge(altcha.CreateChallengeOptions{
			Algorithm:           "PBKDF2/SHA-256",
			Cost:                10,
			Counter:             new(300),
			DeriveKey:           altcha.DeriveKeyPBKDF2(),
			ExpiresAt:           new(time.Now().Add(10 * time.Minute)),
			HMACSignatureSecret: "key",
			Data:                map[string]any{"for": identifier},
		})
		_ = json.NewEncoder(w).Encode(challenge)
	})
	s.answer("POST /login", func(r *http.Request) any {
		var payload altcha.Payload
		raw, _ := base64.StdEncoding.DecodeString(r.PostFormValue("work"))
		if json.Unmarshal(raw, &payload) != nil {
			return "no proof"
		}
		result, _ := altcha.VerifySolution(altcha.VerifySolutionOptions{
			Challenge:           payload.Challenge,
			Solution:            payload.Solution,
			DeriveKey:           altcha.DeriveKeyPBKDF2(),
			HMACSignatureSecret: "key",
		})
		return fmt.Sprintln(r.PostFormValue("do"), result.Verified, payload.Challenge.Parameters.Data["for"])
	})

	v := rig.NewVisitor(t, s.url)
	v.SolveWork = true
	v.Get("/login").Press("Go", "identifier", "owner").WantText("go true owner")

	b := s.browser(t, rig.BrowserOptions{})
	for identifier, want := range map[string]string{"+1 é": "go true +1 é", "broken": "no proof"} {
		b.Open("/login")
		b.Fill("identifier", identifier)
		b.Press("Go")
		b.WaitText(want)
	}

	b.Open("/login")
	b.WaitFor(`window.first = document.forms[0].work.value`)
	b.SkipAhead(9 * time.Minute)
	b.Eval(`document.dispatchEvent(new Event("visibilitychange"))`, nil)
	b.WaitFor(`![first, ""].includes(document.forms[0].work.value)`)
}

// keyOwner is the one account of a small relying party.
type keyOwner struct {
	sync.Mutex
	credentials []webauthn.Credential
	sessions    map[string]*webauthn.SessionData
}

func (*keyOwner) WebAuthnID() []byte                           { return []byte{0xff, 0xfe, 0, 1} }
func (*keyOwner) WebAuthnName() string                         { return "owner" }
func (*keyOwner) WebAuthnDisplayName() string                  { return "owner" }
func (o *keyOwner) WebAuthnCredentials() []webauthn.Credential { return o.credentials }

func passkeySite(t *testing.T) site {
	s := newSite(t)
	party, err := webauthn.New(&webauthn.Config{
		RPID:          "localhost",
		RPDisplayName: "Holdfast",
		RPOrigins:     []string{s.url},
	})
	if err != nil {
		t.Fatal(err)
	}
	owner := &keyOwner{sessions: map[string]*webauthn.SessionData{}}
	answer := func(pattern string, reply func(*http.Request) any) {
		s.answer(pattern, func(r *http.Request) any {
			owner.Lock()
			defer owner.Unlock()
			return reply(r)
		})
	}
	begun := func(options any, session *webauthn.SessionData, _ error) any {
		owner.sessions[session.Challenge] = session
		return map[string]any{"options": options, "state": session.Challenge}
	}
	create := PasskeyForm(Passkey{Action: "/add", Options: "/add/options", Create: true})
	s.page("/add", nest(create, Submit(Button{Label: "Add"})))
	s.page("/use", nest(PasskeyForm(Passkey{Action: "/use", Options: "/use/options"}), Submit(Button{Label: "Use"})))
	s.page("/autofill", TextField(Field{Name: "identifier", Autocomplete: "username webauthn"}),
		PasskeyForm(Passkey{Action: "/use", Options: "/use/options", Autofill: true}))
	answer("POST /add/options", func(*http.Request) any {
		return begun(party.BeginRegistration(owner,
			webauthn.WithResidentKeyRequirement(protocol.ResidentKeyRequirementRequired),
			webauthn.WithExclusions(webauthn.Credentials(owner.credentials).CredentialDescriptors())))
	})
	answer("POST /use/options", func(*http.Request) any { return begun(party.BeginDiscoverableLogin()) })
	answer("POST /add", func(r *http.Request) any {
		parsed, err := protocol.ParseCredentialCreationResponseBytes([]byte(r.PostFormValue("credential")))
		if err != nil {
			return err
		}
		credential, err := party.CreateCredential(owner, *owner.sessions[r.PostFormValue("state")], parsed)
		if err != nil {
			return err
		}
		owner.credentials = append(owner.credentials, *credential)
		return "added"
	})
	answer("POST /use", func(r *http.Request) any {
		parsed, err := protocol.ParseCredentialRequestResponseBytes([]byte(r.PostFormValue("credential")))
		if err != nil {
			return err
		}
		find := func(_, _ []byte) (webauthn.User, error) { return owner, nil }
		_, err = party.ValidateDiscoverableLogin(find, *owner.sessions[r.PostFormValue("state")], parsed)
		if err != nil {
			return err
		}
		return fmt.Sprint("verified ", parsed.Response.AuthenticatorData.Flags.UserVerified())
	})
	return s
}

func TestPasskeyFormsInChromium(t *testing.T) {
	b := passkeySite(t).browser(t, rig.BrowserOptions{})
	b.AddAuthenticator(true)
	for _, step := range [][3]string{
		{"/use", "Use", "was cancelled"},
		{"/add", "Add", "added"},
		{"/add", "Add", "already has a passkey"},
		{"/use", "Use", "verified true"},
	} {
		b.Open(step[0])
		b.Press(step[1])
		b.WaitText(step[2])
	}
	b.Open("/autofill")
	b.WaitText("verified true")
}

func TestPasskeyFormsWithTheSoftwareKey(t *testing.T) {
	v := rig.NewVisitor(t, passkeySite(t).url)
	key := &rig.Passkey{}
	v.Get("/add").WantNoText("Add").PressWithPasskey("Add", key).WantText("added")
	v.Get("/use").PressWithPasskey("Use", key).WantText("verified true")
	key.Unverified = true
	v.Get("/use").PressWithPasskey("Use", key).WantText("verified false")
}
