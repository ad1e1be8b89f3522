package limits

import (
	"errors"
	"testing"
	"time"

	"holdfast/internal/db"
)

func TestAChallengeEndsWithItsTriesOrItsTime(t *testing.T) {
	r := newRig(t)
	c := r.Policy.NewChallenge(r.Now())
	for range 5 {
		r.want(r.enter(r.owner(Password), code{challenge: &c}), "wrong, wait 1s")
	}
	r.want(r.enter(r.owner(Password), code{challenge: &c, right: true}), ErrDead.Error())

	c = r.Policy.NewChallenge(r.Now())
	r.Advance(3 * time.Minute)
	if !r.Policy.Repeats(c, r.Now()) || r.Policy.Repeats(c, r.Now().Add(time.Millisecond)) {
		t.Error("a resend should repeat the code until under 2 minutes are left")
	}
	r.Advance(2*time.Minute - time.Millisecond)
	r.want(r.enter(r.owner(Password), code{challenge: &c}), "wrong, wait 1s")
	r.Advance(time.Millisecond)
	r.want(r.enter(r.owner(Password), code{challenge: &c, right: true}), ErrDead.Error())
}

func TestDelaysDoubleUntilTheSecretIsRight(t *testing.T) {
	for name, try := range map[string]func(r *rig, right bool) error{
		"code": func(r *rig, right bool) error {
			return r.enter(r.owner(Password), code{flow: "one", right: right})
		},
		"password, by device": func(r *rig, right bool) error { return r.password(r.owner(Known), right) },
		"password, by source and name": func(r *rig, right bool) error {
			v := r.nobody("192.0.2.1")
			v.Typed = "owner"
			return r.password(v, right)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
				r.want(try(r, false), "wrong, wait "+(seconds*time.Second).String())
				r.sitOut("wait", seconds*time.Second, func() error { return try(r, true) })
			}
			r.want(try(r, true), "ok")
			r.want(try(r, false), "wrong, wait 1s")
		})
	}
}

func TestADeadCodeDoesNotKeepADelayAlive(t *testing.T) {
	r := newRig(t)
	r.want(r.enter(r.owner(Password), code{flow: "one"}), "wrong, wait 1s")
	r.Advance(delayMemory - time.Minute)
	r.want(r.enter(r.owner(Password), code{flow: "one", challenge: &Challenge{}}), ErrDead.Error())
	r.Advance(time.Minute)
	r.want(r.enter(r.owner(Password), code{flow: "one"}), "wrong, wait 1s")
}

func TestTheHoldLadder(t *testing.T) {
	for _, lane := range []Lane{Stranger, Password, Vouched} {
		t.Run(string(lane), func(t *testing.T) {
			r := newRig(t)
			for _, step := range []struct {
				length time.Duration
				reason Reason
			}{{15 * time.Minute, WrongCodes}, {time.Hour, WrongCodes}, {day, ManyWrongCodes}} {
				r.wrongCodes(lane, 9)
				r.want(r.enter(r.owner(lane), code{}), "wrong, held "+step.length.String())
				live := r.liveHolds()
				if len(live) != 1 || live[0].Reason != step.reason || live[0].AccountID != "owner" {
					t.Fatalf("holds: %+v", live)
				}
				for _, other := range []Factor{TOTP, RecoveryCode} {
					r.want(r.enter(r.owner(lane), code{factor: other, right: true}), "ok")
				}
				r.restart()
				r.sitOut("held", step.length, func() error { return r.enter(r.owner(lane), code{right: true}) })
			}
			r.wrongCodes(lane, 9)
		})
	}
}

func TestTwentySlowWrongCodesInADayHold(t *testing.T) {
	r := newRig(t)
	for range 19 {
		r.wrongCodes(Password, 1)
		r.Advance(time.Hour)
	}
	r.want(r.enter(r.owner(Password), code{}), "wrong, held 1h0m0s")
}

