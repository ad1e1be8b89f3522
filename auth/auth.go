// Package auth is what people do in a browser: sign in, look after their contacts and
// factors, and undo a takeover. No operation compares a secret or sends a message without
// charging package limits first.
//
// Each file tells one feature's story. flow.go has what they share: a sign-in, reset or
// set-up that is under way in one browser. The account's own rules are below, in
// internal/account. Beside this package are admin, for the console and commands, and sso,
// for protected apps.
package auth

import (
	"github.com/go-webauthn/webauthn/webauthn"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/outbox"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// NewAccounts wires what this package, admin and sso all work on. Whoever wires the program
// runs its upkeep and hands it to those three, and to nothing else: it checks no permission.
func NewAccounts(database *db.DB, keys *secret.Keys, limiter *limits.Limiter, box *outbox.Outbox, o Options) *Accounts {
	return account.NewStore(database, keys, limiter, box, o)
}

// Service carries out the operations.
type Service struct {
	Options
	accounts *account.Store
	db       *db.DB
	keys     *secret.Keys
	limits   *limits.Limiter
	policy   *limits.Policy
	webauthn *webauthn.WebAuthn // nil where passkeys cannot work
	flows    *db.Cache[Flow]

	refusedNumbers *lru.Cache[string, limits.Identifier]
	exporting      *semaphore.Weighted // exports take turns at the database
}

// cachedFlows is part of the memory ceiling in docs/performance.md. A flow that is not cached costs one query.
const cachedFlows = 6_000

// New wires a Service.
func New(accounts *Accounts) (*Service, error) {
	refusedNumbers, err := lru.New[string, limits.Identifier](cachedFlows)
	if err != nil {
		return nil, err
	}
	passkeys, err := newWebAuthn(accounts)
	if err != nil {
		return nil, err
	}
	accounts.Limits.Hooks.RevokeVerified = revokeFailingToken
	return &Service{
		Options:        accounts.Options,
		accounts:       accounts,
		db:             accounts.DB,
		keys:           accounts.Keys,
		limits:         accounts.Limits,
		policy:         accounts.Policy,
		webauthn:       passkeys,
		flows:          db.NewCache[Flow](accounts.DB, cachedFlows),
		refusedNumbers: refusedNumbers,
		exporting:      semaphore.NewWeighted(1),
	}, nil
}

// Abilities reports what is configured.
func (s *Service) Abilities() Abilities { return s.accounts.Abilities() }

// Policy returns the numbers in force, for pages that quote them.
func (s *Service) Policy() *limits.Policy { return s.policy }

// Browser is who is behind a request. Operations replace its tokens once their work is
// durable, and the caller turns the differences into cookies.
type Browser struct {
	Origin
	Tokens
	Work string // the proof of work that came with the form
	// BySecond says that the form asked for its code by the second gateway.
	BySecond bool
	// CountedAs is who the operation took the browser for, so that a refusal offers only what would help.
	CountedAs limits.Visitor
	// Sent is the ticket of a link that the operation has sent, if the browser may ask how it fares.
	Sent string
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
