package auth

import (
	"bytes"
	"context"
	"slices"
	"time"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// Purpose is what a flow is for. A code works for its own flow and no other.
type Purpose string

// The purposes.
const (
	SigningIn  Purpose = "sign_in"
	Resetting  Purpose = "reset"
	Enrolling  Purpose = "enrol"   // sign-up, an invitation, or the end of a recovery
	Adding     Purpose = "add"     // a phone or an authenticator app, from the account page
	Undoing    Purpose = "dispute" // undoing changes, or lifting a freeze
	Recovering Purpose = "recover"
	Confirming Purpose = "confirm" // a factor that an undo left unproven
	Approving  Purpose = "approve" // what an app has asked
)

// Step is the page that a flow is waiting on.
type Step string

// The steps.
const (
	Done              Step = ""
	StepVerify        Step = "verify"
	StepDetails       Step = "details"
	StepPhone         Step = "phone"
	StepFactor        Step = "factor"
	StepRecoveryCodes Step = "recovery_codes"
	StepNewPassword   Step = "new_password"
	StepUndo          Step = "dispute"
	StepRecover       Step = "recover"
)

// Flow is something under way in one browser, whose tabs share it. It is never a
// session. It is stored encrypted, under the hash of a token that only that
// browser has; Visitor and Phone change only along with the token.
type Flow struct {
	Purpose   Purpose
	Step      Step
	AccountID string `json:",omitempty"`
	Visitor   limits.Visitor
	Remember  bool     `json:",omitempty"`
	Password  bool     `json:",omitempty"` // the right one was given
	Proofs    []string `json:",omitempty"` // the credentials shown so far
	Link      string   `json:",omitempty"` // used up when the flow ends well
	SessionID string   `json:",omitempty"` // the session that is adding something
	Confirms  string   `json:",omitempty"` // the credential that it is to show

	Offers    []limits.Factor   `json:",omitempty"`
	Factor    limits.Factor     `json:",omitempty"`
	Phone     limits.Identifier `json:",omitempty"` // where codes go; empty if they go nowhere
	NewNumber bool              `json:",omitempty"` // Phone is being proved, not used
	SMS       SMSChallenge      `json:"Text,omitzero"`
	Prompt    limits.Challenge  `json:",omitzero"`  // for TOTP
	Pair      bool              `json:",omitempty"` // TOTP takes two codes
	Detour    Detour            `json:",omitempty"`
	Draft     Draft             `json:",omitzero"`
	Approval  FlowApproval      `json:",omitzero"`
	IsBlind   bool              `json:",omitempty"` // see blind.go
	Blind     Blind             `json:",omitzero"`

	front   *Flow // the blind flow that this one is behind
	id      string
	expires time.Time
	sealed  []byte // as last stored
}

func (s *Service) flowID(token string) string { return s.keys.Hash("flow", token) }

// begin stores a flow under a new token, in place of whatever the browser had under way.
func (s *Service) begin(tx *db.WriteTx, b *Browser, f *Flow) {
	s.beginWithToken(tx, b, f, secret.NewToken())
}

func (s *Service) beginWithToken(tx *db.WriteTx, b *Browser, f *Flow, token string) {
	s.beginUntil(tx, b, f, token, tx.Now().Add(s.policy.StepsLife))
}

func (s *Service) beginUntil(tx *db.WriteTx, b *Browser, f *Flow, token string, expires time.Time) {
	if b.Flow != "" {
		s.deleteFlow(tx, s.flowID(b.Flow))
	}
	b.CountedAs = f.Visitor
	f.id = s.flowID(token)
	f.expires = expires
	f.sealed = s.keys.SealJSON(f.id, f)
	accountID, deviceID := f.AccountID, f.Visitor.Browser
	if f.IsBlind {
		accountID, deviceID = f.Blind.owner, account.BlindFlow
	}
	tx.Exec("INSERT INTO flows (id, account_id, device_id, state, expires) VALUES ($1, $2, $3, $4, $5)",
		f.id, accountID, deviceID, f.sealed, f.expires)
	s.cacheFlow(tx, f)
	tx.AfterCommit(func() { b.Flow = token })
}

func (s *Service) saveFlow(tx *db.WriteTx, f *Flow) {
	f.sealed = s.keys.SealJSON(f.id, f)
	tx.Exec("UPDATE flows SET state = $2 WHERE id = $1", f.id, f.sealed)
	s.cacheFlow(tx, f)
}

// cacheFlow keeps a copy from which a refusal can be answered without a query.
func (s *Service) cacheFlow(tx *db.WriteTx, f *Flow) {
	if f.Step != StepVerify {
		s.flows.Remove(f.id)
		return
	}
	snapshot := *f
	stamp := s.db.Stamp()
	tx.AfterCommit(func() { s.flows.Put(snapshot.id, snapshot.id, stamp, snapshot) })
}

func (s *Service) deleteFlow(tx *db.WriteTx, id string) {
	tx.Exec("DELETE FROM flows WHERE id = $1", id)
	s.flows.Remove(id)
}

// finish ends a flow, which may never have been stored.
func (s *Service) finish(tx *db.WriteTx, b *Browser, f *Flow) {
	f.Step = Done
	if f.id != "" {
		s.deleteFlow(tx, f.id)
	}
	tx.AfterCommit(func() { b.Flow = "" })
}

// flow loads the browser's flow, which must be at one of the steps if any are given.
func (s *Service) flow(tx db.ReadTx, b *Browser, steps ...Step) (*Flow, error) {
	f, err := s.storedFlow(tx, b)
	if err != nil {
		return nil, err
	}
	atAnotherStep := len(steps) > 0 && !slices.Contains(steps, f.Step)
	if atAnotherStep || f.Step == stepCancelled {
		return nil, ErrNoFlow
	}
	b.CountedAs = f.Visitor
	return f, nil
}

// storedFlow loads the browser's flow even if it was cancelled.
func (s *Service) storedFlow(tx db.ReadTx, b *Browser) (*Flow, error) {
	if b.Flow == "" {
		return nil, ErrNoFlow
	}
	f := &Flow{id: s.flowID(b.Flow)}
	var accountID string
	// A blind flow has an account only if its password was right, which a wait for that lock would show.
	tx.LockFound("SELECT account_id FROM flows WHERE id = $1 AND device_id <> $2", f.id, account.BlindFlow)
	tx.Lock(f.id) // it may have no account
	found := tx.Row("SELECT account_id, state, expires FROM flows WHERE id = $1 AND expires > $2", f.id, tx.Now()).
		Scan(&accountID, &f.sealed, &f.expires)
	if !found {
		return nil, ErrNoFlow
	}
	if err := s.openFlow(f); err != nil {
		return nil, err
	}
	if f.IsBlind {
		f.Blind.owner = accountID
	}
	f.Visitor.Source = b.Source
	return f, nil
}

// openFlow fills a flow in from its stored form. Decoding costs more than the query
// did, so a cached copy is used if it is still the stored one.
func (s *Service) openFlow(f *Flow) error {
	cached, ok := s.flows.Get(f.id)
	if !ok || !bytes.Equal(cached.sealed, f.sealed) {
		return s.keys.OpenJSON(f.id, f.sealed, f)
	}
	*f = cached
	f.Proofs = slices.Clone(f.Proofs)
	return nil
}

// Flow returns what is under way in a browser, or ErrNoFlow. It must be at one of the
// steps, if any are given.
func (s *Service) Flow(ctx context.Context, b *Browser, steps ...Step) (f *Flow, err error) {
	if b.Flow == "" {
		return nil, ErrNoFlow
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err = s.flow(tx, b, steps...)
		return err
	})
	return f, err
}

