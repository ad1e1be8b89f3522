package sso

import (
	"context"
	"net/url"
	"strings"
	"time"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/send"
)

// Package account queues a logout in the same write that ends a sign-in. This file hands
// them out for delivery. Any number of instances may take them, each under a lease.

const (
	logoutBatch = 8
	judgeBatch  = 100
	// logoutLease is how long whoever took a logout has to deliver it.
	logoutLease = time.Minute

	firstRetry  = 5 * time.Second
	latestRetry = 5 * time.Minute
)

// Logout is word for an app that a sign-in has ended.
type Logout struct {
	AccountID   string
	SessionMark string // "" means all of the account's sessions
	Key         SigningKey
	Failures    int // of earlier tries

	clientID, sessionID, suffix string
	leasedUntil                 time.Time
}

// TakeLogouts leases a few of an app's logouts that are due. It reads first, so that
// having none costs no write.
func (s *Service) TakeLogouts(ctx context.Context, app *apps.App) (taken []Logout, err error) {
	err = s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		taken = s.dueLogouts(tx, app, "")
		return nil
	})
	if err != nil || len(taken) == 0 {
		return nil, err
	}
	key, err := s.signingKeys.Signer(ctx)
	if err != nil {
		return nil, err
	}
	err = s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		taken = s.dueLogouts(tx, app, tx.Unclaimed())
		for i := range taken {
			l := &taken[i]
			l.Key = key
			l.leasedUntil = tx.Now().Add(logoutLease)
			tx.Exec("UPDATE logouts SET due = $5 WHERE "+oneLogout,
				l.clientID, l.AccountID, l.sessionID, l.suffix, l.leasedUntil)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}

func (s *Service) dueLogouts(tx db.ReadTx, app *apps.App, ending string) (due []Logout) {
	const query = `SELECT subject, session_id, sid_suffix, failures FROM logouts WHERE client_id = $1 AND due <= $2
		ORDER BY due LIMIT $3`
	for row := range tx.Rows(query+ending, app.ClientID, tx.Now(), logoutBatch) {
		l := Logout{clientID: app.ClientID}
		row.Scan(&l.AccountID, &l.sessionID, &l.suffix, &l.Failures)
		if l.sessionID != account.EverySession {
			l.SessionMark = s.sessionMark(l.sessionID, app) + l.suffix
		}
		due = append(due, l)
	}
	return due
}

// PostLogout posts a logout token to its app, and returns the status of the reply.
func PostLogout(ctx context.Context, app *apps.App, token string) (status int, err error) {
	return send.PostForm(ctx, "the app", app.LogoutURI, url.Values{"logout_token": {token}})
}

const oneLogout = "client_id = $1 AND subject = $2 AND session_id = $3 AND sid_suffix = $4"

// stillLeased leaves a logout alone if it was queued again, or has passed to another instance.
const stillLeased = oneLogout + " AND due = $5"

// FinishLogout forgets a logout that its app has answered.
func (s *Service) FinishLogout(ctx context.Context, l Logout) error {
	return s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		tx.Exec("DELETE FROM logouts WHERE "+stillLeased, l.clientID, l.AccountID, l.sessionID, l.suffix, l.leasedUntil)
		return nil
	})
}

// RetryLogout puts a logout back, for longer after each failure.
func (s *Service) RetryLogout(ctx context.Context, l Logout) error {
	wait := min(firstRetry<<min(l.Failures, 10), latestRetry)
	return s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		tx.Exec("UPDATE logouts SET failures = failures + 1, due = $6 WHERE "+stillLeased,
			l.clientID, l.AccountID, l.sessionID, l.suffix, l.leasedUntil, tx.Now().Add(wait))
		return nil
	})
}

// groupsMark changes when an app's groups do. It is never empty.
func groupsMark(app *apps.App) string { return "groups " + strings.Join(app.Groups, ",") }

// SignOutUnadmitted signs out of an app some of those who are no longer in its groups, whether
// the account or the settings changed. Called again and again, it reaches them all.
func (s *Service) SignOutUnadmitted(ctx context.Context, app *apps.App) error {
	var unjudged []string
	err := s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		unjudged = unjudgedAccounts(tx, app)
		return nil
	})
	if err != nil || len(unjudged) == 0 {
		return err
	}
	return s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		for _, id := range unjudged {
			a, _ := account.Load(tx, id)
			if !app.Admits(a.Groups) {
				account.SignOutOfApp(tx, id, app.ClientID)
			}
			tx.Exec("UPDATE app_sessions SET judged_by = $3 WHERE account_id = $1 AND client_id = $2",
				id, app.ClientID, groupsMark(app))
		}
		return nil
	})
}

// unjudgedAccounts asks for two ranges, since "not equal" would read every row of the app.
func unjudgedAccounts(tx db.ReadTx, app *apps.App) []string {
	const (
		ofApp = "SELECT account_id FROM app_sessions WHERE client_id = $1"
		below = ofApp + " AND judged_by < $2 ORDER BY judged_by LIMIT $3"
		above = ofApp + " AND judged_by > $2 ORDER BY judged_by LIMIT $3"
	)
	mark := groupsMark(app)
	found := db.Column[string](tx, below, app.ClientID, mark, judgeBatch)
	return append(found, db.Column[string](tx, above, app.ClientID, mark, judgeBatch)...)
}
