package account

import (
	"context"
	"time"

	"holdfast/internal/db"
)

// Action is something that a signed-in person does to their own account.
type Action struct {
	needsFreshSignIn bool
	capped           bool // it counts towards the day's changes
	anyBrowser       bool // even one that is in a cooling-off of its own may take it
	// waits reports whether a cooling-off refuses it. If nil, none does.
	waits func(*Account) bool
}

func always(*Account) bool { return true }

func hasWorkingApp(a *Account) bool {
	app, has := a.One(TOTP)
	return has && !app.Disowned()
}

// canBeginSignIn is false if an undo has left an account in code mode with no number.
func canBeginSignIn(a *Account) bool { return a.Phone() != "" || a.HasPassword() }

// The actions. During a cooling-off, whatever could only help the owner is allowed.
var (
	View = Action{anyBrowser: true}
	// CancelRecovery gives a number's holder nothing new: it was texted a link that does the same.
	CancelRecovery = Action{anyBrowser: true}
	// Housekeeping is ending sessions, forgetting browsers, revoking apps, cancelling a
	// deletion, freezing, and choosing a name or a language.
	Housekeeping = Action{}

	// Approve needs no fresh sign-in, since it takes a fresh factor.
	Approve = Action{waits: always}

	ChangePassword = Action{needsFreshSignIn: true, capped: true}
	AddPasskey     = Action{needsFreshSignIn: true, capped: true}
	ConfirmFactor  = Action{needsFreshSignIn: true, capped: true}
	SuspendFactor  = Action{needsFreshSignIn: true}
	NamePasskey    = Action{needsFreshSignIn: true} // an owner goes by the names when choosing which to stop
	MakeAdmin      = Action{needsFreshSignIn: true}
	SetTOTP        = Action{needsFreshSignIn: true, capped: true, waits: hasWorkingApp}

	// ChangeFactor is removing one, resuming one, or turning texts on or off.
	ChangeFactor         = Action{needsFreshSignIn: true, capped: true, waits: always}
	ChangeContact        = Action{needsFreshSignIn: true, capped: true, waits: always}
	ChangeNumber         = Action{needsFreshSignIn: true, capped: true, waits: canBeginSignIn}
	ReplaceRecoveryCodes = Action{needsFreshSignIn: true, capped: true, waits: always}
	MakeAppPassword      = Action{needsFreshSignIn: true, capped: true, waits: always}
	DeleteAccount        = Action{needsFreshSignIn: true, capped: true, waits: always}
)

// CheckBrowser refuses a browser that is in a cooling-off of its own. It needs no query.
func (action Action) CheckBrowser(session *Session, now time.Time) error {
	if session.BrowserCooling(now) && !action.anyBrowser {
		return ErrBrowserCooling
	}
	return nil
}

// AnySessionMay reports whether the action needs nothing beyond CheckBrowser.
func (action Action) AnySessionMay() bool { return !action.needsFreshSignIn && action.waits == nil }

// Waits reports whether a cooling-off would refuse the action.
func (action Action) Waits(a *Account) bool { return action.waits != nil && action.waits(a) }

// CheckCoolingOff is the one place that decides what a cooling-off refuses.
func (action Action) CheckCoolingOff(a *Account, now time.Time) error {
	if a.Cooling(now) && action.Waits(a) {
		return ErrCoolingOff
	}
	return nil
}

// Guard loads a session's account if the session may take an action now.
func (s *Store) Guard(tx db.ReadTx, sessionID string, action Action) (*Account, error) {
	session, a, err := s.checkSession(tx, sessionID, action)
	if err == nil && action.capped {
		err = s.Limits.ChangeWait(tx, a.ID, session.DeviceID)
	}
	return a, err
}

// Permit is Guard for the write that takes the action, and counts it.
func (s *Store) Permit(tx *db.WriteTx, sessionID string, action Action) (*Account, error) {
	session, a, err := s.checkSession(tx, sessionID, action)
	if err == nil && action.capped {
		err = s.Limits.ChargeChange(tx, a.ID, session.DeviceID)
	}
	return a, err
}

func (s *Store) checkSession(tx db.ReadTx, sessionID string, action Action) (*Session, *Account, error) {
	session, a, found := s.LoadSession(tx, sessionID)
	if !found {
		return nil, nil, ErrNoSession
	}
	if err := action.CheckBrowser(session, tx.Now()); err != nil {
		return nil, nil, err
	}
	if err := action.CheckCoolingOff(a, tx.Now()); err != nil {
		return nil, nil, err
	}
	if action.capped && session.LacksSecondFactor() {
		return nil, nil, ErrOneFactor
	}
	// A sign-in that seems to be in the future was before the clock went back.
	age := tx.Now().Sub(session.Authenticated).Abs()
	if action.needsFreshSignIn && age >= s.Policy.FreshSignIn {
		return nil, nil, ErrStale
	}
	return session, a, nil
}

// Act runs fn in a write, if the session may take the action.
func (s *Store) Act(ctx context.Context, session *Session, action Action, fn func(*db.WriteTx, *Account) error) error {
	return s.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		a, err := s.Permit(tx, session.ID, action)
		if err != nil {
			return err
		}
		return fn(tx, a)
	})
}
