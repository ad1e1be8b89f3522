package limits

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"time"

	"holdfast/internal/db"
)

// Tally is one counter: when things happened, oldest first, and any hold.
type Tally struct {
	marks []mark
	until int64
}

type mark struct {
	at  int64 // Unix milliseconds
	n   int
	tag tag
}

// tag says whose a mark is, so that one sign-in can be forgiven and no other.
type tag uint32

const untagged tag = 0

// tagOf sets the top bit, so that no flow's tag is one of the small fixed ones.
func tagOf(flow string) tag { return tag(crc32.ChecksumIEEE([]byte(flow)) | 1<<31) }

func (t *Tally) add(at time.Time, who tag) {
	ms := at.UnixMilli()
	i := len(t.marks)
	for i > 0 && t.marks[i-1].at > ms { // the clock was stepped back
		i--
	}
	for j := i - 1; j >= 0 && t.marks[j].at == ms; j-- {
		if t.marks[j].tag == who {
			t.marks[j].n++
			return
		}
	}
	t.marks = slices.Insert(t.marks, i, mark{at: ms, n: 1, tag: who})
}

// takeBack reverses one add.
func (t *Tally) takeBack(at time.Time, who tag) {
	i := slices.IndexFunc(t.marks, func(m mark) bool { return m.at == at.UnixMilli() && m.tag == who })
	if i < 0 {
		return
	}
	t.marks[i].n--
	if t.marks[i].n == 0 {
		t.marks = slices.Delete(t.marks, i, i+1)
	}
}

// coarse rounds a time up to a sixtieth of the window. Busy counters use it to
// stay small; a mark then counts a little longer, never shorter.
func coarse(at time.Time, window time.Duration) time.Time {
	grain := max(window/60, time.Millisecond)
	return at.Truncate(grain).Add(grain)
}

// within returns the marks of the last window.
func (t Tally) within(now time.Time, window time.Duration) Tally {
	from := now.Add(-window).UnixMilli()
	for len(t.marks) > 0 && t.marks[0].at <= from {
		t.marks = t.marks[1:]
	}
	return t
}

// past leaves out the marks that were made before the clock was set back behind them.
// A wait that is measured from one of those would last as long as the step.
func (t Tally) past(now time.Time) Tally {
	for len(t.marks) > 0 && t.last().Sub(now) > db.SmallStep {
		t.marks = t.marks[:len(t.marks)-1]
	}
	return t
}

func (t Tally) has(who tag) bool {
	return slices.ContainsFunc(t.marks, func(m mark) bool { return m.tag == who })
}

// without returns a copy that lacks the marks with this tag.
func (t Tally) without(who tag) Tally {
	t.marks = slices.DeleteFunc(slices.Clone(t.marks), func(m mark) bool { return m.tag == who })
	return t
}

func (t Tally) count() (n int) {
	for _, m := range t.marks {
		n += m.n
	}
	return n
}

func (t Tally) first() time.Time { return time.UnixMilli(t.marks[0].at).UTC() }
func (t Tally) last() time.Time  { return time.UnixMilli(t.marks[len(t.marks)-1].at).UTC() }

// freeAt is when fewer than limit marks will be in the window; zero if that is so now.
func (t Tally) freeAt(now time.Time, limit int, window time.Duration) time.Time {
	for _, m := range slices.Backward(t.within(now, window).marks) {
		limit -= m.n
		if limit <= 0 {
			return time.UnixMilli(m.at).UTC().Add(window)
		}
	}
	return time.Time{}
}

func (t Tally) heldUntil() time.Time { return time.UnixMilli(t.until).UTC() }

func (t Tally) empty() bool { return len(t.marks) == 0 && t.until == 0 }

const markSize = 16

func (t Tally) encode() []byte {
	b := make([]byte, 0, 8+markSize*len(t.marks))
	b = binary.BigEndian.AppendUint64(b, uint64(t.until))
	for _, m := range t.marks {
		b = binary.BigEndian.AppendUint64(b, uint64(m.at))
		b = binary.BigEndian.AppendUint32(b, uint32(m.n))
		b = binary.BigEndian.AppendUint32(b, uint32(m.tag))
	}
	return b
}

func decodeTally(b []byte) (Tally, error) {
	if len(b)%markSize != 8 {
		return Tally{}, errors.New("a stored counter is damaged")
	}
	t := Tally{until: int64(binary.BigEndian.Uint64(b)), marks: make([]mark, 0, len(b)/markSize+1)}
	for m := range slices.Chunk(b[8:], markSize) {
		t.marks = append(t.marks, mark{
			at:  int64(binary.BigEndian.Uint64(m)),
			n:   int(binary.BigEndian.Uint32(m[8:])),
			tag: tag(binary.BigEndian.Uint32(m[12:])),
		})
	}
	return t, nil
}
