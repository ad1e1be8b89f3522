// Package limits decides whether a secret may be compared or a message sent.
//
// Each request is counted in the Lane of its best evidence, and no lane can spend
// or hold another's budget. A try is charged before its secret is compared.
// Nothing sleeps: an early request gets a Refusal that says how long to wait.
//
// Policy has the numbers and rules.go the arithmetic. Counters are in store.go if
// they must outlast a restart, and in transient.go if not.
package limits

import (
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/problem"
	"holdfast/internal/secret"
)

// Lane is the best evidence that a request has of coming from the owner.
type Lane string

// The lanes, from the best evidence to none.
const (
	Known    Lane = "known"    // holds a device token for the account
	Vouched  Lane = "vouched"  // opened a link sent to the owner
	Password Lane = "password" // gave the right password
	Stranger Lane = "stranger"

	// appLane is for an app's secret, given with a live code or token. Such tries have
	// a delay under the key in Browser, and no source, so no stranger can hold them.
	appLane Lane = "app"
)

// Factor is a way of proving oneself.
type Factor string

// The factors.
const (
	SMS          Factor = "sms"
	TOTP         Factor = "totp"
	Passkey      Factor = "passkey"
	RecoveryCode Factor = "recovery"
)

// Visitor is who a request is counted as.
type Visitor struct {
	Lane    Lane
	Typed   Identifier
	Account string     // empty when nobody has that identifier
	Browser string     // the device, or the vouching; empty in the other lanes
	Source  netip.Addr `json:"-"`
	// NewContact says that Typed is being proved, which is no attempt on the account that has it.
	NewContact bool `json:",omitempty"`
	// Newcomer says that Typed has no account, and gets one if it is proved.
	Newcomer bool `json:",omitempty"`
	// Verifier names the API key that is verifying Typed. See verification.go.
	Verifier string `json:"-"`
}

// TextSender is who a visitor's texts are charged to. A source pays unless the visitor is trusted.
func (v Visitor) TextSender() TextSender {
	if v.trusted() {
		return TextSender{Account: v.Account, Lane: v.Lane}
	}
	return TextSender{Source: v.Source}
}

// trusted visitors are past the limits that strangers could fill.
func (v Visitor) trusted() bool { return v.Lane == Known || v.Lane == Vouched }

// CanSkip reports whether a link from the account, or a recovery code, would take the visitor
// out of a lane that others can fill.
func (v Visitor) CanSkip() bool { return !v.trusted() && !v.NewContact }

// Refusal says that a request came too early. It was not counted.
type Refusal struct {
	Until time.Time
	Held  bool // a hold, rather than a short pause
	// Shared says that the visitor's address is held, or that its share or their own account's is
	// spent. Nobody is told.
	Shared bool `json:",omitempty"`
}

var errTooEarly = problem.New(http.StatusTooManyRequests, "too_many_attempts", "too many attempts")

func (*Refusal) Error() string { return errTooEarly.Message }
func (*Refusal) Unwrap() error { return errTooEarly }

// Wrong says that a secret was compared, was wrong and was counted.
type Wrong struct {
	Next Refusal // what the next try would meet
	Long bool    // the next code must be a long one
	Last bool    // the challenge takes no more codes
}

var errWrong = problem.New(http.StatusBadRequest, "wrong_secret", "wrong secret")

func (*Wrong) Error() string { return errWrong.Message }
func (*Wrong) Unwrap() error { return errWrong }

// Reasons why a code was neither compared nor counted.
var (
	ErrDead      = problem.New(http.StatusBadRequest, "code_dead", "the code is no longer valid")
	ErrNeedsLong = problem.Invalid(problem.Code, "two_codes_needed", "a long code is needed")
)

// Hooks let the owner of the accounts act within the limiter's transaction.
type Hooks struct {
	// Held is called as a hold starts.
	Held func(tx *db.WriteTx, v Visitor, h Hold)
	// WentBlind is called when a wrong password has made the step blind for what the visitor typed.
	WentBlind func(tx *db.WriteTx, v Visitor)
	// Revoke is called when a known browser has failed too often.
	Revoke func(tx *db.WriteTx, v Visitor)
	// RevokeVerified is Revoke for a verification's device.
	RevokeVerified func(tx *db.WriteTx, v Visitor)
}

// Options are the operator's choices.
type Options struct {
	Policy      Policy
	Region      string   // for numbers typed without a +
	Countries   []string // where texts may go; empty allows all
	DailyTexts  int
	ProofOfWork bool
	Transient   Transient // in memory when nil
}

// Limiter applies the policy.
type Limiter struct {
	Policy Policy
	Hooks  Hooks

	options   Options
	db        *db.DB
	keys      *secret.Keys
	transient Transient
	local     Transient // what each instance counts for itself
	waits     *db.Cache[rememberedRefusal]
	workKey   string
	signIns   atomic.Pointer[signInCount]
}

const (
	day          = 24 * time.Hour
	cachedWaits  = 20_000
	memoryCounts = 100_000
	localCounts  = 20_000
)

// New makes a limiter whose durable counts live in store.
func New(store *db.DB, keys *secret.Keys, o Options) *Limiter {
	l := &Limiter{
		Policy: o.Policy, options: o, db: store, keys: keys, transient: o.Transient,
		Hooks: Hooks{
			Held:           func(*db.WriteTx, Visitor, Hold) {},
			WentBlind:      func(*db.WriteTx, Visitor) {},
			Revoke:         func(*db.WriteTx, Visitor) {},
			RevokeVerified: func(*db.WriteTx, Visitor) {},
		},
		local:   NewMemory(localCounts),
		waits:   db.NewCache[rememberedRefusal](store, cachedWaits),
		workKey: string(keys.Derive("proof of work")),
	}
	if l.transient == nil {
		l.transient = NewMemory(memoryCounts)
	}
	return l
}
