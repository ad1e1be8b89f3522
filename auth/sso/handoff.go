package sso

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"holdfast/auth/apps"
	"holdfast/auth/internal/account"
	"holdfast/internal/db"
	"holdfast/internal/events"
	"holdfast/internal/secret"
	"holdfast/limits"
)

// A protected host cannot see the session's cookie, so it gets one of its own. The
// browser first holds a random binding on that host. Holdfast's host, which sees
// the session, gives it a one-use code for that host and binding, and back on the
// app's host the code and the binding together buy an app token.
//
// An app token is not stored. It is signed, and works only while its session does.

const (
	// handOffLife has to cover one redirect.
	handOffLife = time.Minute
	// mostHandOffs is how many of a session's codes may be on their way at once.
	mostHandOffs = 100
)

// BindingDigest stands for a browser's binding where it may be seen, in an address.
func (s *Service) BindingDigest(binding string) string {
	return s.accounts.Keys.Hash("binding", binding)
}

func (s *Service) handOffID(code string) string { return s.accounts.Keys.Hash("hand-off", code) }

// handOffProof includes the session's token, so that a code dies with the sign-in that asked for it.
func (s *Service) handOffProof(session *account.Session, host, digest string) string {
	return s.accounts.Keys.Hash("hand-off proof", session.TokenHash, host, digest)
}

// HandOff returns a code that carries a session to one host, in the browser whose binding has this digest.
func (s *Service) HandOff(ctx context.Context, session *account.Session, host, digest string) (code string, err error) {
	code = secret.NewToken()
	err = s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		_, _, found := s.accounts.LoadSession(tx, session.ID)
		if !found {
			return account.ErrNoSession
		}
		tx.Exec(`DELETE FROM handoffs WHERE account_id = $1 AND session_id = $2 AND id NOT IN
			(SELECT id FROM handoffs WHERE account_id = $1 AND session_id = $2 ORDER BY expires DESC LIMIT $3)`,
			session.AccountID, session.ID, mostHandOffs-1)
		proof := s.handOffProof(session, host, digest)
		tx.Exec("INSERT INTO handoffs (id, account_id, session_id, proof, expires) VALUES ($1, $2, $3, $4, $5)",
			s.handOffID(code), session.AccountID, session.ID, proof, tx.Now().Add(handOffLife))
		return nil
	})
	return code, err
}

// TakeHandOff spends a code, and returns an app token and how long the browser
// should keep it: with no life, until it closes.
//
// The wrong browser spends the code too. Otherwise an intruder could lure the owner
// into asking for a code with the intruder's binding, and then find it in a log.
func (s *Service) TakeHandOff(
	ctx context.Context, from account.Origin, code string, app *apps.App, binding string,
) (token string, life time.Duration, err error) {
	host := app.Host
	id := s.handOffID(code)
	if err := s.checkHandOffExists(ctx, from.Source, id); err != nil {
		return "", 0, err
	}
	err = s.accounts.DB.WriteKeyed(ctx, func(tx *db.WriteTx) error {
		var sessionID, proof string
		tx.LockFound("SELECT account_id FROM handoffs WHERE id = $1", id)
		live := tx.Row("SELECT session_id, proof FROM handoffs WHERE id = $1 AND expires > $2", id, tx.Now()).
			Scan(&sessionID, &proof)
		tx.Exec("DELETE FROM handoffs WHERE id = $1", id)
		tx.CommitDespiteError()
		session, a, found := s.accounts.LoadSession(tx, sessionID)
		if !live || !found {
			return ErrHandOff
		}
		wanted := s.handOffProof(session, host, s.BindingDigest(binding))
		if binding == "" || !secret.Equal(proof, wanted) {
			return ErrHandOff
		}
		token = s.appToken(a, host, claimOf(session, tx.Now()))
		s.recordEntry(tx, from, session, app)
		if session.Remember {
			life = session.Expires.Sub(tx.Now())
		}
		return nil
	})
	return token, life, err
}

// recordEntry leaves one event for each session and app, however many cookies pass between them.
func (s *Service) recordEntry(tx *db.WriteTx, from account.Origin, session *account.Session, app *apps.App) {
	id := s.accounts.Keys.Hash("entry", session.ID, app.Host)
	known := tx.Count("UPDATE entries SET expires = $2 WHERE id = $1", id, session.Expires)
	if known == 0 {
		tx.Exec("INSERT INTO entries (id, account_id, expires) VALUES ($1, $2, $3)",
			id, session.AccountID, session.Expires)
		signals := events.Signals{
			ClientID: app.ClientID, KnownSince: session.BrowserKnownSince, CoolingUntil: session.BrowserCoolingUntil,
		}
		from.RecordWith(tx, events.AppSignedIn, session.AccountID, app.Name, signals)
	}
}

// checkHandOffExists keeps invented codes away from the writer, and counts them against their source.
func (s *Service) checkHandOffExists(ctx context.Context, source netip.Addr, id string) error {
	var accountID string
	err := s.accounts.DB.Read(ctx, func(tx db.ReadTx) error {
		tx.Row("SELECT account_id FROM handoffs WHERE id = $1", id).Scan(&accountID)
		return nil
	})
	if err != nil {
		return err
	}
	if accountID != "" { // its account paid when the code was made
		s.accounts.Limits.WaiveRequest(ctx, limits.Payer{Account: accountID, Proof: limits.DeviceProof})
		return nil
	}
	refusal := s.accounts.Limits.Miss(ctx, source)
	return errors.Join(ErrHandOff, refusal)
}

// claimOf has the times and the methods of a sign-in. A session keeps its id when its owner
// signs in again, and that must not make a stolen token recent, stronger or longer-lived.
func claimOf(session *account.Session, now time.Time) string {
	return fmt.Sprintf("%s.%d.%d.%s", session.ID, session.Authenticated.UnixMilli(), session.Expires.UnixMilli(),
		strings.Join(session.TrustedMethods(now), "."))
}

// appToken signs a claim. It depends on the password, so that it ends with that.
func (s *Service) appToken(a *account.Account, host, claim string) string {
	return claim + "." + s.accounts.Keys.Hash("app token", claim, host, a.PasswordHash)
}

// AppSession returns the live session that a token opens on a host, or
// ErrNoSession. A cached one costs no query and no write.
func (s *Service) AppSession(ctx context.Context, host, token string) (*account.Session, error) {
	if token == "" {
		return nil, account.ErrNoSession
	}
	// No cookie can hold a NUL, so no session token can reach these entries.
	key := host + "\x00" + token
	return s.accounts.CachedSession(ctx, key, func(tx db.ReadTx) (*account.Session, bool) {
		return s.sessionOfAppToken(tx, host, token)
	})
}

// sessionOfAppToken loads a token's session, with the token's times and methods in place of its own.
func (s *Service) sessionOfAppToken(tx db.ReadTx, host, token string) (*account.Session, bool) {
	id := account.TokenID(token)
	var authenticated, expires int64
	_, err := fmt.Sscanf(strings.TrimPrefix(token, id), ".%d.%d.", &authenticated, &expires)
	if err != nil {
		return nil, false
	}
	session, a, found := s.accounts.LoadSession(tx, id)
	claim := token[:strings.LastIndexByte(token, '.')]
	if !found || !secret.Equal(token, s.appToken(a, host, claim)) {
		return nil, false
	}
	session.Authenticated = time.UnixMilli(authenticated)
	session.Expires = time.UnixMilli(expires)
	session.Methods = strings.Split(strings.Clone(claim), ".")[3:]
	session.OlderFactor = true // or the claim would not name it
	return session, tx.Now().Before(session.Expires)
}
