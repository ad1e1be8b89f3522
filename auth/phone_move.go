package auth

import (
	"context"
	"slices"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
)

// A lost or new phone is one change, so that no part of it has to wait for another's cooling-off.
// Whatever replaces something is proved first, and nothing changes until all of it has been.

// PhoneMove is what is to happen to the factors on a phone.
type PhoneMove struct {
	Begun     bool
	Suspend   []string `json:",omitempty"` // the ids of those that were on it
	NewNumber string   `json:",omitempty"` // as typed
	NewApp    bool     `json:",omitempty"`
}

func (m PhoneMove) replaces() bool { return m.NewNumber != "" || m.NewApp }

// suspends reports whether the move leaves a credential on the account, and stops it.
func (m PhoneMove) suspends(c Credential) bool {
	_, possible := stateChange(c, Suspended)
	return possible && slices.Contains(m.Suspend, c.ID) && !m.drops(c)
}

func (m PhoneMove) drops(c Credential) bool {
	return c.Kind == Phone && m.NewNumber != "" || c.Kind == TOTP && m.NewApp
}

// MovePhone carries a move out, or begins proving its replacements. It returns the flow either way.
func (s *Service) MovePhone(ctx context.Context, b *Browser, session *Session, move PhoneMove) (*Flow, error) {
	f := &Flow{Purpose: Adding, AccountID: session.AccountID, SessionID: session.ID}
	a, err := s.guardedAccount(ctx, session, SuspendFactor)
	if err != nil {
		return nil, err
	}
	f.Draft = Draft{Username: a.Username, Move: s.narrowMove(a, move)}
	if !f.Draft.Move.replaces() {
		err := s.accounts.Act(ctx, session, SuspendFactor, func(tx *db.WriteTx, a *account.Account) error {
			return s.finishMove(tx, b, f, session, a)
		})
		return f, err
	}
	if session.LacksSecondFactor() {
		return nil, account.ErrOneFactor
	}
	if err := s.checkMove(a, f.Draft.Move); err != nil {
		return nil, err
	}
	if err := s.ChargeSession(ctx, session); err != nil { // only suspending passes every share
		return nil, err
	}
	if f.Draft.Move.NewNumber != "" {
		return s.proveNumber(ctx, b, f, f.Draft.Move.NewNumber)
	}
	err = s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		s.offerNewApp(tx, b, f)
		return nil
	})
	return f, err
}

// narrowMove leaves out what the account does not have, and a "new" number that already works.
func (s *Service) narrowMove(a *account.Account, move PhoneMove) PhoneMove {
	phone, _ := a.One(Phone)
	typed, err := s.limits.ParsePhone(move.NewNumber)
	keepsNumber := err == nil && string(typed) == phone.Value && !phone.Disowned()
	narrowed := PhoneMove{Begun: true, NewApp: move.NewApp}
	if !keepsNumber {
		narrowed.NewNumber = move.NewNumber
	}
	for _, c := range a.Where(Credential.Live) {
		kept := keepsNumber && c.Kind == Phone
		if slices.Contains(move.Suspend, c.ID) && !kept {
			narrowed.Suspend = append(narrowed.Suspend, c.ID)
		}
	}
	return narrowed
}

// checkMove refuses a new number in a cooling-off, and a move that leaves nothing to sign in with.
func (s *Service) checkMove(a *account.Account, move PhoneMove) error {
	if move.NewNumber != "" {
		if err := ChangeNumber.CheckCoolingOff(a, s.db.Now()); err != nil {
			return err
		}
	}
	phone, _ := a.One(Phone)
	bringsFactor := move.NewApp || move.NewNumber != "" && !phone.TextsOff
	stays := func(c Credential) bool { return s.accounts.SignsIn(c) && !move.suspends(c) && !move.drops(c) }
	if !bringsFactor && !slices.ContainsFunc(a.Credentials, stays) {
		return ErrLastFactor
	}
	return nil
}

// advanceMove takes a replacement that has just been proved. The number comes first.
func (s *Service) advanceMove(
	tx *db.WriteTx, b *Browser, f *Flow, session *Session, a *account.Account, proved Credential,
) error {
	if proved.Kind == Phone && f.Draft.Move.NewApp {
		f.Draft.Phone = f.Phone
		s.offerNewApp(tx, b, f)
		return nil
	}
	if f.Draft.Phone != "" {
		if err := account.CheckContactFree(tx, f.Draft.Phone, a.ID); err != nil {
			return err
		}
	}
	if err := s.limits.ChargeChange(tx, a.ID, session.DeviceID); err != nil {
		return err
	}
	return s.finishMove(tx, b, f, session, a, append(f.Draft.contacts(), proved)...)
}

// finishMove makes the one change. Nobody can tell which browsers were on the phone, so all
// but this one are signed out and forgotten.
func (s *Service) finishMove(
	tx *db.WriteTx, b *Browser, f *Flow, session *Session, a *account.Account, replacements ...Credential,
) error {
	move := f.Draft.Move
	if err := s.checkMove(a, move); err != nil {
		return err
	}
	lost := slices.DeleteFunc(a.Where(Credential.Live), func(c Credential) bool { return !move.suspends(c) })
	if len(lost) == 0 && len(replacements) == 0 {
		return ErrEmptyMove
	}
	s.accounts.Change(tx, b.Origin, a, account.PhoneChanged, func() {
		for _, c := range lost {
			a.Amend(tx, inState(c, Suspended))
		}
		for _, c := range replacements {
			a.Replace(tx, c)
		}
	})
	s.finish(tx, b, f)
	account.EndSessions(tx, a.ID, session.ID)
	account.RevokeDevices(tx, a.ID, session.DeviceID)
	account.EndAppPasswords(tx, a.ID)
	account.EndFlows(tx, a.ID)
	account.EndLinks(tx, a.ID, account.ConfirmLink, account.Vouching)
	return nil
}
