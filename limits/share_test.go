package limits

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"holdfast/internal/db"
)

func TestNoSenderPassesItsShareOfTheTextsWhateverItDoes(t *testing.T) {
	type text struct {
		at       time.Time
		receipt  TextReceipt
		answered bool
	}
	r := newRig(t, func(o *Options) {
		o.DailyTexts = 100
		o.Policy.Networks = []Network{{Range: netip.MustParsePrefix("2001:db8::/32"), Times: 1000}}
	})
	random := rand.New(rand.NewPCG(1, 2))
	var sent []*text
	var mostOpen, mostInAll int
	for range 1500 {
		r.Advance(time.Duration(random.IntN(10)) * time.Minute)
		// One party has a whole /48.
		high, low := byte(random.Uint32()), byte(random.Uint32())
		address := netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0, 0, high, low})
		r.write(func(tx *db.WriteTx) {
			receipt, err := r.ChargeText(tx, TextSender{Source: address})
			if err != nil {
				return
			}
			sent = append(sent, &text{at: tx.Now(), receipt: receipt, answered: random.IntN(10) > 1})
			if sent[len(sent)-1].answered {
				r.Answered(tx, Receipt{Text: receipt})
			}
		})
		open, all := 0, 0
		for _, text := range sent {
			if r.Now().Sub(text.at) >= day {
				continue
			}
			all++
			if !text.answered {
				open++
			}
		}
		mostOpen, mostInAll = max(mostOpen, open), max(mostInAll, all)
	}
	if mostOpen != 6 || mostInAll != 30 {
		t.Errorf("at most %d unanswered and %d in all, want a tenth and a half of 60", mostOpen, mostInAll)
	}
}

func TestVerdictsAreChargedBeforeTheHashSoRacesBuyNone(t *testing.T) {
	r := newRig(t)
	const guessers = 40
	arrived, release := make(chan struct{}, guessers), make(chan struct{})
	done := make(chan struct{}, guessers)
	for range guessers {
		go func() {
			_, err := r.TryPassword(t.Context(), r.owner(Stranger), func() bool {
				r.compared.Add(1)
				arrived <- struct{}{}
				<-release
				return false
			})
			if !IsWrong(err) {
				arrived <- struct{}{}
			}
			done <- struct{}{}
		}()
	}
	for range guessers {
		<-arrived
	}
	close(release)
	for range guessers {
		<-done
	}
	r.restart()
	r.want(r.password(r.owner(Stranger), true), ErrBlind.Error())
	r.want(r.password(r.owner(Vouched), true), "ok")
	if compared := r.compared.Load(); compared != 10+1 {
		t.Errorf("%d passwords were compared", compared)
	}
}