func TestLongCodes(t *testing.T) {
	r := newRig(t)
	if !r.long(r.owner(Stranger), TOTP) || r.long(r.owner(Stranger), SMS) {
		t.Fatal("strangers always give two app codes, and start with short texts")
	}
	r.wrongCodes(Password, 9)
	r.wrongCodes(Vouched, 9)
	r.wrongCodes(Stranger, 1)
	if r.long(r.owner(Password), SMS) {
		t.Fatal("long after 19")
	}
	wrong, _ := errors.AsType[*Wrong](r.enter(r.owner(Password), code{factor: TOTP, short: true}))
	if wrong == nil || !wrong.Long {
		t.Fatalf("the 20th got %+v", wrong)
	}
	before := r.compared.Load()
	r.want(r.enter(r.owner(Password), code{short: true, right: true}), ErrNeedsLong.Error())
	r.Advance(time.Hour)
	r.want(r.enter(r.owner(Stranger), code{short: true, right: true}), "wrong, wait 1s")
	if r.compared.Load() != before {
		t.Fatal("a short code was compared")
	}
	for range 5 {
		if r.long(r.owner(Known), SMS) {
			t.Fatal("a known browser keeps short codes until it has 5 wrong of its own")
		}
		r.wrongCodes(Known, 1)
	}
	r.Advance(365*day - time.Hour - time.Millisecond)
	if !r.long(r.owner(Known), SMS) || !r.long(r.owner(Password), TOTP) {
		t.Fatal("short again too soon")
	}
	r.Advance(time.Millisecond)
	if r.long(r.owner(Password), TOTP) {
		t.Fatal("still long after 365 days")
	}
}

func TestASignInForgivesOnlyItsOwnWrongCodes(t *testing.T) {
	r := newRig(t)
	r.wrongCodes(Password, 8)
	for range 30 {
		flow := r.unique()
		r.want(r.enter(r.owner(Password), code{flow: flow, short: true}), "wrong, wait 1s")
		r.Advance(time.Second)
		r.want(r.enter(r.owner(Password), code{flow: flow, short: true, right: true}), "ok")
	}
	r.wrongCodes(Password, 1)
	r.want(r.enter(r.owner(Password), code{}), "wrong, held 15m0s")
}

func TestAKnownBrowserIsRevokedAndNeverHeld(t *testing.T) {
	r := newRig(t)
	r.wrongCodes(Known, 19)
	r.want(r.enter(r.owner(Known), code{right: true}), "ok")
	r.wrongCodes(Known, 19)
	r.want(r.password(r.owner(Known), true), "ok") // not a complete sign-in
	r.restart()
	if r.revoked.Load() != 0 {
		t.Fatal("revoked too soon")
	}
	r.want(r.password(r.owner(Known), false), "wrong, wait 1s")
	if r.revoked.Load() != 1 || len(r.liveHolds()) != 0 {
		t.Fatal("the 20th failure should revoke it")
	}
	r.want(r.enter(r.owner(Known), code{right: true}), "wait 1s")
}

func TestVouchedBrowsersShareTenWrongPasswords(t *testing.T) {
	r := newRig(t)
	try := func(right bool) error {
		v := r.owner(Vouched)
		v.Browser = r.unique()
		return r.password(v, right)
	}
	for range 9 {
		r.want(try(false), "wrong, wait 1s")
		r.want(try(true), "ok")
	}
	r.want(try(false), "wrong, held 1h0m0s")
	r.want(r.password(r.owner(Stranger), true), "ok")
	r.sitOut("held", time.Hour, func() error { return try(true) })
	r.want(try(true), "ok")
}

func TestReleaseAndNewPassword(t *testing.T) {
	r := newRig(t)
	for _, lane := range []Lane{Password, Vouched} {
		r.wrongCodes(lane, 9)
		r.want(r.enter(r.owner(lane), code{short: true}), "wrong, held 15m0s")
	}
	vouched := r.liveHolds()[0]
	r.write(func(tx *db.WriteTx) {
		first := r.Release(tx, vouched.ID, "admin", "asked")
		again := r.Release(tx, vouched.ID, "admin", "again")
		missing := r.Release(tx, 99, "admin", "none")
		if first != nil || !errors.Is(again, ErrHoldEnded) || !errors.Is(missing, ErrNoHold) {
			t.Error("a hold can be released once")
		}
	})
	r.want(r.enter(r.owner(Password), code{right: true}), "held 15m0s")
	r.want(r.enter(r.owner(Vouched), code{right: true, short: true}), ErrNeedsLong.Error())
	r.wrongCodes(Vouched, 9)

	r.write(func(tx *db.WriteTx) { r.NewPassword(tx, "owner", ownersPhone) })
	r.want(r.enter(r.owner(Password), code{right: true, short: true}), "ok")
	if live := r.liveHolds(); len(live) != 0 {
		t.Errorf("still listed: %+v", live)
	}
	r.want(r.enter(r.owner(Vouched), code{}), "wrong, held 15m0s")
}
