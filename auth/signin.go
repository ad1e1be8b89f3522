package auth

import (
	"context"
	"errors"
	"strings"
	"time"

	"holdfast/auth/password"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/limits"
)

// Puzzle returns a proof of work for a stranger's form. A known or vouched browser
// gets none, or others' failures would make it wait.
func (s *Service) Puzzle(ctx context.Context, c *Client, identifier string) (*limits.Puzzle, error) {
	typed, _ := s.limits.Parse(identifier) // an unfinished field gets the server's own level
	if c.hasEvidence() {
		v, _, err := s.identify(ctx, c, typed, func(limits.Visitor, *Account) error { return nil })
		if err != nil || v.Lane != limits.Stranger {
			return nil, err
		}
	}
	puzzle, err := s.limits.NewPuzzle(ctx, typed)
	return &puzzle, err
}

// hasEvidence reports whether a browser holds a token that could take it out of the strangers' lane.
func (c *Client) hasEvidence() bool { return c.Devices != "" || c.Vouch != "" }

// identify finds who a client is counted as when it names an account, unless
// refuse turns it away. A browser that holds no token can only be a stranger, so
// it is refused before any query.
func (s *Service) identify(ctx context.Context, c *Client, typed limits.Identifier, refuse func(limits.Visitor, *Account) error) (v limits.Visitor, a *Account, err error) {
	if !c.hasEvidence() {
		err := refuse(limits.Visitor{Lane: limits.Stranger, Typed: typed, Source: c.Source}, &Account{})
		if err == nil && c.Flow == "" {
			err = s.limits.AdmitWait(ctx, c.Work)
		}
		if err != nil {
			return v, nil, err
		}
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		id := ownerOf(tx, typed)
		a, _ = s.accountOrStandIn(tx, id, typed)
		v = s.visitor(tx, c, typed, id)
		return nil
	})
	if err != nil {
		return v, nil, err
	}
	return v, a, refuse(v, a)
}

// SignInWithPassword is the first step in password mode. With the right password
// it returns a flow that waits for a factor, even if its text was refused.
func (s *Service) SignInWithPassword(ctx context.Context, c *Client, identifier, plain string, remember bool) (*Flow, error) {
	if s.Mode != PasswordMode {
		return nil, ErrNotOffered
	}
	typed, err := s.limits.Parse(identifier)
	if err != nil {
		return nil, limits.ErrIdentifier
	}
	if plain == "" {
		return nil, ErrNoPassword
	}
	v, checked, err := s.identify(ctx, c, typed, func(v limits.Visitor, _ *Account) error {
		if s.hashing.Full(priorities[v.Lane]) {
			return ErrBusy
		}
		return s.limits.PasswordWait(ctx, v)
	})
	if err != nil {
		return nil, err
	}
	if err := s.limits.Admit(ctx, v, c.Work); err != nil {
		return nil, err
	}
	rehashed, err := s.checkPassword(ctx, v, checked.passwordHash, plain)
	if err != nil {
		return nil, err
	}
	if v.Lane == limits.Stranger {
		v.Lane = limits.Password
	}

	var f *Flow
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		a, _ := s.account(tx, v.Account)
		switch {
		case a.passwordHash != checked.passwordHash: // it changed while we were hashing
			return &limits.Wrong{}
		case a.Disabled:
			return ErrDisabled
		case rehashed != "":
			a.passwordHash = rehashed
			a.save(tx)
		}
		if s.needsSetUp(a) {
			s.sendInvitation(tx, c, a)
			tx.CommitDespiteError()
			return ErrNotSetUp
		}
		if f, _ = s.flow(tx, c, StepVerify); f != nil && s.isShared(f, v, tx.Now()) {
			s.resume(tx, f, f.Factor, remember)
			return nil
		}
		f = &Flow{Purpose: SigningIn, AccountID: a.ID, Visitor: v, Password: true, Remember: remember}
		s.offer(tx, f, a, s.factorsOf(a))
		s.begin(tx, c, f)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.textIfWaiting(ctx, c, f)
}

// isShared reports whether f is a sign-in that another tab has under way as the same visitor.
func (s *Service) isShared(f *Flow, v limits.Visitor, now time.Time) bool {
	if v.Lane != limits.Stranger {
		v.Typed = f.Visitor.Typed // any of the account's identifiers will do
	}
	return f.Purpose == SigningIn && f.Visitor == v && f.expires.Sub(now) >= s.policy.CodeLife
}

// resume gives a shared sign-in the choices of the latest form.
func (s *Service) resume(tx *db.WriteTx, f *Flow, factor limits.Factor, remember bool) {
	f.Remember = remember
	s.prompt(tx, f, factor)
	s.saveFlow(tx, f)
}

var priorities = map[limits.Lane]password.Priority{limits.Known: password.Known, limits.Vouched: password.Vouched}

// longestHashWait ends a wait while the server can still say that it is busy.
const longestHashWait = 20 * time.Second

func (s *Service) turnToHash(ctx context.Context, lane limits.Lane) (*password.Slot, error) {
	ctx, cancel := context.WithTimeout(ctx, longestHashWait)
	defer cancel()
	return s.hashing.Acquire(ctx, priorities[lane])
}

