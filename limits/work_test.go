package limits

import (
	"encoding/base64"
	"encoding/json"
	"testing"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
)

// workRig has spent its allowance, so that only a proof gets a stranger in.
func workRig(t *testing.T) (r *rig, admitted func(proof string) bool) {
	r = newRig(t, neverBlind, func(o *Options) {
		o.ProofOfWork, o.Policy.WorkEasiest, o.Policy.WorklessAMinute = true, 2, 1
	})
	return r, func(proof string) bool {
		_ = r.Admit(t.Context(), r.owner(Stranger), "")
		return r.Admit(t.Context(), r.owner(Stranger), proof) == nil
	}
}

// proof solves a new puzzle, and lets change tamper with the result.
func (r *rig) proof(change func(*altcha.Payload)) string {
	r.t.Helper()
	puzzle, err := r.NewPuzzle(r.t.Context(), ownersPhone)
	if err != nil {
		r.t.Fatal(err)
	}
	options := altcha.SolveChallengeOptions{Challenge: puzzle, DeriveKey: altcha.DeriveKeyPBKDF2()}
	solution, err := altcha.SolveChallenge(options)
	if err != nil {
		r.t.Fatal(err)
	}
	payload := altcha.Payload{Challenge: puzzle, Solution: *solution}
	if change != nil {
		change(&payload)
	}
	text, err := json.Marshal(payload)
	if err != nil {
		r.t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(text)
}

func TestAProofWorksOnceForTenMinutes(t *testing.T) {
	r, admitted := workRig(t)
	first, second, third := r.proof(nil), r.proof(nil), r.proof(nil)
	if !admitted(first) || admitted(first) {
		t.Error("a proof should work once")
	}
	r.Advance(workLife - time.Millisecond)
	if admitted(first) || !admitted(second) {
		t.Error("just before the end, only the unused proof should work")
	}
	r.Advance(time.Millisecond)
	if admitted(third) {
		t.Error("an expired proof worked")
	}
}

func TestAForgedProofIsRefused(t *testing.T) {
	r, admitted := workRig(t)
	for name, change := range map[string]func(*altcha.Payload){
		"no answer":        func(p *altcha.Payload) { p.Solution = altcha.Solution{} },
		"only the prefix":  func(p *altcha.Payload) { p.Solution.DerivedKey = p.Challenge.Parameters.KeyPrefix },
		"no signature":     func(p *altcha.Payload) { p.Challenge.Signature = "" },
		"no key signature": func(p *altcha.Payload) { p.Challenge.Parameters.KeySignature = "" },
		"a new nonce":      func(p *altcha.Payload) { p.Challenge.Parameters.Nonce = "00" },
		"a higher level":   func(p *altcha.Payload) { p.Challenge.Parameters.Data["work"] = 9999 },
	} {
		if admitted(r.proof(change)) {
			t.Errorf("admitted with %s", name)
		}
	}
	for _, junk := range []string{"!", "e30=", "bnVsbA=="} {
		if admitted(junk) {
			t.Errorf("admitted with %q", junk)
		}
	}
}

func TestWorkRisesWithFailures(t *testing.T) {
	r, admitted := workRig(t)
	fail := func(n int, typed func() Identifier) {
		for range n {
			v := r.owner(Stranger)
			v.Typed = typed()
			r.want(r.password(v, false), "wrong, wait 1s")
		}
	}
	levels := func(onName, elsewhere int) {
		t.Helper()
		if a, b := r.Work(t.Context(), ownersPhone), r.Work(t.Context(), "other"); a != onName || b != elsewhere {
			t.Fatalf("levels %d and %d, want %d and %d", a, b, onName, elsewhere)
		}
	}
	owners := func() Identifier { return ownersPhone }
	first, second := r.proof(nil), r.proof(nil)
	fail(3, owners)
	levels(4, 2)
	if !admitted(first) {
		t.Error("a proof one level behind should work")
	}
	fail(3, owners)
	levels(8, 2)
	if admitted(second) {
		t.Error("a proof two levels behind worked")
	}
	fail(194, func() Identifier { return Identifier(r.unique()) })
	levels(8, 4)
	fail(100, owners)
	levels(12800, 4)
	r.Advance(15*time.Minute + 15*time.Second)
	levels(2, 2)
}

func TestTheAllowanceWithoutAProof(t *testing.T) {
	r := newRig(t, func(o *Options) { o.ProofOfWork = true })
	admit := func() error { return r.Admit(t.Context(), r.owner(Stranger), "") }
	for range 30 {
		r.want(admit(), "ok")
	}
	for _, lane := range []Lane{Known, Vouched, Password} {
		r.want(r.Admit(t.Context(), r.owner(lane), ""), "ok")
	}
	r.sitOut("wait", 61*time.Second, admit) // marks are rounded up to the next second
	r.want(admit(), "ok")
}
