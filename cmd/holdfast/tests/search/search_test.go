package search

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"holdfast/auth"
)

var (
	depth   = flag.Int("depth", 0, "try every story of up to this many moves, in place of each opening's own depth")
	stories = flag.Int("stories", 8, "and this many longer ones, from each opening")
	seed    = flag.Uint64("seed", 1, "for the longer ones")
)

const longStory = 9

// move is one thing that a person can do. make reports whether it did anything.
type move struct {
	name       string
	make       func(*story, *person) bool
	disowns    bool
	byIntruder bool
}

var sessionMoves = []move{
	{name: "sets a new password", make: (*story).changePassword},
	{name: "changes the email address", make: (*story).changeEmail},
	{name: "adds a passkey", make: (*story).addPasskey},
	{name: "turns texts off", make: (*story).turnTextsOff},
	{name: "changes the number", make: (*story).changeNumber, disowns: true},
	{name: "replaces the app", make: (*story).replaceApp, disowns: true},
	{name: "gets new recovery codes", make: (*story).getNewCodes, disowns: true},
	{name: "suspends the number", make: actOn("suspend", auth.Phone), disowns: true},
	{name: "suspends the app", make: actOn("suspend", auth.TOTP), disowns: true},
	{name: "removes the number", make: actOn("remove", auth.Phone), disowns: true},
	{name: "removes a passkey", make: actOn("remove", auth.Passkey), disowns: true},
	{name: "says that the phone and all on it is lost", make: (*story).losePhone, disowns: true},
	{name: "moves to a new phone", make: (*story).moveToNewPhone, disowns: true},
	{name: "resumes the number", make: resume(auth.Phone)},
	{name: "resumes the app", make: resume(auth.TOTP)},
	{name: "freezes the account", make: freeze(false)},
	{name: "freezes the account, keeping its changes", make: freeze(true)},
}

var outsideMoves = []move{
	{name: "undoes the last change, from the mailbox", make: undoLast(auth.Email)},
	{name: "undoes the last change, from the number", make: undoLast(auth.Phone)},
	{name: "shows every proof, and undoes all", make: (*story).undoAll},
	{name: "shows every proof, and lifts the freeze", make: (*story).lift},
	{name: "resets the password", make: (*story).reset},
	{name: "starts a recovery", make: (*story).startRecovery},
	{name: "finishes the recovery", make: (*story).finishRecovery, disowns: true},
}

var waits = []move{
	{name: "answers any notice, and waits a day", make: wait(day)},
	{name: "answers any notice, and waits 3 days", make: wait(3 * day)},
}

var openings = []opening{
	{name: "a thief", thief: true, spares: true, depth: 1},
	{name: "a thief, with no spares and texts off", thief: true, textsOff: true, depth: 2},
	{name: "an insider", spares: true, depth: 1},
	{name: "an insider, with no spares", depth: 1},
}

func (o opening) moves() []move {
	all := slices.Concat(sessionMoves, outsideMoves, waits)
	intruders := outsideMoves
	if !o.thief {
		intruders = slices.Concat(sessionMoves, outsideMoves)
	}
	for _, m := range intruders {
		m.byIntruder = true
		all = append(all, m)
	}
	return all
}

// replay makes the moves on a new account. The caller ends the story.
func (s *server) replay(o opening, moves []move) *story {
	st := s.begin(o)
	for _, m := range moves {
		st.play(m)
	}
	return st
}

// judge ends a story that has just had its moves, and returns the rule that it breaks, or "".
func (st *story) judge(moves []move) string {
	warned := st.warned
	switch {
	case st.broken != "":
	case st.thief:
		st.checkThief()
	default:
		st.checkUndo()
	}
	st.end()
	byOwner := len(moves) > 0 && !moves[len(moves)-1].byIntruder
	if st.broken != "" || !byOwner || warned || strings.HasPrefix(moves[len(moves)-1].name, "answers") {
		return st.broken
	}
	if !st.ownerCanReturn(moves) && st.ownerCanReturn(moves[:len(moves)-1]) {
		return ownerStranded
	}
	return ""
}

func (st *story) ownerCanReturn(moves []move) bool {
	again := st.replay(st.opening, moves)
	defer again.end()
	return again.getBackIn()
}

// tryAll judges every story of up to so many moves, shortest first, and counts them.
func (s *server) tryAll(o opening, most int) (count int) {
	told := [][]move{nil}
	for range most {
		var longer [][]move
		for _, before := range told {
			st := s.replay(o, before)
			for _, m := range o.moves() {
				didSomething := st.play(m)
				if !didSomething {
					continue
				}
				moves := append(slices.Clone(before), m)
				s.report(o, moves, st.judge(moves))
				longer = append(longer, moves)
				st = s.replay(o, before)
			}
			st.end()
		}
		told = longer
		count += len(told)
	}
	return count
}

// tryAtRandom judges one long story. If it fails, it drops each move that the failure does not need.
func (s *server) tryAtRandom(o opening, random *rand.Rand) {
	all := o.moves()
	var moves []move
	length := 3 + random.IntN(longStory-2)
	for st := s.begin(o); ; {
		m := all[random.IntN(len(all))]
		if st.play(m) {
			moves = append(moves, m)
		}
		if len(moves) == length || st.broken != "" {
			broken := st.judge(moves)
			if broken != "" {
				s.report(o, s.shorten(o, moves, broken), broken)
			}
			return
		}
	}
}

func (s *server) shorten(o opening, moves []move, broken string) []move {
	for i := range moves {
		shorter := slices.Delete(slices.Clone(moves), i, i+1)
		if s.replay(o, shorter).judge(shorter) == broken {
			return s.shorten(o, shorter, broken)
		}
	}
	return moves
}

func (s *server) report(o opening, moves []move, broken string) {
	if broken == "" {
		return
	}
	var story strings.Builder
	for i, m := range moves {
		who := map[bool]string{false: "The owner", true: "The intruder"}[m.byIntruder]
		fmt.Fprintf(&story, "\n  %d. %s %s.", i+1, who, m.name)
	}
	s.t.Fatalf("In %s mode, against %s, %s:%s", s.mode, o.name, broken, story.String())
}

func TestNoStoryTakesAnAccountOrStrandsItsOwner(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector makes it ten times slower, and it sends one request at a time")
	}
	for _, mode := range []auth.Mode{auth.PasswordMode, auth.CodeMode} {
		for i, o := range openings {
			t.Run(string(mode)+"/"+o.name, func(t *testing.T) {
				t.Parallel()
				s := openServer(t, mode)
				most, long := cmp.Or(*depth, o.depth), *stories
				short := s.tryAll(o, most)
				random := rand.New(rand.NewPCG(*seed, uint64(i))) //nolint:gosec // a repeatable test
				for range long {
					s.tryAtRandom(o, random)
				}
				t.Logf("%d stories of up to %d moves, and %d of up to %d", short, most, long, longStory)
			})
		}
	}
}
