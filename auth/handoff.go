package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"holdfast/internal/db"
	"holdfast/internal/secret"
)

// A protected host cannot see the session's cookie, so it gets one of its own. The
// browser first holds a random binding on that host. Holdfast's host, which sees
// the session, gives it a one-use code for that host and binding, and back on the
// app's host the code and the binding together buy an app token.
//
// An app token is not stored. It is signed, and works only while its session does.

// ErrHandOff says that a code is unknown, used or expired, or is for another host or browser.
var ErrHandOff = errors.New("the hand-off was not accepted")

const (
	// handOffLife has to cover one redirect.
	handOffLife = time.Minute
	// mostHandOffs is how many of a session's codes may be on their way at once.
	mostHandOffs = 100
)

// BindingDigest stands for a browser's binding where it may be seen, in an address.
func (s *Service) BindingDigest(binding string) string { return s.keys.Hash("binding", binding) }

// handOffProof includes the session's token, so that a code dies with the sign-in that asked for it.
func (s *Service) handOffProof(session *Session, host, digest string) string {
	return s.keys.Hash("hand-off proof", session.tokenHash, host, digest)
}

// HandOff returns a code that carries a session to one host, in the browser whose binding has this digest.
func (s *Service) HandOff(ctx context.Context, session *Session, host, digest string) (code string, err error) {
	code = secret.NewToken()
	return code, s.db.Write(ctx, func(tx *db.WriteTx) error {
		if _, _, found := s.session(tx, session.ID); !found {
			return ErrNoSession
		}
		tx.Exec(`DELETE FROM handoffs WHERE account_id = $1 AND session_id = $2 AND id NOT IN
			(SELECT id FROM handoffs WHERE account_id = $1 AND session_id = $2 ORDER BY expires DESC LIMIT $3)`,
			session.AccountID, session.ID, mostHandOffs-1)
		tx.Exec("INSERT INTO handoffs (id, account_id, session_id, proof, expires) VALUES ($1, $2, $3, $4, $5)",
			s.keys.Hash("hand-off", code), session.AccountID, session.ID, s.handOffProof(session, host, digest), tx.Now().Add(handOffLife))
		return nil
	})
}

// TakeHandOff spends a code, and returns an app token and how long the browser
// should keep it: with no life, until it closes.
//
// The wrong browser spends the code too. Otherwise an intruder could lure the owner
// into asking for a code with the intruder's binding, and then find it in a log.
func (s *Service) TakeHandOff(ctx context.Context, source netip.Addr, code, host, binding string) (token string, life time.Duration, err error) {
	id := s.keys.Hash("hand-off", code)
	// Looking first keeps invented codes away from the writer.
	var known bool
	if err := s.db.Read(ctx, func(tx db.ReadTx) error {
		known = tx.Exists("SELECT id FROM handoffs WHERE id = $1", id)
		return nil
	}); err != nil {
		return "", 0, err
	}
	if !known {
		return "", 0, errors.Join(ErrHandOff, s.limits.Miss(ctx, source))
	}
	err = s.db.Write(ctx, func(tx *db.WriteTx) error {
		var sessionID, proof string
		live := tx.Row("SELECT session_id, proof FROM handoffs WHERE id = $1 AND expires > $2", id, tx.Now()).Scan(&sessionID, &proof)
		tx.Exec("DELETE FROM handoffs WHERE id = $1", id)
		tx.CommitDespiteError()
		session, a, found := s.session(tx, sessionID)
		if !live || !found || binding == "" || !secret.Equal(proof, s.handOffProof(session, host, s.BindingDigest(binding))) {
			return ErrHandOff
		}
		if token = s.appToken(a, host, session.ID, session.Authenticated, session.Expires); session.remember {
			life = session.Expires.Sub(tx.Now())
		}
		return nil
	})
	return token, life, err
}

// appToken carries the times of the sign-in that made it, and depends on the
// password. A session keeps its id when its owner signs in again, and that must not
// make a stolen token recent, lengthen its life or carry it past a new password.
func (s *Service) appToken(a *Account, host, sessionID string, authenticated, expires time.Time) string {
	claim := fmt.Sprintf("%s.%d.%d", sessionID, authenticated.UnixMilli(), expires.UnixMilli())
	return claim + "." + s.keys.Hash("app token", claim, host, a.passwordHash)
}

// AppSession returns the live session that a token opens on a host, or
// ErrNoSession. A cached one costs no query and no write.
func (s *Service) AppSession(ctx context.Context, host, token string) (*Session, error) {
	if token == "" {
		return nil, ErrNoSession
	}
	// No cookie can hold a NUL, so no session token can reach these entries.
	return s.cachedSession(ctx, host+"\x00"+token, func(tx db.ReadTx) (*Session, bool) {
		id := tokenID(token)
		var authenticated, expires int64
		if _, err := fmt.Sscanf(strings.TrimPrefix(token, id), ".%d.%d.", &authenticated, &expires); err != nil {
			return nil, false
		}
		session, a, found := s.session(tx, id)
		if !found {
			return nil, false
		}
		session.Authenticated, session.Expires = time.UnixMilli(authenticated), time.UnixMilli(expires)
		return session, secret.Equal(token, s.appToken(a, host, id, session.Authenticated, session.Expires)) && tx.Now().Before(session.Expires)
	})
}
