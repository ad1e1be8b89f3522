// Package auth is what people can do with an account: sign in, look after its
// contacts and factors, and undo a takeover. Pages, the console and commands all
// call these operations, and none of them compares a secret or sends a message
// without charging package limits first.
//
// Each file tells one feature's story. flow.go has what they share: a sign-in,
// reset or set-up that is under way in one browser. The admin files have what the
// console and commands do, and the oidc files and handoff.go what apps rely on.
package auth

import (
	"cmp"
	"errors"
	"hash/maphash"
	"log/slog"
	"net/netip"
	"net/url"
	"slices"

	"github.com/go-webauthn/webauthn/webauthn"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/mileusna/useragent"

	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/internal/send"
	"holdfast/limits"
)

// Mode is what the first step of signing in asks for.
type Mode string

// The modes.
const (
	PasswordMode Mode = "password"
	CodeMode     Mode = "code"
)

// Options are the operator's choices.
type Options struct {
	Name          string // the product's, as people see it
	BaseURL       *url.URL
	Mode          Mode
	SignUp        bool
	SignUpDomains []string // if any, sign-up needs an email address at one of them
	Retention     Retention
	Log           *slog.Logger
}

// Service carries out the operations.
type Service struct {
	Options
	db       *db.DB
	keys     *secret.Keys
	limits   *limits.Limiter
	policy   *limits.Policy
	outbox   *outbox.Outbox
	hashing  *password.Pool
	webauthn *webauthn.WebAuthn // nil where passkeys cannot work
	flows    *db.Cache[Flow]
	sessions *db.Cache[*Session]
	activity activity

	refusedNumbers *lru.Cache[string, limits.Identifier]

	keyring     keyring
	secretTries secretTries
}

const (
	cachedFlows    = 20_000
	cachedSessions = 100_000
)

// New wires a Service, and hooks it into the limiter.
func New(store *db.DB, keys *secret.Keys, limiter *limits.Limiter, box *outbox.Outbox, o Options) (*Service, error) {
	s := &Service{
		Options: o, db: store, keys: keys, limits: limiter, policy: &limiter.Policy, outbox: box,
		hashing:  password.NewPool(),
		flows:    db.NewCache[Flow](store, cachedFlows),
		sessions: db.NewCache[*Session](store, cachedSessions),
	}
	s.secretTries.process, s.secretTries.seed = secret.NewID(), maphash.MakeSeed()
	s.refusedNumbers, _ = lru.New[string, limits.Identifier](cachedFlows) // fails only on a size below one
	limiter.Hooks = limits.Hooks{Held: s.tellOfHold, Revoke: s.revokeFailingDevice}
	var err error
	s.webauthn, err = newWebAuthn(o)
	return s, err
}

// Abilities says what this server can offer.
type Abilities struct{ SMS, Email, Passkeys, ProofOfWork bool }

// Links reports whether a link can be sent at all.
func (a Abilities) Links() bool { return a.SMS || a.Email }

// Abilities reports what is configured.
func (s *Service) Abilities() Abilities {
	return Abilities{
		SMS: s.outbox.Has(send.SMS), Email: s.outbox.Has(send.Email),
		Passkeys: s.webauthn != nil, ProofOfWork: s.limits.AsksForWork(),
	}
}

// Policy returns the numbers in force, for pages that quote them.
func (s *Service) Policy() *limits.Policy { return s.policy }

// Client is the browser behind a request. Operations replace its tokens once their
// work is durable, and the caller turns the differences into cookies.
type Client struct {
	Source    netip.Addr
	UserAgent string
	Language  string
	Work      string // the proof of work that came with the form
	Tokens

	actor, reason string // who and why, when an administrator acts
}

// Tokens are what a browser holds.
type Tokens struct {
	Session  string
	Remember bool   // the session outlives the browser window
	Devices  string // one token for each account that knows it, space-separated
	Flow     string
	Vouch    string
	Nonce    string // ties a passkey prompt to the browser
}

var (
	browserNames = []string{useragent.Chrome, useragent.Firefox, useragent.Safari, useragent.Edge, useragent.Opera,
		useragent.Vivaldi, useragent.SamsungBrowser, useragent.HeadlessChrome}
	systemNames = []string{useragent.Windows, useragent.MacOS, useragent.Linux, useragent.Android, useragent.IOS, useragent.ChromeOS}
)

// browser names the client, such as "Firefox, Android". Only listed names pass,
// since an intruder writes the header and the owner reads it in a notice.
func (c *Client) browser() string {
	if c.UserAgent == "" {
		return ""
	}
	agent := useragent.Parse(c.UserAgent[:min(len(c.UserAgent), 300)])
	switch name, system := slices.Contains(browserNames, agent.Name), slices.Contains(systemNames, agent.OS); {
	case name && system:
		return agent.Name + ", " + agent.OS
	case name:
		return agent.Name
	case system:
		return agent.OS
	}
	return ""
}

func (c *Client) address() string {
	if !c.Source.IsValid() {
		return ""
	}
	return c.Source.String()
}

func (c *Client) record(tx *db.WriteTx, kind events.Kind, accountID, detail string) {
	events.Record(tx, events.Event{Kind: kind, AccountID: accountID, Actor: c.actor,
		Address: c.address(), Browser: c.browser(), Detail: cmp.Or(detail, c.reason)})
}

// Errors that people can cause. Refusals and wrong secrets come from package
// limits, and weak passwords from package password.
var (
	ErrNoFlow       = errors.New("nothing is under way in this browser")
	ErrNoSession    = errors.New("not signed in")
	ErrLink         = errors.New("the link has expired or was used")
	ErrNoAccount    = errors.New("there is no such account")
	ErrDisabled     = errors.New("the account is disabled")
	ErrNotOffered   = errors.New("that is not available here")
	ErrNoPassword   = errors.New("the password is empty")
	ErrCodeForm     = errors.New("that is not a code")
	ErrOldCode      = errors.New("a newer code has been sent")
	ErrNoTexts      = errors.New("no text can be sent at the moment")
	ErrNotTextable  = errors.New("texts can go only to mobile numbers in the allowed countries")
	ErrDomain       = errors.New("that email domain cannot sign up")
	ErrNameTaken    = errors.New("another account has that username")
	ErrEmailTaken   = errors.New("another account has that email address")
	ErrPhoneTaken   = errors.New("another account has that phone number")
	ErrPasskey      = errors.New("the passkey was not accepted")
	ErrNotSetUp     = errors.New("the account has no second factor yet")
	ErrStale        = errors.New("this needs a fresh sign-in")
	ErrCoolingOff   = errors.New("not during a cooling-off")
	ErrLastFactor   = errors.New("that is the account's last way to sign in")
	ErrLastAdmin    = errors.New("that is the last administrator")
	ErrTooMany      = errors.New("the account has as many of those as it can")
	ErrNotEnough    = errors.New("more proof is needed")
	ErrRecovering   = errors.New("a recovery is already under way")
	ErrNoReason     = errors.New("give a reason of up to 500 characters")
	ErrWeakSignIn   = errors.New("the console needs a sign-in with an authenticator app or a passkey")
	ErrNotAdmin     = errors.New("only administrators can do that")
	ErrName         = errors.New("a name has up to 100 characters, on one line")
	ErrBusy         = password.ErrBusy
	ErrNotAvailable = db.ErrUnavailable
)
