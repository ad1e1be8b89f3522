package auth

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/internal/db"
)

// Action is something that a signed-in person does to their own account.
type Action struct {
	change bool // needs a fresh sign-in
	// waits reports whether a cooling-off refuses it.
	waits func(*Account) bool
}

func always(*Account) bool { return true }

// The actions. During a cooling-off, whatever could only help the owner is allowed.
var (
	View = Action{}
	// Tidy is ending sessions, forgetting browsers, revoking apps, cancelling a
	// recovery or a deletion, freezing, and choosing a name or a language.
	Tidy           = Action{}
	ChangePassword = Action{change: true}
	AddPasskey     = Action{change: true}
	SuspendFactor  = Action{change: true}
	SetTOTP        = Action{change: true, waits: func(a *Account) bool { return len(a.Live(TOTP)) > 0 }}

	ChangeContact        = Action{change: true, waits: always}
	ChangeFactor         = Action{change: true, waits: always} // remove it, resume it, or turn texts on or off
	ReplaceRecoveryCodes = Action{change: true, waits: always}
	DeleteAccount        = Action{change: true, waits: always}
)

// allowed is the one place that decides what a cooling-off refuses.
func (action Action) allowed(a *Account, now time.Time) error {
	if a.Cooling(now) && action.waits != nil && action.waits(a) {
		return ErrCoolingOff
	}
	return nil
}

// guard loads a session's account if the session may take an action now.
func (s *Service) guard(tx db.ReadTx, sessionID string, action Action) (*Account, error) {
	session, a, found := s.session(tx, sessionID)
	if !found {
		return nil, ErrNoSession
	}
	if err := action.allowed(a, tx.Now()); err != nil {
		return nil, err
	}
	// A sign-in that seems to be in the future was before the clock went back.
	if action.change && tx.Now().Sub(session.Authenticated).Abs() >= s.policy.FreshSignIn {
		return nil, ErrStale
	}
	return a, nil
}

// Guard says whether a session may take an action, so that a page can refuse before
// showing its form. The operation itself checks again.
func (s *Service) Guard(ctx context.Context, session *Session, action Action) error {
	if !action.change {
		return nil
	}
	return s.db.Read(ctx, func(tx db.ReadTx) error {
		_, err := s.guard(tx, session.ID, action)
		return err
	})
}

// act runs fn in a write, if the session may take the action.
func (s *Service) act(ctx context.Context, session *Session, action Action, fn func(*db.WriteTx, *Account) error) error {
	return s.db.Write(ctx, func(tx *db.WriteTx) error {
		a, err := s.guard(tx, session.ID, action)
		if err != nil {
			return err
		}
		return fn(tx, a)
	})
}

// isText reports whether text is one printable line of at most so many characters.
func isText(text string, most int) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) <= most &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 })
}