// checkPassword charges a try and compares. It returns a new hash if the stored one is outdated.
func (s *Service) checkPassword(ctx context.Context, v limits.Visitor, stored, plain string) (rehashed string, err error) {
	slot, err := s.turnToHash(ctx, v.Lane)
	if err != nil {
		return "", err
	}
	defer slot.Release()
	var outdated bool
	err = s.limits.TryPassword(ctx, v, func() (right bool) {
		right, outdated = slot.Verify(stored, plain)
		return right && v.Account != ""
	})
	if err == nil && outdated {
		rehashed = slot.Hash(plain)
	}
	return rehashed, err
}

// hashNewPassword refuses a weak password, and hashes any other.
func (s *Service) hashNewPassword(ctx context.Context, lane limits.Lane, plain string, a *Account) (string, error) {
	host := s.BaseURL.Hostname()
	known := append(strings.Split(host, "."), host, s.Name, a.Username, a.Name, a.Email(), string(a.Phone()))
	if err := password.Check(plain, known...); err != nil {
		return "", err
	}
	slot, err := s.turnToHash(ctx, lane)
	if err != nil {
		return "", err
	}
	defer slot.Release()
	return slot.Hash(plain), nil
}

// SignInWithPhone is the first step in code mode. An unknown number gets a pretend
// flow that looks and counts like a real one. A refusal comes with a flow only if
// the browser already has one for this number.
func (s *Service) SignInWithPhone(ctx context.Context, c *Client, number string, factor limits.Factor, remember bool) (*Flow, error) {
	if s.Mode != CodeMode {
		return nil, ErrNotOffered
	}
	// Parsing a number costs more than the rest of a refusal, so refused ones are kept.
	// Keeping them all would let the speed of a reply show who has signed in lately.
	phone, refusedBefore := s.refusedNumbers.Get(number)
	if !refusedBefore {
		var err error
		if phone, err = s.limits.ParsePhone(number); err != nil {
			return nil, err
		}
	}
	v, a, err := s.identify(ctx, c, phone, func(v limits.Visitor, _ *Account) error {
		if c.Flow != "" || v.Lane != limits.Stranger || factor != "" && factor != limits.SMS {
			return nil
		}
		err := s.textWait(v, phone)
		if err != nil && !refusedBefore && len(number) <= 32 {
			s.refusedNumbers.Add(strings.Clone(number), phone)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	f := &Flow{Purpose: SigningIn, Step: StepVerify, AccountID: v.Account, Visitor: v, Remember: remember,
		Offers: s.everyFactor(limits.SMS), Factor: factor}
	if own, _ := a.One(Phone); s.signsIn(own) && v.Account != "" && !a.Disabled {
		f.Phone = phone
	}
	if factor == "" {
		if f.Factor = limits.SMS; v.Lane != limits.Stranger && f.Phone == "" {
			f.Factor = append(s.factorsOf(a), limits.RecoveryCode)[0]
		}
	}
	if !f.offers(f.Factor) {
		return nil, ErrNotOffered
	}
	if shared, err := s.resumeSignIn(ctx, c, f); !errors.Is(err, ErrNoFlow) {
		return shared, err
	}
	if f.Factor == limits.SMS {
		return s.text(ctx, c, f, true)
	}
	if err := s.limits.Admit(ctx, v, c.Work); err != nil {
		return nil, err
	}
	return f, s.limits.WriteNew(ctx, v, func(tx *db.WriteTx) error {
		s.prompt(tx, f, f.Factor)
		s.begin(tx, c, f)
		return nil
	})
}

// resumeSignIn joins the sign-in that another tab has under way, or returns ErrNoFlow.
func (s *Service) resumeSignIn(ctx context.Context, c *Client, asked *Flow) (*Flow, error) {
	f, err := s.lastSeenFlow(ctx, c)
	if err != nil {
		return nil, err
	}
	if !s.isShared(f, asked.Visitor, s.db.Now()) {
		return nil, ErrNoFlow
	}
	f, err = s.inFlow(ctx, c, []Step{StepVerify}, func(tx *db.WriteTx, f *Flow) error {
		s.resume(tx, f, asked.Factor, asked.Remember)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.textIfWaiting(ctx, c, f)
}

// signIn completes a sign-in whose last proof was factor. It is the only way to a session.
func (s *Service) signIn(tx *db.WriteTx, c *Client, f *Flow, a *Account, factor Credential) {
	s.limits.SignedIn(tx, f.Visitor, f.id, a.Phone())
	s.cancelRecovery(tx, c, a)
	s.adoptLanguage(tx, c, a)
	methods := string(factorOf[factor.Kind])
	if f.Password {
		methods = "password," + methods
	}
	device := s.issueDevice(tx, c, a.ID)
	s.startSession(tx, c, a.ID, device, methods, factor.addedIn, f.Remember)
	limits.FollowHolds(tx, a.ID)
	c.record(tx, events.SignedIn, a.ID, methods)
	s.finish(tx, c, f)
}
