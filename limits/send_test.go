package limits

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"holdfast/internal/db"
)

func TestSendWaitsAndTheHourlyCap(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		lane  Lane
		waits []time.Duration
		last  string
	}{
		{Stranger, []time.Duration{30 * s, 60 * s, 120 * s, 240 * s}, "held"},
		{Password, []time.Duration{30 * s, 60 * s, 120 * s, 240 * s}, "held"},
		{Vouched, []time.Duration{30 * s, 60 * s, 120 * s, 240 * s}, "held"},
		{Known, []time.Duration{30 * s, 60 * s, 120 * s, 240 * s, 600 * s, 600 * s, 600 * s, 600 * s, 600 * s}, "wait"},
	} {
		t.Run(string(c.lane), func(t *testing.T) {
			r := newRig(t)
			send, left := func() error { return r.sendOnly(r.owner(c.lane)) }, time.Hour
			for _, wait := range c.waits {
				r.want(send(), "ok")
				r.sitOut("wait", wait, send)
				left -= wait
			}
			r.want(send(), "ok")
			r.restart()
			r.sitOut(c.last, max(left, 600*s), send)
			r.want(send(), "ok")
		})
	}
}

func TestFifteenSendsADay(t *testing.T) {
	r := newRig(t)
	send := func() error { return r.sendOnly(r.owner(Password)) }
	for range 15 {
		r.want(send(), "ok")
		r.Advance(time.Hour)
	}
	r.sitOut("held", 9*time.Hour, send)
	r.want(send(), "ok")
}

func TestASignInEndsTheWaitButNotTheCap(t *testing.T) {
	r := newRig(t)
	signIn := func(lane Lane) error {
		flow := r.unique()
		if _, err := r.send(r.owner(lane), flow); err != nil {
			return err
		}
		return r.enter(r.owner(lane), code{flow: flow, right: true})
	}
	for range 10 {
		r.want(signIn(Known), "ok")
	}
	r.want(signIn(Known), "wait 1h0m0s")
	r.want(signIn(Stranger), "ok")
	r.want(signIn(Stranger), "wait 30s") // its ending would show that the account exists
}

func TestADestinationThatWasNotTypedIsLimitedInSilence(t *testing.T) {
	r := newRig(t)
	reaches := func() (reached bool) {
		r.want(r.TrySend(t.Context(), r.nobody("192.0.2.1"), ownersPhone, func(tx *db.WriteTx, s *Send) error {
			_, err := s.Charge(tx, "reset")
			reached = s.Reaches(tx, ownersPhone)
			return err
		}), "ok")
		return reached
	}
	if !reaches() || reaches() {
		t.Error("only the first should reach it")
	}
	r.Advance(30 * time.Second)
	if !reaches() {
		t.Error("the wait has passed")
	}
}

func TestNumberRanges(t *testing.T) {
	for answers, allowed := range map[bool]int{false: 10, true: 40} {
		r := newRig(t)
		signUp := func(prefix string) error {
			v := r.owner(Stranger)
			v.Account, v.Typed = "", Identifier(fmt.Sprintf("%s%04d", prefix, r.serial.Load()))
			return r.TrySend(t.Context(), v, v.Typed, func(tx *db.WriteTx, s *Send) error {
				receipt, err := s.ChargeNewNumber(tx, "sign-up", v.Typed)
				if err == nil && answers {
					r.Answered(tx, receipt)
				}
				return err
			})
		}
		for range allowed {
			r.want(signUp("+91987654"), "ok")
		}
		r.want(signUp("+91987655"), "ok")
		r.want(r.sendOnly(r.owner(Stranger)), "ok") // an account in the range still signs in
		r.sitOut("wait", time.Hour, func() error { return signUp("+91987654") })
		r.want(signUp("+91987654"), "ok")
	}
}

func TestARefusedSendSpendsNoAllowance(t *testing.T) {
	r := newRig(t, func(o *Options) { o.Policy.SourceUnanswered = 1 })
	v, invalid := r.nobody("192.0.2.1"), errors.New("invalid")
	r.want(r.TrySend(t.Context(), v, ownersPhone, func(*db.WriteTx, *Send) error { return nil }), "ok")
	r.want(r.TrySend(t.Context(), v, ownersPhone, func(tx *db.WriteTx, s *Send) error {
		_, err := s.Charge(tx, "one")
		return errors.Join(err, invalid)
	}), "invalid")
	r.want(r.sendOnly(v), "ok")
}

func TestEachShareOfTheDaysTexts(t *testing.T) {
	r := newRig(t, func(o *Options) { o.DailyTexts = 100 })
	spend := func(share Share, want int) {
		t.Helper()
		paid := 0
		r.write(func(tx *db.WriteTx) {
			for paid <= 100 && r.PayForText(tx, share) {
				paid++
			}
		})
		if paid != want {
			t.Fatalf("%s: paid for %d, want %d", share, paid, want)
		}
	}
	spend(Stranger.Share(), 60)
	spend(Password.Share(), 15)
	spend(Known.Share(), 15)
	spend(Vouched.Share(), 0)
	spend(ReserveShare, 10)
	r.restart()
	r.Advance(day)
	spend(ReserveShare, 0)
	r.Advance(day / 60) // marks are rounded up
	spend(Password.Share(), 75)
	spend(Stranger.Share(), 0)
	spend(Known.Share(), 15)

	made := r.Now().Add(-7 * day)
	oldEnough := r.Policy.ShareOf(OwnersShare, made, r.Now())
	tooYoung := r.Policy.ShareOf(OwnersShare, made.Add(time.Millisecond), r.Now())
	if oldEnough != OwnersShare || tooYoung != StrangersShare {
		t.Error("an account pays as a stranger for exactly a week")
	}
}

func TestNoticesArePaced(t *testing.T) {
	r := newRig(t)
	check := func(want bool, may func(*db.WriteTx) bool) {
		t.Helper()
		var got bool
		r.write(func(tx *db.WriteTx) { got = may(tx) })
		if got != want {
			t.Fatalf("got %v", got)
		}
	}
	tell := func(tx *db.WriteTx) bool { return r.MayTellOfHold(tx, "owner", Stranger) }
	for range 3 {
		check(true, tell)
		r.Advance(time.Hour - time.Millisecond)
		check(false, tell)
		r.Advance(time.Millisecond)
	}
	check(false, tell)
	check(true, func(tx *db.WriteTx) bool { return r.MayTellOfHold(tx, "owner", Password) })
	for i := range 6 {
		check(i < 5, func(tx *db.WriteTx) bool { return r.countLink(tx, "links", LinkTarget{HasLiveLink: true}) })
		r.Advance(2 * time.Minute)
	}
	check(true, func(tx *db.WriteTx) bool { return r.countLink(tx, "links", LinkTarget{}) })
}
