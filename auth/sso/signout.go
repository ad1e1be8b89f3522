package sso

import (
	"context"
	"strings"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
)

// AppEntry is an app that holds tokens for an account, as a list shows it.
type AppEntry = account.AppEntry

// AppsOf lists the apps that a person is signed in to, the most recently used first.
func (s *Service) AppsOf(ctx context.Context, session *account.Session) (all []AppEntry, err error) {
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		all = s.accounts.AppsOf(tx, session.AccountID)
		return nil
	})
	return all, err
}

// RevokeApp ends every code and token that an app holds for a signed-in person.
func (s *Service) RevokeApp(ctx context.Context, from account.Origin, session *account.Session, app *apps.App) error {
	return s.accounts.Act(ctx, session, account.Housekeeping, func(tx *db.WriteTx, a *account.Account) error {
		ended := account.SignOutOfApp(tx, a.ID, app.ClientID)
		if ended {
			from.RecordWith(tx, events.AppRevoked, a.ID, app.Name, events.Signals{ClientID: app.ClientID})
		}
		return nil
	})
}

// sessionMark names a session to one app, without giving away its id.
func (s *Service) sessionMark(sessionID string, app *apps.App) string {
	return s.accounts.Keys.Hash("session mark", sessionID, app.ClientID)
}

// MarksSession reports whether a sid is that of one of a session's sign-ins to an app.
func (s *Service) MarksSession(sid, sessionID string, app *apps.App) bool {
	mark, _, _ := strings.Cut(sid, account.SuffixStart)
	return secret.Equal(mark, s.sessionMark(sessionID, app))
}

// SignOutOfApp ends what the session with this mark granted an app. It is for a
// sign-out that comes after that session has expired.
func (s *Service) SignOutOfApp(ctx context.Context, app *apps.App, accountID, mark string) error {
	const query = `SELECT session_id FROM grants WHERE account_id = $1 AND client_id = $2
		UNION SELECT session_id FROM app_sessions WHERE account_id = $1 AND client_id = $2`
	return s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		tx.Lock(accountID)
		for _, sessionID := range db.Column[string](tx, query, accountID, app.ClientID) {
			if s.MarksSession(mark, sessionID, app) {
				account.AppSession{AccountID: accountID, ClientID: app.ClientID, SessionID: sessionID}.End(tx)
			}
		}
		return nil
	})
}

// RevokeToken ends the grant that one of an app's tokens belongs to. The app is not told, and
// may well keep its own session: some hand back their tokens as soon as they have signed someone in.
func (s *Service) RevokeToken(ctx context.Context, caller Caller, token string) error {
	t, err := s.present(ctx, caller, token, accessTicket, refreshTicket)
	if err != nil {
		return err
	}
	return s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		tx.LockFound("SELECT account_id FROM grants WHERE id = $1", t.Grant)
		tx.Exec("DELETE FROM grants WHERE id = $1", t.Grant)
		return nil
	})
}
