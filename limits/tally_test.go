package limits

import (
	"bytes"
	"testing"
	"time"

	"holdfast/internal/db"
)

func FuzzDecodeTally(f *testing.F) {
	f.Add([]byte{})
	f.Add(Tally{}.encode())
	f.Add(Tally{until: 9, marks: []mark{{at: 1, n: 2, tag: 3}, {at: 4, n: 1}}}.encode())
	policy, now := Defaults(), time.UnixMilli(5)
	f.Fuzz(func(t *testing.T, stored []byte) {
		tally, err := decodeTally(stored)
		if err != nil {
			return
		}
		if again := tally.encode(); !bytes.Equal(again, stored) {
			t.Errorf("%x came back as %x", stored, again)
		}
		// Whatever decodes must be safe to judge.
		policy.codeHold(tally, now)
		policy.nextSend(tally, Stranger, now)
		policy.trimLong(tally, now)
	})
}

func TestADamagedCounterComparesNothing(t *testing.T) {
	r := newRig(t)
	r.wrongCodes(Password, 1)
	r.write(func(tx *db.WriteTx) { tx.Exec("UPDATE counters SET tally = $1", []byte("cut")) })
	r.want(r.enter(r.owner(Password), code{right: true}), "a stored counter is damaged")
	if r.compared.Load() != 1 {
		t.Error("a code that could not be charged was compared")
	}
}
