package limits

import (
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/db/dbtest"
	"holdfast/internal/secret"
)

const ownersPhone Identifier = "+919876543210"

// rig is a limiter on a real database and a clock that the test moves.
type rig struct {
	*Limiter
	dbtest.Clock
	t        *testing.T
	database db.Options
	serial   atomic.Int64
	compared atomic.Int64
	revoked  atomic.Int64
}

func newRig(t *testing.T, changes ...func(*Options)) *rig {
	defaults := Options{Policy: Defaults(), Region: "IN", Countries: []string{"IN"}, DailyTexts: 500}
	r := &rig{t: t, Limiter: &Limiter{options: defaults}}
	for _, change := range changes {
		change(&r.options)
	}
	r.database = dbtest.Options(t, r.Now)
	r.restart()
	return r
}

// neverBlind is for tests of the other limits on wrong passwords.
func neverBlind(o *Options) {
	o.Policy.VerdictsADay, o.Policy.VerdictsAYear, o.Policy.VerdictsAnHour = 1e6, 1e6, 1e6
}

// restart keeps only what is in the database.
func (r *rig) restart() {
	if r.db != nil {
		r.db.Close()
	}
	r.Limiter = New(dbtest.Open(r.t, r.database), secret.NewKeys([]byte("test")), r.options)
	r.Hooks.Revoke = func(*db.WriteTx, Visitor) { r.revoked.Add(1) }
}

func (r *rig) unique() string { return fmt.Sprint("n", r.serial.Add(1)) }

// owner is a visitor to the owner's account, from an address that nobody has used.
func (r *rig) owner(lane Lane) Visitor {
	n := r.serial.Add(1)
	address := netip.AddrFrom4([4]byte{240, byte(n >> 16), byte(n >> 8), byte(n)})
	v := Visitor{Lane: lane, Typed: ownersPhone, Account: "owner", Source: address}
	if v.trusted() {
		v.Browser = string(lane) + " browser"
	}
	return v
}

// nobody is a stranger who types a name that nobody has typed.
func (r *rig) nobody(address string) Visitor {
	return Visitor{Lane: Stranger, Typed: Identifier(r.unique()), Source: netip.MustParseAddr(address)}
}

func (r *rig) write(fn func(*db.WriteTx)) {
	r.t.Helper()
	if err := r.db.Write(r.t.Context(), func(tx *db.WriteTx) error { fn(tx); return nil }); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) verdict(right bool) func() bool {
	return func() bool { r.compared.Add(1); return right }
}

// code is one typed code. Its zero value is a wrong, long SMS code in a new sign-in.
type code struct {
	flow         string
	factor       Factor
	challenge    *Challenge
	short, right bool
}

func (r *rig) enter(v Visitor, c code) error {
	if c.flow == "" {
		c.flow = r.unique()
	}
	if c.factor == "" {
		c.factor = SMS
	}
	if c.challenge == nil {
		c.challenge = new(r.Policy.NewChallenge(r.Now()))
	}
	return r.TryCode(r.t.Context(), v, c.flow, c.factor, func(tx *db.WriteTx, try *CodeTry) error {
		err := try.Compare(tx, c.challenge, c.short, r.verdict(c.right))
		if err == nil {
			r.SignedIn(tx, v, c.flow, ownersPhone)
		}
		return err
	})
}

func (r *rig) password(v Visitor, right bool) error {
	if err := r.PasswordWait(r.t.Context(), v); err != nil {
		return err
	}
	refund, err := r.TryPassword(r.t.Context(), v, r.verdict(right))
	if err != nil {
		return err
	}
	return r.Write(r.t.Context(), v, func(tx *db.WriteTx) error {
		refund.Apply(tx)
		return nil
	})
}

func (r *rig) send(v Visitor, flow string) (receipt Receipt, err error) {
	err = r.TrySend(r.t.Context(), v, ownersPhone, func(tx *db.WriteTx, s *Send) (err error) {
		receipt, err = s.Charge(tx, flow)
		return err
	})
	return receipt, err
}

func (r *rig) sendOnly(v Visitor) error {
	_, err := r.send(v, r.unique())
	return err
}

// answer spells a reply, so that tests can compare replies.
func (r *rig) answer(err error) string {
	wait := func(next Refusal) string {
		if next.Held {
			return "held " + next.Until.Sub(r.Now()).String()
		}
		return "wait " + next.Until.Sub(r.Now()).String()
	}
	if wrong, ok := errors.AsType[*Wrong](err); ok {
		return "wrong, " + wait(wrong.Next)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return wait(*refusal)
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

func (r *rig) want(err error, want string) {
	r.t.Helper()
	if got := r.answer(err); got != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

// sitOut checks that try is refused, with nothing compared, until exactly wait has
// passed. kind is "wait" or "held".
func (r *rig) sitOut(kind string, wait time.Duration, try func() error) {
	r.t.Helper()
	before := r.compared.Load()
	r.want(try(), kind+" "+wait.String())
	r.Advance(wait - time.Millisecond)
	r.want(try(), kind+" 1ms")
	r.Advance(time.Millisecond)
	if r.compared.Load() != before {
		r.t.Fatal("a refused secret was compared")
	}
}

// wrongCodes enters wrong codes, each in a new sign-in, that start no hold.
func (r *rig) wrongCodes(lane Lane, n int) {
	r.t.Helper()
	for range n {
		v := r.owner(lane)
		r.want(r.enter(v, code{short: !r.long(v, SMS)}), "wrong, wait 1s")
	}
}

func (r *rig) long(v Visitor, f Factor) (long bool) {
	r.write(func(tx *db.WriteTx) { long = r.LongCodes(tx, v, f) })
	return long
}

func (r *rig) liveHolds() (live []Hold) {
	r.write(func(tx *db.WriteTx) { live = LiveHolds(tx, HoldFilter{}, db.Cursor{Most: 1000}).Items })
	return live
}
