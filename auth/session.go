package auth

import (
	"context"

	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
)

// Session returns the live session that a token opens, or ErrNoSession. A cached
// one costs no query and no write.
func (s *Service) Session(ctx context.Context, token string) (*Session, error) {
	return s.accounts.Session(ctx, token)
}

// Guard says whether a session may take an action, so that a page can refuse before
// showing its form. The operation itself checks again.
func (s *Service) Guard(ctx context.Context, session *Session, action Action) error {
	if action.AnySessionMay() {
		return action.CheckBrowser(session, s.db.Now())
	}
	_, err := s.guardedAccount(ctx, session, action)
	return err
}

func (s *Service) guardedAccount(ctx context.Context, session *Session, action Action) (a *account.Account, err error) {
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		a, err = s.accounts.Guard(tx, session.ID, action)
		return err
	})
	return a, err
}

// SignOut ends the browser's session. The browser stays known.
func (s *Service) SignOut(ctx context.Context, b *Browser, session *Session) error {
	return s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		account.EndSession(tx, session.AccountID, session.ID)
		b.Record(tx, events.SignedOut, session.AccountID, "")
		if b.Flow != "" {
			s.deleteFlow(tx, s.flowID(b.Flow))
		}
		tx.AfterCommit(func() { b.Session, b.Flow = "", "" })
		return nil
	})
}

// LeftInApps returns the ids of the accounts that a browser with no session may still be signed in to apps as.
func (s *Service) LeftInApps(ctx context.Context, b *Browser) (accountIDs []string, err error) {
	if b.Devices == "" {
		return nil, nil
	}
	err = s.db.Read(ctx, func(tx db.ReadTx) error {
		accountIDs = nil
		for _, left := range s.accounts.LeftInApps(tx, b.Devices) {
			accountIDs = append(accountIDs, left.AccountID)
		}
		return nil
	})
	return accountIDs, err
}

// SignOutOfApps is SignOut for a browser whose session has expired. It writes only if there is something to end.
func (s *Service) SignOutOfApps(ctx context.Context, b *Browser) error {
	accountIDs, err := s.LeftInApps(ctx, b)
	if err != nil || len(accountIDs) == 0 {
		return err
	}
	return s.db.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		for _, left := range s.accounts.LeftInApps(tx, b.Devices) {
			left.SignOutOfApps(tx)
			b.Record(tx, events.SignedOut, left.AccountID, "")
		}
		return nil
	})
}

// EndSession ends one of a person's sessions, or all others if id is empty.
func (s *Service) EndSession(ctx context.Context, b *Browser, session *Session, id string) error {
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, _ *account.Account) error {
		endSession(tx, b, session, id)
		return nil
	})
}

func endSession(tx *db.WriteTx, b *Browser, session *Session, id string) {
	accountID := session.AccountID
	before := account.CountBrowsers(tx, accountID)
	if id == "" {
		account.EndSessions(tx, accountID, session.ID)
	} else {
		account.EndSession(tx, accountID, account.TokenID(id))
	}
	account.ForgetCoolingBrowsers(tx, accountID)
	account.EndLinks(tx, accountID, account.ConfirmLink) // an ended session may have asked for it
	if account.CountBrowsers(tx, accountID) < before {
		b.Record(tx, events.SignedOut, accountID, "elsewhere")
	}
}

// ForgetBrowser revokes one known browser, or all others if id is empty.
func (s *Service) ForgetBrowser(ctx context.Context, b *Browser, session *Session, id string) error {
	return s.accounts.Act(ctx, session, Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		before := account.CountBrowsers(tx, a.ID)
		if id == "" {
			account.RevokeDevices(tx, a.ID, session.DeviceID)
		} else {
			account.RevokeDevice(tx, a.ID, account.TokenID(id))
		}
		if account.CountBrowsers(tx, a.ID) < before {
			b.Record(tx, events.BrowserRevoked, a.ID, "")
		}
		return nil
	})
}