// lastSeenFlow returns the flow that waits for a factor, as this process last saw it.
// That is enough to refuse a request; anything more must load it again in a write.
func (s *Service) lastSeenFlow(ctx context.Context, b *Browser) (*Flow, error) {
	if f, ok := s.flows.Get(s.flowID(b.Flow)); ok && s.db.Now().Before(f.expires) {
		f.Visitor.Source = b.Source
		b.CountedAs = f.Visitor
		return &f, nil
	}
	stamp := s.db.Stamp()
	f, err := s.Flow(ctx, b, StepVerify)
	if err != nil {
		return nil, err
	}
	s.flows.Put(f.id, f.id, stamp, *f)
	return f, nil
}

// flowWork changes a flow, within a write.
type flowWork func(*db.WriteTx, *Flow) error

// inFlow runs work on the browser's flow, and returns the flow as work left it.
func (s *Service) inFlow(ctx context.Context, b *Browser, steps []Step, work flowWork) (f *Flow, err error) {
	seen, err := s.Flow(ctx, b) // invented cookies stay away from the writer
	if err != nil {
		return nil, err
	}
	err = s.limits.Write(ctx, seen.Visitor, func(tx *db.WriteTx) error {
		f, err = s.flow(tx, b, steps...)
		if err != nil {
			return err
		}
		return work(tx, f)
	})
	return f, err
}

// flowAccount loads the account that a flow is acting on.
func flowAccount(tx db.ReadTx, f *Flow) (*account.Account, error) {
	a, found := account.Load(tx, f.AccountID)
	switch {
	case !found:
		return nil, ErrNoFlow
	case a.Disabled:
		return nil, ErrDisabled
	}
	return a, nil
}

// flowAndAccount reads the browser's flow, which must be at a step, and its account.
func (s *Service) flowAndAccount(ctx context.Context, b *Browser, step Step) (f *Flow, a *account.Account, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err = s.flow(tx, b, step)
		if err != nil {
			return err
		}
		a, err = flowAccount(tx, f)
		return err
	})
	return f, a, err
}

// newChallenge starts a challenge that promises no more time than its flow has left.
func (s *Service) newChallenge(tx db.ReadTx, f *Flow) limits.Challenge {
	challenge := s.policy.NewChallenge(tx.Now())
	if !f.expires.IsZero() && f.expires.Before(challenge.Expires) {
		challenge.Expires = f.expires
	}
	return challenge
}

// proven returns the credentials that a flow has shown and the account still knows.
func (f *Flow) proven(a *account.Account) []Credential {
	return a.Where(func(c Credential) bool { return slices.Contains(f.Proofs, c.ID) })
}

func (f *Flow) prove(credentialID string) {
	if !slices.Contains(f.Proofs, credentialID) {
		f.Proofs = append(f.Proofs, credentialID)
	}
}
