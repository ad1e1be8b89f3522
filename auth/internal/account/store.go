// Package account has an account's own rules, which hold whoever is acting: its
// contacts and factors, what a change sets off, its sessions, the links and notices
// that it is sent, and freezing, recovery and deletion.
//
// It knows nothing of forms or of who may do what. Packages auth, admin and sso decide
// that, and then call these functions inside their own transactions.
package account

import (
	"log/slog"
	"net/url"
	"sync/atomic"

	"github.com/go-webauthn/webauthn/protocol"

	"holdfast/auth/apikey"
	"holdfast/auth/password"
	"holdfast/internal/db"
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
	CheapHashing  bool // for the simulator alone: no setting leads here
}

// Store is the accounts of one installation, and what their rules need.
type Store struct {
	Options
	DB      *db.DB
	Keys    *secret.Keys
	Limits  *limits.Limiter
	Policy  *limits.Policy
	Outbox  *outbox.Outbox
	Hashing *password.Pool
	APIKeys *apikey.Store

	passkeys bool
	sessions *db.Cache[*Session]
	activity activity

	appPasswordUse activity
	failedUpkeeps  atomic.Int32 // in a row, because the database would not write
}

const (
	cachedSessions = 60_000
	// LongestList bounds each list on an account's pages.
	LongestList = 100
)

// NewStore wires a Store, and hooks it into the limiter.
func NewStore(database *db.DB, keys *secret.Keys, limiter *limits.Limiter, box *outbox.Outbox, o Options) *Store {
	s := &Store{
		Options: o,
		DB:      database,
		Keys:    keys,
		Limits:  limiter,
		Policy:  &limiter.Policy,
		Outbox:  box,
		Hashing: password.NewPool(),
		APIKeys: apikey.NewStore(database, keys, limiter),
		// An IP address, or a name with no dot, cannot have passkeys.
		passkeys: protocol.ValidateRPID(o.BaseURL.Hostname()) == nil,
		sessions: db.NewCache[*Session](database, cachedSessions),
	}
	s.Hashing.Cheap = o.CheapHashing
	limiter.Hooks.Held = s.tellOfHold
	limiter.Hooks.WentBlind = s.tellOfGuessing
	limiter.Hooks.Revoke = revokeFailingDevice
	return s
}

// Abilities says what this server can offer.
type Abilities struct {
	SMS, Email, Passkeys, ProofOfWork bool
}

// Links reports whether a link can be sent at all.
func (a Abilities) Links() bool { return a.SMS || a.Email }

// Abilities reports what is configured.
func (s *Store) Abilities() Abilities {
	return Abilities{
		SMS:         s.Outbox.Has(send.SMS),
		Email:       s.Outbox.Has(send.Email),
		Passkeys:    s.passkeys,
		ProofOfWork: s.Limits.AsksForWork(),
	}
}
