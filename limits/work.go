package limits

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"time"

	altcha "github.com/altcha-org/altcha-lib-go/v2"
)

const (
	workLife = 10 * time.Minute
	workCost = 250 // PBKDF2 rounds in one derivation
	maxProof = 2048
)

// Puzzle is a proof of work waiting to be done.
type Puzzle = altcha.Challenge

// AsksForWork reports whether strangers' forms carry a proof of work.
func (l *Limiter) AsksForWork() bool { return l.options.ProofOfWork }

func (l *Limiter) workQuotas(typed Identifier) (onName, onServer quota) {
	window := l.Policy.SourceWindow
	onName = quota{id: l.keys.Hash("work", string(typed)), limit: math.MaxInt, window: window}
	onServer = quota{id: "work", limit: math.MaxInt, window: window}
	return onName, onServer
}

func (l *Limiter) noteFailure(ctx context.Context, v Visitor, now time.Time) {
	if l.options.ProofOfWork && v.Lane == Stranger {
		onName, onServer := l.workQuotas(v.Typed)
		l.takeAll(ctx, []quota{onName, onServer}, now)
	}
}

// Work is how many derivations a stranger who typed this may now be asked for.
func (l *Limiter) Work(ctx context.Context, typed Identifier) int {
	onName, onServer := l.workQuotas(typed)
	now := l.db.Now()
	nameFailures := l.peek(ctx, onName, now)
	serverFailures := l.peek(ctx, onServer, now)
	unansweredForms := l.peek(ctx, l.unansweredForms(), now)
	return l.Policy.work(nameFailures, serverFailures+unansweredForms/10)
}

// NewPuzzle makes a puzzle. Nothing is stored until it comes back solved.
func (l *Limiter) NewPuzzle(ctx context.Context, typed Identifier) (Puzzle, error) {
	work := l.Work(ctx, typed)
	answer, err := rand.Int(rand.Reader, big.NewInt(int64(work)))
	if err != nil {
		return Puzzle{}, err
	}
	return altcha.CreateChallenge(altcha.CreateChallengeOptions{
		Algorithm: "PBKDF2/SHA-256", Cost: workCost, DeriveKey: altcha.DeriveKeyPBKDF2(),
		Counter: new(int(answer.Int64())),
		// The library's own expiry reads the wall clock.
		Data:                map[string]any{"work": work, "until": l.db.Now().Add(workLife).Unix()},
		HMACSignatureSecret: l.workKey, HMACKeySignatureSecret: l.workKey + "key",
	})
}

// Admit lets a stranger's form through on a fresh proof of work or, failing that,
// on the small allowance that all browsers without scripts share. No one source can spend that.
func (l *Limiter) Admit(ctx context.Context, v Visitor, proof string) error {
	if !l.options.ProofOfWork || v.Lane != Stranger {
		return nil
	}
	accepted := l.spendProof(ctx, v.Typed, proof)
	if accepted {
		return nil
	}
	share := quota{id: "workless " + Payer{Source: v.Source}.sourceSender(), window: time.Minute}
	share.limit = halfOf(l.Policy.WorklessAMinute)
	_, freeAt := l.takeAll(ctx, []quota{share, l.allowance()}, l.db.Now())
	if !freeAt.IsZero() {
		return &Refusal{Until: freeAt}
	}
	return nil
}

func (l *Limiter) allowance() quota {
	return quota{id: "workless", limit: l.Policy.WorklessAMinute, window: time.Minute}
}

// AdmitWait returns the refusal that Admit would give a stranger who sent no proof.
// It spends nothing, so it can run before any query.
func (l *Limiter) AdmitWait(ctx context.Context, proof string) (err error) {
	if !l.options.ProofOfWork || proof != "" {
		return nil
	}
	q := l.allowance()
	now := l.db.Now()
	l.transient.Update(ctx, q.id, 2*q.window, func(t *Tally) bool {
		if freeAt := t.freeAt(now, q.limit, q.window); !freeAt.IsZero() {
			err = &Refusal{Until: freeAt}
		}
		return false
	})
	return err
}

// spendProof reports whether a proof of work is good, and if so uses it up.
func (l *Limiter) spendProof(ctx context.Context, typed Identifier, proof string) bool {
	if proof == "" || len(proof) > maxProof {
		return false
	}
	var payload altcha.Payload
	text, err := base64.StdEncoding.DecodeString(proof)
	if err != nil {
		return false
	}
	if err := json.Unmarshal(text, &payload); err != nil {
		return false
	}
	result, err := altcha.VerifySolution(altcha.VerifySolutionOptions{
		Challenge: payload.Challenge, Solution: payload.Solution,
		HMACSignatureSecret: l.workKey, HMACKeySignatureSecret: l.workKey + "key",
	})
	if err != nil || !result.Verified {
		return false
	}
	now := l.db.Now()
	puzzle := payload.Challenge.Parameters
	work, _ := puzzle.Data["work"].(float64)
	until, _ := puzzle.Data["until"].(float64)
	if now.Unix() >= int64(until) {
		return false
	}
	// Half is enough, as the level may have risen while the form was being filled in.
	if 2*int(work) < l.Work(ctx, typed) {
		return false
	}
	_, usedUntil := l.take(ctx, quota{id: "proof " + puzzle.Nonce, limit: 1, window: workLife}, now)
	return usedUntil.IsZero()
}
