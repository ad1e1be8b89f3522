package auth

import (
	"bytes"
	"context"
	"slices"
	"time"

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
	Enrolling  Purpose = "enrol" // sign-up, an invitation, or the end of a recovery
	Adding     Purpose = "add"   // a phone or an authenticator app, from the account page
	Disputing  Purpose = "dispute"
	Recovering Purpose = "recover"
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
	StepDispute       Step = "dispute"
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

	Offers    []limits.Factor   `json:",omitempty"`
	Factor    limits.Factor     `json:",omitempty"`
	Phone     limits.Identifier `json:",omitempty"` // where codes go; empty if they go nowhere
	NewNumber bool              `json:",omitempty"` // Phone is being proved, not used
	Text      Text              `json:",omitzero"`
	Prompt    limits.Challenge  `json:",omitzero"`  // for TOTP
	Pair      bool              `json:",omitempty"` // TOTP takes two codes
	Draft     Draft             `json:",omitzero"`

	id      string
	expires time.Time
	sealed  []byte // as last stored
}

// begin stores a flow under a new token, in place of whatever the browser had under way.
func (s *Service) begin(tx *db.WriteTx, c *Client, f *Flow) {
	if c.Flow != "" {
		s.deleteFlow(tx, s.flowID(c.Flow))
	}
	token := secret.NewToken()
	f.id, f.expires = s.flowID(token), tx.Now().Add(s.policy.StepsLife)
	f.sealed = s.keys.SealJSON(f.id, f)
	tx.Exec("INSERT INTO flows (id, account_id, device_id, state, expires) VALUES ($1, $2, $3, $4, $5)",
		f.id, f.AccountID, f.Visitor.Browser, f.sealed, f.expires)
	s.remember(tx, f)
	tx.AfterCommit(func() { c.Flow = token })
}

func (s *Service) flowID(token string) string { return s.keys.Hash("flow", token) }

func (s *Service) saveFlow(tx *db.WriteTx, f *Flow) {
	f.sealed = s.keys.SealJSON(f.id, f)
	tx.Exec("UPDATE flows SET state = $2 WHERE id = $1", f.id, f.sealed)
	s.remember(tx, f)
}

// remember keeps a copy from which a refusal can be answered without a query.
func (s *Service) remember(tx *db.WriteTx, f *Flow) {
	if f.Step != StepVerify {
		s.flows.Remove(f.id)
		return
	}
	snapshot, stamp := *f, s.db.Stamp()
	tx.AfterCommit(func() { s.flows.Put(snapshot.id, snapshot.id, stamp, snapshot) })
}

func (s *Service) deleteFlow(tx *db.WriteTx, id string) {
	tx.Exec("DELETE FROM flows WHERE id = $1", id)
	s.flows.Remove(id)
}

// finish ends a flow.
func (s *Service) finish(tx *db.WriteTx, c *Client, f *Flow) {
	if f.Step = Done; f.id != "" {
		s.deleteFlow(tx, f.id)
	}
	tx.AfterCommit(func() { c.Flow = "" })
}

func endFlows(tx *db.WriteTx, accountID string) {
	tx.Exec("DELETE FROM flows WHERE account_id = $1", accountID)
}

// flow loads the browser's flow, which must be at one of the steps if any are given.
func (s *Service) flow(tx db.ReadTx, c *Client, steps ...Step) (*Flow, error) {
	if c.Flow == "" {
		return nil, ErrNoFlow
	}
	f := &Flow{id: s.flowID(c.Flow)}
	if !tx.Row("SELECT state, expires FROM flows WHERE id = $1 AND expires > $2", f.id, tx.Now()).Scan(&f.sealed, &f.expires) {
		return nil, ErrNoFlow
	}
	// Decoding costs more than the query, so a copy that is still the stored one is used.
	if seen, ok := s.flows.Get(f.id); ok && bytes.Equal(seen.sealed, f.sealed) {
		*f = seen
		f.Proofs = slices.Clone(f.Proofs)
	} else if err := s.keys.OpenJSON(f.id, f.sealed, f); err != nil {
		return nil, err
	}
	if len(steps) > 0 && !slices.Contains(steps, f.Step) {
		return nil, ErrNoFlow
	}
	f.Visitor.Source = c.Source
	return f, nil
}

// Flow returns what is under way in a browser, or ErrNoFlow.
func (s *Service) Flow(ctx context.Context, c *Client) (f *Flow, err error) {
	if c.Flow == "" {
		return nil, ErrNoFlow
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		f, err = s.flow(tx, c)
		return err
	})
	return f, err
}

// lastSeenFlow returns the flow that waits for a factor, as this process last saw it.
// That is enough to refuse a request; anything more must load it again in a write.
func (s *Service) lastSeenFlow(ctx context.Context, c *Client) (*Flow, error) {
	if f, ok := s.flows.Get(s.flowID(c.Flow)); ok && s.db.Now().Before(f.expires) {
		f.Visitor.Source = c.Source
		return &f, nil
	}
	stamp := s.db.Stamp()
	f, err := s.Flow(ctx, c)
	if err != nil {
		return nil, err
	}
	if f.Step != StepVerify {
		return nil, ErrNoFlow
	}
	s.flows.Put(f.id, f.id, stamp, *f)
	return f, nil
}

// inFlow runs fn in a write on the browser's flow, and returns the flow as fn left it.
func (s *Service) inFlow(ctx context.Context, c *Client, steps []Step, fn func(*db.WriteTx, *Flow) error) (f *Flow, err error) {
	if c.Flow == "" {
		return nil, ErrNoFlow
	}
	seen, err := s.Flow(ctx, c) // invented cookies stay away from the writer
	if err != nil {
		return nil, err
	}
	err = s.limits.Write(ctx, seen.Visitor, func(tx *db.WriteTx) error {
		if f, err = s.flow(tx, c, steps...); err != nil {
			return err
		}
		return fn(tx, f)
	})
	return f, err
}

// flowAccount loads the account that a flow is acting on.
func (s *Service) flowAccount(tx db.ReadTx, f *Flow) (*Account, error) {
	a, found := s.account(tx, f.AccountID)
	switch {
	case !found:
		return nil, ErrNoFlow
	case a.Disabled:
		return nil, ErrDisabled
	}
	return a, nil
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
func (f *Flow) proven(a *Account) []Credential {
	return a.where(func(c Credential) bool { return slices.Contains(f.Proofs, c.ID) })
}

func (f *Flow) prove(credentialID string) {
	if !slices.Contains(f.Proofs, credentialID) {
		f.Proofs = append(f.Proofs, credentialID)
	}
}

// Abandon ends whatever is under way in a browser.
func (s *Service) Abandon(ctx context.Context, c *Client) error {
	_, err := s.inFlow(ctx, c, nil, func(tx *db.WriteTx, f *Flow) error {
		s.finish(tx, c, f)
		return nil
	})
	return err
}
